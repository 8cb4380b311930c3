//===- Parameters.h - Kernels with many operands ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_PARAMETERS_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_PARAMETERS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace mlir::scatter::to_gpu {

/// If what `launch` captures exceeds a kernel's parameter space, passes it in a
/// table in device memory, which new launches before it fill.
void fitParameters(gpu::LaunchOp launch);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_PARAMETERS_H
