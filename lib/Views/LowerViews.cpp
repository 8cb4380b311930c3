//===- LowerViews.cpp - View ops to memref ops ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/IR/ViewOps.h"
#include "scatter/Views/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_SCATTERLOWERVIEWS
#include "scatter/Views/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static Value buildCopy(OpBuilder &builder, Location loc,
                       TypedValue<MemRefType> source) {
  Value copy = memref::AllocOp::create(
      builder, loc, memref::getMixedSizes(builder, loc, source),
      source.getType().getElementType(), source.getType().getMemorySpace());
  memref::CopyOp::create(builder, loc, source, copy);
  return copy;
}

/// `source` if `aliases`, and otherwise a row-major copy of it.
static Value buildStorage(ImplicitLocOpBuilder &builder,
                          TypedValue<MemRefType> source, Quantity aliases) {
  if (aliases.is(1))
    return source;
  if (aliases.is(0))
    return buildCopy(builder, builder.getLoc(), source);

  SmallVector<int64_t> strides(source.getType().getRank(),
                               ShapedType::kDynamic);
  MemRefType either =
      MemRefType::Builder(source.getType())
          .setLayout(StridedLayoutAttr::get(builder.getContext(),
                                            ShapedType::kDynamic, strides));
  auto yield = [&](OpBuilder &b, Location loc, Value storage) {
    scf::YieldOp::create(b, loc,
                         b.createOrFold<memref::CastOp>(loc, either, storage));
  };
  return scf::IfOp::create(
             builder, aliases.value,
             [&](OpBuilder &b, Location loc) { yield(b, loc, source); },
             [&](OpBuilder &b, Location loc) {
               yield(b, loc, buildCopy(b, loc, source));
             })
      .getResult(0);
}

static Value lowerView(ImplicitLocOpBuilder &builder, Operation *op) {
  LayoutCalculator calculator(builder);
  auto [aliases, layout] = planView(op, calculator);
  auto type = cast<MemRefType>(op->getResult(0).getType());
  if (type.getLayout().isIdentity())
    layout = calculator.getRowMajor(layout.sizes, 0);

  // `memref.reinterpret_cast` wants constants just where its type has them.
  auto mix = [&](int64_t stated, Quantity quantity) -> OpFoldResult {
    if (ShapedType::isStatic(stated))
      return builder.getIndexAttr(stated);
    return calculator.materializeIndex(quantity);
  };
  auto [statedStrides, statedOffset] = type.getStridesAndOffset();
  SmallVector<OpFoldResult> sizes, strides;
  for (int64_t dim : llvm::seq(type.getRank())) {
    sizes.push_back(mix(type.getDimSize(dim), layout.sizes[dim]));
    strides.push_back(mix(statedStrides[dim], layout.strides[dim]));
  }
  OpFoldResult offset = mix(statedOffset, layout.offset);
  Value storage = buildStorage(
      builder, cast<TypedValue<MemRefType>>(op->getOperand(0)), aliases);
  return memref::ReinterpretCastOp::create(builder, type, storage, offset,
                                           sizes, strides);
}

static Value lowerIsContiguous(ImplicitLocOpBuilder &builder,
                               IsContiguousOp op) {
  LayoutCalculator calculator(builder);
  return calculator.materializeBool(
      calculator.isContiguous(calculator.getLayout(op.getSource())));
}

void scatter::lowerViews(Operation *root) {
  root->walk([](Operation *op) {
    if (!isa<ViewOp, ViewAsOp, TransposeOp, ReshapeOp, ContiguousOp,
             IsContiguousOp>(op))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op);
    auto query = dyn_cast<IsContiguousOp>(op);
    op->getResult(0).replaceAllUsesWith(
        query ? lowerIsContiguous(builder, query) : lowerView(builder, op));
    op->erase();
  });
}

namespace {
struct LowerViews : scatter::impl::ScatterLowerViewsBase<LowerViews> {
  void runOnOperation() override { lowerViews(getOperation()); }
};
} // namespace
