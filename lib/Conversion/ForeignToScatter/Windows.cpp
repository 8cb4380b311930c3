//===- Windows.cpp - Scatters and gathers of windows ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// `scatter.nd` takes data of the dimensions [batch, keyed, whole], indices of
// [batch, list, component] and values of [batch, list, whole]. Transposes reach
// that order. A window that covers only part of a dimension joins the list,
// with one index for each of its positions.

#include "Windows.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

using Dims = SmallVector<int64_t>;

namespace {
/// A dimension of the data that needs a key.
struct KeyedDim {
  int64_t dim;
  /// Which component of the index vector starts the window, if any.
  std::optional<int64_t> component;
  /// Null for a window of one position.
  OpFoldResult windowSize;
};

/// How the operands reach the form of `scatter.nd` or `scatter.rows`.
struct Layout {
  bool hasPartialWindows() const {
    return llvm::any_of(keyed, [](KeyedDim key) { return !!key.windowSize; });
  }

  Form form = Form::Nd;
  int64_t axisOrBatchDims = 0;
  SmallVector<KeyedDim> keyed;
  /// The dimensions of the values that are windows of one keyed position.
  Dims unitDims;
  /// Transposes. Those of the values count without `unitDims`, and those of the
  /// indices leave out the index vector.
  Dims dataOrder, indicesOrder, valuesOrder;
};
} // namespace

static int64_t getRank(Value value) {
  return cast<ShapedType>(value.getType()).getRank();
}

static int64_t count(ArrayRef<int64_t> dims) {
  return static_cast<int64_t>(dims.size());
}

static Dims join(ArrayRef<int64_t> first, ArrayRef<int64_t> second) {
  return llvm::to_vector(llvm::concat<const int64_t>(first, second));
}

/// The dimensions below `rank` that are not in `dims`, ascending.
static Dims complement(ArrayRef<int64_t> dims, int64_t rank) {
  return llvm::filter_to_vector(llvm::seq(rank), [&](int64_t dim) {
    return !llvm::is_contained(dims, dim);
  });
}

static bool areDistinctDims(ArrayRef<int64_t> dims, int64_t rank) {
  return count(dims) + count(complement(dims, rank)) == rank;
}

static std::optional<int64_t> findIn(ArrayRef<int64_t> dims, int64_t dim) {
  const int64_t *it = llvm::find(dims, dim);
  return it == dims.end() ? std::nullopt : std::optional(it - dims.begin());
}

/// Checks the dimension numbers, and returns the rank of the values.
static FailureOr<int64_t> verifyDims(Converter &b, const WindowDims &dims,
                                     Value data, Value indices) {
  auto indicesType = dyn_cast<RankedTensorType>(indices.getType());
  if (!indicesType || !isa<RankedTensorType>(data.getType()))
    return b.refuse("expected ranked tensors");
  if (!indicesType.getElementType().isIntOrIndex())
    return b.refuse("expected integer indices");

  int64_t rank = getRank(data), vectorDim = dims.indexVectorDim;
  if (vectorDim < 0 || vectorDim > indicesType.getRank())
    return b.refuse("the index vector dimension is out of range");
  bool hasVectors = vectorDim < indicesType.getRank();
  int64_t valuesRank =
      indicesType.getRank() - (hasVectors ? 1 : 0) + count(dims.windowDims);
  Dims windowless = join(dims.collapsedDims, dims.dataBatchDims);
  if (!areDistinctDims(windowless, rank) ||
      !areDistinctDims(join(dims.startDims, dims.dataBatchDims), rank) ||
      !areDistinctDims(dims.windowDims, valuesRank) ||
      !areDistinctDims(dims.indicesBatchDims, indicesType.getRank()) ||
      !llvm::is_sorted(dims.windowDims) ||
      llvm::is_contained(dims.indicesBatchDims, vectorDim) ||
      dims.indicesBatchDims.size() != dims.dataBatchDims.size() ||
      count(windowless) + count(dims.windowDims) != rank ||
      count(dims.startDims) !=
          (hasVectors ? indicesType.getDimSize(vectorDim) : 1))
    return b.refuse("the dimension numbers do not fit the operands");
  return valuesRank;
}

/// The dimensions of the data that a window runs along.
static Dims getWindowedDims(const WindowDims &dims, Value data) {
  return complement(join(dims.collapsedDims, dims.dataBatchDims),
                    getRank(data));
}

