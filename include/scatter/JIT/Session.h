//===- Session.h - Running the compiler inside another program --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_SESSION_H
#define SCATTER_JIT_SESSION_H

#include "mlir/IR/BuiltinOps.h"
#include "scatter/JIT/Isolation.h"

namespace mlir::scatter {

/// The name in `loc` if it has one, else "file:line:column".
std::string describeLocation(Location loc);

/// Parses and verifies `text` in a new context, and runs `work` on it, all in
/// isolation. The first error diagnostic becomes a `CompileError`.
llvm::Error withModule(StringRef text, bool allowUnregistered,
                       std::vector<Remark> &remarks,
                       function_ref<LogicalResult(ModuleOp)> work);

/// The `main` of `scatter-opt`. It takes over the process.
int runOptimizerTool(int argc, char **argv);

} // namespace mlir::scatter

#endif // SCATTER_JIT_SESSION_H
