//===- Passes.h - Passes that run pipelines ---------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_PASSES_H
#define SCATTER_PIPELINES_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::scatter {

enum class LocalTarget : uint8_t { Loops, Vector };

#define GEN_PASS_DECL
#include "scatter/Pipelines/Passes.h.inc"

using PipelineRunner = function_ref<LogicalResult(OpPassManager &, ModuleOp)>;

/// Does what `scatter-lower-ops` does, to `root` and the ops in it. `run` gets
/// a module that stands beside one of them for the while.
LogicalResult lowerOps(Operation *root, const LowerOpsPassOptions &options,
                       PipelineRunner run);

/// A `scatter-in-each-module` whose passes need not be registered.
std::unique_ptr<Pass> createInEachModulePass(OpPassManager pipeline);

/// The first op under `root` that is not in the LLVM dialect although it should
/// be, or null. A cast is only a symptom, so it comes last.
Operation *findNonLLVMOp(Operation *root);

} // namespace mlir::scatter

#endif // SCATTER_PIPELINES_PASSES_H
