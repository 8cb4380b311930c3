//===- Passes.h - Calls of the evaluator ------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToReference/Passes.h.inc"

/// Takes named ops to buffers and calls of the reference evaluator.
void buildToReferencePipeline(OpPassManager &pm, bool checkPromises);

/// Registers this library's passes and pipelines.
void registerToReference();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_H
