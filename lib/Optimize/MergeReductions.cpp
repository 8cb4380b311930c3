//===- MergeReductions.cpp - Reductions spelled as several ops ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Sweep.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scatter;

/// A destination that is one constant costs a fill rather than a copy.
static void fillSplatDestination(Sweep &sweep, OpOperand &destination) {
  auto type = dyn_cast<RankedTensorType>(destination.get().getType());
  if (!type || destination.get().getDefiningOp<linalg::FillOp>() ||
      !type.getElementType().isSignlessIntOrIndexOrFloat())
    return;
  auto value = cast_if_present<TypedAttr>(
      sweep.evaluator.getSplatValue(destination.get()));
  if (!value)
    return;
  ImplicitLocOpBuilder b(sweep.loc, sweep.builder);
  MixedShape shape = sweep.emitAll(sweep.evaluator.getSizes(destination.get()));
  Value fill = buildFill(b, shape, arith::ConstantOp::create(b, value));
  destination.set(castTo(b, sweep.loc, fill, type));
  sweep.noteChange();
}

/// Makes `op` start each element from its first update instead of from `start`,
/// by folding `start` into every update where that changes it.
static void absorbStart(ScatterOpInterface op, FloatAttr start) {
  op.setIncludeSelf(false);
  Reduction reduction = op.getReduction();
  if (!start || isIdentityUpdate(reduction, start))
    return;
  arith::AtomicRMWKind kind = arith::AtomicRMWKind::addf;
  if (reduction != Reduction::Add)
    kind = reduction == Reduction::Min ? arith::AtomicRMWKind::minimumf
                                       : arith::AtomicRMWKind::maximumf;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  op.getValuesMutable().set(
      buildElementwise(b, MapInput(op.getValues()), [&](ValueRange elements) {
        return arith::getReductionOp(kind, b, op.getLoc(), elements[0],
                                     arith::ConstantOp::create(b, start));
      }));
}

/// Whether `absorbStart` is exact. It uses `start` once for each update, which
/// a minimum, a maximum and a sum with zero cannot tell from once in all.
static bool canAbsorb(Reduction reduction, Attribute start) {
  if (reduction == Reduction::Sub || reduction == Reduction::Div)
    return false;
  auto real = dyn_cast<FloatAttr>(start);
  return isIdentityUpdate(reduction, start) ||
         (real && (reduction == Reduction::Min || reduction == Reduction::Max ||
                   (reduction == Reduction::Add && real.getValue().isZero())));
}

/// Whether `op`, whose updates all equal `update`, sets what it reaches to
/// that.
static bool resets(Sweep &sweep, ScatterOpInterface op, Attribute update) {
  Reduction reduction = op.getReduction();
  if (reduction != Reduction::Min && reduction != Reduction::Max)
    return reduction == Reduction::None;
  if (!op.getIncludeSelf())
    return true;
  bool isMin = reduction == Reduction::Min;
  auto real = dyn_cast<FloatAttr>(update);
  if (!real)
    return isIdentityUpdate(isMin ? Reduction::Max : Reduction::Min, update);
  // A NaN in the data would survive, so the data has to be known.
  auto old = dyn_cast_if_present<FloatAttr>(
      sweep.evaluator.getSplatValue(op.getData()));
  return old && (isMin ? llvm::minimum : llvm::maximum)(old.getValue(),
                                                        real.getValue())
                    .bitwiseIsEqual(real.getValue());
}

/// Exporters spell `include_self = false` as two scatters: one sets what is
/// reached to the identity, and the next combines the updates into that.
static void mergeResetAndCombine(Sweep &sweep, ScatterOpInterface op) {
  auto reset = op.getData().getDefiningOp<ScatterOpInterface>();
  if (!reset || op.getReduction() == Reduction::None || !op.getIncludeSelf() ||
      hasArg(op) || hasArg(reset) || !reachSamePlaces(reset, op))
    return;
  Attribute start = sweep.evaluator.getSplatValue(reset.getValues());
  if (!start)
    return;
  StringRef obstacle;
  if (!reset->hasOneUse())
    obstacle = "its result has other uses";
  else if (!resets(sweep, reset, start))
    obstacle = "an old value, such as a NaN, may survive it";
  else if (!canAbsorb(op.getReduction(), start))
    obstacle = "it does not write the identity of the reduction";
  if (!obstacle.empty()) {
    sweep.remark(op,
                 "not merged with the scatter before it because " + obstacle);
    return;
  }
  // Canonicalization leaves of the unused scatter only its checks.
  op.getDataMutable().set(reset.getData());
  absorbStart(op, dyn_cast<FloatAttr>(start));
  sweep.remark(op, "merged with the scatter before it into one reduction with "
                   "include_self = false");
  sweep.noteChange();
}

