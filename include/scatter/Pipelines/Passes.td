//===- Passes.td - Passes that run pipelines ---------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_PASSES_TD
#define SCATTER_PIPELINES_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerOpsPass : Pass<"scatter-lower-ops"> {
  let summary = "Lower this dialect's ops on memrefs where they stand";
  let description = [{
    Each op on memrefs becomes `scf`, `memref`, `arith` and, with `to=vector`,
    `vector` ops, and each error a `cf.assert`. No other op changes, no symbol is
    added, and the result calls no runtime. Ops on tensors stay. The pass runs on any
    op, a function or a `gpu.module` too.

    The code is sequential, except that with `to=vector` a `scatter.kernel` that
    names a schedule and its `tasks` becomes an `scf.forall`. Scratch memory is freed
    by the code that allocates it, and is on the stack if it is small and static.
  }];
  let options = [
    Option<"to", "to", "::mlir::scatter::LocalTarget",
           "::mlir::scatter::LocalTarget::Loops", "What the ops become",
           [{::llvm::cl::values(
             clEnumValN(::mlir::scatter::LocalTarget::Loops, "loops", "Scalar loops"),
             clEnumValN(::mlir::scatter::LocalTarget::Vector, "vector", "Vector loops"))}]>,
    Option<"vectorBits", "vector-bits", "unsigned", "0",
           "The width of a vector register; 0 means the host's">
  ];
}

def InEachModulePass : Pass<"scatter-in-each-module", "::mlir::ModuleOp"> {
  let summary = "Run a pipeline on a module and on each module in it";
  let description = [{
    Each run sees the modules that are nested in its own as empty. A nested module
    that holds transform sequences is left alone. The `scatter-lower-to-*`
    pipelines are made of this pass, since upstream's bufferization stops at a
    nested module and its deallocation does not.
  }];
  let options = [
    Option<"pipelineText", "pipeline", "std::string", "", "The passes to run">
  ];
}

def VerifyLoweredPass : Pass<"scatter-verify-lowered"> {
  let summary = "Fail on the first op that a pipeline has not lowered";
  let description = [{
    That is an op of this dialect other than `scatter.require` or, with `to-llvm`,
    any op outside the `llvm`, `gpu` and `transform` dialects.
  }];
  let options = [
    Option<"toLLVM", "to-llvm", "bool", "false",
           "The pipeline ends in the LLVM dialect">
  ];
}

#endif // SCATTER_PIPELINES_PASSES_TD
