//===- Barriers.cpp - Writes that a read may not move past ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::scatter;

template <typename OpTy>
static bool contains(Operation *root) {
  return root->walk([](OpTy) { return WalkResult::interrupt(); })
      .wasInterrupted();
}

static bool mayChangeMemory(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return !effects || llvm::any_of(*effects, [](const auto &effect) {
    return isa<MemoryEffects::Write, MemoryEffects::Free>(effect.getEffect()) &&
           effect.getResource() != ErrorResource::get();
  });
}

MemoryBarriers::MemoryBarriers(Operation *root) {
  root->walk([&](FunctionOpInterface function) {
    if (!contains<bufferization::ToTensorOp>(function))
      return;
    size_t count = 0;
    // Counting a barrier on entry keeps a read out of a loop that writes later.
    function->walk<WalkOrder::PreOrder>([&](Operation *op) {
      count += op != function && mayChangeMemory(op);
      if (!isa<GenericOp>(op))
        return WalkResult::advance();
      counts[op] = count;
      return WalkResult::skip();
    });
  });
}

bool MemoryBarriers::allowMove(GenericOp map, GenericOp reader) const {
  return counts.lookup(map) == counts.lookup(reader) ||
         !contains<tensor::ExtractOp>(map);
}
