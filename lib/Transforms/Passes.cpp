//===- Passes.cpp - The normal form ---------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Transforms/Passes.h.inc"
} // namespace

void scatter::registerTransforms() { registerScatterTransformsPasses(); }
