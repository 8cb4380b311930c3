//===- Canonicalize.cpp - Rewrites that remove needless work --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Patterns.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::patterns;

/// Replaces `op` by `result` and by the checks that it would have made.
static LogicalResult replaceByChecks(IndexedOpInterface op, Value result,
                                     PatternRewriter &rewriter) {
  hoistChecks(rewriter, op);
  rewriter.replaceOp(
      op, castTo(rewriter, op.getLoc(), result, op->getResult(0).getType()));
  return success();
}

/// Upstream folds only casts between ranked types into an op.
template <typename OpTy>
static LogicalResult foldUnrankedCasts(OpTy op, PatternRewriter &rewriter) {
  SmallVector<Value> operands = op->getOperands();
  for (Value &operand : operands)
    if (auto cast = operand.getDefiningOp<tensor::CastOp>();
        cast && !cast.getType().hasRank())
      operand = cast.getSource();
  if (llvm::equal(operands, op->getOperands()))
    return rewriter.notifyMatchFailure(op, "no cast hides a rank");

  auto ranked = cast<OpTy>(rewriter.clone(*op));
  ranked->setOperands(operands);
  SmallVector<Value> results;
  for (auto [result, init] :
       llvm::zip(ranked->getResults(), ranked.getDpsInits())) {
    Type type = result.getType();
    result.setType(init.getType());
    results.push_back(castTo(rewriter, op.getLoc(), result, type));
  }
  rewriter.replaceOp(op, results);
  return success();
}

static bool areEqual(Operation *lhs, Operation *rhs) {
  constexpr auto flags = OperationEquivalence::IgnoreLocations;
  auto isSame = [](Value a, Value b) {
    auto first = a.getDefiningOp<tensor::EmptyOp>(),
         second = b.getDefiningOp<tensor::EmptyOp>();
    return a == b ||
           (first && second &&
            OperationEquivalence::isEquivalentTo(first, second, flags));
  };
  if (lhs->getNumRegions() != 0)
    return OperationEquivalence::isEquivalentTo(lhs, rhs, flags);
  return lhs->getName() == rhs->getName() &&
         llvm::equal(lhs->getOperands(), rhs->getOperands(), isSame) &&
         lhs->getAttrDictionary() == rhs->getAttrDictionary();
}

/// Takes a time that follows the fewest uses, as a chain of thousands of ops
/// may share one operand.
static Value getLeastUsedOperand(Operation *op) {
  SmallVector<Value::use_iterator> cursors;
  for (Value operand : op->getOperands())
    if (isa<TensorType>(operand.getType()) &&
        (cursors.empty() || !operand.getDefiningOp<tensor::EmptyOp>()))
      cursors.push_back(operand.use_begin());
  while (true)
    for (Value::use_iterator &cursor : cursors)
      if (Value operand = cursor->get(); ++cursor == operand.use_end())
        return operand;
}

/// CSE passes over an op that may raise an error. But after an equal op, that
/// error has been raised already.
LogicalResult patterns::reuseEqualOp(Operation *op, PatternRewriter &rewriter) {
  if (op->getNumResults() == 0)
    return rewriter.notifyMatchFailure(op, "a buffer may have changed");
  for (Operation *other : getLeastUsedOperand(op).getUsers()) {
    if (other == op || !areEqual(op, other))
      continue;
    Operation *later = other->getBlock()->findAncestorOpInBlock(*op);
    if (later && other->isBeforeInBlock(later)) {
      rewriter.replaceOp(op, other);
      return success();
    }
  }
  return rewriter.notifyMatchFailure(op, "no equal op comes before it");
}

/// An op whose results are unused is only its checks.
static LogicalResult keepOnlyChecks(IndexedOpInterface op,
                                    PatternRewriter &rewriter) {
  if (!op->use_empty() || mayDivideByZero(op))
    return rewriter.notifyMatchFailure(op, "its work is needed");
  hoistChecks(rewriter, op);
  rewriter.eraseOp(op);
  return success();
}

