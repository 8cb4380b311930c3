//===- Legality.cpp - Which schedules keep the order ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/Legality.h"

#include "Schedules.h"

using namespace mlir;
using namespace mlir::scatter;

static StringRef findUnmet(unsigned needs, GenericOp op,
                           const LoopRoles &roles) {
  bool hasUpdateLoop = !roles.updateLoops.empty();
  if (needs & kUpdateLoop && !hasUpdateLoop)
    return "there is no list of updates to divide";
  if (needs & kKeys && roles.keyDims.empty())
    return "the updates have no keys";
  if (needs & kOneKeyList && !roles.batchLoops.empty())
    return "the indices differ from one slice of the destination to the next";
  if (needs & kIndependentParts &&
      roles.updateLoops.size() == op.getNumLoops() &&
      !(op.getUnique() && hasUpdateLoop))
    return "every dimension has an index, and the indices are not 'unique'";
  if (!(needs & kFreeOrder) || op.isOrderFree())
    return "";
  if (op.getReduction() == Reduction::None ||
      op.getReduction() == Reduction::Div || op.getCombiner())
    return "the result depends on the order of the updates";
  return "it would reorder floats, which needs 'reassoc'";
}

bool scatter::isLegal(Schedule schedule, GenericOp op, const LoopRoles &roles) {
  const ScheduleEntry *entry = lookupSchedule(schedule);
  return entry ? findUnmet(entry->needs, op, roles).empty()
               : schedule == Schedule::Sequential;
}

StringRef scatter::findObstacle(Schedule schedule, GenericOp op,
                                const LoopRoles &roles, Backend backend) {
  const ScheduleEntry *entry = lookupSchedule(schedule);
  if (!entry)
    return "";
  if (backend == Backend::Cpu) {
    if (!entry->apply)
      return "only the GPU has it";
    if (cast<MemRefType>(op.getDestType()).getMemorySpace())
      return "the destination is not in the default memory space";
    return findUnmet(entry->needs, op, roles);
  }
  if (schedule == Schedule::Ownership)
    return "only the CPU has it";
  // The GPU sorts by batch position too, and finds the last writer by atomics.
  unsigned needs = entry->needs & ~kOneKeyList;
  if (op.getReduction() == Reduction::None && !roles.keyDims.empty())
    needs &= ~kFreeOrder;
  if (needs & kFreeOrder && isa<ComplexType>(op.getDestType().getElementType()))
    return "no atomic instruction is as wide as a complex number";
  return findUnmet(needs, op, roles);
}

void scatter::dropIllegalSchedules(Operation *root, Backend backend) {
  // One named op may have become several generics.
  DenseSet<Location> reported;
  root->walk([&](GenericOp op) {
    if (op.getSchedule() == Schedule::Auto)
      return;
    StringRef obstacle =
        findObstacle(op.getSchedule(), op, LoopRoles(op), backend);
    if (obstacle.empty())
      return;
    if (reported.insert(op.getLoc()).second)
      emitWarning(op.getLoc())
          << "the schedule '" << stringifySchedule(op.getSchedule())
          << "' is ignored, as " << obstacle;
    op.setSchedule(Schedule::Auto);
  });
}
