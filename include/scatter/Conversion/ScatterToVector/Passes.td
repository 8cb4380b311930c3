//===- Passes.td - Lowering to vectors ---------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
