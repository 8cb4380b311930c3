//===- Passes.td - Lowering to vectors ---------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD

include "mlir/Pass/PassBase.td"

def GenericToVectorPass : Pass<"scatter-generic-to-vector", "ModuleOp"> {
  let summary = "Lower the normal form on memrefs to scheduled vector loops";
  let description = [{
    A scatter, the map that initializes its destination and the map that finishes
    it become one kernel. The kernel holds each schedule that is legal for it and
    asks the runtime's cost model which to take, unless its sizes are static and
    small or its `schedule` attribute names a legal one. Parallel work is an
    `scf.parallel` over tasks.

    The tail of a row is a masked vector. Below 512 bits, where masked stores are
    slow, it is stored in pieces. Where masked loads are slow too, a whole vector is
    loaded if it lies within the buffer.

    A check whose scatter writes a buffer that the function allocated runs inside
    the kernel. Any other check is a vector pass of its own, before the first write.
  }];
  let options = [
    Option<"vectorBits", "vector-bits", "unsigned", "0",
           "The width of a vector register; 0 means the host's">,
    Option<"remarks", "remarks", "bool", "false",
           "Say which schedule each scatter takes, and why">
  ];
  let dependentDialects = [
    "arith::ArithDialect", "complex::ComplexDialect", "func::FuncDialect",
    "LLVM::LLVMDialect", "math::MathDialect", "memref::MemRefDialect",
    "scf::SCFDialect", "vector::VectorDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_PASSES_TD
