//===- Schedules.h - The parallel schedules of the CPU ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_SCHEDULES_H
#define SCATTER_SCHEDULE_SCHEDULES_H

#include "Pieces.h"

namespace mlir::scatter {

/// Each emits the tasks that replace a kernel.
void applySplit(Whole &k);
void applyOwnership(Whole &k);
void applySegments(Whole &k);
void applyPrivatized(Whole &k);

/// Runs `body` for each task, with its part of the outermost update loop.
void forEachUpdatePart(Whole &k, function_ref<void(Val, const Box &)> body);

/// A row-major view of `storage` from `offset` on. `pitch`, if given, is the
/// stride of its first dimension.
Value viewPacked(Emitter &e, Value storage, Value offset, ValueRange sizes,
                 Value pitch = nullptr);

/// What the kernel must be like for a schedule to keep each element's order.
enum Needs : uint8_t {
  kUpdateLoop = 1,
  kFreeOrder = 2,
  kKeys = 4,
  /// The keys are the same for the whole destination: there is no batch loop.
  kOneKeyList = 8,
  /// A loop is bound to the destination, or no two updates meet.
  kIndependentParts = 16,
};

struct ScheduleEntry {
  Schedule schedule;
  unsigned needs;
  /// Null if only the GPU has the schedule.
  void (*apply)(Whole &);
  /// The parameters of `scatter.kernel` that it takes from `scatter.choose`.
  std::array<StringRef, 6> parameters;
};

ArrayRef<ScheduleEntry> getSchedules();
/// Null for `auto` and `sequential`.
const ScheduleEntry *lookupSchedule(Schedule schedule);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_SCHEDULES_H
