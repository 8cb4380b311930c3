//===- Passes.h - Other dialects' scatters ----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_H
#define SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_H

#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"

/// Registers this library's passes and pipelines.
void registerForeignToScatter();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_FOREIGNTOSCATTER_PASSES_H
