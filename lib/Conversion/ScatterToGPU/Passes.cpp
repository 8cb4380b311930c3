//===- Passes.cpp - Lowering to GPU kernels -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToGPU/Passes.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToGPU/Passes.h.inc"
} // namespace

void scatter::buildToGPUPipeline(OpPassManager &pm, bool deferChecks) {
  // `memref.reshape` hides loads of its shape.
  pm.addPass(memref::createExpandOpsPass());
  pm.addPass(createConvertLinalgToParallelLoopsPass());
  pm.addPass(createGenericToGPUPass({deferChecks}));
  pm.addPass(createOutlineKernelsPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

void scatter::registerToGPU() { registerScatterToGPUPasses(); }
