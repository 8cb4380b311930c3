//===- Passes.td - Sequential kernels to vector loops ------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_PASSES_TD
#define SCATTER_VECTORIZE_PASSES_TD

include "mlir/Pass/PassBase.td"

def VectorizePass : Pass<"scatter-vectorize", "ModuleOp"> {
  let summary = "Lower sequential kernels to vector loops";
  let description = [{
    Each kernel becomes loops that run along rows by vectors, with the prefetches
    and streaming stores that its parameters ask for. A kernel without keys keeps
    its row in registers. A schedule that has not been applied is ignored.
    `scatter.compact`, `scatter.sort` and `scatter.choose` are lowered too, so that
    only `scatter.require` remains.

    The tail of a row is a masked vector. Below 512 bits, where masked stores are
    slow, it is stored in pieces. Where masked loads are slow too, a whole vector is
    loaded if it lies within the buffer.
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "0",
           "The width of a vector register; 0 means the host's">,
    Option<"prefetchLevel", "prefetch-level", "unsigned", "2",
           "The level of cache that prefetches fill: 1 or 2">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect",
    "LLVM::LLVMDialect", "math::MathDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "vector::VectorDialect"
  ];
}

#endif // SCATTER_VECTORIZE_PASSES_TD
