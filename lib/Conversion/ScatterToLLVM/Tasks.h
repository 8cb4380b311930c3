//===- Tasks.h - Parallel loops on the runtime's threads --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOLLVM_TASKS_H
#define SCATTER_LIB_CONVERSION_SCATTERTOLLVM_TASKS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::scatter {

/// Turns each call that `scatter-outline-tasks` marked, by now an `llvm.call`,
/// into a call of `scatter_rt_parallel_for`.
LogicalResult launchTasksOnRuntime(ModuleOp module);

} // namespace mlir::scatter

#endif // SCATTER_LIB_CONVERSION_SCATTERTOLLVM_TASKS_H
