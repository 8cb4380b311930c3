//===- IndexedRules.cpp - Derivatives of scatters and gathers -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Access.h"
#include "ReverseSweep.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

/// `value / max(count, 1)`. Half types divide in f32, where counts are exact.
static Value divideByCount(Emitter &e, Value value, Value count) {
  Type type = value.getType();
  Type wide = type.isF64() ? type : e.getF32Type();
  auto convert = [&](Value number, Type to) {
    return convertScalarToDtype(e, e.getLoc(), number, to,
                                /*isUnsignedCast=*/false);
  };
  count = e(count).max(1);
  return convert(e(convert(value, wide)) / convert(count, wide), type);
}

static Val countIf(Val condition, Type type) {
  return condition.to(type, /*isUnsigned=*/true);
}

/// The sum of all elements, as a tensor of rank 0.
static Value sumAll(Emitter &e, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Value zero = buildFill(e, {}, e.constant(type.getElementType(), 0));
  return linalg::ReduceOp::create(
             e, tensor, zero, llvm::to_vector(llvm::seq(type.getRank())),
             [&](OpBuilder &, Location, ValueRange args) {
               linalg::YieldOp::create(e, e(args[1]) + args[0]);
             })
      .getResult(0);
}

/// Whether `value` gave a minimum or maximum its `result`. A NaN always does.
static Val isExtremum(Emitter &e, Value value, Value result) {
  Value isNaN =
      arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, value, value);
  return e(value).eq(result) | isNaN;
}

namespace {
struct Gradients {
  /// As if the old values took part; the caller applies `include_self`.
  Value data;
  /// One for each point of the loops.
  Value values;
};

/// The gradients of one scatter, given the cotangent `g` of its result. Both
/// are always built, and the pass erases what nothing uses.
class ScatterRule {
public:
  ScatterRule(Emitter &emitter, ScatterOpInterface op, Value g)
      : e(emitter), op(op), access(emitter, op), g(g),
        type(getElementTypeOrSelf(g)), i64(emitter.getI64Type()) {}

  void apply(ReverseSweep &sweep);

private:
  Gradients build();
  Gradients forOverwrite();
  Gradients forMean();
  Gradients forProduct();
  Gradients forQuotient();
  Gradients forTies();
  Gradients forArg();

  Value getUpdates();
  Value getFactors();
  Value toUpdatesShape(Value values);
  Value keepWinners(const MapInput &winners);

  Emitter &e;
  ScatterOpInterface op;
  Access access;
  Value g;
  Type type, i64;
};
} // namespace

static bool haveSameSizes(const MixedShape &lhs, const MixedShape &rhs) {
  return isEqualConstantIntOrValueArray(lhs, rhs);
}

/// One update for each point of the loops.
Value ScatterRule::getUpdates() {
  Value updates = op.getValues();
  const MixedShape &shape = access.getValuesShape();
  Addressing addressing = *op.getAddressing();
  if (addressing.scalarValues)
    return buildElementwise(e, shape, type, MapInput(updates),
                            [](ValueRange x) { return x[0]; });
  if (!addressing.partialValues ||
      haveSameSizes(shape, getMixedShape(e, updates)))
    return updates;
  return tensor::ExtractSliceOp::create(
      e, updates, MixedShape(shape.size(), e.getIndexAttr(0)), shape,
      MixedShape(shape.size(), e.getIndexAttr(1)));
}

/// The adjoint of `getUpdates`.
Value ScatterRule::toUpdatesShape(Value values) {
  Value updates = op.getValues();
  const MixedShape &shape = access.getValuesShape();
  Addressing addressing = *op.getAddressing();
  if (addressing.scalarValues)
    return sumAll(e, values);
  if (!addressing.partialValues ||
      haveSameSizes(shape, getMixedShape(e, updates)))
    return values;
  auto sliceType =
      RankedTensorType::get(decomposeMixedValues(shape).first, type);
  return tensor::InsertSliceOp::create(
      e, castTo(e, e.getLoc(), values, sliceType), e.zerosLike(updates),
      MixedShape(shape.size(), e.getIndexAttr(0)), shape,
      MixedShape(shape.size(), e.getIndexAttr(1)));
}

/// The updates, with 1 for each dropped one, so that dividing by it keeps its
/// gradient at zero.
Value ScatterRule::getFactors() {
  if (op.getBounds() != Bounds::Drop)
    return getUpdates();
  Value kept = access.gatherSlots(access.fillSlots(i64, 1));
  return buildElementwise(
      e, {getUpdates(), access.overValues(kept)},
      [&](ValueRange x) { return e(x[1]).eq(1).select(x[0], 1); });
}

