//===- Targets.h - The back ends that the JIT knows -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_TARGETS_H
#define SCATTER_JIT_TARGETS_H

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace mlir {
class OpPassManager;
} // namespace mlir

namespace mlir::scatter {
struct PipelineOptions;

struct Target {
  /// Adds passes that end in the LLVM dialect, with errors as statuses.
  std::function<void(OpPassManager &, const PipelineOptions &)> buildPipeline;
  /// What the code may call besides libc and the exported `scatter_*` symbols.
  llvm::StringMap<void *> symbols;
  /// Whatever else shapes the code, such as a library that is linked into it.
  /// It is part of the key in the disk cache.
  std::function<std::string()> describeEnvironment = nullptr;
  /// Only kernels may touch the elements of a buffer.
  bool isDevice = false;
};

/// Adds to `reference`, `linalg`, `loops` and `cpu`. Call it before compiling.
void registerTarget(llvm::StringRef name, Target target);

/// Null if there is no such target.
const Target *lookupTarget(llvm::StringRef name);

} // namespace mlir::scatter

#endif // SCATTER_JIT_TARGETS_H
