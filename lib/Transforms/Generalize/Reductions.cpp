//===- Reductions.cpp - A scatter as plain generic ops --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

static bool isHalf(Type type) { return type.isF16() || type.isBF16(); }

static Value convertFloat(Emitter &e, Value value, Type type) {
  if (value.getType() == type)
    return value;
  if (isHalf(type))
    return arith::TruncFOp::create(e, type, value);
  return arith::ExtFOp::create(e, type, value);
}

/// Whether `min` and `max` cannot tell two values apart.
static Val isSameValue(Emitter &e, Value a, Value b) {
  auto type = dyn_cast<FloatType>(a.getType());
  if (!type)
    return e(a).eq(b);
  auto isNaN = [&](Value x) {
    return e(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, x, x));
  };
  auto getBits = [&](Value x) {
    return e(arith::BitcastOp::create(e, e.getIntegerType(type.getWidth()), x));
  };
  return getBits(a).eq(getBits(b)) | (isNaN(a) & isNaN(b));
}

namespace {
class ScatterComposer {
public:
  explicit ScatterComposer(Walk &walk)
      : walk(walk), e(walk.e), op(cast<ScatterOpInterface>(*walk.op)),
        data(op.getData()), updates(op.getValues()),
        isUnsigned(hasUnsignedElements(op.getData())),
        isMean(op.getReduction() == Reduction::Mean),
        combiner(isMean ? Reduction::Add : op.getReduction()),
        includeSelf(op.getIncludeSelf() || combiner == Reduction::None),
        type(getSignless(getElementTypeOrSelf(data))), sumType(type) {
    if (op.getAccumulateF32() && isHalf(type) &&
        !llvm::is_contained({Reduction::None, Reduction::Min, Reduction::Max},
                            combiner))
      sumType = e.getF32Type();
  }

  SmallVector<Value> run(bool mayUseSlots);

private:
  Val readUpdate(ValueRange point) {
    return e.read(updates, walk.addressing.scalarValues ? ValueRange() : point);
  }
  void requireNonzeroDivisors();
  Value emitStart(Value counts);
  Value emitCombined(Value start);
  Value emitComplexProductWithoutSelf();
  Value divideByCount(Value sum, Val count);
  Value emitArg(Value result);
  Value emitResult();
  Value emitResultBySlots();

  Walk &walk;
  Emitter &e;
  ScatterOpInterface op;
  Value data, updates;
  bool isUnsigned, isMean;
  Reduction combiner;
  bool includeSelf;
  Type type, sumType;
};
} // namespace

void ScatterComposer::requireNonzeroDivisors() {
  Val first =
      e.reduce(Reduction::Min, e.index(kNoPosition), walk.loopSizes,
               [&](ValueRange point) {
                 return (readUpdate(point).eq(0) & walk.isKept(point))
                     .select(e.linearize(point, walk.loopSizes), kNoPosition);
               });
  e.when(first.ne(kNoPosition), [&] {
    SmallVector<Value> at = e.delinearize(first, walk.loopSizes);
    e.require(e.boolean(false), ErrorKind::ZeroDivision,
              "integer division by zero at update " +
                  formatPlaceholders(at.size()),
              at);
  });
}

/// What the updates combine into: `data`, widened if need be, and without
/// `include_self` the identity wherever an update will land.
Value ScatterComposer::emitStart(Value counts) {
  if (includeSelf && sumType == type)
    return data;
  Value dest = data;
  if (sumType != type)
    dest = tensor::EmptyOp::create(
        e, tensor::getMixedSizes(e, e.getLoc(), data), sumType);
  auto element = [&](ValueRange at) -> Value {
    auto readOld = [&] { return convertFloat(e, e.read(data, at), sumType); };
    if (includeSelf)
      return readOld();
    auto getIdentity = [&] {
      return emitIdentity(e, combiner, isUnsigned, sumType);
    };
    Val isUntouched = walk.readTally(counts, at).eq(0);
    // A branch saves reading a row, but would keep single elements off vectors.
    if (!at.empty() && !walk.isTallied(static_cast<int64_t>(at.size()) - 1))
      return e.choose(isUntouched, readOld, getIdentity);
    Value old = readOld();
    return isUntouched.select(old, getIdentity());
  };
  return e.map(dest, element).getResult(0);
}

Value ScatterComposer::emitCombined(Value start) {
  GenericOp generic = walk.scatter(combiner, start, [&](ValueRange point) {
    return convertFloat(e, readUpdate(point), sumType);
  });
  generic.setIsUnsigned(isUnsigned);
  generic.setReassoc(op.getReassoc());
  return generic.getResult(0);
}

