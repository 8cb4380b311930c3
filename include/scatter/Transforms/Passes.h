//===- Passes.h - The normal form -------------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_PASSES_H
#define SCATTER_TRANSFORMS_PASSES_H

#include "mlir/Pass/Pass.h"
#include "scatter/IR/KernelOps.h"

namespace mlir::scatter {

/// The values of an option that replaces `bounds error`.
inline auto getBoundsChoices() {
  return llvm::cl::values(
      clEnumValN(Bounds::Error, "keep", "A bad index is an error"),
      clEnumValN(Bounds::Assume, "assume", "There is no bad index"),
      clEnumValN(Bounds::Clamp, "clamp", "A bad index is clamped"),
      clEnumValN(Bounds::Drop, "drop", "A bad index is dropped"));
}

#define GEN_PASS_DECL
#include "scatter/Transforms/Passes.h.inc"

/// Does to the named op `op` what `scatter-generalize` does, and returns the
/// generics that replace it.
FailureOr<SmallVector<GenericOp>>
generalize(Operation *op, const GeneralizePassOptions &options = {});

/// Does what `scatter-replace-bounds` does.
LogicalResult replaceBounds(Operation *root, Bounds bounds);

struct BufferizeOptions {
  /// As `use-stack` of `scatter-deallocate`.
  bool usesStack = false;
  /// An op that cannot be bufferized keeps its tensors, and is no error.
  bool keepsUnknownOps = false;
};

/// One-shot bufferization that spares the arguments, and deallocation.
void buildBufferizePipeline(OpPassManager &pm, BufferizeOptions given = {});

/// Registers this library's passes and pipelines.
void registerTransforms();

} // namespace mlir::scatter

#endif // SCATTER_TRANSFORMS_PASSES_H
