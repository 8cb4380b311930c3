//===- Passes.cpp - Other dialects' scatters ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ForeignToScatter/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"
} // namespace

void scatter::registerForeignToScatter() {
  registerScatterForeignToScatterPasses();
}
