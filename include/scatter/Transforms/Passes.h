//===- Passes.h - The normal form -------------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_PASSES_H
#define SCATTER_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Transforms/Passes.h.inc"

/// One-shot bufferization that spares the arguments, and deallocation.
void buildBufferizePipeline(OpPassManager &pm);

/// Registers this library's passes and pipelines.
void registerTransforms();

} // namespace mlir::scatter

#endif // SCATTER_TRANSFORMS_PASSES_H
