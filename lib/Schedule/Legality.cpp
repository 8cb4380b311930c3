//===- Legality.cpp - Which schedules keep the result ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/Legality.h"

using namespace mlir;
using namespace mlir::scatter;

bool scatter::isLegal(Schedule schedule, GenericOp op, const LoopRoles &roles) {
  bool hasUpdateLoops = !roles.updateLoops.empty();
  switch (schedule) {
  case Schedule::Auto:
    return false;
  case Schedule::Sequential:
    return true;
  case Schedule::Split:
    return roles.updateLoops.size() < op.getNumLoops() ||
           (op.getUnique() && hasUpdateLoops);
  case Schedule::Ownership:
  case Schedule::Segments:
    // Both need one list of keys that serves the whole destination.
    return hasUpdateLoops && !roles.keyDims.empty() && roles.batchLoops.empty();
  case Schedule::Privatized:
  case Schedule::Atomic:
    return hasUpdateLoops && op.isOrderFree();
  }
  llvm_unreachable("unknown schedule");
}
