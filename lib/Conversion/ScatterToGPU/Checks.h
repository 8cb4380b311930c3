//===- Checks.h - Bounds checks on a GPU ------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_CHECKS_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_CHECKS_H

#include "Kernel.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter::to_gpu {

/// Consecutive `scatter.check` ops, which share their launches and one wait.
/// The three steps may go into kernels that have other work too.
class Checks {
public:
  Checks() = default;
  /// The checks before `next`, back to the last op that may fail or that
  /// touches memory. If `deferred`, the host does not wait for the verdict.
  static Checks findBefore(Operation *next, bool deferred);
  Checks(ArrayRef<CheckOp> ops, bool deferred) : ops(ops), deferred(deferred) {}

  bool empty() const { return ops.empty(); }
  /// The cell for the first bad position, or null if there is no check.
  Value allocate(Emitter &e, Scratch &scratch) const;
  /// In a kernel.
  void clear(Emitter &e, Kernel &kernel, Value cell) const;
  /// In a later kernel.
  void search(Emitter &e, Kernel &kernel, Value cell) const;
  /// On the host, after that.
  void report(Emitter &e, Value cell) const;

  /// All steps, with launches of their own.
  void emit(Emitter &e) const;
  void erase();

private:
  SmallVector<CheckOp> ops;
  bool deferred = false;
};

/// Makes each `scatter.require` in a kernel write the stream's status record,
/// and makes the call's later kernels do nothing after that.
void recordErrorsOnDevice(func::FuncOp function);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_CHECKS_H
