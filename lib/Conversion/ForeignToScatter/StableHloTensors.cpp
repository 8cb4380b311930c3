//===- StableHloTensors.cpp - StableHLO's ops as linalg and tensor --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHlo.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

/// Each returns null if the op does not have the expected form. The operands
/// are ranked tensors, and so is the one result.
using TensorFn = Value (*)(Converter &, RankedTensorType);

/// Keeps sums and products of attributes from overflowing.
constexpr int64_t kLimit = std::numeric_limits<int32_t>::max();

static RankedTensorType getRanked(Value tensor) {
  return cast<RankedTensorType>(tensor.getType());
}

/// An attribute with entries in `[least, limit)`, and with `count` of them
/// unless that is negative.
static std::optional<ArrayRef<int64_t>> getList(Operation *op, StringRef name,
                                                int64_t count, int64_t least,
                                                int64_t limit) {
  auto array = op->getAttrOfType<DenseI64ArrayAttr>(name);
  if (!array || (count >= 0 && array.size() != count) ||
      llvm::any_of(array.asArrayRef(), [&](int64_t entry) {
        return entry < least || entry >= limit;
      }))
    return std::nullopt;
  return array.asArrayRef();
}

/// Whether the op has `count` operands, of which the first has the rank `rank`.
static bool takes(Converter &b, int64_t count, int64_t rank = -1) {
  return b.op->getNumOperands() == count &&
         (rank < 0 || getRanked(b.op->getOperand(0)).getRank() == rank);
}

static Val readIndex(Converter &b, Value tensor, ValueRange position) {
  return b.read(tensor, position)
      .toIndex(getElementTypeOrSelf(tensor).isUnsignedInteger());
}

FailureOr<MixedShape> foreign::readSizes(Converter &b, Value sizes,
                                         int64_t count) {
  auto type = dyn_cast<RankedTensorType>(sizes.getType());
  if (!type || type.getShape() != ArrayRef(count) ||
      !type.getElementType().isIntOrIndex())
    return b.refuse("expected " + Twine(count) + " sizes");
  MixedShape shape;
  for (int64_t dim : llvm::seq(count))
    shape.push_back(Value(readIndex(b, sizes, b.index(dim))));
  return shape;
}

/// The sizes of the result. An op with a dynamic form has them as the operand
/// after its `numInputs`.
static FailureOr<MixedShape> getResultSizes(Converter &b, RankedTensorType type,
                                            int64_t numInputs) {
  MixedShape sizes = getAsIndexOpFoldResult(b.getContext(), type.getShape());
  bool hasSizes = b.op->getName().getStringRef().contains("dynamic");
  if (!takes(b, numInputs + hasSizes) || (!hasSizes && !type.hasStaticShape()))
    return failure();
  if (type.hasStaticShape())
    return sizes;
  FailureOr<MixedShape> given =
      readSizes(b, b.op->getOperand(numInputs), type.getRank());
  for (int64_t dim : llvm::seq(failed(given) ? 0 : type.getRank()))
    if (!type.isDynamicDim(dim))
      (*given)[dim] = sizes[dim];
  return given;
}

/// The tensor that holds the signless `element(position)`.
static Value generate(Converter &b, const MixedShape &shape, Type type,
                      function_ref<Value(SmallVector<Value>)> element) {
  return buildElementwise(b, shape, type, {}, [&](ValueRange) {
    SmallVector<Value> position;
    for (size_t dim : llvm::seq(shape.size()))
      position.push_back(linalg::IndexOp::create(b, dim));
    return castSignedness(b, b.getLoc(), element(position), type);
  });
}

//===----------------------------------------------------------------------===//
// Data movement
//===----------------------------------------------------------------------===//

static Value convertConstant(Converter &b, RankedTensorType type) {
  return buildConstant(b, b.op->getAttr("value"), type);
}

