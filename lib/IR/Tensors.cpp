//===- Tensors.cpp - Building ops on whole tensors ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

Value scatter::buildIndex(OpBuilder &builder, Location loc, int64_t value) {
  return arith::ConstantOp::create(builder, loc, builder.getIndexAttr(value));
}

Value scatter::castTo(OpBuilder &builder, Location loc, Value tensor,
                      Type type) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(builder, loc, type, tensor);
}

Value scatter::buildTranspose(OpBuilder &builder, Location loc, Value tensor,
                              ArrayRef<int64_t> permutation) {
  if (isIdentityPermutation(permutation))
    return tensor;
  Value init = tensor::EmptyOp::create(
      builder, loc,
      applyPermutation(tensor::getMixedSizes(builder, loc, tensor),
                       permutation),
      getElementTypeOrSelf(tensor));
  return linalg::TransposeOp::create(builder, loc, tensor, init, permutation)
      ->getResult(0);
}

Value scatter::buildCorner(OpBuilder &builder, Location loc, Value tensor,
                           ArrayRef<OpFoldResult> sizes) {
  // Upstream's verifier takes even offset 0 to be outside a size of 0.
  if (llvm::is_contained(cast<ShapedType>(tensor.getType()).getShape(), 0))
    return tensor::EmptyOp::create(builder, loc, sizes,
                                   getElementTypeOrSelf(tensor));
  SmallVector<OpFoldResult> zeros(sizes.size(), builder.getIndexAttr(0)),
      ones(sizes.size(), builder.getIndexAttr(1));
  return builder.createOrFold<tensor::ExtractSliceOp>(loc, tensor, zeros, sizes,
                                                      ones);
}

MixedShape scatter::getMixedShape(ImplicitLocOpBuilder &b, Value tensor) {
  return tensor::getMixedSizes(b, b.getLoc(), tensor);
}

Value scatter::buildFill(ImplicitLocOpBuilder &b, const MixedShape &shape,
                         Value scalar) {
  Value empty = tensor::EmptyOp::create(b, shape, scalar.getType());
  return linalg::FillOp::create(b, scalar, empty).getResult(0);
}

MapInput::MapInput(Value tensor)
    : tensor(tensor), loops(llvm::to_vector(llvm::seq(
                          cast<ShapedType>(tensor.getType()).getRank()))) {}

Value scatter::buildElementwise(ImplicitLocOpBuilder &b,
                                ArrayRef<MapInput> inputs, Value init,
                                ElementFn element) {
  int64_t rank = cast<ShapedType>(init.getType()).getRank();
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const MapInput &input : inputs) {
    tensors.push_back(input.tensor);
    auto reads = llvm::map_to_vector(input.loops, [&](int64_t loop) {
      return loop < 0 ? b.getAffineConstantExpr(0) : b.getAffineDimExpr(loop);
    });
    maps.push_back(AffineMap::get(rank, 0, reads, b.getContext()));
  }
  maps.push_back(b.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  return linalg::GenericOp::create(
             b, init.getType(), tensors, init, maps, iterators,
             [&](OpBuilder &, Location, ValueRange elements) {
               linalg::YieldOp::create(b, element(elements));
             })
      .getResult(0);
}

Value scatter::buildElementwise(ImplicitLocOpBuilder &b,
                                const MixedShape &shape, Type elementType,
                                ArrayRef<MapInput> inputs, ElementFn element) {
  return buildElementwise(
      b, inputs, tensor::EmptyOp::create(b, shape, elementType), element);
}

Value scatter::buildElementwise(ImplicitLocOpBuilder &b,
                                ArrayRef<MapInput> inputs, ElementFn element) {
  Value first = inputs.front().tensor;
  return buildElementwise(b, getMixedShape(b, first),
                          getElementTypeOrSelf(first), inputs, element);
}

Value scatter::buildBroadcast(ImplicitLocOpBuilder &b, Value source,
                              ArrayRef<OpFoldResult> sizes,
                              ArrayRef<int64_t> dims) {
  auto type = cast<RankedTensorType>(source.getType());
  MapInput input(source, dims);
  for (auto [size, loop] : llvm::zip_equal(type.getShape(), input.loops))
    if (size == 1 && !isOneInteger(sizes[loop]))
      loop = -1;
  if (llvm::equal(input.loops, llvm::seq<int64_t>(sizes.size())))
    return source;
  return buildElementwise(b, MixedShape(sizes), type.getElementType(), input,
                          [](ValueRange elements) { return elements.front(); });
}

/// Groups each unit dimension with a neighbor that stays.
static SmallVector<ReassociationIndices> groupDims(int64_t rank,
                                                   ArrayRef<int64_t> unitDims) {
  SmallVector<ReassociationIndices> groups;
  ReassociationIndices pending;
  for (int64_t dim : llvm::seq(rank)) {
    pending.push_back(dim);
    if (!llvm::is_contained(unitDims, dim))
      groups.push_back(std::exchange(pending, {}));
  }
  if (!groups.empty())
    groups.back().append(pending);
  return groups;
}

Value scatter::removeUnitDims(ImplicitLocOpBuilder &b, Value source,
                              ArrayRef<int64_t> dims) {
  if (dims.empty())
    return source;
  int64_t rank = cast<ShapedType>(source.getType()).getRank();
  return tensor::CollapseShapeOp::create(b, source, groupDims(rank, dims));
}

Value scatter::insertUnitDims(ImplicitLocOpBuilder &b, Value source,
                              ArrayRef<int64_t> dims) {
  if (dims.empty())
    return source;
  auto type = cast<RankedTensorType>(source.getType());
  SmallVector<int64_t> shape(type.getShape());
  SmallVector<OpFoldResult> sizes = getMixedShape(b, source);
  for (int64_t dim : dims) {
    shape.insert(shape.begin() + dim, 1);
    sizes.insert(sizes.begin() + dim, b.getIndexAttr(1));
  }
  return tensor::ExpandShapeOp::create(
      b, type.clone(shape), source,
      groupDims(static_cast<int64_t>(shape.size()), dims), sizes);
}
