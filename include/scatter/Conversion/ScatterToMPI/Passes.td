//===- Passes.td - Passes toward MPI -----------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOMPI_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOMPI_PASSES_TD

include "mlir/Pass/PassBase.td"

def CollectivesToMPIPass : Pass<"scatter-collectives-to-mpi", "::mlir::ModuleOp"> {
  let summary = "Turn the collectives that upstream leaves into calls of MPI";
  let description = [{
    `shard.all_gather` and `shard.all_to_all` become calls of `MPI_Allgather`
    and `MPI_Alltoall`, and `shard.all_slice` a slice. Every rank must hold a
    block of the same shape, below 2 GiB. As for upstream's `mpi` dialect, the
    DLTI entry `MPI:Implementation` selects `MPICH`, the default, or `OpenMPI`.
  }];
  let dependentDialects = [
    "::mlir::DLTIDialect", "::mlir::LLVM::LLVMDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::bufferization::BufferizationDialect", "::mlir::cf::ControlFlowDialect",
    "::mlir::memref::MemRefDialect", "::mlir::mpi::MPIDialect",
    "::mlir::tensor::TensorDialect", "::mlir::scatter::ScatterDialect"
  ];
}

#endif // SCATTER_CONVERSION_SCATTERTOMPI_PASSES_TD
