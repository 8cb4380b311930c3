//===- Passes.h - Lowering to LLVM ------------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_H

#include "mlir/Pass/Pass.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"

/// Replaces `scatter.require` by `cf.assert`.
void lowerToAssert(RequireOp op);
void buildRequireToAssertPipeline(OpPassManager &pm);

/// Takes loops and vectors on memrefs to the LLVM dialect. With
/// `statusErrors`, an error is reported to the runtime and does not abort.
void buildLowerToLLVMPipeline(OpPassManager &pm, bool statusErrors);

/// Registers this library's passes and pipelines.
void registerToLLVM();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_H
