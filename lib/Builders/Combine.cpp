//===- Combine.cpp - The arithmetic of a scatter --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Combine.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

static Value combineFloats(Emitter &e, Reduction reduction, Value a, Value b) {
  switch (reduction) {
  case Reduction::Sub:
    return arith::SubFOp::create(e, a, b);
  case Reduction::Mul:
    return arith::MulFOp::create(e, a, b);
  case Reduction::Div:
    return arith::DivFOp::create(e, a, b);
  case Reduction::Min:
    return arith::MinimumFOp::create(e, a, b);
  case Reduction::Max:
    return arith::MaximumFOp::create(e, a, b);
  default:
    return arith::AddFOp::create(e, a, b);
  }
}

static Value divideIntegers(Emitter &e, bool isUnsigned, Val a, Val b) {
  if (isUnsigned)
    return arith::DivUIOp::create(e, a, b.eq(0).select(1, b));
  // MIN / -1 traps in hardware, while negation wraps.
  Val negates = b.eq(-1);
  Val quotient = a / (negates | b.eq(0)).select(1, b);
  return negates.select(a * -1, quotient);
}

static Value combineIntegers(Emitter &e, Reduction reduction, bool isUnsigned,
                             Val a, Val b) {
  switch (reduction) {
  case Reduction::Sub:
    return a - b;
  case Reduction::Mul:
    return a * b;
  case Reduction::Div:
    return divideIntegers(e, isUnsigned, a, b);
  case Reduction::Min:
    return isUnsigned ? Value(arith::MinUIOp::create(e, a, b)) : a.min(b);
  case Reduction::Max:
    return isUnsigned ? Value(arith::MaxUIOp::create(e, a, b)) : a.max(b);
  default:
    return a + b;
  }
}

/// Spells out the textbook product, so that every back end rounds it alike.
static Value combineComplex(Emitter &e, Reduction reduction, Value a, Value b) {
  Value aRe = complex::ReOp::create(e, a), aIm = complex::ImOp::create(e, a);
  Value bRe = complex::ReOp::create(e, b), bIm = complex::ImOp::create(e, b);
  Value re = combineFloats(e, reduction, aRe, bRe);
  Value im = combineFloats(e, reduction, aIm, bIm);
  if (reduction == Reduction::Mul) {
    re = arith::SubFOp::create(e, re, im);
    Value cross = arith::MulFOp::create(e, aRe, bIm);
    im = arith::AddFOp::create(e, cross, arith::MulFOp::create(e, aIm, bRe));
  }
  return complex::CreateOp::create(e, a.getType(), re, im);
}

Value scatter::emitCombine(Emitter &e, Reduction reduction, bool isUnsigned,
                           Value old, Value update) {
  Type type = getElementTypeOrSelf(update);
  if (reduction == Reduction::None)
    return update;
  if (isa<ComplexType>(type))
    return combineComplex(e, reduction, old, update);
  if (isa<FloatType>(type))
    return combineFloats(e, reduction, old, update);
  if (!type.isInteger(1)) {
    auto signless = [&](Value value) {
      return e(
          castSignedness(e, e.getLoc(), value, getSignless(value.getType())));
    };
    Val lhs = signless(old), rhs = signless(update);
    Value result = combineIntegers(e, reduction, isUnsigned, lhs, rhs);
    return isa<IntegerType>(result.getType())
               ? castSignedness(e, e.getLoc(), result, type)
               : result;
  }
  bool isOr = reduction == Reduction::Add || reduction == Reduction::Max;
  return isOr ? e(old) | update : e(old) & update;
}

Value scatter::emitCombine(Emitter &e, GenericOp op, Value old, Value update) {
  Region *combiner = op.getCombiner();
  if (!combiner)
    return emitCombine(e, op.getReduction(), op.getIsUnsigned(), old, update);
  return castSignedness(e, e.getLoc(),
                        applyCombiner(e, *combiner, {old, update}).front(),
                        update.getType());
}

static Value emitFloat(Emitter &e, Type type, double re, double im) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    return complex::ConstantOp::create(
        e, type,
        e.getArrayAttr({e.getFloatAttr(part, re), e.getFloatAttr(part, im)}));
  }
  return arith::ConstantOp::create(e, e.getFloatAttr(type, re));
}

Value scatter::emitZero(Emitter &e, Type type) {
  // All bits clear, even in a float that has no zero.
  if (auto real = dyn_cast<FloatType>(type))
    return arith::ConstantOp::create(
        e, e.getFloatAttr(real, APFloat(real.getFloatSemantics(),
                                        APInt(real.getWidth(), 0))));
  return type.isIntOrIndex() ? e.constant(type, 0) : emitFloat(e, type, 0, 0);
}

Value scatter::emitIdentity(Emitter &e, Reduction reduction, bool isUnsigned,
                            Type type) {
  bool isMin = reduction == Reduction::Min;
  bool isExtreme = isMin || reduction == Reduction::Max;
  if (!type.isIntOrIndex()) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (isExtreme)
      return emitFloat(e, type, isMin ? infinity : -infinity, 0);
    return reduction == Reduction::Mul ? emitFloat(e, type, 1, 0)
                                       : emitFloat(e, type, -0.0, -0.0);
  }
  if (!isExtreme)
    return e.constant(type, reduction == Reduction::Mul);
  if (isUnsigned || type.isInteger(1))
    return e.constant(type, isMin ? -1 : 0);
  unsigned width = type.isIndex() ? 64 : type.getIntOrFloatBitWidth();
  return e.constant(type, isMin ? llvm::maxIntN(width) : llvm::minIntN(width));
}

Val scatter::emitKey(Emitter &e, KeyOp op, Value index, Value size) {
  bool isUnsigned = op.getIsUnsigned();
  Val key = e(index).toIndex(isUnsigned);
  if (op.getWrap() && !isUnsigned)
    key = (key < 0).select(key + size, key);
  if (!op.getClamp())
    return key;
  if (!isUnsigned)
    key = key.max(0);
  return key.below(size).select(key, e(size) - 1);
}

void scatter::expandKeys(Operation *root) {
  root->walk([](KeyOp op) {
    Emitter e(op);
    op.replaceAllUsesWith(emitKey(e, op, op.getIndex(), op.getSize()));
    op.erase();
  });
}
