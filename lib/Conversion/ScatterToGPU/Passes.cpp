//===- Passes.cpp - Lowering to GPU kernels -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToGPU/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToGPU/Passes.h.inc"
} // namespace

void scatter::registerToGPU() { registerScatterToGPUPasses(); }
