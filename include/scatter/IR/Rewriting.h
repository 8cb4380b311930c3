//===- Rewriting.h - Named ops and whole tensors, for rewrites --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_REWRITING_H
#define SCATTER_IR_REWRITING_H

#include "mlir/IR/PatternMatch.h"
#include "scatter/IR/Checks.h"

namespace mlir::scatter {

/// Constant folding makes and reads no tensor with more elements than this,
/// other than the data of a gather.
inline constexpr int64_t kMaxFoldedElements = int64_t(1) << 16;

Form getForm(IndexedOpInterface op);

/// Whether the types of `op` satisfy `constraint`; nothing if a size is
/// dynamic.
std::optional<bool> evaluateConstraint(IndexedOpInterface op,
                                       DimConstraint constraint);

/// Whether `op` is on ranked tensors and its types fit its shape rule. Folding
/// a cast into an op can leave it otherwise until the verifier runs.
bool isRewritable(IndexedOpInterface op);

/// Whether `op` divides integers. Its error names the position of an update,
/// so its updates must keep their layout.
bool mayDivideByZero(IndexedOpInterface op);

/// Whether `op` also yields the positions of the winning updates.
bool hasArg(IndexedOpInterface op);

/// `indices` as they were before any `scatter.check`.
Value stripChecks(Value indices);

/// Whether both ops resolve the same indices in the same way.
bool haveSameIndices(IndexedOpInterface lhs, IndexedOpInterface rhs);

/// Whether, on data of one shape, both ops reach the same places.
bool reachSamePlaces(IndexedOpInterface lhs, IndexedOpInterface rhs);

/// Builds the shape and index checks of `op` in front of it, leaves the
/// insertion point after them, and returns the indices to use from there on.
Value hoistChecks(OpBuilder &builder, IndexedOpInterface op,
                  SizeFn getSize = nullptr);

/// The bounds mode that `op` needs once its checks are hoisted.
inline Bounds getCheckedBounds(IndexedOpInterface op) {
  return op.getBounds() == Bounds::Error ? Bounds::Assume : op.getBounds();
}

/// Builds a scatter or a gather with the options and location of `op`. A
/// gather ignores `updates` and makes its own destination. For `Nd`, `axis` is
/// the number of batch dimensions.
IndexedOpInterface createLike(OpBuilder &builder, IndexedOpInterface op,
                              Form form, Value updates, Value indices,
                              Value data, int64_t axis, Bounds bounds);

/// Builds a scatter of `form` on the operands `updates`, `indices` and `data`,
/// with the default options.
ScatterOpInterface createScatter(OpBuilder &builder, Location loc, Form form,
                                 ValueRange operands, int64_t axis,
                                 Reduction reduction);

/// An `index` constant. LLVM 21 has no `arith::ConstantIndexOp::create`, and
/// takes a call of it with 0 for that of a null attribute.
Value buildIndex(OpBuilder &builder, Location loc, int64_t value);
inline Value buildIndex(ImplicitLocOpBuilder &builder, int64_t value) {
  return buildIndex(builder, builder.getLoc(), value);
}

/// `tensor`, through a `tensor.cast` unless it has `type`.
Value castTo(OpBuilder &builder, Location loc, Value tensor, Type type);

/// `permutation` applied to `tensor`, as `linalg.transpose` does.
Value buildTranspose(OpBuilder &builder, Location loc, Value tensor,
                     ArrayRef<int64_t> permutation);

/// The corner of `tensor` at position 0 with the given sizes.
Value buildCorner(OpBuilder &builder, Location loc, Value tensor,
                  ArrayRef<OpFoldResult> sizes);

using MixedShape = SmallVector<OpFoldResult>;

MixedShape getMixedShape(ImplicitLocOpBuilder &b, Value tensor);

/// A tensor of `shape` that holds `scalar` everywhere.
Value buildFill(ImplicitLocOpBuilder &b, const MixedShape &shape, Value scalar);

/// An input of an element-wise op.
struct MapInput {
  /// Spans the leading loops, so a tensor of rank 0 is broadcast.
  MapInput(Value tensor);
  MapInput(Value tensor, ArrayRef<int64_t> loops)
      : tensor(tensor), loops(loops) {}

  Value tensor;
  /// The loop of each dimension, or -1 to read it at position 0.
  SmallVector<int64_t> loops;
};

/// Takes an element of each input, and then the old one of the result.
using ElementFn = function_ref<Value(ValueRange)>;

/// An element-wise `linalg.generic`: into `init`, into a new tensor, or into
/// one like the first input.
Value buildElementwise(ImplicitLocOpBuilder &b, ArrayRef<MapInput> inputs,
                       Value init, ElementFn element);
Value buildElementwise(ImplicitLocOpBuilder &b, const MixedShape &shape,
                       Type elementType, ArrayRef<MapInput> inputs,
                       ElementFn element);
Value buildElementwise(ImplicitLocOpBuilder &b, ArrayRef<MapInput> inputs,
                       ElementFn element);

/// Dimension `i` of `source` becomes dimension `dims[i]` of the result, and is
/// repeated if its size is 1.
Value buildBroadcast(ImplicitLocOpBuilder &b, Value source,
                     ArrayRef<OpFoldResult> sizes, ArrayRef<int64_t> dims);

/// Removes, or inserts so that they are at, the given dimensions of size 1.
Value removeUnitDims(ImplicitLocOpBuilder &b, Value source,
                     ArrayRef<int64_t> dims);
Value insertUnitDims(ImplicitLocOpBuilder &b, Value source,
                     ArrayRef<int64_t> dims);

/// The constant that fills `tensor`, from a constant or `linalg.fill`, or null.
Attribute getFillValue(Value tensor);

/// The contents of a constant, or of a fill of static shape, or null.
DenseElementsAttr getConstantTensor(Value tensor);

/// Whether combining any value with `update` leaves its bits as they are.
bool isIdentityUpdate(Reduction reduction, Attribute update);

/// The text of the index error that the constant `indices` of `op` raise when
/// its keys address dimensions of `sizes`, if they raise one.
std::optional<std::string> findIndexError(IndexedOpInterface op,
                                          DenseElementsAttr indices,
                                          ArrayRef<int64_t> sizes);

/// Builds scatters with reductions that give the results of `op`, if its
/// combiner computes such reductions.
FailureOr<SmallVector<Value>> buildKnownReductions(OpBuilder &builder,
                                                   CombineOp op);

/// Adds the pattern that moves a transpose through a chain of scatters and
/// `tensor.insert_slice` ops to meet another.
void populateSliceTransposePatterns(RewritePatternSet &patterns);

} // namespace mlir::scatter

#endif // SCATTER_IR_REWRITING_H
