//===- Strip.cpp - The piece of a row that one thread handles -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Strip.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// The widest access of one thread.
constexpr int64_t kAccessBytes = 16;
constexpr int64_t kMaxWidth = 8;
/// A longer body is limited by arithmetic, and copies of it only cost
/// registers.
constexpr size_t kMaxBodyOps = 48;

static bool hasVectorRows(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  Type element = type.getElementType();
  return type.getRank() > 0 && type.isLastDimUnitStride() &&
         element.isIntOrFloat() && !element.isInteger(1) &&
         isValueType(element);
}

int64_t Strip::getWidestWidth() {
  if (!hasVectorRows(op.getDest()) ||
      !llvm::is_contained(roles.rowLoops, op.getBinding().back()) ||
      op.getBody()->getOperations().size() > kMaxBodyOps)
    return 1;
  return std::min(kMaxWidth,
                  kAccessBytes /
                      getElementBytes(getElementTypeOrSelf(op.getDest())));
}

int64_t Strip::getAlignment(Value buffer) const {
  return std::min(kAccessBytes,
                  width * getElementBytes(getElementTypeOrSelf(buffer)));
}

bool Strip::isContiguousLoad(Operation *inner) const {
  auto read = dyn_cast<memref::LoadOp>(inner);
  return read && read.getMemRef().getParentBlock() != op.getBody() &&
         hasVectorRows(read.getMemRef()) &&
         read.getIndices().back() == op.getBody()->getArgument(loop) &&
         llvm::none_of(read.getIndices().drop_back(), [&](Value index) {
           return roles.getDependence(index).test(loop);
         });
}

Value Strip::emitIsAligned() const {
  SetVector<Value> buffers;
  buffers.insert(op.getDest());
  for (Operation &inner : *op.getBody())
    if (isContiguousLoad(&inner))
      buffers.insert(cast<memref::LoadOp>(inner).getMemRef());

  Val remainders = e(loopSizes[loop]) & (width - 1);
  if (getConstantIntValue(Value(remainders)).value_or(0) != 0)
    return e.boolean(false);
  for (Value buffer : buffers) {
    auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
    Val steps = e(layout.getOffset());
    for (Value stride : layout.getStrides().drop_back())
      steps = steps | stride;
    Val bytes = steps * getElementBytes(getElementTypeOrSelf(buffer));
    Value base = memref::ExtractAlignedPointerAsIndexOp::create(e, buffer);
    remainders = remainders | ((bytes | base) & (getAlignment(buffer) - 1));
  }
  return remainders.eq(0);
}

void Strip::dispatch(Emitter &e, GenericOp op, const LoopRoles &roles,
                     ValueRange loopSizes,
                     function_ref<void(const Strip &)> emit) {
  Strip narrow(e, op, roles, loopSizes), wide = narrow;
  wide.width = wide.getWidestWidth();
  if (wide.width == 1)
    return emit(narrow);
  wide.loop = op.getBinding().back();
  e.when(wide.emitIsAligned(), [&] { emit(wide); }, [&] { emit(narrow); });
}

std::string Strip::getName(StringRef base) const {
  return width == 1 ? base.str() : (base + "_x" + Twine(width)).str();
}

SmallVector<Value> Strip::getCounts(ArrayRef<unsigned> loops) const {
  return llvm::map_to_vector(loops, [&](unsigned each) -> Value {
    return e(loopSizes[each]) / (each == loop ? width : 1);
  });
}

void Strip::place(MutableArrayRef<Value> point, ArrayRef<unsigned> loops,
                  ValueRange at) const {
  for (auto [each, number] : llvm::zip_equal(loops, at))
    point[each] = e(number) * (each == loop ? width : 1);
}

SmallVector<Value> Strip::load(Value buffer, ValueRange position) const {
  if (width == 1)
    return {e.read(buffer, position)};
  Type element = getElementTypeOrSelf(buffer);
  auto vector = vector::LoadOp::create(e, VectorType::get(width, element),
                                       buffer, position);
  setAlignment(vector, getAlignment(buffer));
  return vector::ToElementsOp::create(e, SmallVector<Type>(width, element),
                                      vector)
      .getResults();
}

SmallVector<Value> Strip::read(ValueRange position) const {
  return load(op.getDest(), position);
}

void Strip::write(ValueRange values, ValueRange position) const {
  Value dest = op.getDest();
  if (width == 1)
    return e.store(values.front(), dest, position);
  Value vector = vector::FromElementsOp::create(
      e, VectorType::get(width, getElementTypeOrSelf(dest)), values);
  setAlignment(vector::StoreOp::create(e, vector, dest, position),
               getAlignment(dest));
}

/// `body` computes what the lanes share, and each of `lanes` holds the rest.
Value Strip::evaluate(Value value, int64_t lane, BodyCloner &body,
                      MutableArrayRef<IRMapping> lanes) const {
  if (width == 1 || !roles.getDependence(value).test(loop))
    return body.get(e, value);
  if (Value known = lanes[lane].lookupOrNull(value))
    return known;

  Operation *inner = value.getDefiningOp();
  if (!inner) {
    lanes[lane].map(value, Value(e(body.get(e, value)) + lane));
  } else if (isContiguousLoad(inner)) {
    auto read = cast<memref::LoadOp>(inner);
    SmallVector<Value> position = llvm::map_to_vector(
        read.getIndices(), [&](Value index) { return body.get(e, index); });
    SmallVector<Value> elements = load(read.getMemRef(), position);
    for (auto [mapping, element] : llvm::zip_equal(lanes, elements))
      mapping.map(value, element);
  } else {
    for (Value input : getInputs(inner))
      lanes[lane].map(input, evaluate(input, lane, body, lanes));
    e.clone(*inner, lanes[lane]);
  }
  return lanes[lane].lookup(value);
}

SmallVector<Value> Strip::combine(ValueRange old, BodyCloner &body) const {
  SmallVector<IRMapping> lanes(width);
  return llvm::map_to_vector(llvm::seq(width), [&](int64_t lane) {
    Value next = evaluate(op.getYield().getValue(), lane, body, lanes);
    return old.empty() ? next : emitCombine(e, op, old[lane], next);
  });
}

void Strip::update(BodyCloner &body, ValueRange position) const {
  SmallVector<Value> old;
  if (op.getReduction() != Reduction::None)
    old = read(position);
  write(combine(old, body), position);
}