static bool isFloat(Attribute constant, double value) {
  auto real = dyn_cast_if_present<FloatAttr>(constant);
  return real && real.getValue().isExactlyValue(value);
}

/// The scatter whose element `expr` is, if that sums rows into zeros.
static RowsOp matchSum(Sweep &sweep, const Expr &expr) {
  const Atom *element = expr.getAtom();
  auto sum = element && element->kind == Atom::Element
                 ? element->value.getDefiningOp<RowsOp>()
                 : nullptr;
  if (!sum || sum.getReduction() != Reduction::Add || !sum.getIncludeSelf() ||
      sum.getAccumulateF32() || !isRewritable(sum))
    return {};
  return isFloat(sweep.evaluator.getSplatValue(sum.getData()), 0.0) ? sum
                                                                    : nullptr;
}

/// The `x` of `max(x, 1.0)`, or an unknown value.
static Expr matchAtLeastOne(const Expr &expr) {
  const Atom *max = expr.lookThrough().getAtom();
  if (max && (max->getComputedBy<arith::MaximumFOp>() ||
              max->getComputedBy<arith::MaxNumFOp>()))
    for (int side : {0, 1})
      if (const Atom *limit = max->operands[side].getAtom();
          limit && isFloat(limit->literal, 1.0))
        return max->operands[1 - side];
  return Expr::unknown();
}

/// `sum / max(count, 1)` is a mean while the count, a float, is exact.
static void mergeSumOverCount(Sweep &sweep, linalg::LinalgOp op) {
  if (op->getNumResults() != 1 ||
      llvm::none_of(op.getDpsInputs(),
                    [](Value input) { return input.getDefiningOp<RowsOp>(); }))
    return;
  SymbolicEvaluator &evaluator = sweep.evaluator;
  SmallVector<Expr> sizes = evaluator.getSizes(op->getResult(0)),
                    position = evaluator.startLoops(sizes);
  const Atom *quotient =
      evaluator.getElement(op->getResult(0), position).lookThrough().getAtom();
  if (!quotient || !quotient->getComputedBy<arith::DivFOp>())
    return;
  Expr above = quotient->operands[0],
       below = matchAtLeastOne(quotient->operands[1]);
  RowsOp sum = matchSum(sweep, above), count = matchSum(sweep, below);
  if (!sum || !count || sum == count || !haveSameIndices(sum, count) ||
      !isFloat(evaluator.getSplatValue(count.getUpdates()), 1.0))
    return;
  int64_t axis = sum.getAddressing()->firstKeyDim,
          countAxis = count.getAddressing()->firstKeyDim;
  if (above.getAtom()->operands != position ||
      evaluator.getSizes(sum.getData()) != sizes ||
      below.getAtom()->operands[countAxis] != position[axis] ||
      evaluator.getSize(count.getData(), countAxis) != sizes[axis] ||
      !sum->hasOneUse() || *sum->user_begin() != op)
    return;

  auto type = cast<FloatType>(quotient->getType());
  unsigned precision = APFloat::semanticsPrecision(type.getFloatSemantics());
  if (!proveAtMost(evaluator.getSize(sum.getIndices(), 0), WideInt(1)
                                                               << precision)) {
    sweep.remark(
        sum, "not made a mean because its float count is exact only up to 2^" +
                 Twine(precision) + " updates");
    return;
  }
  absorbStart(sum, FloatAttr::get(type, 0.0));
  sum.setReduction(Reduction::Mean);
  sweep.remark(sum, "merged with its division by the count into a mean");
  sweep.replace(op, sum.getResults());
}

LogicalResult scatter::mergeReductions(Sweep &sweep) {
  return sweep.run([&](Operation *op) {
    if (auto scatter = dyn_cast<ScatterOpInterface>(op)) {
      fillSplatDestination(sweep, scatter.getDataMutable());
      mergeResetAndCombine(sweep, scatter);
    } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
      fillSplatDestination(sweep, insert.getDestMutable());
    } else if (auto linalgOp = dyn_cast<linalg::LinalgOp>(op)) {
      mergeSumOverCount(sweep, linalgOp);
    }
    return success();
  });
}
