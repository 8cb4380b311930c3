//===- Tiling.cpp - Tiling models -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::scatter;

void scatter::registerTilingModels(DialectRegistry &registry) {}