static Value convertIota(Converter &b, RankedTensorType type) {
  std::optional<int64_t> dim = getInteger(b.op->getAttr("iota_dimension"));
  FailureOr<MixedShape> sizes = getResultSizes(b, type, 0);
  Type element = getSignless(type.getElementType());
  if (!dim || *dim < 0 || *dim >= type.getRank() || failed(sizes) ||
      !element.isIntOrFloat())
    return nullptr;
  return generate(b, *sizes, type.getElementType(), [&](auto at) -> Value {
    if (element.isInteger())
      return b(at[*dim]).to(element);
    return arith::SIToFPOp::create(b, element, b(at[*dim]).to(b.getI64Type()));
  });
}

static Value convertSize(Converter &b, RankedTensorType type) {
  std::optional<int64_t> dim = getInteger(b.op->getAttr("dimension"));
  if (!takes(b, 1) || !dim || *dim < 0 ||
      *dim >= getRanked(b.op->getOperand(0)).getRank() ||
      !type.getElementType().isSignlessInteger())
    return nullptr;
  return tensor::FromElementsOp::create(
      b, type, b.dim(b.op->getOperand(0), *dim).to(type.getElementType()));
}

static Value convertBroadcast(Converter &b, RankedTensorType type) {
  FailureOr<MixedShape> sizes = getResultSizes(b, type, 1);
  if (failed(sizes))
    return nullptr;
  Value source = b.op->getOperand(0);
  auto dims = getList(b.op, "broadcast_dimensions", getRanked(source).getRank(),
                      0, type.getRank());
  return dims ? buildDynamicBroadcast(b, source, *sizes, *dims) : Value();
}

static Value convertTranspose(Converter &b, RankedTensorType type) {
  int64_t rank = type.getRank();
  auto order = getList(b.op, "permutation", rank, 0, rank);
  if (!takes(b, 1, rank) || !order || !isPermutationVector(*order))
    return nullptr;
  return buildTranspose(b, b.getLoc(), b.op->getOperand(0), *order);
}

static Value convertReverse(Converter &b, RankedTensorType type) {
  auto dims = getList(b.op, "dimensions", -1, 0, type.getRank());
  if (!takes(b, 1, type.getRank()) || !dims)
    return nullptr;
  Value source = b.op->getOperand(0);
  SmallVector<Value> sizes = b.dims(source);
  return generate(b, getMixedShape(b, source), getElementTypeOrSelf(source),
                  [&](auto at) {
                    for (int64_t dim : *dims)
                      at[dim] = b(sizes[dim]) - 1 - at[dim];
                    return b.read(source, at);
                  });
}

static Value convertSlice(Converter &b, RankedTensorType type) {
  int64_t rank = type.getRank();
  auto starts = getList(b.op, "start_indices", rank, 0, kLimit),
       strides = getList(b.op, "strides", rank, 1, kLimit);
  if (!takes(b, 1, rank) || !starts || !strides || !type.hasStaticShape())
    return nullptr;
  // Upstream's verifier refuses an empty slice at the end of a dimension.
  if (type.getNumElements() == 0)
    return tensor::EmptyOp::create(b, type, ValueRange());
  return tensor::ExtractSliceOp::create(b, type, b.op->getOperand(0), {}, {},
                                        {}, *starts, type.getShape(), *strides);
}

/// A `dynamic_slice` or a `dynamic_update_slice`, whose starts are clamped.
template <bool updates>
static Value convertMovingSlice(Converter &b, RankedTensorType type) {
  int64_t rank = type.getRank();
  if (!takes(b, 1 + updates + rank, rank) ||
      (updates ? getRanked(b.op->getOperand(1)).getRank() != rank
               : !type.hasStaticShape()))
    return nullptr;
  Value data = b.op->getOperand(0);
  MixedShape offsets, ones(rank, b.getIndexAttr(1)),
      sizes = updates ? getMixedShape(b, b.op->getOperand(1))
                      : getAsIndexOpFoldResult(b.getContext(), type.getShape());
  for (auto [dim, start] :
       llvm::enumerate(b.op->getOperands().take_back(rank))) {
    Type element = getElementTypeOrSelf(start);
    if (getRanked(start).getRank() != 0 || !element.isInteger())
      return nullptr;
    Val at = readIndex(b, start, {}),
        last = b.dim(data, static_cast<int64_t>(dim)) - b.size(sizes[dim]);
    if (!element.isUnsignedInteger())
      at = at.max(0);
    offsets.push_back(Value(at.below(last).select(at, last)));
  }
  if (updates)
    return tensor::InsertSliceOp::create(b, b.op->getOperand(1), data, offsets,
                                         sizes, ones);
  return tensor::ExtractSliceOp::create(b, data, offsets, sizes, ones);
}

