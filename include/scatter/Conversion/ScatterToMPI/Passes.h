//===- Passes.h - Passes toward MPI -----------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOMPI_PASSES_H
#define SCATTER_CONVERSION_SCATTERTOMPI_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace mlir::scatter {

#define GEN_PASS_DECL
#include "scatter/Conversion/ScatterToMPI/Passes.h.inc"

/// Takes a module with `shard` annotations to one rank's program on tensors,
/// with named ops and the `mpi` dialect. From LLVM 22 on.
void buildToMPIPipeline(OpPassManager &pm);

/// Registers this library's passes.
void registerToMPI();

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOMPI_PASSES_H
