//===- Passes.h - Lowering to loops -----------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOSCF_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOSCF_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToSCF/Passes.h.inc"

/// Registers this library's passes and pipelines.
void registerToSCF();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOSCF_PASSES_H
