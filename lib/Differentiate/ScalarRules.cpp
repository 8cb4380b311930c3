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
static Value buildSlope(Emitter &e, Operation *op) {
  Val x = e(op->getOperand(0)), y = e(op->getResult(0));
  auto one = [&] { return e.constant(y.getType(), 1); };
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return y; })
      .Case([&](math::LogOp) { return one() / x; })
      .Case([&](math::SqrtOp) { return one() / 2 / y; })
      .Case([&](math::RsqrtOp) { return one() / -2 * (y / x); })
      .Case([&](math::TanhOp) { return one() - y * y; })
      .Case([&](math::SinOp) { return e(math::CosOp::create(e, x)); })
      .Case([&](math::CosOp) { return -e(math::SinOp::create(e, x)); })
      .Case([&](math::AbsFOp) {
        Val sign = x.eq(y).select(one(), -1);
        return x.eq(0).select(0, sign);
      })
      .Default(Value());
}

/// The share of `g` that operand `side` of a minimum or maximum gets.
static Value buildExtremumShare(Emitter &e, Operation *op, unsigned side,
                                Value g) {
  Val own = e(op->getOperand(side));
  Val share = own.eq(op->getOperand(1 - side)).select(e(g) / 2, g);
  return own.eq(op->getResult(0)).select(share, 0);
}

/// The cotangent of one operand, or null if the op has no rule.
static Value buildCotangent(Emitter &e, OpOperand &operand, Value g) {
  Operation *op = operand.getOwner();
  unsigned side = operand.getOperandNumber();
  Type type = operand.get().getType();
  return TypeSwitch<Operation *, Value>(op)
      .Case<arith::AddFOp, complex::AddOp>([&](auto) { return g; })
      .Case<arith::SubFOp, complex::SubOp>(
          [&](auto) { return side == 0 ? g : -e(g); })
      .Case<arith::NegFOp, complex::NegOp>([&](auto) { return -e(g); })
      .Case([&](complex::ConjOp) { return e(g).conj(); })
      .Case<arith::MulFOp, complex::MulOp>(
          [&](auto) { return e(g) * e(op->getOperand(1 - side)).conj(); })
      .Case<arith::DivFOp, complex::DivOp>([&](auto divide) {
        Val scaled = e(g) / e(divide.getRhs()).conj();
        if (side == 0)
          return scaled;
        return -(scaled * e(divide.getResult()).conj());
      })
      .Case([&](arith::SelectOp select) {
        Value zero = e.zerosLike(g), condition = select.getCondition();
        return side == 1 ? e(condition).select(g, zero)
                         : e(condition).select(zero, g);
      })
      .Case<arith::MaximumFOp, arith::MinimumFOp, arith::MaxNumFOp,
            arith::MinNumFOp>(
          [&](auto) { return buildExtremumShare(e, op, side, g); })
      .Case([&](arith::ExtFOp) -> Value {
        return arith::TruncFOp::create(e, type, g);
      })
      .Case([&](arith::TruncFOp) -> Value {
        return arith::ExtFOp::create(e, type, g);
      })
      .Default([&](Operation *) -> Value {
        Value slope = buildSlope(e, op);
        return slope ? e(g) * slope : slope;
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
    Value cotangent = buildCotangent(sweep.e, operand, g);
    if (!cotangent)
      return refuseToDifferentiate(op, "it has no rule");
    sweep.accumulate(operand.get(), [&] { return cotangent; });
  }
  return success();
}
