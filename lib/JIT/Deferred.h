//===- Deferred.h - Schedules compiled when first chosen --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_DEFERRED_H
#define SCATTER_LIB_JIT_DEFERRED_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

/// The target that leaves schedules for later, and the one that compiles them.
inline constexpr StringLiteral kDeferringTarget = "cpu-deferring";
inline constexpr StringLiteral kDeferredTarget = "cpu-deferred";

/// What the linker must define: the `Kernel` that holds the code, and a
/// function of a `DeferredCall`.
inline constexpr StringLiteral kOwnerSymbol = "scatter.jit.owner";
inline constexpr StringLiteral kCallSymbol = "scatter.jit.call";

/// The arguments follow, as the words of a `scatter_entry`.
struct DeferredCall {
  void *owner;
  const char *text;
  size_t textBytes;
  /// See `emitRowWidth`.
  int64_t rowWidth;
};

/// Replaces each parallel scatter that the cost model chooses by its text, and
/// a call that has it compiled.
std::unique_ptr<Pass> createDeferSchedulesPass();

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_DEFERRED_H
