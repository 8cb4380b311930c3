//===- Sweep.h - One pass over the ops with one evaluator -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_OPTIMIZE_SWEEP_H
#define SCATTER_LIB_OPTIMIZE_SWEEP_H

#include "mlir/IR/PatternMatch.h"
#include "scatter/Analysis/SymbolicEvaluator.h"
#include "scatter/IR/Rewriting.h"

namespace mlir::scatter {

/// Rewrites ops in program order. An op is rewritten before any of its users is
/// analyzed and erased only at the end, so the evaluator's cache stays true and
/// the time is linear in the number of ops.
class Sweep {
public:
  Sweep(Operation *root, bool remarks);
  Sweep(const Sweep &) = delete;
  Sweep &operator=(const Sweep &) = delete;
  ~Sweep();

  /// Calls `visit` on each op that was there at the start, with the insertion
  /// point in front of it. Learns from each `scatter.require` on the way.
  LogicalResult run(function_ref<LogicalResult(Operation *)> visit);

  /// Gives the users of `op` the `results`, cast to the types they expect.
  void replace(Operation *op, ValueRange results);
  void noteChange() { changed = true; }
  bool hasChanged() const { return changed; }
  void remark(Operation *op, const Twine &text) const;

  /// Builds `expr`, which must not depend on a loop, as an index.
  OpFoldResult emit(const Expr &expr);
  Value emitValue(const Expr &expr);
  SmallVector<OpFoldResult> emitAll(ArrayRef<Expr> exprs);
  /// Builds the tensor of `element` over the loops `counters`, each an atom.
  /// Where `isUnused` is given and true, no element is computed.
  Value emitTensor(const Expr &element, ArrayRef<Expr> counters,
                   Type elementType, Value isUnused = {});
  /// Builds the shape checks of `op`, from sizes that keep no tensor alive.
  void emitShapeChecks(IndexedOpInterface op);

  IRRewriter builder;
  /// The location of the op that is being visited.
  Location loc;
  SymbolicEvaluator evaluator;

private:
  Value emitSlice(const Atom &element, ArrayRef<Expr> counters);

  Operation *root;
  bool remarks;
  bool changed = false;
  SmallVector<Operation *> replaced;
};

/// Whether `op` runs whenever its function does, unless an error comes first.
bool alwaysRuns(Operation *op);

/// The shape of a type with these sizes.
SmallVector<int64_t> getShape(ArrayRef<Expr> sizes);

// The steps of the optimizer, each in the file of its name.

LogicalResult inferShapes(Operation *root, function_ref<void()> simplify);

/// With `explain`, says of every op what was proved, not only what was done.
LogicalResult recoverStructure(Sweep &sweep, bool explain);

LogicalResult mergeReductions(Sweep &sweep);

} // namespace mlir::scatter

#endif // SCATTER_LIB_OPTIMIZE_SWEEP_H
