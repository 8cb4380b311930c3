//===- Isolation.h - Keeping LLVM from harming the process ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_ISOLATION_H
#define SCATTER_JIT_ISOLATION_H

#include "scatter/JIT/Compiler.h"
#include "scatter/Runtime/Runtime.h"
#include "llvm/ADT/FunctionExtras.h"

#include <mutex>

namespace mlir::scatter {

llvm::Error makeError(const llvm::Twine &message,
                      CompileError::Kind kind = CompileError::Kind::Value);

/// Guards the linker, and is not held while compiling. `fork` waits for it.
std::unique_lock<std::recursive_mutex> lockLLVM();

/// Runs `work`, which uses LLVM. A fatal error or a lack of memory is returned
/// as a `CompileError`. Any number of threads may be in here at once.
///
/// The host of the running call can interrupt it. This then returns at once and
/// leaves `work` to wind down, unless that `borrows` from the caller.
llvm::Error runIsolated(llvm::unique_function<llvm::Error()> work,
                        bool borrows = false);

/// The same, for `work` that owns its data and returns an `llvm::Expected<T>`.
template <typename T, typename Work>
llvm::Expected<T> isolate(Work work) {
  auto result = std::make_shared<std::optional<T>>();
  if (llvm::Error error = runIsolated([result, work = std::move(work)] {
        return work().moveInto(*result);
      }))
    return error;
  return std::move(**result);
}

/// Isolated work calls this often, where it holds no lock: `fork` waits for
/// that. False once its result is no longer wanted.
bool checkpoint();

/// Lets `host` interrupt the compilations that `work` starts on this thread.
void withHost(const scatter_host &host, llvm::function_ref<void()> work);

/// Makes isolated work fail from now on, so that none is still running when
/// `exit` destroys LLVM's globals.
void endIsolatedWork();

} // namespace mlir::scatter

#endif // SCATTER_JIT_ISOLATION_H
