//===- Passes.cpp - Lowering to LLVM --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToLLVM/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace

void scatter::buildRequireToAssertPipeline(OpPassManager &pm) {}

void scatter::buildLowerToLLVMPipeline(OpPassManager &pm, bool statusErrors) {}

void scatter::registerToLLVM() { registerScatterToLLVMPasses(); }
