//===- Differentiate.cpp - The vector-Jacobian product of a function ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReverseSweep.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scatter/Differentiate/Passes.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_SCATTERDIFFERENTIATE
#include "scatter/Differentiate/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// Erases a scatter or gather whose results are unused. In general its errors
/// keep it alive, but raising those is the job of the function itself.
struct EraseUnusedAccess : RewritePattern {
  explicit EraseUnusedAccess(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/1, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (!isa<IndexedOpInterface, WindowOp>(op) || op->getNumResults() == 0 ||
        !op->use_empty())
      return failure();
    rewriter.eraseOp(op);
    return success();
  }
};
} // namespace

/// Leaves of the forward computation only the values that the gradients read.
static void prune(func::FuncOp vjp) {
  MLIRContext *context = vjp.getContext();
  RewritePatternSet patterns(context);
  patterns.add<EraseUnusedAccess>(context);
  tensor::DimOp::getCanonicalizationPatterns(patterns, context);
  tensor::EmptyOp::getCanonicalizationPatterns(patterns, context);
  RequireOp::getCanonicalizationPatterns(patterns, context);
  memref::populateResolveRankedShapedTypeResultDimsPatterns(patterns);
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  linalg::populateEraseUnnecessaryInputsPatterns(patterns);
  FrozenRewritePatternSet frozen(std::move(patterns));
  (void)applyPatternsGreedily(vjp, frozen);
  // Once equal sizes are one value, most checks of them fold.
  IRRewriter rewriter(context);
  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, vjp);
  (void)applyPatternsGreedily(vjp, frozen);
}

static void annotateReads(func::FuncOp vjp) {
  SmallVector<int64_t> reads;
  for (BlockArgument argument : vjp.getArguments())
    if (!llvm::all_of(argument.getUsers(), llvm::IsaPred<tensor::DimOp>))
      reads.push_back(argument.getArgNumber());
  vjp->setAttr("scatter.reads",
               DenseI64ArrayAttr::get(vjp.getContext(), reads));
}

static void requireSameShape(Emitter &e, Value argument, Value result,
                             const Twine &what) {
  if (!isa<RankedTensorType>(result.getType()))
    return;
  MixedShape expected = getMixedShape(e, result),
             actual = getMixedShape(e, argument);
  for (auto [dim, size] : llvm::enumerate(expected))
    requireSize(e, what, static_cast<int64_t>(dim), size, actual[dim]);
}

/// Turns the function `vjp` into its vector-Jacobian product.
static LogicalResult buildVjp(func::FuncOp vjp, ArrayRef<unsigned> wrt,
                              bool takeResults) {
  RewritePatternSet toLinalg(vjp.getContext());
  linalg::populateElementwiseToLinalgConversionPatterns(toLinalg);
  (void)applyPatternsGreedily(vjp, std::move(toLinalg));

  Block &body = vjp.front();
  Operation *terminator = body.getTerminator();
  SmallVector<Value> results(terminator->getOperands()), taken;
  auto forward =
      llvm::to_vector(llvm::make_pointer_range(body.without_terminator()));
  auto sources = llvm::map_to_vector(
      wrt, [&](unsigned i) -> Value { return body.getArgument(i); });
  auto addArgument = [&](Value result) -> Value {
    (void)vjp.insertArgument(vjp.getNumArguments(), result.getType(), {},
                             result.getLoc());
    return vjp.getArguments().back();
  };
  if (takeResults)
    taken = llvm::map_to_vector(results, addArgument);

  Emitter e(terminator);
  e.setLoc(vjp.getLoc());
  ReverseSweep sweep(e, forward, sources);
  SmallVector<Value> cotangents;
  for (Value result : results) {
    cotangents.push_back(
        isDifferentiable(result.getType()) ? addArgument(result) : Value());
    sweep.accumulate(result, [&] { return cotangents.back(); });
  }
  Operation *lastForward = terminator->getPrevNode();
  if (failed(sweep.run()))
    return failure();

  e.setLoc(vjp.getLoc());
  auto gradients = llvm::map_to_vector(sources, [&](Value source) {
    Value gradient = sweep.getCotangent(source);
    return gradient
               ? gradient
               : castTo(e, e.getLoc(), e.zerosLike(source), source.getType());
  });
  terminator->setOperands(gradients);
  vjp.removeResAttrsAttr();
  vjp.setType(e.getFunctionType(body.getArgumentTypes(),
                                terminator->getOperandTypes()));

  for (auto [result, argument] : llvm::zip(results, taken))
    if (isa<OpResult>(result))
      result.replaceUsesWithIf(argument, [&](OpOperand &use) {
        Operation *user = body.findAncestorOpInBlock(*use.getOwner());
        return lastForward->isBeforeInBlock(user);
      });

  // The shapes are checked between the two halves, before anything reads them.
  e.setInsertionPoint(lastForward ? lastForward->getNextNode() : &body.front());
  for (auto [i, result] : llvm::enumerate(results)) {
    if (takeResults)
      requireSameShape(e, taken[i], result, "result " + Twine(i));
    if (cotangents[i])
      requireSameShape(e, cotangents[i], result,
                       "the cotangent of result " + Twine(i));
  }
  prune(vjp);
  annotateReads(vjp);
  return success();
}

