//===- TensorRules.cpp - Derivatives of slices and reshapes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReverseSweep.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

static Value insertAt(Emitter &e, OffsetSizeAndStrideOpInterface place,
                      Value slice, Value dest) {
  return tensor::InsertSliceOp::create(e, slice, dest, place.getMixedOffsets(),
                                       place.getMixedSizes(),
                                       place.getMixedStrides());
}

static void differentiate(tensor::CastOp op, Value g, ReverseSweep &sweep) {
  sweep.accumulate(op.getSource(), [&] { return g; });
}

static void differentiate(tensor::ExtractSliceOp op, Value g,
                          ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getSource(), [&] {
    return insertAt(e, op, g, e.zerosLike(op.getSource()));
  });
}

static void differentiate(tensor::InsertSliceOp op, Value g,
                          ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getSource(), [&] {
    return tensor::ExtractSliceOp::create(
        e, op.getSourceType(), g, op.getMixedOffsets(), op.getMixedSizes(),
        op.getMixedStrides());
  });
  sweep.accumulate(op.getDest(), [&] {
    return insertAt(e, op, e.zerosLike(op.getSource()), g);
  });
}

static void differentiate(tensor::ExtractOp op, Value g, ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getTensor(), [&] {
    return tensor::InsertOp::create(e, g, e.zerosLike(op.getTensor()),
                                    op.getIndices());
  });
}

static void differentiate(tensor::InsertOp op, Value g, ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getScalar(), [&] {
    return tensor::ExtractOp::create(e, g, op.getIndices());
  });
  sweep.accumulate(op.getDest(), [&] {
    return tensor::InsertOp::create(e, e.zerosLike(op.getScalar()), g,
                                    op.getIndices());
  });
}

static void differentiate(tensor::CollapseShapeOp op, Value g,
                          ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getSrc(), [&] {
    return tensor::ExpandShapeOp::create(e, op.getSrcType(), g,
                                         op.getReassociationIndices(),
                                         getMixedShape(e, op.getSrc()));
  });
}

static void differentiate(tensor::ExpandShapeOp op, Value g,
                          ReverseSweep &sweep) {
  sweep.accumulate(op.getSrc(), [&] {
    return tensor::CollapseShapeOp::create(sweep.e, g,
                                           op.getReassociationIndices());
  });
}

static void differentiate(tensor::ReshapeOp op, Value g, ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  sweep.accumulate(op.getSource(), [&] {
    SmallVector<Value> sizes = getValueOrCreateConstantIndexOp(
        e, op.getLoc(), getMixedShape(e, op.getSource()));
    auto shapeType = RankedTensorType::get({static_cast<int64_t>(sizes.size())},
                                           e.getIndexType());
    return tensor::ReshapeOp::create(
        e, op.getSource().getType(), g,
        tensor::FromElementsOp::create(e, shapeType, sizes));
  });
}

static void differentiate(tensor::ConcatOp op, Value g, ReverseSweep &sweep) {
  Emitter &e = sweep.e;
  int64_t rank = op.getRank();
  MixedShape offsets(rank, e.getIndexAttr(0)), steps(rank, e.getIndexAttr(1));
  for (Value input : op.getInputs()) {
    MixedShape sizes = getMixedShape(e, input);
    sweep.accumulate(input, [&] {
      return tensor::ExtractSliceOp::create(e, g, offsets, sizes, steps);
    });
    OpFoldResult &start = offsets[op.getDim()];
    start = affine::makeComposedFoldedAffineApply(
        e, op.getLoc(), e.getAffineSymbolExpr(0) + e.getAffineSymbolExpr(1),
        {start, sizes[op.getDim()]});
  }
}

LogicalResult scatter::differentiateTensorOp(Operation *op,
                                             ReverseSweep &sweep) {
  return TypeSwitch<Operation *, LogicalResult>(op)
      .Case<tensor::CastOp, tensor::ExtractSliceOp, tensor::InsertSliceOp,
            tensor::ExtractOp, tensor::InsertOp, tensor::CollapseShapeOp,
            tensor::ExpandShapeOp, tensor::ReshapeOp, tensor::ConcatOp>(
          [&](auto known) {
            differentiate(known, sweep.getCotangent(known.getResult()), sweep);
            return success();
          })
      .Default([](Operation *unknown) {
        return refuseToDifferentiate(unknown, "it has no rule");
      });
}
