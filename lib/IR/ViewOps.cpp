//===- ViewOps.cpp - Views of tensors -------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ScatterDialect.h"

using namespace mlir;
using namespace mlir::scatter;

void ScatterDialect::registerViewOps() {}