/// The cotangent for each update whose position is its entry of `winners`.
Value ScatterRule::keepWinners(const MapInput &winners) {
  return buildElementwise(
      e, {access.gather(g), winners, access.overValues(access.getPositions())},
      [&](ValueRange x) { return e(x[1]).eq(x[2]).select(x[0], 0); });
}

Gradients ScatterRule::forOverwrite() {
  if (op.getUnique())
    return {g, access.gather(g)};
  Value last = access.scatterEntries(Reduction::Max, access.getPositions(),
                                     access.fillSlots(i64, 0));
  return {g, keepWinners(access.overValues(access.gatherSlots(last)))};
}

Gradients ScatterRule::forMean() {
  Value counts =
      access.scatterEntries(Reduction::Add, access.fillEntries(i64, 1),
                            access.fillSlots(i64, op.getIncludeSelf() ? 1 : 0));
  Value shares =
      buildElementwise(e, {g, access.overData(counts)}, [&](ValueRange x) {
        return divideByCount(e, x[0], x[1]);
      });
  return {shares, access.gather(shares)};
}

/// The product of the other factors is that of the nonzero ones over this one,
/// times the other zeros. A lone other zero enters as the sum of the zeros
/// rather than as a constant, which keeps the second derivative right.
Gradients ScatterRule::forProduct() {
  Value factors = getFactors();
  Value old = op.getData();
  if (!op.getIncludeSelf())
    old = access.overwrite(old, 1);

  auto nonzeroPart = [&](ValueRange x) {
    return e(x[0]).eq(0).select(1, x[0]);
  };
  auto zeroPart = [&](ValueRange x) { return e(x[0]).eq(0).select(x[0], 0); };
  auto zeroCount = [&](ValueRange x) { return countIf(e(x[0]).eq(0), i64); };
  auto combine = [&](Reduction reduction, Type partType, ElementFn part) {
    auto apply = [&](Value tensor) {
      return buildElementwise(e, getMixedShape(e, tensor), partType,
                              MapInput(tensor), part);
    };
    return access.gather(access.scatter(reduction, apply(factors), apply(old)));
  };
  Value values = buildElementwise(
      e,
      {factors, access.gather(g), combine(Reduction::Mul, type, nonzeroPart),
       combine(Reduction::Add, type, zeroPart),
       combine(Reduction::Add, i64, zeroCount)},
      [&](ValueRange x) {
        Val others = e(x[2]) / nonzeroPart(x);
        Val otherZero = e(x[3]) - zeroPart(x);
        Val numZeros = e(x[4]) - zeroCount(x);
        Val withZeros = numZeros.eq(1).select(others * otherZero, 0);
        return e(x[1]) * numZeros.eq(0).select(others, withZeros).conj();
      });

  if (!op.getIncludeSelf())
    return {g, values};
  Value conjugates = buildElementwise(
      e, MapInput(factors), [&](ValueRange x) { return e(x[0]).conj(); });
  return {access.scatter(Reduction::Mul, conjugates, g), values};
}

Gradients ScatterRule::forQuotient() {
  Value divisors = getFactors();
  Value scaled = buildElementwise(e, {g, op->getResult(0)}, [&](ValueRange x) {
    return -(e(x[0]) * x[1]);
  });
  Value values = buildElementwise(e, {access.gather(scaled), divisors},
                                  [&](ValueRange x) { return e(x[0]) / x[1]; });
  return {access.scatter(Reduction::Div, divisors, g), values};
}

Gradients ScatterRule::forTies() {
  Value result = op->getResult(0), updates = getUpdates();
  Value gathered = access.gather(result);
  auto countWins = [&](Value candidates, Value extrema) {
    return buildElementwise(
        e, getMixedShape(e, candidates), i64, {candidates, extrema},
        [&](ValueRange x) { return countIf(isExtremum(e, x[0], x[1]), i64); });
  };
  auto keepWins = [&](Value shares, Value candidates, Value extrema) {
    return buildElementwise(e, {shares, candidates, extrema},
                            [&](ValueRange x) {
                              return isExtremum(e, x[1], x[2]).select(x[0], 0);
                            });
  };
  Value oldWins = op.getIncludeSelf()
                      ? countWins(op.getData(), result)
                      : buildFill(e, getMixedShape(e, g), e.constant(i64, 0));
  Value ties =
      access.scatter(Reduction::Add, countWins(updates, gathered), oldWins);
  Value shares = buildElementwise(
      e, {g, ties}, [&](ValueRange x) { return divideByCount(e, x[0], x[1]); });
  return {op.getIncludeSelf() ? keepWins(shares, op.getData(), result) : g,
          keepWins(access.gather(shares), updates, access.gather(result))};
}

