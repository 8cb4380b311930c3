//===- Kernel.cpp - A sequential kernel, as it is being lowered -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "Contiguity.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

Kernel::Kernel(KernelOp op, int64_t vectorBits, unsigned prefetchLevel)
    : op(op), init(op.getInitOp()), updates(op.getUpdatesOp()),
      finish(op.getFinishOp()), stream(op.getParameter("stream")),
      ahead(op.getParameter("ahead")), limit(op.getParameter("limit")), e(op),
      vectorBits(vectorBits), roles(op.getMainOp()), dest(e, op.getDest()),
      destSizes(e.dims(op.getDest())),
      loopSizes(updates ? updates.getSizes() : ValueRange(destSizes)) {
  if (finish)
    buffers[finish.getDest()] = dest;
  op.walk([&](memref::LoadOp load) {
    if (!op->isAncestor(load.getMemRef().getParentBlock()->getParentOp()) &&
        load.getMemRefType().isStrided() && isValueType(load.getType()) &&
        !load.getMemRefType().getMemorySpace())
      buffers.try_emplace(load.getMemRef(), e, load.getMemRef());
  });
  dest.prefetchLevel = prefetchLevel;
  for (FlatBuffer &buffer : llvm::make_second_range(buffers))
    buffer.prefetchLevel = prefetchLevel;
  if (!ahead || roles.updateLoops != ArrayRef(0U))
    limit = nullptr;

  if (!updates || destSizes.empty() ||
      !llvm::is_contained(roles.rowLoops, updates.getBinding().back()))
    return;
  innerLoop = updates.getBinding().back();
  if (dest.getStaticStride(destSizes.size() - 1) == 1)
    innerLanes = getLaneCount(updates, updates.getYield().getValue(),
                              *innerLoop, buffers, vectorBits);
}

int64_t Kernel::getMapLanes(GenericOp map) const {
  size_t rank = destSizes.size();
  if (rank == 0 || dest.getStaticStride(rank - 1) != 1)
    return 1;
  return getLaneCount(map, map.getYield().getValue(), rank - 1, buffers,
                      vectorBits);
}

Point Kernel::getPoint(GenericOp map, ValueRange position, Lanes lanes) {
  Point point = getOrigin(map);
  for (auto [dim, at] : llvm::enumerate(position))
    point = point.with(dim, at, dim + 1 == position.size() ? lanes : Lanes());
  return point;
}

SmallVector<Value> Kernel::getPosition(Point &point, ValueRange keys) {
  auto key = keys.begin();
  return llvm::map_to_vector(updates.getBinding(), [&](int64_t loop) {
    return loop == kKeyDim
               ? *key++
               : point.getFirst(updates.getBody()->getArgument(loop));
  });
}

SmallVector<Value> Kernel::mergeRowLoops(bool withMaps) {
  ArrayRef<int64_t> binding = updates.getBinding();
  size_t first = binding.size();
  while (first > 0 && llvm::is_contained(roles.rowLoops, binding[first - 1]))
    --first;
  SmallVector<unsigned> loops(binding.drop_front(first));
  SmallVector<Value> row = llvm::map_to_vector(
      loops, [&](unsigned loop) { return loopSizes[loop]; });

  Contiguity contiguity(dest, row.size());
  contiguity.add(e, updates, loops, buffers);
  for (GenericOp map : {init, finish})
    if (map && withMaps)
      contiguity.add(
          e, map, llvm::to_vector(llvm::seq<unsigned>(first, binding.size())),
          buffers);
  contiguity.merge(e, row);

  SmallVector<Value> sizes = loopSizes;
  for (auto [loop, size] : llvm::zip_equal(loops, row))
    sizes[loop] = size;
  return sizes;
}

/// x86's own minimum and maximum yield the second operand of a tie or of a NaN,
/// and LLVM mends that with a long chain of blends. Taken both ways round, the
/// two results differ only in those cases, and their bits settle them.
static Value pickLanes(Emitter &e, bool isMax, Value a, Value b) {
  auto type = cast<VectorType>(a.getType());
  Type bits = type.clone(e.getIntegerType(type.getElementTypeBitWidth()));
  auto pick = [&](Value first, Value second) {
    Val wins = e(arith::CmpFOp::create(
        e, isMax ? arith::CmpFPredicate::OGT : arith::CmpFPredicate::OLT, first,
        second));
    return e(arith::BitcastOp::create(e, bits, wins.select(first, second)));
  };
  Val one = pick(a, b), other = pick(b, a);
  if (!isMax)
    return arith::BitcastOp::create(e, type, one | other);
  Val isNaN = e(arith::CmpFOp::create(e, arith::CmpFPredicate::UNO, a, b));
  return arith::BitcastOp::create(e, type, isNaN.select(-1, one & other));
}

Value Kernel::combine(Value old, Value update) {
  update = e.broadcastLike(update, old.getType());
  bool isMax = updates.getReduction() == Reduction::Max;
  // Only x86 has vectors this wide.
  if ((isMax || updates.getReduction() == Reduction::Min) && vectorBits > 128 &&
      isa<VectorType>(old.getType()) &&
      isa<Float32Type, Float64Type>(dest.elementType))
    return pickLanes(e, isMax, old, update);
  return emitCombine(e, updates, old, update);
}
