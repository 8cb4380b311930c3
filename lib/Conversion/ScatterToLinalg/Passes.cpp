//===- Passes.cpp - Lowering to linalg ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToLinalg/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToLinalg/Passes.h.inc"
} // namespace

void scatter::buildToLinalgPipeline(OpPassManager &pm) {}

void scatter::buildUpstreamLoopsPipeline(OpPassManager &pm) {}

void scatter::registerToLinalg() { registerScatterToLinalgPasses(); }