/// A window without a start lies at 0. Where the types cannot tell whether it
/// spans its dimension, the corner of `data` with these sizes makes it so.
/// Empty if that is all of `data`.
static MixedShape findCorner(Converter &b, const WindowDims &dims, Value data,
                             ArrayRef<OpFoldResult> windowSizes) {
  MixedShape corner;
  auto type = cast<ShapedType>(data.getType());
  for (auto [dim, size] :
       llvm::zip_equal(getWindowedDims(dims, data), windowSizes)) {
    if (dims.wholeWindows || llvm::is_contained(dims.startDims, dim) ||
        (getConstantIntValue(size) && !type.isDynamicDim(dim)))
      continue;
    if (corner.empty())
      corner = getMixedShape(b, data);
    Val full = b.size(std::exchange(corner[dim], size));
    b.require(b.size(size).below(full + 1), ErrorKind::Shape,
              "a window of size {} is larger than the data, of size {}",
              {b.size(size), full});
  }
  return corner;
}

/// `windowSizes` follows `dims.windowDims`.
static FailureOr<Layout> makeLayout(Converter &b, const WindowDims &dims,
                                    Value data, Value indices,
                                    int64_t valuesRank,
                                    ArrayRef<OpFoldResult> windowSizes) {
  Layout layout;
  Dims windowed = getWindowedDims(dims, data), keyedDims, wholeDims;
  Dims partialValues, wholeValues;
  for (int64_t dim : complement(dims.dataBatchDims, getRank(data))) {
    KeyedDim key{dim, findIn(dims.startDims, dim), {}};
    if (std::optional<int64_t> window = findIn(windowed, dim)) {
      int64_t valuesDim = dims.windowDims[*window],
              size = cast<ShapedType>(data.getType()).getDimSize(dim);
      OpFoldResult windowSize = windowSizes[*window];
      std::optional<int64_t> known = getConstantIntValue(windowSize);
      if (known && ShapedType::isStatic(size) && *known > size)
        return b.refuse("a window is larger than the data");
      if (!key.component && (dims.wholeWindows || !known || known == size)) {
        wholeDims.push_back(dim);
        wholeValues.push_back(valuesDim);
        continue;
      }
      (known == 1 ? layout.unitDims : partialValues).push_back(valuesDim);
      if (known != 1)
        key.windowSize = windowSize;
    }
    keyedDims.push_back(dim);
    layout.keyed.push_back(key);
  }

  Dims listDims = complement(dims.indexVectorDim, getRank(indices));
  Dims listValues = complement(dims.windowDims, valuesRank);
  layout.indicesOrder =
      join(dims.indicesBatchDims,
           complement(join(dims.indicesBatchDims, dims.indexVectorDim),
                      getRank(indices)));
  for (int64_t dim : layout.indicesOrder)
    layout.valuesOrder.push_back(listValues[*findIn(listDims, dim)]);
  layout.valuesOrder.append(join(partialValues, wholeValues));
  layout.dataOrder = join(dims.dataBatchDims, join(keyedDims, wholeDims));
  layout.axisOrBatchDims = count(dims.dataBatchDims);

  // One list of single keys can address any axis, and leave the data in place.
  if (dims.dataBatchDims.empty() && keyedDims.size() == 1 &&
      listDims.size() == 1 && layout.keyed[0].component &&
      !layout.hasPartialWindows()) {
    layout.form = Form::Rows;
    layout.axisOrBatchDims = keyedDims[0];
    llvm::sort(layout.dataOrder);
    int64_t *first = layout.valuesOrder.begin();
    std::rotate(first, first + 1, first + 1 + keyedDims[0]);
  }
  for (int64_t &dim : layout.valuesOrder)
    dim -= llvm::lower_bound(layout.unitDims, dim) - layout.unitDims.begin();
  return layout;
}

/// Widens an index. An unsigned one that `index` cannot hold saturates.
static Value widen(ImplicitLocOpBuilder &b, Value index) {
  Type type = index.getType();
  if (type.isIndex())
    return index;
  if (!type.isSignlessInteger())
    index = UnrealizedConversionCastOp::create(
                b, b.getIntegerType(type.getIntOrFloatBitWidth()), index)
                .getResult(0);
  if (!type.isUnsignedInteger())
    return arith::IndexCastOp::create(b, b.getIndexType(), index);
  return arith::MinUIOp::create(
      b, arith::IndexCastUIOp::create(b, b.getIndexType(), index),
      buildIndex(b, std::numeric_limits<int64_t>::max()));
}

