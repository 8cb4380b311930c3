//===- Passes.td - Lowering to loops -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOSCF_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOSCF_PASSES_TD

include "mlir/Pass/PassBase.td"

def GenericToLoopsPass : Pass<"scatter-generic-to-loops"> {
  let summary = "Lower the normal form on memrefs to scalar SCF loops";
  let description = [{
    Turns each `scatter.generic`, `scatter.check`, `scatter.sort` and
    `scatter.compact` into one sequential loop nest. A kernel's parts run one after
    another. `scatter.require` remains.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect",
    "memref::MemRefDialect", "scf::SCFDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOSCF_PASSES_TD
