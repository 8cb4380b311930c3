//===- Passes.h - Gradients -------------------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_DIFFERENTIATE_PASSES_H
#define SCATTER_DIFFERENTIATE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Differentiate/Passes.h.inc"

/// Registers this library's passes and pipelines.
void registerDifferentiate();

} // namespace mlir::scatter

#endif // SCATTER_DIFFERENTIATE_PASSES_H
