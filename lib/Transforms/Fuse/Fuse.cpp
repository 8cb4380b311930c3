//===- Fuse.cpp - Fusion into scatter.generic -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_FUSEPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// Whether `read` is the last use of its tensor, and the only one in `map`.
static bool isLastUse(tensor::ExtractOp read, GenericOp map) {
  return llvm::all_of(read.getTensor().getUsers(), [&](Operation *user) {
    Operation *ancestor = map->getBlock()->findAncestorOpInBlock(*user);
    return user == read || (isa<tensor::ExtractOp>(user) && ancestor &&
                            ancestor->isBeforeInBlock(map));
  });
}

/// Makes `map` overwrite a tensor that it is the last to read, element by
/// element. Returns the producer of that tensor if `map` is its only reader.
static GenericOp putInPlace(GenericOp map) {
  if (!map.isMap() || !map.getDest().getDefiningOp<tensor::EmptyOp>())
    return nullptr;
  for (auto read : map.getBody()->getOps<tensor::ExtractOp>()) {
    Value input = read.getTensor();
    auto producer = input.getDefiningOp<GenericOp>();
    if (producer && producer->getBlock() == map->getBlock() &&
        isLastUse(read, map) && input.getType() == map.getDestType() &&
        llvm::equal(read.getIndices(), map.getBody()->getArguments()) &&
        llvm::all_of(llvm::seq(map.getNumLoops()), [&](unsigned dim) {
          return getSizeName(input, dim) == getSizeName(map.getDest(), dim);
        })) {
      bool isOnlyReader = input.hasOneUse();
      map.getDestMutable().assign(input);
      return isOnlyReader ? producer : nullptr;
    }
  }
  return nullptr;
}

/// Puts the map that initializes the destination of `op` right before it. A
/// cheap map that others use too is computed again rather than copied.
static bool attachPrologue(GenericOp op, const MemoryBarriers &barriers) {
  GenericOp map = getProducingMap(op.getDest());
  if (op.isMap() || !map || !barriers.allowMove(map, op))
    return false;
  auto empty = map.getDest().getDefiningOp<tensor::EmptyOp>();
  bool isOnlyUse = map->hasOneUse() && map->getBlock() == op->getBlock();
  if (!isOnlyUse && !(empty && isCheap(map)))
    return false;

  OpBuilder builder(op);
  auto prologue = cast<GenericOp>(builder.clone(*map));
  builder.setInsertionPoint(prologue);
  // Unlike a `tensor.empty`, this keeps CSE from merging the copies again.
  if (empty)
    prologue.getDestMutable().assign(bufferization::AllocTensorOp::create(
        builder, empty.getLoc(), empty.getType(), empty.getDynamicSizes()));
  op.getDestMutable().assign(prologue.getResult(0));
  if (map->use_empty())
    map.erase();
  return true;
}

namespace {
struct FusePass : scatter::impl::FusePassBase<FusePass> {
  using Base::Base;

  /// The ops in program order. A step may erase only ops before its own.
  SmallVector<GenericOp> getGenerics() {
    SmallVector<GenericOp> ops;
    getOperation()->walk([&](GenericOp op) {
      if (op.getNumResults() == 1)
        ops.push_back(op);
    });
    return ops;
  }

  void explain(GenericOp op, const Twine &text) {
    if (remarks && op && llvm::is_contained(op.getBinding(), kKeyDim))
      emitRemark(op.getLoc(), text);
  }

  void runOnOperation() final {
    Operation *root = getOperation();
    root->walk(convertToGeneric);
    simplifyForFusion(root);
    root->walk([](Block *block) { shareChecks(*block); });
    MemoryBarriers barriers(root);
    for (GenericOp op : getGenerics())
      if (unsigned count = inlineProducers(op, barriers))
        explain(op, "fused the " +
                        Twine(count == 1 ? "producer" : "producers") +
                        " of its operands, which are never stored");
    simplifyForFusion(root);

    if (sharesSorts)
      root->walk([&](Block *block) { shareSorts(*block, remarks); });
    barriers = MemoryBarriers(root);
    for (GenericOp op : getGenerics()) {
      explain(putInPlace(op), "fused an element-wise epilogue");
      if (attachPrologue(op, barriers))
        explain(op, "fused the initialization of its destination");
    }
  }
};
} // namespace
