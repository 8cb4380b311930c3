//===- IndexedRules.cpp - Derivatives of scatters and gathers -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Access.h"
#include "ReverseSweep.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::scatter;

/// `value / max(count, 1)`. Half types divide in f32, where counts are exact.
static Value divideByCount(GradientBuilder &b, Value value, Value count) {
  Type type = value.getType();
  Type wide = type.isF64() ? type : b.getF32Type();
  auto convert = [&](Value number, Type to) {
    return convertScalarToDtype(b, b.getLoc(), number, to,
                                /*isUnsignedCast=*/false);
  };
  count = arith::MaxSIOp::create(b, count, b.constant(count.getType(), 1));
  return convert(b.divide(convert(value, wide), convert(count, wide)), type);
}

static Value countIf(GradientBuilder &b, Value condition) {
  return arith::ExtUIOp::create(b, b.getI64Type(), condition);
}

/// Whether `value` gave a minimum or maximum its `result`. A NaN always does.
static Value isExtremum(GradientBuilder &b, Value value, Value result) {
  Value isNaN =
      arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
  return arith::OrIOp::create(b, b.equal(value, result), isNaN);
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
  ScatterRule(GradientBuilder &builder, ScatterOpInterface op, Value g)
      : b(builder), op(op), access(builder, op), g(g),
        type(getElementTypeOrSelf(g)), i64(builder.getI64Type()) {}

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

  GradientBuilder &b;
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
    return b.map(shape, type, MapInput(updates),
                 [](ValueRange x) { return x[0]; });
  if (!addressing.partialValues || haveSameSizes(shape, b.getShape(updates)))
    return updates;
  return tensor::ExtractSliceOp::create(
      b, updates, MixedShape(shape.size(), b.getIndexAttr(0)), shape,
      MixedShape(shape.size(), b.getIndexAttr(1)));
}

/// The adjoint of `getUpdates`.
Value ScatterRule::toUpdatesShape(Value values) {
  Value updates = op.getValues();
  const MixedShape &shape = access.getValuesShape();
  Addressing addressing = *op.getAddressing();
  if (addressing.scalarValues)
    return b.sum(values);
  if (!addressing.partialValues || haveSameSizes(shape, b.getShape(updates)))
    return values;
  auto sliceType =
      RankedTensorType::get(decomposeMixedValues(shape).first, type);
  return tensor::InsertSliceOp::create(
      b, b.castTo(sliceType, values), b.zerosLike(updates),
      MixedShape(shape.size(), b.getIndexAttr(0)), shape,
      MixedShape(shape.size(), b.getIndexAttr(1)));
}

/// The updates, with 1 for each dropped one, so that dividing by it keeps its
/// gradient at zero.
Value ScatterRule::getFactors() {
  if (op.getBounds() != Bounds::Drop)
    return getUpdates();
  Value kept = access.gatherSlots(access.fillSlots(i64, 1));
  return b.map({getUpdates(), access.overValues(kept)}, [&](ValueRange x) {
    return b.select(b.is(x[1], 1), x[0], b.constant(type, 1));
  });
}

