//===- Passes.cpp - Lowering to linalg ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToLinalg/Passes.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToLinalg/Passes.h.inc"
} // namespace

void scatter::buildToLinalgPipeline(OpPassManager &pm, bool briefErrors) {
  pm.addPass(createGenericToLinalgPass({briefErrors}));
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

void scatter::buildUpstreamLoopsPipeline(OpPassManager &pm) {
  pm.addPass(createConvertElementwiseToLinalgPass());
  buildBufferizePipeline(pm);
  pm.addPass(createConvertLinalgToLoopsPass());
}

void scatter::registerToLinalg() { registerScatterToLinalgPasses(); }
