//===- Passes.cpp - Lowering to loops -------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToSCF/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToSCF/Passes.h.inc"
} // namespace

void scatter::registerToSCF() { registerScatterToSCFPasses(); }
