//===- Lanes.cpp - Memory and loops, by the vector ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

constexpr int64_t kMaxUnrolledVectors = 8;

static bool startsOnLine(Value buffer) {
  auto view = buffer.getDefiningOp<memref::ReinterpretCastOp>();
  auto alloc =
      view ? view.getSource().getDefiningOp<memref::AllocOp>() : nullptr;
  return alloc && alloc.getAlignment() >= kCacheLineBytes &&
         view.getStaticOffset(0) == 0;
}

FlatBuffer::FlatBuffer(Emitter &e, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  elementType = type.getElementType();
  elementBytes = static_cast<int64_t>(DataLayout().getTypeSize(elementType));

  auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
  auto orConstant = [&](int64_t known, Value dynamic) {
    return ShapedType::isDynamic(known) ? e(dynamic) : e.index(known);
  };
  auto [knownStrides, knownOffset] = type.getStridesAndOffset();
  Val last = orConstant(knownOffset, layout.getOffset());
  offset = last;
  for (int64_t dim : llvm::seq(type.getRank())) {
    Val stride = orConstant(knownStrides[dim], layout.getStrides()[dim]);
    strides.push_back(stride);
    last = last + (stride * (e(layout.getSizes()[dim]) - 1)).max(0);
  }
  if (type.getRank() == 2 && startsOnLine(buffer) &&
      !ShapedType::isDynamic(knownStrides[0]) &&
      knownStrides[0] * elementBytes % kCacheLineBytes == 0)
    alignedWidth = knownStrides[0];
  base = memref::ReinterpretCastOp::create(
      e, MemRefType::get(ShapedType::kDynamic, elementType),
      layout.getBaseBuffer(), e.getIndexAttr(0),
      ArrayRef<OpFoldResult>(Value(last + 1)),
      ArrayRef<OpFoldResult>(e.getIndexAttr(1)));
  // A bool takes a byte in memory, but a vector of i1 would be loaded as bits.
  if (elementType.isInteger(1))
    base = UnrealizedConversionCastOp::create(
               e, MemRefType::get(ShapedType::kDynamic, e.getI8Type()), base)
               .getResult(0);
}

std::optional<int64_t> FlatBuffer::getStaticStride(size_t dim) const {
  return getConstantIntValue(strides[dim]);
}

Val FlatBuffer::getIndex(Emitter &e, ValueRange position) const {
  // A constant that is added last becomes part of the instruction's address.
  Val index = e(offset), constant = e.index(0);
  for (auto [at, stride] : llvm::zip_equal(position, strides)) {
    auto sum = at.getDefiningOp<arith::AddIOp>();
    bool isStep =
        sum && getConstantIntValue(sum.getRhs()) && getConstantIntValue(stride);
    index = e(isStep ? sum.getLhs() : at) * stride + index;
    if (isStep)
      constant = constant + e(sum.getRhs()) * stride;
  }
  return index + constant;
}

Value FlatBuffer::load(Emitter &e, Value index, Lanes lanes) const {
  Type type = lanes.getType(getElementTypeOrSelf(base));
  Value value;
  if (lanes.count == 1)
    value = e.read(base, index);
  else if (!lanes.mask)
    value = vector::LoadOp::create(e, cast<VectorType>(type), base, index);
  else
    value = vector::MaskedLoadOp::create(
        e, cast<VectorType>(type), base, index, lanes.mask,
        arith::ConstantOp::create(e, e.getZeroAttr(type)));
  return elementType.isInteger(1) ? e(value).ne(0) : value;
}

Value FlatBuffer::loadStrided(Emitter &e, Value index, int64_t step,
                              Lanes lanes) const {
  if (step <= 1)
    return load(e, index, step == 1 ? lanes : Lanes());
  Value count =
      lanes.mask
          ? lanes.mask.getDefiningOp<vector::CreateMaskOp>().getOperand(0)
          : e.index(lanes.count);
  Lanes wide = getPartialLanes(e, (e(count) - 1) * step + 1,
                               llvm::PowerOf2Ceil(lanes.count * step));
  Value all = load(e, index, wide);
  if (wide.count == 1)
    return all;
  auto picks = llvm::map_to_vector(llvm::seq(lanes.count), [&](int64_t lane) {
    return std::min(lane * step, wide.count - 1);
  });
  return vector::ShuffleOp::create(e, all, all, picks);
}

void FlatBuffer::store(Emitter &e, Value value, Value index, Lanes lanes,
                       bool streams) const {
  if (elementType.isInteger(1))
    value = e(value).to(e.getI8Type(), /*isUnsigned=*/true);
  if (lanes.count == 1)
    return e.store(value, base, index);
  value = e.broadcastLike(value, lanes.getType(elementType));
  if (lanes.mask) {
    vector::MaskedStoreOp::create(e, base, index, lanes.mask, value);
    return;
  }
  auto op = vector::StoreOp::create(e, value, base, index);
  if (!streams)
    return;
  op.setNontemporal(true);
  setAlignment(op, std::min(lanes.count * elementBytes, kCacheLineBytes));
}