/// The key of the position `offset` in the window that begins at `start`. With
/// `bounds`, the window as a whole is clamped or put out of range.
static Value buildKey(ImplicitLocOpBuilder &b, Value start, Value offset,
                      Value lastStart, std::optional<Bounds> bounds) {
  Value zero = buildIndex(b, 0);
  Value clamped = arith::MaxSIOp::create(
      b, arith::MinSIOp::create(b, start, lastStart), zero);
  if (bounds == Bounds::Clamp)
    return arith::AddIOp::create(b, clamped, offset);
  Value key = arith::AddIOp::create(b, start, offset);
  if (!bounds)
    return key;
  Value fits =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq, start, clamped);
  return arith::SelectOp::create(b, fits, key, buildIndex(b, -1));
}

/// Builds a tuple of keys for each position of each partial window.
static Value expandIndices(Converter &outer, const WindowDims &dims,
                           const Layout &layout, Value data, Value indices,
                           std::optional<Bounds> bounds) {
  Location loc = outer.getLoc();
  SmallVector<OpFoldResult> sizes;
  for (int64_t dim : layout.indicesOrder)
    sizes.push_back(tensor::getMixedSize(outer, loc, indices, dim));
  for (KeyedDim key : layout.keyed)
    if (key.windowSize)
      sizes.push_back(key.windowSize);
  sizes.push_back(
      outer.getIndexAttr(static_cast<int64_t>(layout.keyed.size())));

  auto buildElement = [&](OpBuilder &builder, Location, ValueRange position) {
    ImplicitLocOpBuilder b(loc, builder);
    SmallVector<Value> read(getRank(indices));
    for (auto [dim, coordinate] : llvm::zip(layout.indicesOrder, position))
      read[dim] = coordinate;
    auto nextOffset = position.drop_front(layout.indicesOrder.size()).begin();

    Value zero = buildIndex(b, 0), element = zero;
    for (auto [number, keyed] : llvm::enumerate(layout.keyed)) {
      Value key = zero;
      if (keyed.component) {
        if (dims.indexVectorDim < getRank(indices))
          read[dims.indexVectorDim] = buildIndex(b, *keyed.component);
        key = widen(b, tensor::ExtractOp::create(b, indices, read));
      }
      if (keyed.windowSize) {
        Value lastStart = b.createOrFold<arith::SubIOp>(
            b.createOrFold<tensor::DimOp>(data, keyed.dim),
            getValueOrCreateConstantIndexOp(b, loc, keyed.windowSize));
        key = buildKey(b, key, *nextOffset++, lastStart, bounds);
      }
      Value isChosen =
          arith::CmpIOp::create(b, arith::CmpIPredicate::eq, position.back(),
                                buildIndex(b, static_cast<int64_t>(number)));
      element =
          number ? arith::SelectOp::create(b, isChosen, key, element) : key;
    }
    tensor::YieldOp::create(
        b, arith::IndexCastOp::create(b, b.getI64Type(), element));
  };
  auto [shape, dynamicSizes] = decomposeMixedValues(sizes);
  return tensor::GenerateOp::create(
      outer, RankedTensorType::get(shape, outer.getI64Type()), dynamicSizes,
      buildElement);
}

static Value buildIndices(Converter &b, const WindowDims &dims,
                          const Layout &layout, Value data, Value indices,
                          std::optional<Bounds> bounds) {
  bool hasVectors = dims.indexVectorDim < getRank(indices);
  if (layout.form == Form::Rows)
    return hasVectors ? removeUnitDims(b, indices, dims.indexVectorDim)
                      : indices;
  if (layout.hasPartialWindows() || !llvm::is_sorted(dims.startDims) ||
      layout.keyed.size() != dims.startDims.size())
    return expandIndices(b, dims, layout, data, indices, bounds);
  if (!hasVectors)
    indices = insertUnitDims(b, indices, dims.indexVectorDim);
  return buildTranspose(b, b.getLoc(), indices,
                        join(layout.indicesOrder, dims.indexVectorDim));
}

static SmallVector<Value> buildCombine(Converter &b, const Access &access,
                                       ValueRange data, Value indices,
                                       ValueRange updates, Region &combiner) {
  auto op = CombineOp::create(
      b, data.getTypes(), updates, indices, data, access.form, access.dim,
      access.bounds, access.wrapNegative, access.unique, access.sorted);
  op.getCombiner().takeBody(combiner);
  Replacements known = buildKnownReductions(b, op);
  if (failed(known))
    return op.getResults();
  op.erase();
  return std::move(*known);
}

