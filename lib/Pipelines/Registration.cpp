//===- Registration.cpp - One call for every host -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Pipelines/Registration.h"

#include "scatter/Conversion/ForeignToScatter/Passes.h"
#include "scatter/Conversion/ScatterToGPU/Passes.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/Conversion/ScatterToLinalg/Passes.h"
#include "scatter/Conversion/ScatterToMPI/Passes.h"
#include "scatter/Conversion/ScatterToReference/Passes.h"
#include "scatter/Conversion/ScatterToSCF/Passes.h"
#include "scatter/Conversion/ScatterToVector/Passes.h"
#include "scatter/Differentiate/Passes.h"
#include "scatter/IR/ScatterDialect.h"
#include "scatter/Interfaces/ExternalModels.h"
#include "scatter/Optimize/Passes.h"
#include "scatter/Pipelines/Pipelines.h"
#include "scatter/Pipelines/TransformOps.h"
#include "scatter/Schedule/Passes.h"
#include "scatter/Transforms/Passes.h"
#include "scatter/Vectorize/Passes.h"
#include "scatter/Views/Passes.h"
#include "llvm/Config/llvm-config.h"

#include <mutex>

using namespace mlir;

void scatter::registerScatterDialect(DialectRegistry &registry) {
  registry.insert<ScatterDialect>();
  registerBufferizationModels(registry);
#if LLVM_VERSION_MAJOR >= 22
  registerShardingModels(registry);
#endif
  registerTilingModels(registry);
  registerValueBoundsModels(registry);
  registerTransformDialectExtension(registry);
}

void scatter::registerScatterPasses() {
  static std::once_flag once;
  std::call_once(once, [] {
    registerOptimize();
    registerViews();
    registerDifferentiate();
    registerTransforms();
    registerSchedule();
    registerVectorize();
    registerForeignToScatter();
    registerToReference();
    registerToLinalg();
    registerToSCF();
    registerToVector();
    registerToGPU();
    registerToLLVM();
#if LLVM_VERSION_MAJOR >= 22
    registerToMPI();
#endif
    registerPipelines();
  });
}
