//===- Passes.cpp - The optimizer -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Optimize/Passes.h"

#include "Sweep.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_INFERSHAPESPASS
#define GEN_PASS_DEF_OPTIMIZEPASS
#include "scatter/Optimize/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// The canonicalization patterns of every op, or of all but our named ops.
static RewritePatternSet collectPatterns(MLIRContext *context,
                                         bool withNamedOps) {
  RewritePatternSet patterns(context);
  for (Dialect *dialect : context->getLoadedDialects())
    dialect->getCanonicalizationPatterns(patterns);
  for (RegisteredOperationName op : context->getRegisteredOperations())
    if (withNamedOps || !op.hasInterface<IndexedOpInterface>())
      op.getCanonicalizationPatterns(patterns, context);
  if (!withNamedOps)
    return patterns;
  populateSliceTransposePatterns(patterns);
  linalg::populateConstantFoldLinalgOperations(
      patterns, [](OpOperand *operand) {
        return cast<ShapedType>(operand->get().getType()).getNumElements() <=
               kMaxFoldedElements;
      });
  return patterns;
}

static void simplify(Operation *root, const FrozenRewritePatternSet &patterns) {
  // Stopping short of a fixed point leaves correct IR.
  (void)applyPatternsGreedily(
      root, patterns,
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Normal));
  IRRewriter rewriter(root->getContext());
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, root);
}

namespace {
struct InferShapes : scatter::impl::InferShapesPassBase<InferShapes> {
  LogicalResult initialize(MLIRContext *context) final {
    upstream = collectPatterns(context, /*withNamedOps=*/false);
    return success();
  }

  void runOnOperation() final {
    if (failed(inferShapes(getOperation(),
                           [&] { simplify(getOperation(), upstream); })))
      signalPassFailure();
  }

  FrozenRewritePatternSet upstream;
};

struct Optimize : scatter::impl::OptimizePassBase<Optimize> {
  using Base::Base;

  LogicalResult initialize(MLIRContext *context) final {
    upstream = collectPatterns(context, /*withNamedOps=*/false);
    all = collectPatterns(context, /*withNamedOps=*/true);
    return success();
  }

  void runOnOperation() final {
    // Structure comes before our own canonicalization, which would hide the
    // indices behind checks and fold slice writes into large constants. The
    // second look finds what folding has made constant, and equal checks.
    auto recover = [](bool explain) {
      return [=](Sweep &sweep) { return recoverStructure(sweep, explain); };
    };
    if (failed(settle(upstream)) ||
        failed(sweep(recover(true), /*alwaysSettle=*/true)) ||
        failed(sweep(recover(false))) || failed(sweep(mergeReductions)))
      signalPassFailure();
  }

  LogicalResult settle(const FrozenRewritePatternSet &patterns) {
    return inferShapes(getOperation(),
                       [&] { simplify(getOperation(), patterns); });
  }

  LogicalResult sweep(function_ref<LogicalResult(Sweep &)> step,
                      bool alwaysSettle = false) {
    {
      Sweep sweep(getOperation(), remarks);
      if (failed(step(sweep)))
        return failure();
      if (!sweep.hasChanged() && !alwaysSettle)
        return success();
    }
    return settle(all);
  }

  FrozenRewritePatternSet upstream, all;
};

#define GEN_PASS_REGISTRATION
#include "scatter/Optimize/Passes.h.inc"
} // namespace

void scatter::buildOptimizePipeline(OpPassManager &pm, bool remarks) {
  pm.addPass(createOptimizePass({remarks}));
}

void scatter::registerOptimize() { registerScatterOptimizePasses(); }
