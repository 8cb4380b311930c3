//===- Passes.cpp - The optimizer -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Optimize/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Optimize/Passes.h.inc"
} // namespace

void scatter::buildOptimizePipeline(OpPassManager &pm, bool remarks) {}

void scatter::registerOptimize() { registerScatterOptimizePasses(); }
