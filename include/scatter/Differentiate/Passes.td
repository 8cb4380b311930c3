//===- Passes.td - Gradients -------------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_DIFFERENTIATE_PASSES_TD
#define SCATTER_DIFFERENTIATE_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // SCATTER_DIFFERENTIATE_PASSES_TD
