//===- Passes.cpp - Registration ------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Schedule/Passes.h.inc"
} // namespace

void scatter::registerSchedule() { registerScatterSchedulePasses(); }
