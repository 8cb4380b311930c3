//===- Passes.cpp - Lowering to vectors -----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToVector/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToVector/Passes.h.inc"
} // namespace

void scatter::registerToVector() { registerScatterToVectorPasses(); }