static Value convertPad(Converter &b, RankedTensorType type) {
  int64_t rank = type.getRank();
  auto low = getList(b.op, "edge_padding_low", rank, -kLimit, kLimit),
       between = getList(b.op, "interior_padding", rank, 0, kLimit);
  if (!takes(b, 2, rank) || !low || !between || !type.hasStaticShape() ||
      b.op->getOperand(1).getType() != type.clone(ArrayRef<int64_t>()) ||
      getElementTypeOrSelf(b.op->getOperand(0)) != type.getElementType())
    return nullptr;
  Value source = b.op->getOperand(0), padding = b.read(b.op->getOperand(1));
  SmallVector<Value> sizes = b.dims(source);
  return generate(b, getAsIndexOpFoldResult(b.getContext(), type.getShape()),
                  type.getElementType(), [&](auto at) {
                    Val isInside = b.boolean(true);
                    for (auto [where, size, skipped, gap] :
                         llvm::zip_equal(at, sizes, *low, *between)) {
                      Val offset = b(where) - skipped;
                      where = offset / (gap + 1);
                      isInside = (offset % (gap + 1)).eq(0) &
                                 b(where).below(size) & isInside;
                    }
                    return b.choose(
                        isInside, [&] { return b.read(source, at); },
                        [&] { return padding; });
                  });
}

static Value convertReshape(Converter &b, RankedTensorType type) {
  FailureOr<MixedShape> sizes = getResultSizes(b, type, 1);
  if (failed(sizes))
    return nullptr;
  Value source = b.op->getOperand(0);
  int64_t rank = getRanked(source).getRank();
  auto oneGroup = [](int64_t rank) {
    return SmallVector<ReassociationIndices>{
        ReassociationIndices(llvm::seq(rank).begin(), llvm::seq(rank).end())};
  };
  if (rank == 0)
    source = insertUnitDims(b, source, 0);
  else if (rank > 1)
    source = tensor::CollapseShapeOp::create(b, source, oneGroup(rank));
  source = castTo(b, b.getLoc(), source,
                  getRanked(source).clone(type.hasStaticShape()
                                              ? type.getNumElements()
                                              : ShapedType::kDynamic));
  if (type.getRank() <= 1)
    return type.getRank() == 1 ? source : removeUnitDims(b, source, 0);
  return tensor::ExpandShapeOp::create(b, type, source,
                                       oneGroup(type.getRank()), *sizes);
}

static Value convertConcatenate(Converter &b, RankedTensorType type) {
  std::optional<int64_t> dim = getInteger(b.op->getAttr("dimension"));
  if (!dim || *dim < 0 || *dim >= type.getRank())
    return nullptr;
  return tensor::ConcatOp::create(b, type, *dim, b.op->getOperands());
}

static TensorFn findMovement(StringRef name) {
  return llvm::StringSwitch<TensorFn>(name.consume_front("stablehlo.") ? name
                                                                       : "")
      .Case("constant", convertConstant)
      .Case("iota", convertIota)
      .Case("dynamic_iota", convertIota)
      .Case("get_dimension_size", convertSize)
      .Case("broadcast_in_dim", convertBroadcast)
      .Case("dynamic_broadcast_in_dim", convertBroadcast)
      .Case("transpose", convertTranspose)
      .Case("reverse", convertReverse)
      .Case("slice", convertSlice)
      .Case("dynamic_slice", convertMovingSlice<false>)
      .Case("dynamic_update_slice", convertMovingSlice<true>)
      .Case("pad", convertPad)
      .Case("reshape", convertReshape)
      .Case("dynamic_reshape", convertReshape)
      .Case("concatenate", convertConcatenate)
      .Default(nullptr);
}

bool foreign::isStableHloMovement(StringRef name) { return findMovement(name); }

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

static SmallVector<Value> dropSignedness(Converter &b, ValueRange scalars) {
  return llvm::map_to_vector(scalars, [&](Value scalar) {
    return castSignedness(b, b.getLoc(), scalar, getSignless(scalar.getType()));
  });
}

