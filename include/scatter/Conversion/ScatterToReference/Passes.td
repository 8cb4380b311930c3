//===- Passes.td - Calls of the evaluator ------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertScatterToReferencePass
    : Pass<"convert-scatter-to-reference", "ModuleOp"> {
  let summary = "Replace named ops with calls of the reference evaluator";
  let description = [{
    Each scatter, gather, window and extent becomes a call of a private function
    that hands its operands to `scatter_reference_*`. This runs before any other
    pass, so that no rewrite can change what the oracle sees. The JIT defines
    those symbols; the runtime library does not.
  }];
  let options = [
    Option<"checkPromises", "check-promises", "bool", "false",
           "Verify `unique` and `sorted`">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "bufferization::BufferizationDialect",
    "func::FuncDialect", "linalg::LinalgDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOREFERENCE_PASSES_TD