namespace {
struct Differentiate : scatter::impl::ScatterDifferentiateBase<Differentiate> {
  using Base::Base;

  FailureOr<SmallVector<unsigned>> selectArguments(func::FuncOp primal) {
    ArrayRef<Type> types = primal.getArgumentTypes();
    SmallVector<unsigned> selected(wrt.begin(), wrt.end());
    if (selected.empty())
      for (auto [i, type] : llvm::enumerate(types))
        if (isDifferentiable(type))
          selected.push_back(i);
    for (unsigned i : selected)
      if (i >= types.size() || !isDifferentiable(types[i]) ||
          isa<UnrankedTensorType, BaseMemRefType, VectorType>(types[i]))
        return primal.emitError()
               << "expected argument " << i << " of @" << primal.getName()
               << " to be a scalar or ranked tensor of float or complex type";
    return selected;
  }

  LogicalResult addVjp(func::FuncOp primal, SymbolTable &symbols) {
    if (!primal.getBody().hasOneBlock())
      return refuseToDifferentiate(primal, "expected a body of one block");
    FailureOr<SmallVector<unsigned>> arguments = selectArguments(primal);
    if (failed(arguments))
      return failure();

    if (replace) {
      if (!SymbolTable::symbolKnownUseEmpty(primal, getOperation()))
        return refuseToDifferentiate(primal, "it has uses, so it must stay");
      return buildVjp(primal, *arguments, takeResults);
    }

    std::string name = (primal.getName() + "_vjp").str();
    if (symbols.lookup(name))
      return refuseToDifferentiate(primal, "@" + name + " already exists");
    func::FuncOp vjp = primal.clone();
    vjp.setName(name);
    symbols.insert(vjp, std::next(primal->getIterator()));
    return buildVjp(vjp, *arguments, takeResults);
  }

  /// Skips those that have a product, so that each run adds one order.
  static bool isWantedByDefault(func::FuncOp primal, SymbolTable &symbols) {
    return primal.isPublic() && !primal.isExternal() &&
           llvm::any_of(primal.getArgumentTypes(), isDifferentiable) &&
           llvm::any_of(primal.getResultTypes(), isDifferentiable) &&
           !symbols.lookup((primal.getName() + "_vjp").str());
  }

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    SmallVector<func::FuncOp> primals;
    for (auto primal : getOperation().getOps<func::FuncOp>())
      if (function.empty() ? isWantedByDefault(primal, symbols)
                           : primal.getName() == function)
        primals.push_back(primal);
    if (primals.empty() && !function.empty()) {
      getOperation().emitError() << "there is no function @" << function;
      return signalPassFailure();
    }
    for (func::FuncOp primal : primals)
      if (failed(addVjp(primal, symbols)))
        return signalPassFailure();
  }
};
} // namespace
