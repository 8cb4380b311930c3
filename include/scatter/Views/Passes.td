//===- Passes.td - Lowering of views -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VIEWS_PASSES_TD
#define SCATTER_VIEWS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // SCATTER_VIEWS_PASSES_TD
