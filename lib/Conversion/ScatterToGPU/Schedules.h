//===- Schedules.h - The kernels of a scatter.generic -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_SCHEDULES_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_SCHEDULES_H

#include "Checks.h"
#include "Strip.h"

namespace mlir::scatter::to_gpu {

/// Emits, at the emitter, one of the ways to run `op` on a GPU. The loop nest
/// must not be empty.
class GpuSchedules {
public:
  GpuSchedules(Emitter &e, GenericOp op, const LoopRoles &roles,
               ValueRange loopSizes);

  Val getNumUpdates() { return e.product(getSizes(roles.updateLoops)); }
  /// The number of points of the loops that are bound to the destination.
  Val getNumBoundPoints() { return e.product(getSizes(boundLoops)); }

  // OrderedSchedules.cpp: one thread makes all the updates of an element.

  /// A thread for each point. No two may reach one element.
  void emitElementwise();
  /// One thread for the whole nest.
  void emitSequential();
  /// A thread for each point of the bound loops, which walks all updates.
  void emitSplit();
  /// For `none`: only the last update of each element is written.
  void emitLastWriter();

  // Segments.cpp: a thread for each run of equal keys and each strip of a row.

  bool canUsePlan();
  /// Also runs `checks`, and the map `init` if there is one. `emitInit` gives
  /// that map a launch of its own.
  void emitSegments(const Checks &checks, GenericOp init,
                    function_ref<void()> emitInit);

  // AtomicSchedules.cpp: threads meet in an element, in any order.

  void emitAtomic();
  /// Without keys: threads sum parts in registers, then add them atomically.
  void emitPartialSums();
  /// Each block works on a copy of the destination in shared memory.
  void emitPrivatized();
  /// How many elements such a copy can have.
  int64_t getNumPrivateBins();

private:
  using Point = SmallVector<Value>;
  class Segments;

  SmallVector<Value> getSizes(ArrayRef<unsigned> loops);
  Point makePoint() { return Point(op.getNumLoops(), e.index(0)); }
  /// Sets `loops` in `point` to their point of row-major number `flat`.
  void place(Point &point, ArrayRef<unsigned> loops, Value flat);
  /// Calls `body` unless the update at `point` is dropped.
  void unlessDropped(ValueRange point,
                     function_ref<void(BodyCloner &, ValueRange)> body);
  void forEachStrip(StringRef name, ArrayRef<unsigned> loops,
                    function_ref<void(const Strip &, Point &)> body);
  /// Combines into `old` the updates at `pointAt(j)`, for `j` in `[begin,
  /// end)`, which all reach one strip of the destination.
  SmallVector<Value> reduceRun(const Strip &strip, ValueRange old, Val begin,
                               Val end, function_ref<Point(Val)> pointAt);

  /// A slot is a position in the batch loops with a value of the keys: updates
  /// meet only if their slots are equal. Slots rise with sorted keys.
  SmallVector<Value> getSlotSizes();
  Val getSlot(ValueRange point);
  /// The reduction that merges partial results.
  Reduction getMerge();
  void mergeAtomically(Value partial, Value identity, ValueRange position);

  Emitter &e;
  GenericOp op;
  const LoopRoles &roles;
  ValueRange loopSizes;
  SmallVector<unsigned> allLoops, boundLoops;
  /// The batch loops and then the update loops: a point of these has one slot.
  SmallVector<unsigned> keyLoops;
};

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_SCHEDULES_H
