//===- Session.h - Running the compiler inside another program --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_SESSION_H
#define SCATTER_JIT_SESSION_H

#include "mlir/IR/BuiltinOps.h"
#include "scatter/JIT/Compiler.h"

#include <mutex>

namespace mlir::scatter {

llvm::Error makeError(const llvm::Twine &message,
                      CompileError::Kind kind = CompileError::Kind::Value);

/// Serializes the use of LLVM. `fork` waits for it, so a child finds no lock of
/// LLVM's held.
std::unique_lock<std::recursive_mutex> lockLLVM();

/// Parses and verifies `text` in a new context, and runs `work` on it. The
/// first error diagnostic, or a crash, becomes a `CompileError`.
llvm::Error withModule(StringRef text, bool allowUnregistered,
                       std::vector<Remark> &remarks,
                       function_ref<LogicalResult(ModuleOp)> work);

} // namespace mlir::scatter

#endif // SCATTER_JIT_SESSION_H
