//===- Kernel.cpp - One pass over a destination ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "Contiguity.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Conversion/Common/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

static SmallVector<Value> pick(ArrayRef<Value> values,
                               ArrayRef<unsigned> which) {
  return llvm::map_to_vector(which, [&](unsigned at) { return values[at]; });
}

Kernel::Kernel(Emitter &e, const Group &group, int64_t vectorBits)
    : Group(group), e(e), vectorBits(vectorBits), roles(getMain()),
      dest(e, getMain().getDest()), destSizes(e.dims(getMain().getDest())),
      loopSizes(getMain().buildLoopSizes(e)) {
  for (GenericOp op : getGenerics())
    op.walk([&](memref::LoadOp load) {
      if (!op.getRegion().isAncestor(load.getMemRef().getParentRegion()) &&
          load.getMemRefType().isStrided() && isValueType(load.getType()) &&
          !load.getMemRefType().getMemorySpace())
        buffers.try_emplace(load.getMemRef(), e, load.getMemRef());
    });
  if (check) {
    badKeyFlag = e.stackBuffer({}, e.getI64Type());
    e.store(e.constant(e.getI64Type(), 0), badKeyFlag);
  }

  if (!scatter || destSizes.empty() ||
      !llvm::is_contained(roles.rowLoops, scatter.getBinding().back()))
    return;
  innerLoop = scatter.getBinding().back();
  if (dest.getStaticStride(destSizes.size() - 1) == 1)
    innerLanes = getLaneCount(scatter, scatter.getYield().getValue(),
                              *innerLoop, buffers, vectorBits);
}

int64_t Kernel::getMapLanes(GenericOp map) const {
  size_t rank = destSizes.size();
  if (rank == 0 || dest.getStaticStride(rank - 1) != 1 ||
      isa<ComplexType>(dest.elementType))
    return 1;
  if (!map)
    return std::max<int64_t>(vectorBits / 8 / dest.elementBytes, 1);
  return getLaneCount(map, map.getYield().getValue(), rank - 1, buffers,
                      vectorBits);
}

Point Kernel::getPoint(GenericOp map, ValueRange position, Lanes lanes) const {
  Point point = getOrigin(map);
  for (auto [dim, at] : llvm::enumerate(position))
    point = point.with(dim, at, dim + 1 == position.size() ? lanes : Lanes());
  return point;
}

Box Kernel::getDestBox() const {
  return llvm::map_to_vector(
      destSizes, [&](Value size) { return Interval{e.index(0), e(size)}; });
}

Box Kernel::getLoopBox(const Box &box) const {
  Box loops = llvm::map_to_vector(
      loopSizes, [&](Value size) { return Interval{e.index(0), e(size)}; });
  for (auto [range, size, loop] :
       llvm::zip_equal(box, destSizes, getMain().getBinding()))
    if (loop != kKeyDim)
      loops[loop] = {range.begin, Value(range.end) == size
                                      ? loops[loop].end
                                      : range.end.min(loopSizes[loop])};
  return loops;
}

Box Kernel::getRowBox(bool withMaps) const {
  Box loops = getLoopBox(getDestBox());
  auto dims = llvm::to_vector(
      llvm::seq<unsigned>(roles.keyDims.back() + 1, destSizes.size()));
  SmallVector<unsigned> rowLoops(
      ArrayRef(roles.rowLoops).take_back(dims.size()));
  Contiguity contiguity(pick(loopSizes, rowLoops));
  contiguity.add(dest);
  contiguity.add(e, scatter, rowLoops, buffers);
  for (GenericOp map : {prologue, epilogue})
    if (map && withMaps)
      contiguity.add(e, map, dims, buffers);

  Box row =
      llvm::map_to_vector(rowLoops, [&](unsigned loop) { return loops[loop]; });
  contiguity.merge(e, row);
  for (auto [loop, range] : llvm::zip_equal(rowLoops, row))
    loops[loop] = range;
  return loops;
}

Val Kernel::getUpdateCount() const {
  return e.product(pick(loopSizes, roles.updateLoops));
}

Val Kernel::getKeyCount() const {
  return e.product(pick(destSizes, roles.keyDims));
}

Point Kernel::atUpdate(Value number) const {
  Point point = getOrigin(scatter);
  for (auto [loop, at] : llvm::zip_equal(
           roles.updateLoops,
           e.delinearize(number, pick(loopSizes, roles.updateLoops))))
    point = point.with(loop, at);
  return point;
}

