//===- Schedules.cpp - The table of schedules, and applying them ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Schedule/Legality.h"
#include "scatter/Schedule/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_APPLYSCHEDULESPASS
#include "scatter/Schedule/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

constexpr std::array<ScheduleEntry, 5> kSchedules = {{
    {Schedule::Split,
     kIndependentParts,
     applySplit,
     {"tasks", "dim", "block", "stage", "stream", "ahead"}},
    {Schedule::Ownership,
     kUpdateLoop | kKeys | kOneKeyList,
     applyOwnership,
     {"tasks", "cuts", "stream", "ahead"}},
    {Schedule::Segments,
     kUpdateLoop | kKeys | kOneKeyList,
     applySegments,
     {"tasks", "stage", "stream", "ahead"}},
    {Schedule::Privatized,
     kUpdateLoop | kFreeOrder,
     applyPrivatized,
     {"tasks", "ahead"}},
    {Schedule::Atomic, kUpdateLoop | kFreeOrder, nullptr, {}},
}};

ArrayRef<ScheduleEntry> scatter::getSchedules() { return kSchedules; }

const ScheduleEntry *scatter::lookupSchedule(Schedule schedule) {
  const auto *entry = llvm::find_if(kSchedules, [&](const ScheduleEntry &each) {
    return each.schedule == schedule;
  });
  return entry == kSchedules.end() ? nullptr : entry;
}

void scatter::forEachUpdatePart(Whole &k,
                                function_ref<void(Val, const Box &)> body) {
  Val tasks = k.get("tasks", 1);
  forEachTask(k.e, tasks, [&](Val task) {
    Box loops = k.getLoopBox(k.getDestBox());
    Stretch &outermost = loops[k.roles.updateLoops.front()];
    outermost = getPart(outermost.end, task, tasks);
    body(task, loops);
  });
}

Value scatter::viewPacked(Emitter &e, Value storage, Value offset,
                          ValueRange sizes, Value pitch) {
  SmallVector<OpFoldResult> strides(sizes.size());
  Val stride = e.index(1);
  for (size_t dim : llvm::reverse(llvm::seq(sizes.size()))) {
    strides[dim] = getAsOpFoldResult(dim == 0 && pitch ? pitch : stride);
    stride = stride * sizes[dim];
  }
  return memref::ReinterpretCastOp::create(e, storage, OpFoldResult(offset),
                                           getAsOpFoldResult(sizes), strides);
}

namespace {
struct ApplySchedulesPass
    : scatter::impl::ApplySchedulesPassBase<ApplySchedulesPass> {
  void runOnOperation() final {
    WalkResult result = getOperation()->walk([](KernelOp op) -> WalkResult {
      const ScheduleEntry *entry = lookupSchedule(op.getSchedule());
      if (!entry)
        return success();
      Whole k(op);
      StringRef obstacle =
          findObstacle(entry->schedule, op.getMainOp(), k.roles, Backend::Cpu);
      if (!obstacle.empty())
        return op.emitOpError()
               << "cannot take the schedule '"
               << stringifySchedule(entry->schedule) << "', as " << obstacle;
      entry->apply(k);
      op.erase();
      return success();
    });
    if (result.wasInterrupted())
      signalPassFailure();
  }
};
} // namespace
