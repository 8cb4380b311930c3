//===- Passes.cpp - Calls of the evaluator --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToReference/Passes.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "scatter/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToReference/Passes.h.inc"
} // namespace

void scatter::buildToReferencePipeline(OpPassManager &pm, bool checkPromises) {
  pm.addPass(createConvertScatterToReferencePass({checkPromises}));
  pm.addPass(createDropSignednessPass());
  pm.addPass(createConvertElementwiseToLinalgPass());
  buildBufferizePipeline(pm);
  pm.addPass(createConvertLinalgToLoopsPass());
}

void scatter::registerToReference() { registerScatterToReferencePasses(); }
