//===- Legality.h - Which schedules keep the result -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_LEGALITY_H
#define SCATTER_SCHEDULE_LEGALITY_H

#include "scatter/Schedule/LoopRoles.h"

namespace mlir::scatter {

/// Whether `schedule` gives `op` the bits of the sequential loop nest, or under
/// `reassoc` those of some order of its updates.
bool isLegal(Schedule schedule, GenericOp op, const LoopRoles &roles);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_LEGALITY_H
