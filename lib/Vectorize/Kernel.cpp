//===- Kernel.cpp - A sequential kernel, as it is being lowered -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "Contiguity.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

Kernel::Kernel(KernelOp op, int64_t vectorBits)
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

Value Kernel::combine(Value old, Value update) {
  return emitCombine(e, updates, old, e.broadcastLike(update, old.getType()));
}
