//===- Generalize.h - The parts of scatter-generalize -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_GENERALIZE_GENERALIZE_H
#define SCATTER_TRANSFORMS_GENERALIZE_GENERALIZE_H

#include "scatter/Builders/Emit.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {

/// Replaces `op`, a named op on memrefs, by the same op on tensors, which it
/// returns.
Operation *wrapInTensors(Operation *op);

/// Raises a shape or index error unless the window lies inside its data.
void requireWindowFits(Emitter &e, WindowOp op);

bool hasUnsignedElements(Value tensor);

/// The loop nest of one scatter or gather, from which all its `scatter.generic`
/// ops are built. Creating it emits the shape and index checks.
class Walk {
public:
  Walk(Emitter &e, IndexedOpInterface op, bool checkPromises);

  /// The keys at a point of the loops.
  SmallVector<Value> getKeys(ValueRange point);
  /// The position in `data` that a point addresses.
  SmallVector<Value> getPosition(ValueRange point);
  /// False if the point's update is dropped.
  Val isKept(ValueRange point);
  /// The loops that are not bound to `data`.
  SmallVector<int64_t> getUpdateLoops();
  /// The rank of a point among the updates of its batch, and how many those
  /// are.
  Val getUpdateNumber(ValueRange point);
  Val getUpdateCount();

  /// Combines `update(point)` into `dest`, which has the shape of `data`.
  GenericOp scatter(Reduction reduction, Value dest,
                    function_ref<Value(ValueRange)> update,
                    Region *combiner = nullptr);

  /// Like `scatter`, with one element for each row of `data` and one update for
  /// each index. The tally starts as `initial`.
  Value tally(Reduction reduction, Value initial,
              function_ref<Value(ValueRange)> update);
  /// Whether a tally has the dimension `dim` of `data`.
  bool isTallied(int64_t dim);
  /// The element of a tally that stands for a position in `data`.
  Val readTally(Value tally, ValueRange position);

  Emitter &e;
  IndexedOpInterface op;
  Addressing addressing;
  SmallVector<Value> dataSizes, loopSizes;

private:
  Value indices;
};

/// The results of the scatter that `walk` belongs to.
SmallVector<Value> emitScatter(Walk &walk, bool mayUseSlots);

/// The results of `op`, which is on tensors.
SmallVector<Value> emitCombination(Emitter &e, CombineOp op,
                                   const GeneralizePassOptions &options);

/// How a scatter makes an element of its result, one update at a time.
struct Accumulation {
  /// The type of the running value.
  Type type;
  /// Its value after the first update, at `point`, of an element of `data`.
  function_ref<Value(ValueRange position, ValueRange point)> start;
  function_ref<Value(Value sum, ValueRange point)> step;
  function_ref<Value(Value sum, Val numUpdates)> finish;
};

/// Whether `emitFewUpdates` costs less than a pass over the destination. Null
/// if it does not apply.
Val emitHasFewUpdates(Walk &walk);

/// The result of the scatter, with time and scratch that follow its updates.
Value emitFewUpdates(Walk &walk, const Accumulation &accumulation);

/// Raises an error if a promise of the scatter that `walk` belongs to is false.
void requirePromises(Walk &walk);

/// The elements of `values` at `positions`.
inline SmallVector<Value> pick(ValueRange values, ArrayRef<int64_t> positions) {
  return llvm::map_to_vector(positions, [&](int64_t at) { return values[at]; });
}

} // namespace mlir::scatter

#endif // SCATTER_TRANSFORMS_GENERALIZE_GENERALIZE_H