static Value convertArithmetic(Converter &b, RankedTensorType type) {
  // An operand of rank 0 stands for every position.
  Value like;
  for (Value operand : b.op->getOperands())
    if (getRanked(operand).getRank() == type.getRank())
      like = operand;
    else if (getRanked(operand).getRank() != 0)
      return nullptr;
  if (!like)
    return nullptr;
  Value element;
  Value result = buildElementwise(
      b, getMixedShape(b, like), type.getElementType(),
      SmallVector<MapInput>(b.op->getOperands()), [&](ValueRange in) {
        element =
            buildStableHloScalar(b, b.op, dropSignedness(b, in.drop_back()));
        return element ? castSignedness(b, b.getLoc(), element,
                                        type.getElementType())
                       : in.back();
      });
  return element ? result : nullptr;
}

static Value convertReduce(Converter &b, RankedTensorType type) {
  if (!takes(b, 2))
    return nullptr;
  Value source = b.op->getOperand(0), initial = b.op->getOperand(1);
  int64_t rank = getRanked(source).getRank();
  Type element = getElementTypeOrSelf(source);
  auto given = getList(b.op, "dimensions", rank - type.getRank(), 0, rank);
  Region combiner;
  if (!given || initial.getType() != RankedTensorType::get({}, element) ||
      failed(convertStableHloRegion(b, element, combiner)))
    return nullptr;
  SmallVector<int64_t> dims(*given);
  llvm::sort(dims);
  MixedShape sizes;
  for (auto [dim, size] : llvm::enumerate(getMixedShape(b, source)))
    if (!llvm::is_contained(dims, dim))
      sizes.push_back(size);
  Value start = buildElementwise(b, sizes, element, {initial},
                                 [](ValueRange in) { return in.front(); });
  auto step = [&](OpBuilder &nested, Location loc, ValueRange in) {
    Value next = applyCombiner(nested, combiner, {in[1], in[0]}).front();
    linalg::YieldOp::create(nested, loc,
                            castSignedness(nested, loc, next, element));
  };
  return linalg::ReduceOp::create(b, source, start, dims, step).getResult(0);
}

/// The message refers to the operands after the condition as `{0}`, `{1}`.
static Replacements convertShapeAssertion(Converter &b) {
  auto text = b.op->getAttrOfType<StringAttr>("error_message");
  if (!text || b.op->getNumOperands() == 0 ||
      llvm::any_of(b.op->getOperands(), [](Value operand) {
        return getRanked(operand).getRank() != 0 ||
               !getElementTypeOrSelf(operand).isInteger();
      }))
    return failure();
  std::string message;
  SmallVector<Value> numbers;
  for (StringRef rest = text; !rest.empty();) {
    unsigned number = 0;
    if (StringRef after = rest;
        after.consume_front("{") && !after.consumeInteger(10, number) &&
        after.consume_front("}") && number < b.op->getNumOperands() - 1) {
      numbers.push_back(readIndex(b, b.op->getOperand(number + 1), {}));
      message += "{}";
      rest = after;
    } else {
      message += rest.front();
      rest = rest.drop_front();
    }
  }
  b.require(b.read(b.op->getOperand(0)), ErrorKind::Shape, message, numbers);
  return SmallVector<Value>();
}

Replacements foreign::convertStableHloOp(Converter &b) {
  auto isRanked = llvm::IsaPred<RankedTensorType>;
  if (!llvm::all_of(b.op->getOperandTypes(), isRanked) ||
      !llvm::all_of(b.op->getResultTypes(), isRanked))
    return failure();
  StringRef name = b.op->getName().getStringRef();
  if (name == "stablehlo.custom_call")
    return convertShapeAssertion(b);
  TensorFn convert = name == "stablehlo.reduce"  ? convertReduce
                     : isStableHloMovement(name) ? findMovement(name)
                                                 : convertArithmetic;
  Value result = b.op->getNumResults() == 1
                     ? convert(b, getRanked(b.op->getResult(0)))
                     : nullptr;
  if (!result)
    return failure();
  return SmallVector<Value>{result};
}
