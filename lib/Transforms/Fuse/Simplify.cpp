//===- Simplify.cpp - One value for equal sizes and equal tensors ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scatter/IR/NamedOps.h"

using namespace mlir;
using namespace mlir::scatter;

/// Asks each size of the tensor that a chain of writes starts from. Patterns
/// would go back one write at a time, for each size.
static void traceSizes(Operation *root) {
  DenseMap<Value, Value> sources;
  auto getSource = [&](Value value) { return sources.lookup_or(value, value); };
  root->walk([&](Operation *op) {
    if (auto dim = dyn_cast<tensor::DimOp>(op))
      return dim.getSourceMutable().assign(getSource(dim.getSource()));
    auto writer = dyn_cast<DestinationStyleOpInterface>(op);
    for (OpResult result : op->getResults()) {
      Value source;
      if (isa<CheckOp, PlannedOp>(op))
        source = getSource(op->getOperand(0));
      else if (writer && isa<TensorType>(result.getType()))
        source = getSource(writer.getTiedOpOperand(result)->get());
      if (source && isa<TensorType>(source.getType()))
        sources[result] = source;
    }
  });
}

static LogicalResult takeSizeFromIndices(tensor::DimOp op,
                                         PatternRewriter &rewriter) {
  Operation *source = op.getSource().getDefiningOp();
  if (!isa_and_present<CheckOp, PlannedOp>(source))
    return failure();
  rewriter.modifyOpInPlace(
      op, [&] { op.getSourceMutable().assign(source->getOperand(0)); });
  return success();
}

/// A map overwrites its destination, so it does not need what a map put there.
static LogicalResult skipOverwrittenMap(GenericOp op,
                                        PatternRewriter &rewriter) {
  GenericOp earlier = getProducingMap(op.getDest());
  if (!op.isMap() || !earlier)
    return failure();
  rewriter.modifyOpInPlace(
      op, [&] { op.getDestMutable().assign(earlier.getDest()); });
  return success();
}

/// Upstream's hash of an op ignores its body, so it would compare all the maps
/// of one destination in pairs. An attribute tells it what each computes.
static void mergeEqualOps(Operation *root) {
  IRRewriter rewriter(root->getContext());
  StringAttr name = rewriter.getStringAttr("scatter.hash");
  DenseMap<Value, llvm::hash_code> hashes;
  auto hashValue = [&](Value value) {
    auto argument = dyn_cast<BlockArgument>(value);
    if (argument && isa<GenericOp>(argument.getOwner()->getParentOp()))
      return llvm::hash_value(argument.getArgNumber());
    return hashes.lookup_or(value, hash_value(value));
  };
  auto hashOp = [&](Operation *op) {
    return OperationEquivalence::computeHash(
        op, hashValue, OperationEquivalence::ignoreHashValue,
        OperationEquivalence::IgnoreLocations);
  };
  root->walk([&](Operation *op) {
    llvm::hash_code hash = hashOp(op);
    for (Region &region : op->getRegions())
      for (Block &block : region)
        if (!block.empty())
          hash = llvm::hash_combine(hash, hashOp(&block.back()));
    if (isa<GenericOp>(op))
      op->setDiscardableAttr(
          name, rewriter.getI64IntegerAttr(static_cast<int64_t>(size_t{hash})));
    for (OpResult result : op->getResults())
      hashes[result] = llvm::hash_combine(hash, result.getResultNumber());
  });
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
  root->walk([&](GenericOp op) { op->removeDiscardableAttr(name); });
}

void scatter::simplifyForFusion(Operation *root) {
  traceSizes(root);
  MLIRContext *context = root->getContext();
  RewritePatternSet patterns(context);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  tensor::DimOp::getCanonicalizationPatterns(patterns, context);
  tensor::EmptyOp::getCanonicalizationPatterns(patterns, context);
  patterns.add(takeSizeFromIndices);
  patterns.add(skipOverwrittenMap);
  // Stopping early leaves correct, if less simple, code.
  (void)applyPatternsGreedily(root, std::move(patterns),
                              GreedyRewriteConfig().setUseTopDownTraversal());
  mergeEqualOps(root);
}
