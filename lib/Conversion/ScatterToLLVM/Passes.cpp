//===- Passes.cpp - Lowering to LLVM --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToLLVM/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"

struct ToLLVMOptions : PassPipelineOptions<ToLLVMOptions> {
  Option<bool> statusErrors{
      *this, "status-errors",
      llvm::cl::desc("Report errors to the runtime instead of by cf.assert")};
};
} // namespace

void scatter::buildRequireToAssertPipeline(OpPassManager &pm) {
  pm.addPass(createRequireToAssertPass());
}

void scatter::buildLowerToLLVMPipeline(OpPassManager &pm, bool statusErrors) {
  // Each of these may create ops for the next.
  pm.addPass(createConvertBufferizationToMemRefPass());
  pm.addPass(createExpandBuffersAndVectorsPass());
  pm.addPass(createConvertLinalgToLoopsPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createConvertComplexToStandardPass());
  pm.addPass(createConvertMathToFuncs());
  pm.addPass(createExpandFloatsPass());

  pm.addPass(createOutlineTasksPass());
  pm.addPass(createSCFToControlFlowPass());
  pm.addPass(statusErrors ? createErrorsToRuntimePass()
                          : createRequireToAssertPass());
  pm.addPass(createFinalizeToLLVMPass());
}

void scatter::registerToLLVM() {
  registerScatterToLLVMPasses();
  PassPipelineRegistration<ToLLVMOptions>(
      "scatter-loops-to-llvm",
      "Take loops and vectors on memrefs to the LLVM dialect",
      [](OpPassManager &pm, const ToLLVMOptions &options) {
        buildLowerToLLVMPipeline(pm, options.statusErrors);
      });
}
