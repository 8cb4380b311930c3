//===- Passes.cpp - Gradients ---------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Differentiate/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Differentiate/Passes.h.inc"
} // namespace

void scatter::registerDifferentiate() { registerScatterDifferentiatePasses(); }
