//===- Gpu.cpp - The GPU targets ------------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Bindings.h"

void mlir::scatter::python::bindGpu(nb::module_ &) {}
