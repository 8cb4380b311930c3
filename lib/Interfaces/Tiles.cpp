//===- Tiles.cpp - What the tiling models share ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Tiles.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/Addressing.h"

using namespace mlir;
using namespace mlir::scatter;

Operation *scatter::buildSlice(OpBuilder &b, Location loc, Value source,
                               const Slice &slice) {
  SmallVector<OpFoldResult> strides(slice.sizes.size(), b.getIndexAttr(1));
  if (isa<TensorType>(source.getType()))
    return tensor::ExtractSliceOp::create(b, loc, source, slice.offsets,
                                          slice.sizes, strides);
  return memref::SubViewOp::create(b, loc, source, slice.offsets, slice.sizes,
                                   strides);
}

bool scatter::spans(OpFoldResult offset, OpFoldResult size, OpFoldResult full) {
  if (!isZeroInteger(offset))
    return false;
  if (isEqualConstantIntOrValue(full, size))
    return true;
  auto getDimOp = [](OpFoldResult size) {
    auto value = dyn_cast<Value>(size);
    return value ? value.getDefiningOp<ShapedDimOpInterface>() : nullptr;
  };
  ShapedDimOpInterface lhs = getDimOp(full), rhs = getDimOp(size);
  return lhs && rhs && lhs.getShapedValue() == rhs.getShapedValue() &&
         isEqualConstantIntOrValue(lhs.getDimension(), rhs.getDimension());
}

Slice scatter::getDestSlice(OpBuilder &b, Value dest, ArrayRef<int64_t> binding,
                            const Slice &loops) {
  Slice slice;
  for (auto [dim, loop] : llvm::enumerate(binding)) {
    bool isWhole = loop == kKeyDim;
    slice.offsets.push_back(isWhole ? b.getIndexAttr(0) : loops.offsets[loop]);
    slice.sizes.push_back(
        isWhole ? linalg::createFoldedDimOp(b, dest.getLoc(), dest,
                                            static_cast<int64_t>(dim))
                : loops.sizes[loop]);
  }
  return slice;
}

FailureOr<TilingResult>
scatter::buildResultTile(OpBuilder &b, TilingInterface op,
                         unsigned resultNumber, ArrayRef<int64_t> binding,
                         const Slice &wanted, bool cutsKeys, TileFn buildTile) {
  Value dest = cast<DestinationStyleOpInterface>(*op).getDpsInits().front();
  Slice loops, part = wanted, rest = wanted;
  for (const Range &range : op.getIterationDomain(b)) {
    loops.offsets.push_back(range.offset);
    loops.sizes.push_back(range.size);
  }
  OpFoldResult zero = b.getIndexAttr(0);
  for (auto [dim, loop] : llvm::enumerate(binding)) {
    OpFoldResult full = linalg::createFoldedDimOp(b, op.getLoc(), dest,
                                                  static_cast<int64_t>(dim));
    if (loop == kKeyDim ? !cutsKeys : !spans(zero, loops.sizes[loop], full)) {
      if (!spans(wanted.offsets[dim], wanted.sizes[dim], full)) {
        part.offsets[dim] = zero;
        part.sizes[dim] = full;
      }
      continue;
    }
    rest.offsets[dim] = zero;
    if (loop != kKeyDim) {
      loops.offsets[loop] = wanted.offsets[dim];
      loops.sizes[loop] = wanted.sizes[dim];
    }
  }

  FailureOr<TilingResult> result = buildTile(loops, part);
  if (failed(result))
    return failure();
  Value tile = result->tiledValues[resultNumber];
  if (part.offsets != wanted.offsets || part.sizes != wanted.sizes)
    tile = buildSlice(b, op.getLoc(), tile, rest)->getResult(0);
  result->tiledValues = {tile};
  return result;
}
