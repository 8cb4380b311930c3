//===- Call.h - One call of a kernel from Python ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PYTHON_BINDINGS_CALL_H
#define SCATTER_PYTHON_BINDINGS_CALL_H

#include "Arrays.h"
#include "scatter/JIT/Isolation.h"
#include "scatter/JIT/Kernel.h"

#include <chrono>

namespace mlir::scatter::python {

/// Releases the GIL while it lives. If the interpreter has ended by then, the
/// destructor never returns.
class WithoutGil {
public:
  WithoutGil() = default;
  WithoutGil(const WithoutGil &) = delete;
  WithoutGil &operator=(const WithoutGil &) = delete;
  ~WithoutGil();

  /// `host`, but it runs Python's signal handlers now and then, and stops if
  /// one raises. That exception is left pending.
  scatter_host getHost(scatter_host host = {});

  /// Makes `host` put results of these types into new torch tensors.
  void allocateTensors(scatter_host &host, llvm::ArrayRef<ValueType> types,
                       llvm::MutableArrayRef<nb::object> into);

private:
  llvm::ArrayRef<ValueType> resultTypes;
  llvm::MutableArrayRef<nb::object> tensors;
  PyThreadState *state = PyEval_SaveThread();
  std::optional<std::chrono::steady_clock::time_point> lastCheck;
};

/// `mlir_scatter.gpu.GpuError`.
nb::handle getGpuError();

/// Raises the runtime's last error, as the exception for `status`.
[[noreturn]] void throwCallError(int32_t status);

/// Raises the pending Python exception, or else the one for `error`.
[[noreturn]] void throwCompileError(llvm::Error error);

/// Runs `work`, which returns an `llvm::Expected`, without the GIL.
template <typename Work>
auto runCompiler(Work work) {
  std::optional<decltype(work())> result;
  {
    WithoutGil unlocked;
    withHost(unlocked.getHost(), [&] { result.emplace(work()); });
  }
  if (!*result)
    throwCompileError(result->takeError());
  return std::move(**result);
}

/// Whether the kernel could change argument `position` while it reads it.
bool isClobbered(llvm::ArrayRef<ValueType> types,
                 llvm::ArrayRef<Argument> arguments, size_t position);

/// Replaces each host array that the kernel could change while it reads it by
/// a contiguous copy. Returns whether there was one.
bool copyClobberedArguments(const Kernel &kernel,
                            llvm::MutableArrayRef<Argument> arguments);

/// Checks the arguments against the kernel's signature, and runs it without the
/// GIL. Returns None, the one result, or a tuple. `device` is null for the
/// host. `inTorch` selects the host of `kTorchTarget`.
nb::object call(const Kernel &kernel, llvm::MutableArrayRef<Argument> arguments,
                const Device *device, bool inTorch = false);

} // namespace mlir::scatter::python

#endif // SCATTER_PYTHON_BINDINGS_CALL_H