/// With no values to move, the result is the destination.
static LogicalResult dropEmptyOp(IndexedOpInterface op,
                                 PatternRewriter &rewriter) {
  SmallVector<int64_t> loops = op.getAddressing()->getLoopShape(
      op.getData().getType(), op.getIndices().getType());
  if (!llvm::is_contained(loops, 0) || hasArg(op))
    return rewriter.notifyMatchFailure(op, "it may write something");
  return replaceByChecks(
      op, isa<ScatterOpInterface>(*op) ? op.getData() : op.getValues(),
      rewriter);
}

static bool leavesDataUnchanged(ScatterOpInterface op) {
  Reduction reduction = op.getReduction();
  Attribute update = getFillValue(op.getValues());
  if (op.getIncludeSelf() && isIdentityUpdate(reduction, update))
    return true;
  if (reduction != Reduction::None && reduction != Reduction::Min &&
      reduction != Reduction::Max)
    return false;
  if (update && update == getFillValue(op.getData()))
    return true;
  auto gather = op.getValues().getDefiningOp<IndexedOpInterface>();
  return gather && !isa<ScatterOpInterface>(*gather) &&
         gather.getData() == op.getData() && reachSamePlaces(gather, op);
}

/// Updates that are the identity of the reduction, or what is there already.
static LogicalResult dropIdentityUpdates(IndexedOpInterface op,
                                         PatternRewriter &rewriter) {
  if (hasArg(op) || !leavesDataUnchanged(cast<ScatterOpInterface>(*op)))
    return rewriter.notifyMatchFailure(op, "the updates may change the data");
  return replaceByChecks(op, op.getData(), rewriter);
}

/// A lone update that ignores the old value has nothing to combine with.
static LogicalResult overwriteLoneUpdates(IndexedOpInterface op,
                                          PatternRewriter &rewriter) {
  auto scatter = cast<ScatterOpInterface>(*op);
  if (scatter.getIncludeSelf() || hasArg(op))
    return rewriter.notifyMatchFailure(op, "the reduction takes part");
  if (!scatter.getUnique() && scatter.getReduction() != Reduction::None)
    return rewriter.notifyMatchFailure(op, "two updates may reach one element");
  rewriter.modifyOpInPlace(op, [&] {
    scatter.setReduction(Reduction::None);
    scatter.setIncludeSelf(true);
  });
  return success();
}

/// As many distinct places as the data has elements.
static bool coversData(ScatterOpInterface op) {
  ShapedType data = op.getData().getType();
  SmallVector<int64_t> loops =
      op.getAddressing()->getLoopShape(data, op.getIndices().getType());
  return op.getUnique() && op.getBounds() != Bounds::Drop &&
         data.hasStaticShape() && ShapedType::isStaticShape(loops) &&
         ShapedType::getNumElements(loops) == data.getNumElements();
}

/// Skips the op that wrote the data, if none of what it wrote survives.
static LogicalResult skipOverwrittenData(IndexedOpInterface op,
                                         PatternRewriter &rewriter) {
  auto scatter = cast<ScatterOpInterface>(*op);
  auto writer = op.getData().getDefiningOp<DestinationStyleOpInterface>();
  if (!writer || hasArg(op) ||
      (scatter.getReduction() != Reduction::None && scatter.getIncludeSelf()))
    return rewriter.notifyMatchFailure(op, "it overwrites no earlier result");

  Value data;
  auto earlier = dyn_cast<ScatterOpInterface>(*writer);
  if (earlier && !hasArg(earlier) && earlier->hasOneUse() &&
      reachSamePlaces(earlier, op))
    data = earlier.getData();
  else if (coversData(scatter))
    data = tensor::EmptyOp::create(rewriter, op.getLoc(),
                                   op.getData().getType(), ValueRange());
  else
    return rewriter.notifyMatchFailure(op, "some of the data may survive");
  rewriter.modifyOpInPlace(op, [&] { op.getDataMutable().set(data); });
  return success();
}