/// The cotangent for each update whose position is its entry of `winners`.
Value ScatterRule::keepWinners(const MapInput &winners) {
  return b.map(
      {access.gather(g), winners, access.overValues(access.getPositions())},
      [&](ValueRange x) { return b.mask(b.equal(x[1], x[2]), x[0]); });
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
  Value shares = b.map({g, access.overData(counts)}, [&](ValueRange x) {
    return divideByCount(b, x[0], x[1]);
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
    return b.select(b.is(x[0], 0), b.constant(type, 1), x[0]);
  };
  auto zeroPart = [&](ValueRange x) { return b.mask(b.is(x[0], 0), x[0]); };
  auto zeroCount = [&](ValueRange x) { return countIf(b, b.is(x[0], 0)); };
  auto combine = [&](Reduction reduction, Type partType,
                     GradientBuilder::ElementFn part) {
    auto apply = [&](Value tensor) {
      return b.map(b.getShape(tensor), partType, MapInput(tensor), part);
    };
    return access.gather(access.scatter(reduction, apply(factors), apply(old)));
  };
  Value values = b.map(
      {factors, access.gather(g), combine(Reduction::Mul, type, nonzeroPart),
       combine(Reduction::Add, type, zeroPart),
       combine(Reduction::Add, i64, zeroCount)},
      [&](ValueRange x) {
        Value others = b.divide(x[2], nonzeroPart(x));
        Value otherZero = b.subtract(x[3], zeroPart(x));
        Value numZeros = arith::SubIOp::create(b, x[4], zeroCount(x));
        Value lone = b.is(numZeros, 1);
        Value withZeros = b.mask(lone, b.multiply(others, otherZero));
        Value product = b.select(b.is(numZeros, 0), others, withZeros);
        return b.multiply(x[1], b.conjugate(product));
      });

  if (!op.getIncludeSelf())
    return {g, values};
  Value conjugates =
      b.map(MapInput(factors), [&](ValueRange x) { return b.conjugate(x[0]); });
  return {access.scatter(Reduction::Mul, conjugates, g), values};
}

Gradients ScatterRule::forQuotient() {
  Value divisors = getFactors();
  Value scaled = b.map({g, op->getResult(0)}, [&](ValueRange x) {
    return b.negate(b.multiply(x[0], x[1]));
  });
  Value values = b.map({access.gather(scaled), divisors},
                       [&](ValueRange x) { return b.divide(x[0], x[1]); });
  return {access.scatter(Reduction::Div, divisors, g), values};
}

Gradients ScatterRule::forTies() {
  Value result = op->getResult(0), updates = getUpdates();
  Value gathered = access.gather(result);
  auto countWins = [&](Value candidates, Value extrema) {
    return b.map(
        b.getShape(candidates), i64, {candidates, extrema},
        [&](ValueRange x) { return countIf(b, isExtremum(b, x[0], x[1])); });
  };
  auto keepWins = [&](Value shares, Value candidates, Value extrema) {
    return b.map({shares, candidates, extrema}, [&](ValueRange x) {
      return b.mask(isExtremum(b, x[1], x[2]), x[0]);
    });
  };
  Value oldWins = op.getIncludeSelf() ? countWins(op.getData(), result)
                                      : b.fill(b.getShape(g), i64, 0);
  Value ties =
      access.scatter(Reduction::Add, countWins(updates, gathered), oldWins);
  Value shares = b.map(
      {g, ties}, [&](ValueRange x) { return divideByCount(b, x[0], x[1]); });
  return {op.getIncludeSelf() ? keepWins(shares, op.getData(), result) : g,
          keepWins(access.gather(shares), updates, access.gather(result))};
}

Gradients ScatterRule::forArg() {
  Value arg = op->getResult(1), nobody = access.getNumPositions();
  Value data = b.map({g, arg}, [&](ValueRange x) {
    return b.mask(b.equal(x[1], nobody), x[0]);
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
    return {g, b.map(MapInput(access.gather(g)),
                     [&](ValueRange x) { return b.negate(x[0]); })};
  case Reduction::Mul:
    return forProduct();
  case Reduction::Div:
    return forQuotient();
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
static Value buildWindowPositions(GradientBuilder &b, WindowOp op,
                                  int64_t axis) {
  Type i64 = b.getI64Type();
  MixedShape shape = b.getShape(op.getUpdates());
  b.requireSize("'starts'", 0, shape[0], b.getShape(op.getStarts())[0]);
  Value size = arith::IndexCastOp::create(
      b, i64,
      getValueOrCreateConstantIndexOp(b, b.getLoc(),
                                      b.getShape(op.getData())[axis]));
  size = arith::MaxSIOp::create(b, size, b.constant(i64, 1));

  return b.map(shape, i64, MapInput(op.getStarts()), [&](ValueRange x) {
    Value start = x[0];
    Type type = start.getType();
    if (!type.isSignlessIntOrIndex())
      start = UnrealizedConversionCastOp::create(
                  b, b.getIntegerType(type.getIntOrFloatBitWidth()), start)
                  .getResult(0);
    bool isUnsigned = type.isUnsignedInteger();
    start = convertScalarToDtype(b, b.getLoc(), start, i64, isUnsigned);
    Value step =
        arith::IndexCastOp::create(b, i64, linalg::IndexOp::create(b, axis));
    if (!op.getCircular())
      return b.createOrFold<arith::AddIOp>(start, step);
    // Reduced first, so that the sum neither overflows nor is negative.
    start = isUnsigned ? b.createOrFold<arith::RemUIOp>(start, size)
                       : b.createOrFold<arith::RemSIOp>(start, size);
    start = arith::AddIOp::create(b, start, size);
    return b.createOrFold<arith::RemUIOp>(arith::AddIOp::create(b, start, step),
                                          size);
  });
}

static void differentiateWindow(WindowOp op, Value g, ReverseSweep &sweep) {
  GradientBuilder &b = sweep.builder;
  sweep.accumulate(op.getUpdates(), [&] {
    int64_t axis =
        normalizeAxis(op.getAxis(), op.getData().getType().getRank());
    Value init = tensor::EmptyOp::create(b, b.getShape(op.getUpdates()),
                                         getElementTypeOrSelf(g));
    return GatherElementsOp::create(b, g, buildWindowPositions(b, op, axis),
                                    init, axis, Bounds::Error,
                                    /*wrap_negative=*/false)
        .getResult(0);
  });
  sweep.accumulate(op.getData(), [&] {
    return WindowOp::create(b, b.zerosLike(op.getUpdates()), op.getStarts(), g,
                            op.getAxis(), op.getCircular())
        .getResult(0);
  });
}

LogicalResult scatter::differentiateIndexedOp(Operation *op,
                                              ReverseSweep &sweep) {
  GradientBuilder &b = sweep.builder;
  Value g = sweep.getCotangent(op->getResult(0));
  if (auto window = dyn_cast<WindowOp>(op)) {
    differentiateWindow(window, g, sweep);
  } else if (auto scatter = dyn_cast<ScatterOpInterface>(op)) {
    ScatterRule(b, scatter, g).apply(sweep);
  } else {
    auto gather = cast<IndexedOpInterface>(op);
    sweep.accumulate(gather.getData(), [&] {
      return Access(b, gather).scatter(Reduction::Add, g,
                                       b.zerosLike(gather.getData()));
    });
  }
  return success();
}
