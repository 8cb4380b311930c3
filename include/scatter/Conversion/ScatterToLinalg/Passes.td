//===- Passes.td - Lowering to linalg ----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar linalgDialects = [
  "arith::ArithDialect", "bufferization::BufferizationDialect",
  "complex::ComplexDialect", "linalg::LinalgDialect", "memref::MemRefDialect",
  "scf::SCFDialect", "tensor::TensorDialect"
];

def GenericToLinalgPass : Pass<"scatter-generic-to-linalg"> {
  let summary = "Lower the normal form to `linalg` and `scf`";
  let description = [{
    `linalg.generic` cannot write to a computed position, and leaves the order of
    a reduction open. So the loops that a key depends on, and those whose order
    matters, become `scf.for`. The others become one `linalg.generic` on a slice
    of the destination. A gather is then a single `linalg.generic`, and a scatter
    of rows is a loop around one. A check is a reduction.

    Tensors stay tensors. Of this dialect, only `scatter.require` remains.
  }];
  let options = [
    Option<"briefErrors", "brief-errors", "bool", "false",
           "Give each check one error, which names no index or position">
  ];
  let dependentDialects = linalgDialects;
}

def ConvertScatterToIREEPass : Pass<"convert-scatter-to-iree"> {
  let summary = "Hand scatters to IREE's `iree_linalg_ext.scatter`";
  let description = [{
    Converts each scatter on ranked tensors of signless integers or of floats, with
    any reduction or combiner. `linalg` ops compute its positions and, under
    `bounds drop`, a mask. The op is built by name, so its dialect need not be
    registered. Gathers, other scatters and the checks stay, for
    `scatter-lower-to-linalg`.
  }];
  let options = [
    Option<"bounds", "bounds", "::mlir::scatter::Bounds",
           "::mlir::scatter::Bounds::Error", "The mode that replaces `error`",
           "::mlir::scatter::getBoundsChoices()">
  ];
  let dependentDialects = linalgDialects;
}

#endif // SCATTER_CONVERSION_SCATTERTOLINALG_PASSES_TD