void FlatBuffer::prefetch(Emitter &e, Value index, Width count) const {
  auto fetch = [&](Value at) {
    memref::PrefetchOp::create(e, base, at, /*isWrite=*/false,
                               /*localityHint=*/4 - prefetchLevel,
                               /*isDataCache=*/true);
  };
  // The hardware takes over within a long row.
  constexpr int64_t maxLines = 8;
  int64_t line = kCacheLineBytes / elementBytes;
  Val limited = count.size.min(maxLines * line);
  auto fetchLines = [&](Val first, int64_t length) {
    for (int64_t at = 0; at < length; at += line)
      fetch(first + at);
  };
  std::optional<int64_t> known = getConstantIntValue(limited);
  int64_t step = std::clamp(count.multipleOf, line, maxLines * line);
  if (known || count.atMost)
    fetchLines(e(index), known.value_or(count.atMost));
  else
    e.loop(0, limited, step, [&](Val at) { fetchLines(at + index, step); });
  // A row that is not aligned reaches into one more line.
  if (known != 1 && known != alignedWidth)
    fetch(limited - 1 + index);
}

Val FlatBuffer::getMisalignment(Emitter &e, Value index) const {
  Val address = e(memref::ExtractAlignedPointerAsIndexOp::create(e, base)) +
                e(index) * elementBytes;
  return ((address * -1) & (kCacheLineBytes - 1)) / elementBytes;
}

Lanes cpu::getPartialLanes(Emitter &e, Value count, int64_t lanes) {
  if (std::optional<int64_t> known = getConstantIntValue(count)) {
    lanes = std::min<int64_t>(lanes,
                              llvm::PowerOf2Ceil(std::max<int64_t>(*known, 1)));
    if (*known >= lanes)
      return {lanes};
  }
  if (lanes == 1)
    return {};
  return {lanes, vector::CreateMaskOp::create(
                     e, VectorType::get(lanes, e.getI1Type()), count)};
}

/// How many first lanes a masked access takes, if it is of the kind we emit.
static Value getActiveCount(Value mask, ValueRange indices) {
  auto create = mask.getDefiningOp<vector::CreateMaskOp>();
  auto type = cast<VectorType>(mask.getType());
  if (!create || indices.size() != 1 || type.getRank() != 1 ||
      type.isScalable() || !llvm::isPowerOf2_64(type.getNumElements()))
    return nullptr;
  return create.getOperand(0);
}

void cpu::widenMaskedLoad(vector::MaskedLoadOp op) {
  Value count = getActiveCount(op.getMask(), op.getIndices());
  if (!count)
    return;
  Emitter e(op);
  VectorType type = op.getVectorType();
  Val end = e(op.getIndices().front()) + type.getNumElements();
  auto loadWhole = [&] {
    Value whole =
        vector::LoadOp::create(e, type, op.getBase(), op.getIndices());
    return e(op.getMask()).select(whole, op.getPassThru());
  };
  Value value = e.choose((e(count) > 0) & (end <= e.dim(op.getBase(), 0)),
                         loadWhole, [&] { return e.clone(*op)->getResult(0); });
  op.replaceAllUsesWith(value);
  op.erase();
}

void cpu::splitMaskedStore(vector::MaskedStoreOp op) {
  Value active = getActiveCount(op.getMask(), op.getIndices());
  if (!active)
    return;
  Emitter e(op);
  int64_t lanes = op.getVectorType().getNumElements();
  Val count = e(active).max(0), at = e(op.getIndices().front());
  Value rest = op.getValueToStore();
  auto store = [&](Value part) {
    vector::StoreOp::create(e, part, op.getBase(), Value(at));
  };
  auto storeByHalves = [&] {
    for (int64_t half = lanes / 2; half > 0; half /= 2) {
      Value low = vector::ExtractStridedSliceOp::create(e, rest, 0, half, 1);
      Value high =
          vector::ExtractStridedSliceOp::create(e, rest, half, half, 1);
      Val takesLow = (count & half).ne(0);
      e.when(takesLow, [&] { store(low); });
      rest = e.createOrFold<arith::SelectOp>(takesLow, high, low);
      at = at + (count & half);
    }
  };
  e.when(count >= lanes, [&] { store(rest); }, storeByHalves);
  op.erase();
}

void cpu::forEachVector(Emitter &e, Stretch range, int64_t lanes,
                        function_ref<void(Val, Lanes)> body) {
  Val length = range.end - range.begin;
  std::optional<int64_t> known = getConstantIntValue(length);
  if (known && *known <= (lanes == 1 ? 1 : kMaxUnrolledVectors * lanes)) {
    for (int64_t at = 0; at < *known; at += lanes)
      body(range.begin + at, getPartialLanes(e, e.index(*known - at), lanes));
    return;
  }
  Val rest = lanes == 1 ? e.index(0) : length.max(0) & (lanes - 1);
  Val wholeEnd = range.end - rest;
  e.loop(range.begin, wholeEnd, lanes, [&](Val at) { body(at, {lanes}); });
  e.when(rest > 0, [&] { body(wholeEnd, getPartialLanes(e, rest, lanes)); });
}

void cpu::forEachVector(Emitter &e, Width width, int64_t lanes,
                        function_ref<void(Val, Lanes)> body) {
  if (width.atMost)
    return body(e.index(0), getPartialLanes(e, width.size, width.atMost));
  if (!width.multipleOf)
    return forEachVector(e, Stretch{e.index(0), width.size}, lanes, body);
  e.loop(0, width.size, width.multipleOf, [&](Val first) {
    for (int64_t at = 0; at < width.multipleOf; at += lanes)
      body(first + at, {lanes});
  });
}
