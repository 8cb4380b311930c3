//===- ReplaceBounds.cpp - Another mode in place of the index error -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Emit.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/Rewriting.h"
#include "scatter/Transforms/Passes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_REPLACEBOUNDSPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static LogicalResult refuse(Operation *op, Bounds bounds) {
  return op->emitOpError()
         << "guards something that cannot take 'bounds "
         << stringifyBounds(bounds)
         << "'; run scatter-replace-bounds on the named ops, on tensors, "
            "before scatter-optimize";
}

/// The ops whose indices come from the result of `check`. Fails if that result
/// may serve any other purpose.
static FailureOr<SmallVector<IndexedOpInterface>> findGuarded(CheckOp check) {
  if (!check.getResult())
    return failure();
  SmallVector<IndexedOpInterface> guarded;
  SetVector<Value> derived;
  derived.insert(check.getResult());
  for (size_t next = 0; next < derived.size(); ++next)
    for (OpOperand &use : derived[next].getUses()) {
      Operation *user = use.getOwner();
      if (auto op = dyn_cast<IndexedOpInterface>(user)) {
        if (&use != &op.getIndicesMutable())
          return failure();
        guarded.push_back(op);
      } else if (isa<linalg::YieldOp, tensor::YieldOp>(user)) {
        derived.insert_range(user->getParentOp()->getResults());
      } else if (isa<CheckOp>(user) ||
                 (isPure(user) && !user->hasTrait<OpTrait::IsTerminator>())) {
        if (!isa<tensor::DimOp>(user))
          derived.insert_range(user->getResults());
      } else {
        return failure();
      }
    }
  return guarded;
}

/// Where the optimizer checks only a corner of the indices, the op that the
/// check came from drops the others.
static void clampBeyondCorner(CheckOp check) {
  auto corner = check.getIndices().getDefiningOp<tensor::ExtractSliceOp>();
  if (!corner || !check->use_empty())
    return;
  for (Operation *next = check; (next = next->getNextNode());)
    if (auto op = dyn_cast<IndexedOpInterface>(next)) {
      if (op.getBounds() == Bounds::Drop && op.getLoc() == check.getLoc())
        op.setBounds(Bounds::Clamp);
      return;
    }
}

static LogicalResult replaceCheck(CheckOp check, Bounds bounds) {
  if (bounds != Bounds::Assume && !check.getClamp()) {
    FailureOr<SmallVector<IndexedOpInterface>> guarded = findGuarded(check);
    if (failed(guarded))
      return refuse(check, bounds);
    for (IndexedOpInterface op : *guarded)
      if (op.getBounds() == Bounds::Assume)
        op.setBounds(bounds);
    if (bounds == Bounds::Clamp)
      clampBeyondCorner(check);
  }
  check->replaceAllUsesWith(
      check->getOperands().take_front(check->getNumResults()));
  check.erase();
  return success();
}

/// Moves each window into range. One that is to be dropped writes back what is
/// there.
static LogicalResult replaceWindowError(WindowOp op, Bounds bounds) {
  if (op.getCircular() || bounds == Bounds::Assume)
    return success();
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return refuse(op, bounds);
  Emitter e(op);
  Value data = op.getData(), updates = op.getUpdates(), starts = op.getStarts();
  int64_t axis = normalizeAxis(op.getAxis(), op.getData().getType().getRank());
  bool isUnsigned = getElementTypeOrSelf(starts).isUnsignedInteger();
  Val last = e.dim(data, axis) - e.dim(updates, axis);
  auto widen = [&](Value start) {
    return e(castSignedness(e, e.getLoc(), start, getSignless(start.getType())))
        .toIndex(isUnsigned);
  };
  Value clamped = buildElementwise(
      e, getMixedShape(e, starts), e.getI64Type(), {starts},
      [&](ValueRange in) {
        Val start = isUnsigned ? widen(in[0]) : widen(in[0]).max(0);
        return start.below(last).select(start, last).to(e.getI64Type());
      });
  op.getStartsMutable().assign(clamped);
  if (bounds == Bounds::Clamp)
    return success();

  auto keepUnlessFits = [&](ValueRange in) {
    SmallVector<Value> at;
    for (int64_t dim : llvm::seq(op.getData().getType().getRank()))
      at.push_back(linalg::IndexOp::create(e, dim));
    at[axis] = e(in[2]).toIndex() + at[axis];
    Value old = tensor::ExtractOp::create(e, data, at);
    return widen(in[1]).eq(e(in[2]).toIndex()).select(in[0], old);
  };
  op.getUpdatesMutable().assign(
      buildElementwise(e, {updates, starts, clamped}, keepUnlessFits));
  return success();
}

LogicalResult scatter::replaceBounds(Operation *root, Bounds bounds) {
  if (bounds == Bounds::Error)
    return success();
  auto replace = [&](auto op) {
    if (op && op.getBounds() == Bounds::Error)
      op.setBounds(bounds);
  };
  WalkResult result = root->walk([&](Operation *op) -> WalkResult {
    if (auto check = dyn_cast<CheckOp>(op))
      return replaceCheck(check, bounds);
    if (auto window = dyn_cast<WindowOp>(op))
      return replaceWindowError(window, bounds);
    if (auto require = dyn_cast<RequireOp>(op);
        require && require.getKind() == ErrorKind::Index) {
      if (bounds != Bounds::Assume)
        return refuse(op, bounds);
      op->erase();
      return success();
    }
    replace(dyn_cast<IndexedOpInterface>(op));
    replace(dyn_cast<CombineOp>(op));
    return success();
  });
  return failure(result.wasInterrupted());
}

namespace {
struct ReplaceBoundsPass
    : scatter::impl::ReplaceBoundsPassBase<ReplaceBoundsPass> {
  using Base::Base;

  void runOnOperation() final {
    if (failed(replaceBounds(getOperation(), bounds)))
      signalPassFailure();
  }
};
} // namespace