SmallVector<Value> Kernel::getPosition(Point &point, ValueRange keys) const {
  GenericOp op = scatter;
  auto key = keys.begin();
  return llvm::map_to_vector(op.getBinding(), [&](int64_t loop) {
    return loop == kKeyDim ? *key++
                           : point.getFirst(op.getBody()->getArgument(loop));
  });
}

SmallVector<Value> Kernel::splitKey(Value flatKey) const {
  return e.delinearize(flatKey, pick(destSizes, roles.keyDims));
}

static SmallVector<Value> getKeys(GenericOp op, Point &point) {
  return llvm::map_to_vector(op.getYield().getKeys(),
                             [&](Value key) { return point.get(key); });
}

Val Kernel::isInRange(ValueRange keys) const {
  Val inRange = e.boolean(true);
  if (check || getMain().getDrop())
    for (auto [key, dim] : llvm::zip_equal(keys, roles.keyDims))
      inRange = e(key).below(destSizes[dim]) & inRange;
  return inRange;
}

void Kernel::noteBadKey() const {
  memref::AtomicRMWOp::create(e, arith::AtomicRMWKind::assign,
                              e.constant(e.getI64Type(), 1), badKeyFlag,
                              ValueRange());
}

void Kernel::ifKept(Point &point, function_ref<void(ValueRange)> body) const {
  SmallVector<Value> keys = getKeys(scatter, point);
  Value isKept = isInRange(keys);
  if (check)
    isKept = LLVM::ExpectOp::create(e, isKept, e.boolean(true));
  auto onBadKey = [&] { noteBadKey(); };
  e.when(
      isKept, [&] { body(keys); },
      check ? function_ref<void()>(onBadKey) : nullptr);
}

Val Kernel::getFlatKey(Point &point) const {
  SmallVector<Value> keys = getKeys(scatter, point);
  Val flat = e.linearize(keys, pick(destSizes, roles.keyDims));
  return isInRange(keys).select(flat, getKeyCount()).to(e.getI32Type());
}

void Kernel::storeFlatKeys(Interval updates, Value keys,
                           Value firstSlot) const {
  GenericOp op = scatter;
  unsigned loop = roles.updateLoops.back();
  int64_t lanes = roles.updateLoops.size() > 1
                      ? 1
                      : getLaneCount(op, op.getYield().getKeys(), loop, buffers,
                                     vectorBits);
  FlatBuffer slots(e, keys);
  Val shift = e(firstSlot) - updates.begin;
  Val none = getKeyCount().to(e.getI32Type());
  forEachVector(e, updates, lanes, [&](Val number, Lanes active) {
    Point point = lanes == 1 ? atUpdate(number)
                             : getOrigin(op).with(loop, number, active);
    if (active.count > 1 && !active.mask) {
      constexpr int64_t ahead = 1024;
      getOrigin(op)
          .with(loop, number + ahead)
          .prefetch(op.getYield().getKeys().front(), std::nullopt, nullptr,
                    Loads::Direct);
    }
    Val key = getFlatKey(point);
    slots.store(e, key, number + shift, active);
    if (!check)
      return;
    Val isBad = key.eq(none);
    if (active.mask)
      isBad = isBad & active.mask;
    if (isa<VectorType>(isBad.getType()))
      isBad =
          e(vector::ReductionOp::create(e, vector::CombiningKind::OR, isBad));
    e.when(isBad, [&] { noteBadKey(); });
  });
}

Value Kernel::combine(Value old, Value update) const {
  GenericOp op = scatter;
  return emitCombine(e, op.getReduction(), op.getIsUnsigned(), old,
                     e.broadcastLike(update, old.getType()));
}

void Kernel::specializeWidth(const Box &loops,
                             function_ref<void(const Box &)> body) const {
  if (innerLanes == 1 || getConstantIntValue(loops[*innerLoop].end))
    return body(loops);
  // Below a vector, a mask would drag in the next row's cache line. At a few
  // vectors, loop control costs as much as the arithmetic.
  auto tryWidth = [&](int64_t width, function_ref<void()> otherwise) {
    Box known = loops;
    known[*innerLoop].end = e.index(width);
    e.when(loops[*innerLoop].end.eq(width), [&] { body(known); }, otherwise);
  };
  auto tryOneVector = [&] {
    Box known = loops;
    known[*innerLoop].maxLength = innerLanes;
    e.when(
        loops[*innerLoop].fitsOneVector(innerLanes), [&] { body(known); },
        [&] { body(loops); });
  };
  tryWidth(getNarrowWidth(innerLanes),
           [&] { tryWidth(getTileWidth(innerLanes), tryOneVector); });
}
