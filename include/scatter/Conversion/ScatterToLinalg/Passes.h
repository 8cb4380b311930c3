//===- Passes.h - Lowering to linalg ----------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_H

#include "mlir/Pass/Pass.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToLinalg/Passes.h.inc"

/// Replaces `op` by `linalg` and `scf` ops. Its `scatter.key` ops remain.
void lowerToLinalg(GenericOp op);

/// Takes the normal form to upstream ops on tensors and `scatter.require`.
void buildToLinalgPipeline(OpPassManager &pm, bool briefErrors = false);

/// Bufferizes the result and lowers it to loops, with upstream's passes.
void buildUpstreamLoopsPipeline(OpPassManager &pm);

/// Registers this library's passes and pipelines.
void registerToLinalg();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_H
