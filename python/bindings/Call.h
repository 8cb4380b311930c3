//===- Call.h - One call of a kernel from Python ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PYTHON_BINDINGS_CALL_H
#define SCATTER_PYTHON_BINDINGS_CALL_H

#include "Arrays.h"
#include "scatter/JIT/Kernel.h"
#include "llvm/ADT/ScopeExit.h"

namespace mlir::scatter::python {

/// Raises the Python exception for a `scatter_status`.
[[noreturn]] void throwError(int32_t status, llvm::StringRef message);

[[noreturn]] void throwCompileError(llvm::Error error);

/// Takes the GIL back. If the interpreter has ended, this never returns.
void restoreThread(PyThreadState *state);

template <typename Work>
auto withoutGil(Work work) {
  PyThreadState *state = PyEval_SaveThread();
  auto restore = llvm::scope_exit([state] { restoreThread(state); });
  return work();
}

/// Runs `work`, which returns an `llvm::Expected`, without the GIL.
template <typename Work>
auto runCompiler(Work work) {
  auto result = withoutGil(work);
  if (!result)
    throwCompileError(result.takeError());
  return std::move(*result);
}

/// Replaces each host array that the kernel could change while it reads it by
/// a contiguous copy. Returns whether there was one.
bool copyClobberedArguments(const Kernel &kernel,
                            llvm::MutableArrayRef<Argument> arguments);

/// Checks the arguments against the kernel's signature, and runs it without the
/// GIL. Returns None, the one result, or a tuple. `device` is null for the
/// host.
nb::object call(const Kernel &kernel, llvm::MutableArrayRef<Argument> arguments,
                const Device *device);

} // namespace mlir::scatter::python

#endif // SCATTER_PYTHON_BINDINGS_CALL_H
