//===- Sort.cpp - What scatter.sort computes ------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Sort.h"

#include "scatter/Builders/Emit.h"

using namespace mlir;
using namespace mlir::scatter;

// A counting sort. Each start first becomes the end of its run, and falls back
// to the beginning as the run is filled in reverse.
void scatter::expandSort(SortOp op) {
  Emitter e(op);
  Value starts = op.getStarts();
  Type i32 = e.getI32Type();
  if (op.getIfProfitable()) {
    e.store(e.constant(i32, -1), starts, e.index(0));
    return op.erase();
  }
  Val size = e.dim(starts, 0) - 1, count = e.dim(op.getIndices(), 0);
  auto withKey = [&](Value position, function_ref<void(Value)> body) {
    Val key = e(KeyOp::create(e, e.read(op.getIndices(), position), size,
                              op.getIsUnsigned(), /*wrap=*/true));
    e.when(key.below(size), [&] { body(key); });
  };
  e.loop(0, size + 1,
         [&](Val key) { e.store(e.constant(i32, 0), starts, key); });
  e.loop(0, count, [&](Val position) {
    withKey(position,
            [&](Value key) { e.store(e.read(starts, key) + 1, starts, key); });
  });
  e.loop(1, size + 1, [&](Val key) {
    Val before = e.read(starts, key - 1);
    e.store(before + e.read(starts, key), starts, key);
  });
  e.loop(0, count, [&](Val step) {
    Val position = count - 1 - step;
    withKey(position, [&](Value key) {
      // Another thread may have changed the indices since they were counted.
      Val slot = (e.read(starts, key) - 1).max(0).min(count.to(i32) - 1);
      e.store(slot, starts, key);
      e.store(position.to(i32), op.getOrder(), slot.toIndex());
    });
  });
  op.erase();
}
