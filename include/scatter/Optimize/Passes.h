//===- Passes.h - The optimizer ---------------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_OPTIMIZE_PASSES_H
#define SCATTER_OPTIMIZE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Optimize/Passes.h.inc"

/// Builds `scatter-optimize`.
void buildOptimizePipeline(OpPassManager &pm, bool remarks);

/// Registers this library's passes and pipelines.
void registerOptimize();

} // namespace mlir::scatter

#endif // SCATTER_OPTIMIZE_PASSES_H
