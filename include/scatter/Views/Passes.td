//===- Passes.td - Lowering of views -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VIEWS_PASSES_TD
#define SCATTER_VIEWS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ScatterLowerViews : Pass<"scatter-lower-views"> {
  let summary = "Replace the view ops by memref ops";
  let description = [{
    Each view becomes a `memref.reinterpret_cast`. What the types do not decide
    is computed from the run-time sizes and strides, and checked by
    `scatter.require`. Where `scatter.reshape` or `scatter.contiguous` must copy,
    the buffer comes from `memref.alloc`, for buffer deallocation to free.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

def ScatterFoldBroadcasts : Pass<"scatter-fold-broadcasts"> {
  let summary = "Let kernels see that a dimension of stride 0 does not vary";
  let description = [{
    A `scatter.generic` reads position 0 of such a dimension, and a
    `scatter.check` tests only that position. An element-wise scatter whose index
    is broadcast along a row then has one key for the row, and takes the same
    kernel as `scatter.rows`. Kernels also see the strides that the type of a
    `memref.collapse_shape` forgets. Run it after bufferization.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect", "::mlir::memref::MemRefDialect"
  ];
}

#endif // SCATTER_VIEWS_PASSES_TD
