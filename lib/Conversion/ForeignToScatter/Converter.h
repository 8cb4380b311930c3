//===- Converter.h - Replace one foreign op, or say why not -----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_CONVERTER_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_CONVERTER_H

// The passes declare these as the dialects that they build.
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Emit.h"
#include "scatter/IR/Rewriting.h"

namespace mlir::scatter::foreign {

/// Builds the replacement of one op, just before that op.
class Converter : public Emitter {
public:
  explicit Converter(Operation *op) : Emitter(op), op(op) {}

  /// Records why the op has to stay.
  LogicalResult refuse(const Twine &why) {
    reason = why.str();
    return failure();
  }

  Operation *op;
  std::string reason;
};

using Replacements = FailureOr<SmallVector<Value>>;

inline Replacements asReplacements(FailureOr<Value> value) {
  if (failed(value))
    return failure();
  return SmallVector<Value>{*value};
}

/// Replaces `op` with what `convert` builds, cast to the op's result types. If
/// `convert` refuses or builds something invalid, the IR is left as it was and
/// the reason is returned.
std::optional<std::string>
tryReplace(Operation *op, function_ref<Replacements(Converter &)> convert);

/// `tryReplace`, with the reason as a remark.
LogicalResult replaceOrRemark(Operation *op,
                              function_ref<Replacements(Converter &)> convert);

/// The ops below `root` that are selected by their name, in order.
SmallVector<Operation *> findOps(Operation *root,
                                 function_ref<bool(StringRef)> isSelected);

/// The value of an integer attribute of any signedness, if it is one.
std::optional<int64_t> getInteger(Attribute attribute);

/// The attribute or type as it prints. This reads those of a dialect that we do
/// not link, whether or not it is registered.
template <typename T>
std::string print(T attributeOrType) {
  std::string text;
  llvm::raw_string_ostream(text) << attributeOrType;
  return text;
}

/// An `arith.constant` with the elements of `value`, which may differ from
/// `type` in signedness. Null if `value` is anything else.
Value buildConstant(Converter &b, Attribute value, TensorType type);

/// Like `buildBroadcast`, where a dynamic size of `source` may turn out to
/// be 1. Any other that is not the one of `sizes` is a shape error.
Value buildDynamicBroadcast(Converter &b, Value source,
                            ArrayRef<OpFoldResult> sizes,
                            ArrayRef<int64_t> dims);

/// A scatter or a gather, without its operands.
struct Access {
  Form form = Form::Nd;
  /// The axis, or for `Nd` the number of batch dimensions.
  int64_t dim = 0;
  Bounds bounds = Bounds::Error;
  bool wrapNegative = false;
  Reduction reduction = Reduction::None;
  bool includeSelf = true;
  bool unique = false;
  bool sorted = false;
};

SmallVector<OpFoldResult> getLoopSizes(Converter &b,
                                       const Addressing &addressing, Value data,
                                       Value indices);

Value buildScatter(Converter &b, const Access &access, Value data,
                   Value indices, Value updates);

/// `resultType` settles the depth of index tuples where that is dynamic.
FailureOr<Value> buildGather(Converter &b, const Access &access, Value data,
                             Value indices, ShapedType resultType);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_CONVERTER_H
