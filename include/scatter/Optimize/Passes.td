//===- Passes.td - The optimizer ---------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_OPTIMIZE_PASSES_TD
#define SCATTER_OPTIMIZE_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // SCATTER_OPTIMIZE_PASSES_TD
