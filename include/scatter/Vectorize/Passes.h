//===- Passes.h - Sequential kernels to vector loops ------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_PASSES_H
#define SCATTER_VECTORIZE_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Vectorize/Passes.h.inc"

/// Registers this library's pass.
void registerVectorize();

} // namespace mlir::scatter

#endif // SCATTER_VECTORIZE_PASSES_H
