//===- Prefetches.cpp - Fetching ahead of the updates ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Prefetches.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

void cpu::prefetchRow(Kernel &k, Point point, Width width) {
  Emitter &e = k.e;
  YieldOp yield = k.updates.getYield();
  for (unsigned loop : k.roles.rowLoops)
    point = point.with(loop, e.index(0));
  Width count = k.innerLanes > 1 ? width : Width{e.index(1)};
  point.prefetch(yield.getValue(), k.innerLoop, count);
  SmallVector<Value> keys = llvm::map_to_vector(
      yield.getKeys(), [&](Value key) { return point.getLikely(key); });
  k.dest.prefetch(e, k.dest.getIndex(e, k.getPosition(point, keys)), count);
}

void cpu::prefetchNextRun(Kernel &k, const Point &point,
                          ArrayRef<unsigned> order, Val at, Val length) {
  Emitter &e = k.e;
  YieldOp yield = k.updates.getYield();
  if (!k.ahead || order.size() != 2 ||
      !llvm::is_contained(k.roles.batchLoops, order[1]))
    return;
  e.when(e(k.ahead) > 0, [&] {
    Point next = point.with(order[0], at + k.ahead).with(order[1], e.index(0));
    for (Value value : yield->getOperands())
      next.prefetch(value, order[1], {length}, Loads::Direct);
  });
}

void cpu::prefetchNextSlice(Kernel &k, Point point, unsigned list, Val at) {
  Emitter &e = k.e;
  YieldOp yield = k.updates.getYield();
  ArrayRef<int64_t> binding = k.updates.getBinding();
  if (!k.ahead || binding.size() < 2 ||
      k.roles.keyDims != ArrayRef<unsigned>(binding.size() - 1))
    return;
  int64_t slices = binding[binding.size() - 2];
  if (!llvm::is_contained(k.roles.batchLoops, slices) ||
      k.roles.updateLoops != ArrayRef(list))
    return;
  int64_t line = kCacheLineBytes / std::max<int64_t>(k.dest.elementBytes, 4);
  Val never = (e(k.ahead) > 0).select(e.index(0), 1);
  e.when(((at | never) & (line - 1)).eq(0), [&] {
    // What `point` has computed so far belongs to this slice.
    Point next = k.getOrigin(k.updates);
    for (int64_t loop : binding.drop_back()) {
      Val now = e(point.getFirst(k.updates.getBody()->getArgument(loop)));
      next = next.with(loop, loop == slices ? now + k.ahead : now);
    }
    for (Value value : yield->getOperands())
      next.with(list, at).prefetch(value, std::nullopt, {}, Loads::Direct);
    // Indices are often twice as wide as elements.
    next.with(list, at + line / 2)
        .prefetch(yield.getKeys().front(), std::nullopt, {}, Loads::Direct);
    SmallVector<Value> position =
        k.getPosition(next, at.min(e(k.destSizes.back()) - 1));
    k.dest.prefetch(e, k.dest.getIndex(e, position), {e.index(1)});
    if (k.init)
      k.getPoint(k.init, position, {})
          .prefetch(k.init.getYield().getValue(), std::nullopt, {},
                    Loads::Direct);
  });
}
