//===- Passes.h - Lowering of views -----------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VIEWS_PASSES_H
#define SCATTER_VIEWS_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Views/Passes.h.inc"

/// Replaces the view ops by upstream ops and `scatter.require`.
void lowerViews(Operation *root);
void buildLowerViewsPipeline(OpPassManager &pm);

/// Registers this library's passes and pipelines.
void registerViews();

} // namespace mlir::scatter

#endif // SCATTER_VIEWS_PASSES_H
