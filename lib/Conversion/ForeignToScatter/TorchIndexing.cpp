//===- TorchIndexing.cpp - Lists of indices, as in x[i, :, j] -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// The index tensors broadcast to one shape. In the result, that shape stands
// where the indexed dimensions were if those are adjacent, and otherwise first.

#include "TorchIndexing.h"

#include "TorchTypes.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

namespace {
/// An access to transposed data, whose values are transposed too.
struct ListAccess {
  Access access;
  Value data, indices;
  SmallVector<int64_t> dataOrder, valuesOrder;
};
} // namespace

static int64_t getRank(Value tensor) {
  return cast<ShapedType>(tensor.getType()).getRank();
}

/// Broadcasts as torch does, with the last dimensions aligned. A static size
/// other than 1 stays, for the op that takes the result to check.
static Value broadcastTo(Converter &b, Value source, MixedShape sizes) {
  auto type = cast<RankedTensorType>(source.getType());
  auto rank = static_cast<int64_t>(sizes.size());
  auto dims = llvm::to_vector(llvm::seq(rank - type.getRank(), rank));
  for (auto [size, dim] : llvm::zip_equal(type.getShape(), dims))
    if (size != 1 && ShapedType::isStatic(size))
      sizes[dim] = b.getIndexAttr(size);
  return buildDynamicBroadcast(b, source, sizes, dims);
}

static MixedShape getBroadcastShape(Converter &b, ArrayRef<Value> tensors) {
  MixedShape shape;
  for (Value tensor : tensors) {
    MixedShape own = getMixedShape(b, tensor);
    if (own.size() > shape.size())
      shape.insert(shape.begin(), own.size() - shape.size(), b.getIndexAttr(1));
    for (auto [size, other] :
         llvm::zip(llvm::reverse(shape), llvm::reverse(own)))
      if (isOneInteger(size) || (isa<Attribute>(other) && !isOneInteger(other)))
        size = other;
      else if (isa<Value>(size) && isa<Value>(other))
        size = Value(b.size(size).eq(1).select(b.size(other), b.size(size)));
  }
  return shape;
}

static Value buildTuples(Converter &b, SmallVector<Value> tensors) {
  MixedShape shape = getBroadcastShape(b, tensors);
  bool isMixed = !llvm::all_equal(llvm::map_range(
      tensors, [](Value tensor) { return getElementTypeOrSelf(tensor); }));
  auto rank = static_cast<int64_t>(shape.size());
  for (Value &tensor : tensors) {
    if (isMixed && !getElementTypeOrSelf(tensor).isInteger(64))
      tensor = buildElementwise(
          b, getMixedShape(b, tensor), b.getI64Type(), {tensor},
          [&](ValueRange in) { return b(in[0]).to(b.getI64Type()); });
    tensor = insertUnitDims(b, broadcastTo(b, tensor, shape), rank);
  }
  SmallVector<int64_t> tuples = decomposeMixedValues(shape).first;
  tuples.push_back(static_cast<int64_t>(tensors.size()));
  return tensor::ConcatOp::create(
      b, RankedTensorType::get(tuples, getElementTypeOrSelf(tensors.front())),
      rank, tensors);
}

static FailureOr<ListAccess> readList(Converter &b, Value data, Value list,
                                      bool isScatter) {
  Operation *entries = list.getDefiningOp();
  if (getTorchName(entries) != "torch.prim.ListConstruct")
    return b.refuse("the list of indices is not built in place");
  SmallVector<Value> tensors;
  SmallVector<int64_t> dims;
  for (auto [dim, entry] : llvm::enumerate(entries->getOperands())) {
    if (isNone(entry))
      continue;
    FailureOr<Value> tensor = toBuiltinTensor(b, entry);
    if (failed(tensor))
      return failure();
    Type element = getElementTypeOrSelf(*tensor);
    if (!element.isSignlessInteger(32) && !element.isSignlessInteger(64))
      return b.refuse("a mask is not an index");
    if (!isa<RankedTensorType>(tensor->getType()))
      return b.refuse("the rank of an index is unknown");
    tensors.push_back(*tensor);
    dims.push_back(static_cast<int64_t>(dim));
  }
  if (tensors.empty())
    return b.refuse("there are no indices");
  if (!isa<RankedTensorType>(data.getType()) || dims.back() >= getRank(data))
    return b.refuse("the ranks are unknown or do not fit");

  ListAccess result{{}, data, tensors.front(), {}, {}};
  result.access.wrapNegative = true;
  if (tensors.size() == 1 &&
      (getRank(result.indices) == 1 || (!isScatter && dims.front() > 0))) {
    result.access.form = Form::Rows;
    result.access.dim = dims.front();
    return result;
  }

  result.indices = buildTuples(b, tensors);
  result.dataOrder = dims;
  for (int64_t dim : llvm::seq(getRank(data)))
    if (!llvm::is_contained(dims, dim))
      result.dataOrder.push_back(dim);
  result.data = buildTranspose(b, b.getLoc(), data, result.dataOrder);

  auto depth = static_cast<int64_t>(dims.size());
  int64_t listRank = getRank(result.indices) - 1,
          before = dims.back() - dims.front() + 1 == depth ? dims.front() : 0;
  SmallVector<int64_t> &order = result.valuesOrder;
  llvm::append_range(order, llvm::seq(listRank + getRank(data) - depth));
  std::rotate(order.begin(), order.begin() + before,
              order.begin() + before + listRank);
  return result;
}

static Value undoTranspose(Converter &b, Value tensor,
                           ArrayRef<int64_t> order) {
  return buildTranspose(b, b.getLoc(), tensor, invertPermutationVector(order));
}

FailureOr<Value> foreign::buildListGather(Converter &b, Value data,
                                          Value list) {
  FailureOr<ListAccess> read = readList(b, data, list, /*isScatter=*/false);
  if (failed(read))
    return failure();
  FailureOr<Value> values = buildGather(b, read->access, read->data,
                                        read->indices, /*resultType=*/nullptr);
  if (failed(values))
    return failure();
  return undoTranspose(b, *values, read->valuesOrder);
}

FailureOr<Value> foreign::buildListScatter(Converter &b, Reduction reduction,
                                           Value data, Value list,
                                           Value values) {
  FailureOr<ListAccess> read = readList(b, data, list, /*isScatter=*/true);
  if (failed(read))
    return failure();
  auto type = cast<ShapedType>(values.getType());
  Addressing addressing =
      *Addressing::forForm(read->access.form,
                           {cast<ShapedType>(read->data.getType()),
                            cast<ShapedType>(read->indices.getType()), type},
                           read->access.dim, /*isScatter=*/true);
  if (!type.hasRank())
    return b.refuse("the rank of the values is unknown");
  // Torch ignores leading dimensions of size 1.
  auto extra = llvm::to_vector(
      llvm::seq(std::max<int64_t>(type.getRank() - addressing.numLoops, 0)));
  if (llvm::any_of(extra,
                   [&](int64_t dim) { return type.getDimSize(dim) != 1; }))
    return b.refuse("the ranks are unknown or do not fit");

  MixedShape sizes = getLoopSizes(b, addressing, read->data, read->indices);
  if (!read->valuesOrder.empty())
    applyPermutationToVector(sizes, invertPermutationVector(read->valuesOrder));
  values = broadcastTo(b, removeUnitDims(b, values, extra), sizes);
  read->access.reduction = reduction;
  Value result =
      buildScatter(b, read->access, read->data, read->indices,
                   buildTranspose(b, b.getLoc(), values, read->valuesOrder));
  return undoTranspose(b, result, read->dataOrder);
}
