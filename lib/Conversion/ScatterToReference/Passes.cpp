//===- Passes.cpp - Calls of the evaluator --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToReference/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToReference/Passes.h.inc"
} // namespace

void scatter::buildToReferencePipeline(OpPassManager &pm, bool checkPromises) {}

void scatter::registerToReference() { registerScatterToReferencePasses(); }