/// No complex number is an exact identity of `mul`. So each element is first
/// set to its first update, and then multiplied by the later ones.
Value ScatterComposer::emitComplexProductWithoutSelf() {
  Value firsts =
      walk.tally(Reduction::Min, e.index(kNoPosition),
                 [&](ValueRange at) { return walk.getUpdateNumber(at); });
  // An extra key into a dimension of size 1 drops the updates of the other
  // kind.
  auto scatterWhere = [&](Reduction reduction, Value dest, bool takesFirst) {
    auto update = [&](ValueRange point) {
      Val isTaken = e.choose(
          walk.isKept(point),
          [&] {
            Val first = walk.readTally(firsts, walk.getPosition(point));
            return first.eq(walk.getUpdateNumber(point)).eq(takesFirst);
          },
          [&] { return e.boolean(false); });
      SmallVector<Value> values = {readUpdate(point),
                                   isTaken.select(e.index(0), -1)};
      values.append(walk.getKeys(point));
      return values;
    };
    SmallVector<int64_t> binding = {kKeyDim};
    binding.append(walk.addressing.binding);
    GenericOp generic =
        e.generic(reduction, dest, walk.loopSizes, binding, update);
    generic.setDrop(true);
    return generic.getResult(0);
  };

  SmallVector<OpFoldResult> shape = tensor::getMixedSizes(e, e.getLoc(), data);
  shape.insert(shape.begin(), e.getIndexAttr(1));
  Value wide =
      e.map(tensor::EmptyOp::create(e, shape, type), [&](ValueRange at) {
         return e.read(data, at.drop_front());
       }).getResult(0);
  wide = scatterWhere(Reduction::None, wide, /*takesFirst=*/true);
  wide = scatterWhere(Reduction::Mul, wide, /*takesFirst=*/false);
  auto narrow = [&](ValueRange at) {
    SmallVector<Value> position = {e.index(0)};
    llvm::append_range(position, at);
    return e.read(wide, position);
  };
  return e.map(data, narrow).getResult(0);
}

Value ScatterComposer::divideByCount(Value sum, Val count) {
  if (isa<FloatType>(sumType)) {
    Type wide = isHalf(sumType) ? e.getF32Type() : sumType;
    Value divisor = arith::SIToFPOp::create(e, wide, count);
    return arith::DivFOp::create(e, convertFloat(e, sum, wide), divisor);
  }
  Val wide = e(sum).to(count.getType(), isUnsigned);
  if (isUnsigned)
    return e(arith::DivUIOp::create(e, wide, count)).to(type);
  Val quotient = wide / count;
  return (wide % count < 0).select(quotient - 1, quotient).to(type);
}

Value ScatterComposer::emitArg(Value result) {
  Val none = walk.getUpdateCount().to(e.getI64Type());
  Value start =
      e.map(op.getArg(), [&](ValueRange) { return none; }).getResult(0);
  auto numberIfWinner = [&](ValueRange point) {
    SmallVector<Value> at = walk.getPosition(point);
    Value best = e.read(result, at);
    Val wins = isSameValue(e, readUpdate(point), best);
    if (includeSelf)
      wins = wins & ~isSameValue(e, e.read(data, at), best);
    return wins.select(walk.getUpdateNumber(point).to(e.getI64Type()), none);
  };
  return walk.scatter(Reduction::Min, start, numberIfWinner).getResult(0);
}

Value ScatterComposer::emitResult() {
  if (!includeSelf && combiner == Reduction::Mul && isa<ComplexType>(type))
    return emitComplexProductWithoutSelf();

  // Where only "any update at all" matters, a bool is an eighth of a count.
  Value counts;
  if (isMean || !includeSelf) {
    Type countType = isMean ? e.getI64Type() : e.getI1Type();
    counts = walk.tally(Reduction::Add, e.constant(countType, 0),
                        [&](ValueRange) { return e.constant(countType, 1); });
  }
  Value result = emitCombined(emitStart(counts));

  if (isMean || sumType != type) {
    auto finish = [&](ValueRange at) {
      Value value = e.read(result, at);
      if (isMean)
        value = divideByCount(
            value, (walk.readTally(counts, at) + int64_t{includeSelf}).max(1));
      return convertFloat(e, value, type);
    };
    result = e.map(sumType == type ? result : data, finish).getResult(0);
  }
  return result;
}

Value ScatterComposer::emitResultBySlots() {
  auto widen = [&](Value value) { return convertFloat(e, value, sumType); };
  auto step = [&](Value sum, ValueRange point) {
    return emitCombine(e, combiner, isUnsigned, sum, widen(readUpdate(point)));
  };
  auto start = [&](ValueRange position, ValueRange point) {
    return includeSelf ? step(widen(e.read(data, position)), point)
                       : widen(readUpdate(point));
  };
  auto finish = [&](Value sum, Val count) {
    if (isMean)
      sum = divideByCount(sum, count + int64_t{includeSelf});
    return convertFloat(e, sum, type);
  };
  return emitFewUpdates(walk, {sumType, start, step, finish});
}

SmallVector<Value> ScatterComposer::run(bool mayUseSlots) {
  if (combiner == Reduction::Div && type.isIntOrIndex())
    requireNonzeroDivisors();
  bool needsScratch = isMean || !includeSelf || sumType != type;
  Value usesSlots, result;
  if (needsScratch && mayUseSlots)
    usesSlots = emitHasFewUpdates(walk);
  if (!usesSlots || matchPattern(usesSlots, m_Zero()))
    result = emitResult();
  else if (matchPattern(usesSlots, m_One()))
    result = emitResultBySlots();
  else
    result = e.choose(
        usesSlots, [&] { return emitResultBySlots(); },
        [&] { return emitResult(); });
  if (op.getArg())
    return {result, emitArg(result)};
  return {result};
}

SmallVector<Value> scatter::emitScatter(Walk &walk, bool mayUseSlots) {
  return ScatterComposer(walk).run(mayUseSlots);
}
