//===- ReverseSweep.h - Reverse-mode differentiation of a block -*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_DIFFERENTIATE_REVERSESWEEP_H
#define SCATTER_LIB_DIFFERENTIATE_REVERSESWEEP_H

#include "scatter/Builders/Emit.h"
#include "scatter/IR/Rewriting.h"

namespace mlir::scatter {

/// Whether `type` is a float or complex number, or holds such.
bool isDifferentiable(Type type);

/// Carries cotangents backwards through straight-line code: the body of a
/// function, or that of a linalg op.
class ReverseSweep {
public:
  /// Gradients are wanted for `sources`. `emitter` inserts after `forward`.
  ReverseSweep(Emitter &emitter, ArrayRef<Operation *> forward,
               ValueRange sources);

  /// Whether `value` depends on a source.
  bool isActive(Value value) const { return active.contains(value); }
  /// What has reached `value` so far. Null stands for zero.
  Value getCotangent(Value value) const { return cotangents.lookup(value); }
  /// Adds to the cotangent of `value`. Calls `build` only if that is active.
  void accumulate(Value value, function_ref<Value()> build);

  /// Fails, with a diagnostic, at an op that has no rule.
  LogicalResult run();

  Emitter &e;

private:
  bool usesActiveValue(Operation *op) const;
  LogicalResult differentiate(Operation *op);

  SmallVector<Operation *> forward;
  DenseSet<Value> active;
  DenseMap<Value, Value> cotangents;
};

/// Raises a shape error unless `actual`, the size of dimension `dim` of `what`,
/// is `expected`, or with `orMore`, no smaller.
void requireSize(Emitter &e, const Twine &what, int64_t dim,
                 OpFoldResult expected, OpFoldResult actual,
                 bool orMore = false);

/// Reports that `op` has no derivative, and why.
LogicalResult refuseToDifferentiate(Operation *op, const Twine &reason);

// The rules. Each passes the cotangents of the results of `op`, of which there
// is at least one, to its operands.
LogicalResult differentiateIndexedOp(Operation *op, ReverseSweep &sweep);
LogicalResult differentiateLinalgOp(Operation *op, ReverseSweep &sweep);
LogicalResult differentiateScalarOp(Operation *op, ReverseSweep &sweep);
LogicalResult differentiateTensorOp(Operation *op, ReverseSweep &sweep);

} // namespace mlir::scatter

#endif // SCATTER_LIB_DIFFERENTIATE_REVERSESWEEP_H
