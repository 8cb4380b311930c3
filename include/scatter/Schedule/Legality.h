//===- Legality.h - Which schedules keep the order --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_LEGALITY_H
#define SCATTER_SCHEDULE_LEGALITY_H

#include "scatter/Schedule/LoopRoles.h"

namespace mlir::scatter {

/// Whether `schedule` gives `op` the bits of the sequential loop nest, or under
/// `reassoc` those of some order of its updates.
bool isLegal(Schedule schedule, GenericOp op, const LoopRoles &roles);

enum class Backend : uint8_t { Cpu, Gpu };

/// Why `backend` cannot run `op` with `schedule`, or nothing if it can.
StringRef findObstacle(Schedule schedule, GenericOp op, const LoopRoles &roles,
                       Backend backend);

/// Resets each `schedule` attribute under `root` that `backend` cannot follow,
/// with a warning that says why.
void dropIllegalSchedules(Operation *root, Backend backend);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_LEGALITY_H
