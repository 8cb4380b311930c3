//===- Passes.td - Lowering to LLVM ------------------------*- tablegen -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_TD
#define SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_TD

include "mlir/Pass/PassBase.td"

def RequireToAssertPass : Pass<"scatter-require-to-assert"> {
  let summary = "Replace `scatter.require` by `cf.assert`";
  let description = [{
    An assertion has a fixed message, so each run-time number becomes `?`. The
    message ends with the op's file, line and column.
  }];
  let options = [
    Option<"assume", "assume", "bool", "false",
           "Take each condition to hold, and only erase the op">
  ];
  let dependentDialects = ["::mlir::cf::ControlFlowDialect"];
}

def ErrorsToRuntimePass : Pass<"scatter-errors-to-runtime", "::mlir::ModuleOp"> {
  let summary = "Report errors to the runtime instead of aborting";
  let description = [{
    A `scatter.require` or `cf.assert` that fails calls `scatter_rt_raise`, which
    does not return: the runtime frees what the call had allocated and gives the
    caller a status and a message. Run `convert-scf-to-cf` first.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::cf::ControlFlowDialect",
                           "::mlir::LLVM::LLVMDialect"];
}

def ExpandFloatsPass : Pass<"scatter-expand-floats"> {
  let summary = "Spell out the float ops whose bits differ between machines";
  let description = [{
    Each bf16 op is computed in f32 and rounded by integer ops, because the
    hardware conversion flushes subnormals. Up to f32, `math.exp`, `log`, `tanh`
    and `erf` become upstream's polynomials, which also vectorize.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::math::MathDialect",
                           "::mlir::vector::VectorDialect"];
}

def ExpandBuffersAndVectorsPass : Pass<"scatter-expand-buffers-and-vectors"> {
  let summary = "Reduce memref and vector ops to those that LLVM has";
  let description = [{
    Applies upstream's expansions in one sweep. A strided `memref.copy` becomes
    `linalg.copy`, so that no support library is needed.
  }];
  let dependentDialects = ["::mlir::affine::AffineDialect",
                           "::mlir::arith::ArithDialect",
                           "::mlir::linalg::LinalgDialect",
                           "::mlir::memref::MemRefDialect",
                           "::mlir::scf::SCFDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}

def OutlineTasksPass : Pass<"scatter-outline-tasks", "::mlir::ModuleOp"> {
  let summary = "Move the body of each parallel loop into a function";
  let description = [{
    Applies to an `scf.parallel` with one dimension, from 0 in steps of 1, and no
    results. The loop becomes a call marked `scatter.tasks`, whose last operand
    is the number of tasks where the function takes the number of one.
    `scatter-finalize-to-llvm` must follow, and hands that call to the thread pool.
  }];
  let dependentDialects = ["::mlir::func::FuncDialect"];
}

def FinalizeToLLVMPass : Pass<"scatter-finalize-to-llvm", "::mlir::ModuleOp"> {
  let summary = "Convert to the LLVM dialect, for the scatter runtime";
  let description = [{
    Upstream's conversions, with four differences. Memory comes from the runtime,
    which checks sizes for overflow. Outlined tasks go to its thread pool. bf16 is
    carried as i16, so that LLVM never converts it. Strides may be negative.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect",
                           "::mlir::func::FuncDialect",
                           "::mlir::LLVM::LLVMDialect", "::mlir::ub::UBDialect",
                           "::mlir::vector::VectorDialect"];
}

#endif // SCATTER_CONVERSION_SCATTERTOLLVM_PASSES_TD
