//===- Pipelines.cpp - From named ops to each target ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Pipelines/Pipelines.h"

using namespace mlir;
using namespace mlir::scatter;

void scatter::registerPipelines() {}