/// Reading back the places that were just overwritten gives the updates.
static LogicalResult forwardScatteredValues(IndexedOpInterface op,
                                            PatternRewriter &rewriter) {
  auto scatter = op.getData().getDefiningOp<ScatterOpInterface>();
  if (!scatter || scatter.getReduction() != Reduction::None ||
      !reachSamePlaces(scatter, op))
    return rewriter.notifyMatchFailure(op,
                                       "its places were not just overwritten");
  if (!scatter.getUnique() || op.getBounds() == Bounds::Drop)
    return rewriter.notifyMatchFailure(op, "an update may have been lost");
  ShapedType updates = scatter.getValues().getType();
  if (updates != op.getValues().getType() ||
      (getForm(op) == Form::Elements && !updates.hasStaticShape()))
    return rewriter.notifyMatchFailure(op,
                                       "the updates may have another shape");
  return replaceByChecks(op, scatter.getValues(), rewriter);
}

static LogicalResult dropEmptyWindow(WindowOp op, PatternRewriter &rewriter) {
  // A linear window checks its starts even when it is empty.
  if (!isMemoryEffectFree(op) ||
      op.getUpdates().getType().getNumElements() != 0)
    return rewriter.notifyMatchFailure(op, "it may write something or fail");
  rewriter.replaceOp(op, op.getData());
  return success();
}

//===----------------------------------------------------------------------===//
// Registration
//===----------------------------------------------------------------------===//

namespace {
using Rewrite = LogicalResult (*)(IndexedOpInterface, PatternRewriter &);

/// Applies the first of some rewrites that matches a rewritable op.
class FirstOf : public RewritePattern {
public:
  FirstOf(StringRef opName, MLIRContext *context, SmallVector<Rewrite> rewrites)
      : RewritePattern(opName, /*benefit=*/1, context),
        rewrites(std::move(rewrites)) {}

  LogicalResult matchAndRewrite(Operation *root,
                                PatternRewriter &rewriter) const final {
    auto op = cast<IndexedOpInterface>(root);
    if (!isRewritable(op))
      return rewriter.notifyMatchFailure(op, "not on ranked tensors");
    return success(llvm::any_of(rewrites, [&](Rewrite rewrite) {
      return succeeded(rewrite(op, rewriter));
    }));
  }

private:
  SmallVector<Rewrite> rewrites;
};
} // namespace

template <typename OpTy>
static void addPatterns(RewritePatternSet &set, ArrayRef<Rewrite> ownRewrites) {
  SmallVector<Rewrite> rewrites{keepOnlyChecks, dropEmptyOp,
                                foldConstantOperands, resolveConstantIndices};
  if (OpTy::template hasTrait<ScatterOpInterface::Trait>())
    rewrites.append(
        {dropIdentityUpdates, overwriteLoneUpdates, skipOverwrittenData});
  else
    rewrites.push_back(forwardScatteredValues);
  llvm::append_range(rewrites, ownRewrites);
  set.add<FirstOf>(OpTy::getOperationName(), set.getContext(), rewrites);
  set.add(foldUnrankedCasts<OpTy>).add(reuseEqual<OpTy>, /*benefit=*/2);
}

void NdOp::getCanonicalizationPatterns(RewritePatternSet &set, MLIRContext *) {
  addPatterns<NdOp>(set, {turnSingleKeysIntoRows, joinConstantChain});
}

void ElementsOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                             MLIRContext *) {
  addPatterns<ElementsOp>(set, {turnBroadcastIntoRows});
}

void RowsOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                         MLIRContext *) {
  addPatterns<RowsOp>(set, {joinConstantChain, foldReshapesIntoRows});
  populateTransposePatterns(set);
}

void GatherNdOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                             MLIRContext *) {
  addPatterns<GatherNdOp>(set, {turnSingleKeysIntoRows});
}

void GatherElementsOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                                   MLIRContext *) {
  addPatterns<GatherElementsOp>(set, {turnBroadcastIntoRows});
}

void GatherRowsOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                               MLIRContext *) {
  addPatterns<GatherRowsOp>(set, {});
}

void WindowOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                           MLIRContext *) {
  set.add(foldUnrankedCasts<WindowOp>)
      .add(foldConstantWindow)
      .add(dropEmptyWindow)
      .add(reuseEqual<WindowOp>);
}
