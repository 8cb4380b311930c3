//===- Ownership.cpp - A range of keys for each task ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Each task reads all keys and keeps the updates whose key it owns, so every
// row meets its updates in order.

#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::scatter;

/// How many keys are filtered at a time; both lists stay in the first cache.
constexpr int64_t kBlock = 2048;

/// Whether a flat key addresses a row as it is, with no division.
static bool canMergeKeys(Whole &k) {
  ArrayRef<unsigned> dims = k.roles.keyDims;
  return dims.size() > 1 && dims.back() - dims.front() + 1 == dims.size() &&
         k.op.getDest().getType().getLayout().isIdentity();
}

/// The destination, with all of its rows along the last keyed dimension.
static Value mergeKeys(Whole &k) {
  SmallVector<Value> sizes = k.destSizes;
  for (unsigned dim : k.roles.keyDims)
    sizes[dim] = dim == k.roles.keyDims.back() ? k.getKeyCount() : k.e.index(1);
  return viewPacked(k.e, k.op.getDest(), k.e.index(0), sizes);
}

/// Applies the updates whose flat key is in `owned`, and returns their number.
static Val applyOwned(Whole &k, Stretch owned) {
  Emitter &e = k.e;
  Value keyStorage = e.stackBuffer(kBlock, e.getI32Type());
  Value positions = e.stackBuffer(kBlock, e.getI32Type());
  Val updates = k.getUpdateCount();
  bool merges = canMergeKeys(k);
  Value dest = merges ? mergeKeys(k) : k.op.getDest();
  auto applyBlock = [&](Val first, ValueRange total) {
    Value keys =
        k.view(keyStorage, {{e.index(0), (updates - first).min(kBlock)}});
    // The hardware loses track of the keys while rows are being applied.
    k.listKeys(keys, [&](Val at) { return at + first; }, e.index(kBlock));
    Val count =
        e(CompactOp::create(e, keys, owned.begin, owned.end, positions));
    Piece(k, dest, k.getDestBox())
        .with("ahead", k.op.getParameter("ahead"))
        .with("limit", count)
        .with("hot", e.boolean(true))
        .listed(count, [&](Val slot) {
          Val at = e.read(positions, slot).toIndex();
          Val key = e.read(keys, at).toIndex();
          SmallVector<Value> entry(k.roles.keyDims.size(), e.index(0));
          if (merges)
            entry.back() = key;
          else
            entry = k.splitKey(key);
          entry.insert(entry.begin(), at + first);
          return entry;
        });
    return SmallVector<Value>{count + total[0]};
  };
  return e(e.fold(0, updates, kBlock, e.index(0), applyBlock)[0]);
}

void scatter::applyOwnership(Whole &k) {
  Emitter &e = k.e;
  Val tasks = k.get("tasks", 1), keysPerCut = e.index(1);
  for (unsigned dim : llvm::drop_begin(k.roles.keyDims))
    keysPerCut = keysPerCut * k.destSizes[dim];
  Value cuts = k.op.getParameter("cuts"), kept;
  if (k.op.getParameter("dropped")) {
    kept = e.stackBuffer({}, e.getI64Type());
    e.store(e.constant(e.getI64Type(), 0), kept);
  }

  forEachTask(e, tasks, [&](Val task) {
    Box box = k.getDestBox();
    Stretch &cut = box[k.roles.keyDims.front()];
    cut = cuts ? Stretch{e.read(cuts, task), e.read(cuts, task + 1)}
               : getPart(cut.end, task, tasks);
    Piece(k, box).with("stream", k.op.getParameter("stream")).init();
    Val count = applyOwned(k, {cut.begin * keysPerCut, cut.end * keysPerCut});
    Piece(k, box).finish();
    if (kept)
      memref::AtomicRMWOp::create(e, arith::AtomicRMWKind::addi,
                                  count.to(e.getI64Type()), kept, ValueRange());
  });
  k.noteKept([&] { return e.read(kept).toIndex(); });
}
