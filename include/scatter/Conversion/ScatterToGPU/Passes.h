//===- Passes.h - Lowering to GPU kernels -----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOGPU_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOGPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToGPU/Passes.h.inc"

/// Takes what `buildKernelPipeline` leaves to `gpu.module` and
/// `gpu.launch_func`. Errors remain `scatter.require`.
void buildToGPUPipeline(OpPassManager &pm, bool deferChecks = false);

/// Registers this library's passes and pipelines.
void registerToGPU();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOGPU_PASSES_H
