//===- Body.h - Copies of a scatter.generic's body --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_BODY_H
#define SCATTER_BUILDERS_BODY_H

#include "mlir/IR/IRMapping.h"
#include "scatter/Builders/Emit.h"

namespace mlir::scatter {

/// The values that `op` reads: its operands, and what its regions capture.
SmallVector<Value> getInputs(Operation *op);

/// `values`, and all that the body of `op` computes them from.
SetVector<Value> findInputs(GenericOp op, ValueRange values);

/// Evaluates the body of a `scatter.generic` at one point, on scalars. Each op
/// is cloned when a value first needs it, so the keys can be computed and
/// tested before the update is.
class BodyCloner {
public:
  BodyCloner(GenericOp op, ValueRange point);

  /// Makes `value` of the body stand for `replacement`.
  void replace(Value value, Value replacement) {
    mapping.map(value, replacement);
  }
  Value get(OpBuilder &builder, Value value);
  Value getUpdate(OpBuilder &builder);
  /// The position in the destination, from the keys and the bound loops.
  SmallVector<Value> getPosition(OpBuilder &builder);

private:
  GenericOp op;
  IRMapping mapping;
};

/// Whether each key in `position` is in range, or true if `op` does not drop.
Val emitIsKept(Emitter &e, GenericOp op, ValueRange position);

/// Replaces `op`, which is on memrefs, by a sequential loop nest.
void lowerToLoops(GenericOp op);

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_BODY_H
