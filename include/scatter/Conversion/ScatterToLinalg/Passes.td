//===- Passes.td - Lowering to linalg ----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

def GenericToLinalgPass : Pass<"scatter-generic-to-linalg"> {
  let summary = "Lower the normal form to `linalg` and `scf`";
  let description = [{
    `linalg.generic` cannot write to a computed position, and leaves the order of
    a reduction open. So the loops that a key depends on, and those whose order
    matters, become `scf.for`. The others become one `linalg.generic` on a slice
    of the destination. A gather is then a single `linalg.generic`, and a scatter
    of rows is a loop around one.

    Tensors stay tensors. Of this dialect, only `scatter.require` remains.
  }];
  let dependentDialects = [
    "arith::ArithDialect", "bufferization::BufferizationDialect",
    "complex::ComplexDialect", "linalg::LinalgDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "tensor::TensorDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD
