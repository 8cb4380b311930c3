//===- ScatterToVector.cpp - The three CPU stages as one pass -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Pass/PassManager.h"
#include "scatter/Conversion/ScatterToVector/Passes.h"
#include "scatter/Schedule/Passes.h"
#include "scatter/Vectorize/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOVECTORPASS
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToVector/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

namespace {
struct GenericToVectorPass
    : scatter::impl::GenericToVectorPassBase<GenericToVectorPass> {
  using Base::Base;

  OpPassManager getStages() const {
    OpPassManager stages(ModuleOp::getOperationName());
    stages.addPass(createChooseSchedulesPass({/*threads=*/0, remarks}));
    stages.addPass(createApplySchedulesPass());
    stages.addPass(createVectorizePass({vectorBits}));
    return stages;
  }

  void getDependentDialects(DialectRegistry &registry) const final {
    getStages().getDependentDialects(registry);
  }

  void runOnOperation() final {
    OpPassManager stages = getStages();
    if (failed(runPipeline(stages, getOperation())))
      signalPassFailure();
  }
};
} // namespace

void scatter::registerToVector() { registerScatterToVectorPasses(); }
