//===- Checks.h - Checks and sorts, made ready for a schedule ---*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_CHECKS_H
#define SCATTER_SCHEDULE_CHECKS_H

#include "scatter/IR/ScheduleOps.h"

namespace mlir::scatter {

/// Turns the checks and sorts under `root` into work that can be scheduled. A
/// check remains only where it runs on the way to an error.
void prepareChecksAndSorts(Operation *root);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_CHECKS_H
