//===- Passes.h - Forming and scheduling kernels ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_PASSES_H
#define SCATTER_SCHEDULE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Schedule/Passes.h.inc"

/// Registers this library's passes.
void registerSchedule();

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_PASSES_H
