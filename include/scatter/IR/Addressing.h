//===- Addressing.h - The shape rule of a scatter or gather -----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_ADDRESSING_H
#define SCATTER_IR_ADDRESSING_H

#include "mlir/IR/BuiltinTypeInterfaces.h"
#include "mlir/IR/Diagnostics.h"
#include "scatter/IR/ScatterDialect.h"

namespace mlir::scatter {

/// In a binding, a dimension that an index addresses rather than a loop.
inline constexpr int64_t kKeyDim = -1;

/// One dimension of an operand of a scatter or gather.
struct DimRef {
  enum Operand : uint8_t { Data, Indices, Values };
  Operand operand;
  int64_t dim;
};

/// `lhs == rhs`, or `lhs <= rhs` where `atMost` is set.
struct DimConstraint {
  DimRef lhs, rhs;
  bool atMost = false;
};

/// The types of the operands that a shape rule refers to.
struct OperandTypes {
  /// Whether they satisfy `constraint`; nothing if a size is dynamic.
  std::optional<bool> evaluate(DimConstraint constraint) const;

  ShapedType data, indices, values;
};

/// How a scatter or gather walks its operands: one loop per dimension of the
/// values. The verifier, shape inference and the run-time check all derive
/// their shape rule from it.
struct Addressing {
  /// Reports why the ranks do not fit. May be null.
  using ErrorFn = function_ref<InFlightDiagnostic()>;

  static FailureOr<Addressing> forNd(ShapedType data, ShapedType indices,
                                     ShapedType values, int64_t batchDims,
                                     ErrorFn emitError = nullptr);
  static FailureOr<Addressing> forElements(ShapedType data, ShapedType indices,
                                           ShapedType values, int64_t axis,
                                           bool isScatter,
                                           ErrorFn emitError = nullptr);
  static FailureOr<Addressing> forRows(ShapedType data, ShapedType indices,
                                       int64_t axis,
                                       ErrorFn emitError = nullptr);

  /// One of the three above. For `Nd`, `axis` is the number of batch
  /// dimensions.
  static FailureOr<Addressing> forForm(Form form, const OperandTypes &types,
                                       int64_t axis, bool isScatter,
                                       ErrorFn emitError = nullptr);

  /// Fails if `types` break the shape rule. `valuesName` is for the message.
  LogicalResult verify(const OperandTypes &types, StringRef valuesName,
                       ErrorFn emitError) const;
  /// Whether `types` leave nothing of the shape rule to test at run time.
  bool isProvenBy(const OperandTypes &types) const;
  /// Whether an index may be an error under `bounds`.
  bool mayRaiseIndexError(ShapedType data, Bounds bounds) const;

  /// The dimension that gives `loop` its trip count.
  DimRef getLoopSize(int64_t loop) const;
  /// What the sizes of `indices` must satisfy against `data`.
  SmallVector<DimConstraint> getIndicesConstraints() const;
  /// What the sizes of the values must satisfy. `rhs` is always a values dim.
  SmallVector<DimConstraint> getValuesConstraints() const;
  /// The trip counts, which are the shape that the values should have.
  SmallVector<int64_t> getLoopShape(ShapedType data, ShapedType indices) const;

  int64_t numLoops = 0;
  /// For each dimension of `data`, its loop or `kKeyDim`.
  SmallVector<int64_t> binding;
  /// For each dimension of `indices`, the tuple dimension aside, its loop.
  SmallVector<int64_t> indexLoops;
  /// The keys address dimensions `[firstKeyDim, firstKeyDim + depth)`.
  int64_t firstKeyDim = 0;
  int64_t depth = 1;
  /// The last dimension of `indices` holds the `depth` keys.
  bool tuples = false;
  /// The loops may be shorter than the dimensions of `data` they are bound to.
  bool partialData = false;
  /// The loops may be shorter than the dimensions of the values.
  bool partialValues = false;
  /// The values have rank 0 and stand for every point.
  bool scalarValues = false;
};

/// Maps an axis in `[-rank, rank)` to `[0, rank)`.
inline int64_t normalizeAxis(int64_t axis, int64_t rank) {
  return axis < 0 ? axis + rank : axis;
}

/// Prints a shape as `[2, ?, 4]`.
std::string formatShape(ArrayRef<int64_t> shape);

} // namespace mlir::scatter

#endif // SCATTER_IR_ADDRESSING_H
