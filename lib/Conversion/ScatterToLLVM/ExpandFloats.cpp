//===- ExpandFloats.cpp - The same float bits on every machine ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_EXPANDFLOATSPASS
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static bool isBF16(Type type) {
  return !isa<TensorType, BaseMemRefType>(type) &&
         getElementTypeOrSelf(type).isBF16();
}

static Type withElement(Type type, Type element) {
  auto vector = dyn_cast<VectorType>(type);
  return vector ? vector.clone(element) : element;
}

static Value buildI32(ImplicitLocOpBuilder &b, Type shape, int64_t value) {
  return createScalarOrSplatConstant(b, b.getLoc(),
                                     withElement(shape, b.getI32Type()), value);
}

static Value widen(ImplicitLocOpBuilder &b, Value value) {
  Type type = value.getType();
  Value bits = b.createOrFold<arith::BitcastOp>(
      withElement(type, b.getI16Type()), value);
  bits = arith::ExtUIOp::create(b, withElement(type, b.getI32Type()), bits);
  bits = arith::ShLIOp::create(b, bits, buildI32(b, type, 16));
  return arith::BitcastOp::create(b, withElement(type, b.getF32Type()), bits);
}

/// Rounds f32 to the nearest bf16, and ties to even. Rounding could carry a
/// NaN's payload into its exponent, so with `guardNaN` a NaN is replaced.
static Value narrow(ImplicitLocOpBuilder &b, Value value, bool guardNaN) {
  Type type = value.getType();
  Value sixteen = buildI32(b, type, 16);
  Value bits = arith::BitcastOp::create(b, sixteen.getType(), value);
  Value isOdd = arith::AndIOp::create(
      b, arith::ShRUIOp::create(b, bits, sixteen), buildI32(b, type, 1));
  bits = arith::AddIOp::create(b, bits, buildI32(b, type, 0x7FFF));
  bits = arith::AddIOp::create(b, bits, isOdd);
  bits = arith::ShRUIOp::create(b, bits, sixteen);
  if (guardNaN) {
    Value isNaN =
        arith::CmpFOp::create(b, arith::CmpFPredicate::UNO, value, value);
    bits = arith::SelectOp::create(b, isNaN, buildI32(b, type, 0x7FC0), bits);
  }
  bits = arith::TruncIOp::create(b, withElement(type, b.getI16Type()), bits);
  return arith::BitcastOp::create(b, withElement(type, b.getBF16Type()), bits);
}

/// Whether `op` looks at the value of a bf16, and does not only move its bits.
static bool computesOnBF16(Operation *op) {
  if (isa<arith::BitcastOp, arith::ConstantOp, arith::SelectOp>(op))
    return false;
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(
          op->getDialect()) &&
      !isa<vector::FMAOp, vector::ReductionOp>(op))
    return false;
  return llvm::any_of(op->getOperandTypes(), isBF16) ||
         llvm::any_of(op->getResultTypes(), isBF16);
}

static void computeInF32(Operation *op) {
  ImplicitLocOpBuilder b(op->getLoc(), op);
  for (OpOperand &operand : op->getOpOperands())
    if (isBF16(operand.get().getType()))
      operand.set(widen(b, operand.get()));

  // These yield an operand's NaN or the default one: the low bits are zero.
  bool guardNaN =
      !isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op);
  b.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    if (!isBF16(result.getType()))
      continue;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
    result.setType(withElement(result.getType(), b.getF32Type()));
    Value rounded = narrow(b, result, guardNaN);
    for (OpOperand *use : uses)
      use->set(rounded);
  }

  if (isa<arith::ExtFOp, arith::TruncFOp>(op) &&
      op->getOperand(0).getType() == op->getResult(0).getType()) {
    op->getResult(0).replaceAllUsesWith(op->getOperand(0));
    op->erase();
  }
}

/// Upstream's polynomial takes a subnormal for the least normal number.
static void scaleSubnormals(math::LogOp op) {
  Type type = op.getType();
  if (!getElementTypeOrSelf(type).isF32())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  auto number = [&](float value) {
    return createScalarOrSplatConstant(b, b.getLoc(), type, APFloat(value));
  };
  Value isTiny = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT,
                                       op.getOperand(), number(0x1p-126F));
  op->setOperand(
      0, arith::MulFOp::create(
             b, op.getOperand(),
             arith::SelectOp::create(b, isTiny, number(0x1p24F), number(1))));
  Value excess = arith::SelectOp::create(
      b, isTiny, number(24 * llvm::numbers::ln2), number(0));
  b.setInsertionPointAfter(op);
  auto result = arith::SubFOp::create(b, op, excess);
  op.getResult().replaceAllUsesExcept(result, result);
}

static LogicalResult approximateFunctions(Operation *root) {
  auto isApproximated = [](StringRef name) {
    return llvm::is_contained<StringRef>(
        {math::ErfOp::getOperationName(), math::ExpOp::getOperationName(),
         math::LogOp::getOperationName(), math::TanhOp::getOperationName()},
        name);
  };
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isApproximated(op->getName().getStringRef()) &&
        !isa<TensorType>(op->getResult(0).getType()))
      ops.push_back(op);
  });
  if (ops.empty())
    return success();
  for (Operation *op : ops)
    if (auto log = dyn_cast<math::LogOp>(op))
      scaleSubnormals(log);
  RewritePatternSet patterns(root->getContext());
  populateMathF32ExpansionPatterns(patterns, isApproximated);
  populateMathPolynomialApproximationPatterns(patterns, isApproximated);
  return applyOpPatternsGreedily(
      ops, std::move(patterns),
      GreedyRewriteConfig().setStrictness(
          GreedyRewriteStrictness::ExistingAndNewOps));
}

namespace {
struct ExpandFloatsPass
    : scatter::impl::ExpandFloatsPassBase<ExpandFloatsPass> {
  void runOnOperation() override {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (computesOnBF16(op))
        ops.push_back(op);
    });
    llvm::for_each(ops, computeInF32);
    if (failed(approximateFunctions(getOperation())))
      signalPassFailure();
  }
};
} // namespace
