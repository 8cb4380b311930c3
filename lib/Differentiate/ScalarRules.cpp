//===- ScalarRules.cpp - Derivatives of arithmetic on scalars -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReverseSweep.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// The derivative of a float function of one operand, or null.
static Value buildSlope(GradientBuilder &b, Operation *op) {
  Value x = op->getOperand(0), y = op->getResult(0);
  auto number = [&](double value) { return b.constant(y.getType(), value); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return y; })
      .Case([&](math::LogOp) { return b.divide(number(1), x); })
      .Case([&](math::SqrtOp) { return b.divide(number(0.5), y); })
      .Case([&](math::RsqrtOp) {
        return b.multiply(number(-0.5), b.divide(y, x));
      })
      .Case(
          [&](math::TanhOp) { return b.subtract(number(1), b.multiply(y, y)); })
      .Case([&](math::SinOp) -> Value { return math::CosOp::create(b, x); })
      .Case([&](math::CosOp) { return b.negate(math::SinOp::create(b, x)); })
      .Case([&](math::AbsFOp) {
        Value sign = b.select(b.equal(x, y), number(1), number(-1));
        return b.select(b.is(x, 0), number(0), sign);
      })
      .Default(Value());
}

/// The share of `g` that operand `side` of a minimum or maximum gets.
static Value buildExtremumShare(GradientBuilder &b, Operation *op,
                                unsigned side, Value g) {
  Value own = op->getOperand(side), other = op->getOperand(1 - side);
  Value half = b.multiply(g, b.constant(g.getType(), 0.5));
  Value share = b.select(b.equal(own, other), half, g);
  return b.mask(b.equal(own, op->getResult(0)), share);
}

/// The cotangent of one operand, or null if the op has no rule.
static Value buildCotangent(GradientBuilder &b, OpOperand &operand, Value g) {
  Operation *op = operand.getOwner();
  unsigned side = operand.getOperandNumber();
  Type type = operand.get().getType();
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::AddFOp, complex::AddOp>([&](auto) { return g; })
      .Case<arith::SubFOp, complex::SubOp>(
          [&](auto) { return side == 0 ? g : b.negate(g); })
      .Case<arith::NegFOp, complex::NegOp>([&](auto) { return b.negate(g); })
      .Case([&](complex::ConjOp) { return b.conjugate(g); })
      .Case<arith::MulFOp, complex::MulOp>([&](auto) {
        return b.multiply(g, b.conjugate(op->getOperand(1 - side)));
      })
      .Case<arith::DivFOp, complex::DivOp>([&](auto divide) {
        Value scaled = b.divide(g, b.conjugate(divide.getRhs()));
        if (side == 0)
          return scaled;
        return b.negate(b.multiply(scaled, b.conjugate(divide.getResult())));
      })
      .Case([&](arith::SelectOp select) {
        Value zero = b.zerosLike(g), condition = select.getCondition();
        return side == 1 ? b.select(condition, g, zero)
                         : b.select(condition, zero, g);
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
            arith::MinNumFOp>(
          [&](auto) { return buildExtremumShare(b, op, side, g); })
      .Case([&](arith::ExtFOp) -> Value {
        return arith::TruncFOp::create(b, type, g);
      })
      .Case([&](arith::TruncFOp) -> Value {
        return arith::ExtFOp::create(b, type, g);
      })
      .Default([&](Operation *) {
        Value slope = buildSlope(b, op);
        return slope ? b.multiply(g, slope) : slope;
      });
}

LogicalResult scatter::differentiateScalarOp(Operation *op,
                                             ReverseSweep &sweep) {
  if (op->getNumRegions() != 0 || op->getNumResults() != 1)
    return refuseToDifferentiate(op, "it has no rule");
  Value g = sweep.getCotangent(op->getResult(0));
  for (OpOperand &operand : op->getOpOperands()) {
    if (!sweep.isActive(operand.get()))
      continue;
    Value cotangent = buildCotangent(sweep.builder, operand, g);
    if (!cotangent)
      return refuseToDifferentiate(op, "it has no rule");
    sweep.accumulate(operand.get(), [&] { return cotangent; });
  }
  return success();
}