Gradients ScatterRule::forArg() {
  Value arg = op->getResult(1), nobody = access.getNumPositions();
  Value data = buildElementwise(e, {g, arg}, [&](ValueRange x) {
    return e(x[1]).eq(nobody).select(x[0], 0);
  });
  return {data, keepWinners(access.gather(arg))};
}

Gradients ScatterRule::build() {
  switch (op.getReduction()) {
  case Reduction::None:
    return forOverwrite();
  case Reduction::Add:
    return {g, access.gather(g)};
  case Reduction::Sub:
    return {g, buildElementwise(e, MapInput(access.gather(g)),
                                [&](ValueRange x) { return -e(x[0]); })};
  case Reduction::Mul:
    return forProduct();
  case Reduction::Div:
    return forQuotient();
  case Reduction::Custom:
    llvm_unreachable("a named scatter has no combiner");
  case Reduction::Mean:
    return forMean();
  case Reduction::Min:
  case Reduction::Max:
    return op.getArg() ? forArg() : forTies();
  }
  llvm_unreachable("unknown reduction");
}

void ScatterRule::apply(ReverseSweep &sweep) {
  Gradients gradients = build();
  sweep.accumulate(op.getValues(),
                   [&] { return toUpdatesShape(gradients.values); });
  sweep.accumulate(op.getData(), [&] {
    bool keepsOld = op.getIncludeSelf() && op.getReduction() != Reduction::None;
    return keepsOld ? gradients.data : access.overwrite(g, 0);
  });
}

/// The position along the axis of each element of the window's updates.
static Value buildWindowPositions(Emitter &e, WindowOp op, int64_t axis) {
  Type i64 = e.getI64Type();
  MixedShape shape = getMixedShape(e, op.getUpdates());
  requireSize(e, "'starts'", 0, shape[0], getMixedShape(e, op.getStarts())[0]);
  Val size = e.dim(op.getData(), axis).to(i64).max(1);

  return buildElementwise(
      e, shape, i64, MapInput(op.getStarts()), [&](ValueRange x) {
        Type type = x[0].getType();
        bool isUnsigned = type.isUnsignedInteger();
        Val start = e(castSignedness(e, e.getLoc(), x[0], getSignless(type)))
                        .to(i64, isUnsigned);
        Val step = e(linalg::IndexOp::create(e, axis)).to(i64);
        if (!op.getCircular())
          return start + step;
        // Reduced first, so that the sum neither overflows nor is negative.
        start = isUnsigned ? e(arith::RemUIOp::create(e, start, size))
                           : start % size;
        return (start + size + step) % size;
      });
}

static void differentiateWindow(WindowOp op, Value g, ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getUpdates(), [&] {
    int64_t axis =
        normalizeAxis(op.getAxis(), op.getData().getType().getRank());
    Value init = tensor::EmptyOp::create(e, getMixedShape(e, op.getUpdates()),
                                         getElementTypeOrSelf(g));
    return GatherElementsOp::create(e, g, buildWindowPositions(e, op, axis),
                                    init, axis, Bounds::Error,
                                    /*wrap_negative=*/false)
        .getResult(0);
  });
  sweep.accumulate(op.getData(), [&] {
    return WindowOp::create(e, e.zerosLike(op.getUpdates()), op.getStarts(), g,
                            op.getAxis(), op.getCircular())
        .getResult(0);
  });
}

LogicalResult scatter::differentiateIndexedOp(Operation *op,
                                              ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  Value g = sweep.getCotangent(op->getResult(0));
  if (auto window = dyn_cast<WindowOp>(op)) {
    differentiateWindow(window, g, sweep);
  } else if (auto scatter = dyn_cast<ScatterOpInterface>(op)) {
    ScatterRule(e, scatter, g).apply(sweep);
  } else {
    auto gather = cast<IndexedOpInterface>(op);
    sweep.accumulate(gather.getData(), [&] {
      return Access(e, gather).scatter(Reduction::Add, g,
                                       e.zerosLike(gather.getData()));
    });
  }
  return success();
}