Replacements foreign::buildWindowScatter(Converter &b, const WindowDims &dims,
                                         Access access, ValueRange wholeData,
                                         Value indices, ValueRange updates,
                                         bool partialWindows,
                                         Region *combiner) {
  FailureOr<int64_t> rank = verifyDims(b, dims, wholeData.front(), indices);
  if (failed(rank))
    return failure();
  auto hasRank = [](ValueRange tensors, int64_t rank) {
    return llvm::all_of(tensors, [&](Value tensor) {
      return isa<RankedTensorType>(tensor.getType()) && getRank(tensor) == rank;
    });
  };
  if (!hasRank(updates, *rank))
    return b.refuse("expected updates of rank " + Twine(*rank));
  if (!hasRank(wholeData, getRank(wholeData.front())))
    return b.refuse("expected data of one rank");
  auto windowSizes = llvm::map_to_vector(dims.windowDims, [&](int64_t dim) {
    return tensor::getMixedSize(b, b.getLoc(), updates.front(), dim);
  });
  MixedShape corner = findCorner(b, dims, wholeData.front(), windowSizes);
  SmallVector<Value> data = llvm::map_to_vector(wholeData, [&](Value whole) {
    return corner.empty() ? whole : buildCorner(b, b.getLoc(), whole, corner);
  });
  FailureOr<Layout> layout =
      makeLayout(b, dims, data.front(), indices, *rank, windowSizes);
  if (failed(layout))
    return failure();

  access.form = layout->form;
  access.dim = layout->axisOrBatchDims;
  // Windows with distinct starts may overlap, and tuples may be reordered.
  access.unique &= !layout->hasPartialWindows();
  access.sorted &= layout->form == Form::Rows;
  indices = buildIndices(b, dims, *layout, data.front(), indices,
                         partialWindows ? std::nullopt
                                        : std::optional(access.bounds));
  SmallVector<Value> values = updates;
  for (auto [dest, value] : llvm::zip_equal(data, values)) {
    value = buildTranspose(b, b.getLoc(),
                           removeUnitDims(b, value, layout->unitDims),
                           layout->valuesOrder);
    dest = buildTranspose(b, b.getLoc(), dest, layout->dataOrder);
  }
  SmallVector<Value> results =
      combiner ? buildCombine(b, access, data, indices, values, *combiner)
               : SmallVector<Value>{buildScatter(b, access, data.front(),
                                                 indices, values.front())};
  MixedShape zeros(corner.size(), b.getIndexAttr(0)),
      ones(corner.size(), b.getIndexAttr(1));
  for (auto [result, whole] : llvm::zip_equal(results, wholeData)) {
    result = buildTranspose(b, b.getLoc(), result,
                            invertPermutationVector(layout->dataOrder));
    if (!corner.empty())
      result =
          tensor::InsertSliceOp::create(b, result, whole, zeros, corner, ones);
  }
  return results;
}

FailureOr<Value> foreign::buildWindowGather(Converter &b,
                                            const WindowDims &dims,
                                            Bounds bounds, Value data,
                                            Value indices,
                                            ArrayRef<OpFoldResult> sliceSizes) {
  FailureOr<int64_t> rank = verifyDims(b, dims, data, indices);
  if (failed(rank))
    return failure();
  if (static_cast<int64_t>(sliceSizes.size()) != getRank(data) ||
      llvm::any_of(dims.collapsedDims,
                   [&](int64_t dim) { return !isOneInteger(sliceSizes[dim]); }))
    return b.refuse("the slice sizes do not fit the data");
  auto windowSizes =
      llvm::map_to_vector(getWindowedDims(dims, data),
                          [&](int64_t dim) { return sliceSizes[dim]; });
  if (MixedShape corner = findCorner(b, dims, data, windowSizes);
      !corner.empty())
    data = buildCorner(b, b.getLoc(), data, corner);
  FailureOr<Layout> layout =
      makeLayout(b, dims, data, indices, *rank, windowSizes);
  if (failed(layout))
    return failure();

  indices = buildIndices(b, dims, *layout, data, indices, bounds);
  FailureOr<Value> gathered = buildGather(
      b, {layout->form, layout->axisOrBatchDims, bounds},
      buildTranspose(b, b.getLoc(), data, layout->dataOrder), indices,
      /*resultType=*/nullptr);
  if (failed(gathered))
    return failure();
  return insertUnitDims(
      b,
      buildTranspose(b, b.getLoc(), *gathered,
                     invertPermutationVector(layout->valuesOrder)),
      layout->unitDims);
}
