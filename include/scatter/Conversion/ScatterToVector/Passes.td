//===- Passes.td - Lowering to vector loops ----------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD

include "mlir/Pass/PassBase.td"

def GenericToVectorPass : Pass<"scatter-generic-to-vector", "ModuleOp"> {
  let summary = "Lower the normal form on memrefs to scheduled vector loops";
  let description = [{
    Runs `scatter-choose-schedules`, `scatter-apply-schedules` and
    `scatter-vectorize`.
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "0",
           "The width of a vector register; 0 means the host's">,
    Option<"remarks", "remarks", "bool", "false",
           "Say which schedule each scatter takes, and why">
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
