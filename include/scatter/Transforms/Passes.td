//===- Passes.td - The normal form -------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_PASSES_TD
#define SCATTER_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // SCATTER_TRANSFORMS_PASSES_TD
