//===- Fuse.cpp - Fusion into scatter.generic -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_FUSEPASS
#include "scatter/Transforms/Passes.h.inc"
struct FusePass : impl::FusePassBase<FusePass> {
  using Base::Base;
  void runOnOperation() final {}
};
} // namespace mlir::scatter
