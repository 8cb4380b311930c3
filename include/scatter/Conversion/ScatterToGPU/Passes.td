//===- Passes.td - Lowering to GPU kernels -----------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOGPU_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOGPU_PASSES_TD

include "mlir/Pass/PassBase.td"

def GenericToGPUPass : Pass<"scatter-generic-to-gpu", "::mlir::ModuleOp"> {
  let summary = "Turn scatter.generic, scatter.check and scatter.sort into gpu.launch";
  let description = [{
    Takes the output of `scatter-lower-to-kernels`. Afterwards every memref is
    device memory, and the host only computes sizes, launches kernels and copies
    back single scalars.

    | `scatter.generic` | Kernels |
    |---|---|
    | a map, or `unique` | `elementwise`: a thread for each 16 bytes of a row |
    | free of order | `atomic`, or `privatized` in shared memory for few bins |
    | `none` | `clear_writers`, `find_writers`, then `write_last` |
    | in order | a stable radix sort, then `segments` |
    | few updates for each thread | `split`: each thread walks all of them |

    `scatter-outline-kernels` comes next.
  }];
  let options = [
    Option<"deferChecks", "defer-checks", "bool", "false",
           "Leave a bad index in the runtime's status record, and do not wait">
  ];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::complex::ComplexDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::memref::MemRefDialect", "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect", "::mlir::scatter::ScatterDialect"
  ];
}

def OutlineKernelsPass : Pass<"scatter-outline-kernels", "::mlir::ModuleOp"> {
  let summary = "Move the body of each gpu.launch into one gpu.module";
  let description = [{
    Like `gpu-kernel-outlining`, but all kernels share a module, so that they
    make one PTX file, and equal kernels become one. Constants and floating-point
    arithmetic move into the kernels that use them. Operands past 4 KiB are
    passed in a table.
  }];
  let dependentDialects = [
    "::mlir::LLVM::LLVMDialect", "::mlir::complex::ComplexDialect",
    "::mlir::gpu::GPUDialect", "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOGPU_PASSES_TD
