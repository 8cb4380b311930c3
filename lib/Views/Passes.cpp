//===- Passes.cpp - Lowering of views -------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Views/Passes.h"

#include "mlir/Pass/PassManager.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Views/Passes.h.inc"
} // namespace

void scatter::buildLowerViewsPipeline(OpPassManager &pm) {
  pm.addPass(createScatterLowerViews());
}

void scatter::registerViews() { registerScatterViewsPasses(); }
