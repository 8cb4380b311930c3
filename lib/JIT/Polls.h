//===- Polls.h - Letting the host end a long loop ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_POLLS_H
#define SCATTER_LIB_JIT_POLLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scatter {

/// Calls `scatter_rt_poll` at the top of the loops that `entry` runs. Before
/// any lowering those are the program's own, so no op is left half done.
///
/// With `onDevice`, a loop over single elements is spared, since it will be a
/// kernel.
void insertPolls(func::FuncOp entry, bool onDevice);

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_POLLS_H
