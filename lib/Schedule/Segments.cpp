//===- Segments.cpp - Runs of equal keys ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After a stable sort, each row of the destination is a kernel without keys:
// its initial value, its run of updates and its finish.

#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::scatter;

static void walkRows(Whole &k, Value starts, Value order) {
  Emitter &e = k.e;
  auto getStart = [&](Value key) { return e.read(starts, key).toIndex(); };
  Val tasks = k.get("tasks", 1), keyCount = k.getKeyCount();
  Val kept = getStart(keyCount);
  k.noteKept([&] { return kept; });

  bool isInOrder = k.updates.getSorted() && !k.updates.getDrop();

  auto applyRow = [&](Val key) {
    Stretch run = {getStart(key), getStart(key + 1)};
    e.when(k.init || k.finish ? e.boolean(true) : run.begin < run.end, [&] {
      Box box = k.getDestBox();
      for (auto [dim, at] : llvm::zip_equal(k.roles.keyDims, k.splitKey(key)))
        box[dim] = {e(at), e(at) + 1};
      Piece(k, k.view(k.op.getDest(), box, /*dropKeyDims=*/true), box)
          .with("stream", k.op.getParameter("stream"))
          .with("ahead", k.op.getParameter("ahead"))
          .with("limit", kept - run.begin)
          .init()
          .listed(run.size(),
                  [&](Val slot) {
                    Val at = slot + run.begin;
                    return SmallVector<Value>{
                        isInOrder ? at : e.read(order, at).toIndex()};
                  })
          .finish();
    });
  };
  forEachTask(e, tasks, [&](Val task) {
    // Each task gets an equal share of rows and updates together.
    auto findFirstKey = [&](Val number) {
      Val goal = (kept + keyCount) * number / tasks;
      return findFirst(e, keyCount,
                       [&](Val key) { return getStart(key) + key >= goal; });
    };
    Val first = findFirstKey(task);
    e.loop(first, findFirstKey(task + 1), applyRow);
  });
}

static void sortKeys(Whole &k, Value starts, Value order) {
  Emitter &e = k.e;
  Val updates = k.getUpdateCount(), tasks = k.get("tasks", 1);
  withScratch(e, updates, e.getI32Type(), [&](Value keys) {
    forEachTask(e, tasks, [&](Val task) {
      Stretch part = getPart(updates, task, tasks);
      k.listKeys(k.view(keys, {part}), [&](Val at) { return at + part.begin; });
    });
    SortOp::create(e, keys, starts, order, /*is_unsigned=*/true);
  });
}

void scatter::applySegments(Whole &k) {
  Emitter &e = k.e;
  Val hasPlan = k.hasPlan();
  auto withList = [&](Val size, function_ref<void(Value)> body) {
    withScratch(e, hasPlan.select(0, size), e.getI32Type(), body);
  };
  auto orPlan = [&](Value own, unsigned number) -> Value {
    if (k.updates.getPlan().empty())
      return own;
    Value planned = k.updates.getPlan()[number];
    MemRefType::Builder either(cast<MemRefType>(own.getType()));
    auto type = cast<MemRefType>(planned.getType());
    if (!type.getLayout().isIdentity())
      either.setLayout(StridedLayoutAttr::get(
          e.getContext(), ShapedType::kDynamic, ShapedType::kDynamic));
    return hasPlan.select(
        e.createOrFold<memref::CastOp>(MemRefType(either), planned),
        e.createOrFold<memref::CastOp>(MemRefType(either), own));
  };
  withList(k.getKeyCount() + 1, [&](Value starts) {
    withList(k.getUpdateCount(), [&](Value order) {
      e.when(~hasPlan, [&] { sortKeys(k, starts, order); });
      Value ownOrPlanned = orPlan(starts, 0);
      walkRows(k, ownOrPlanned, orPlan(order, 1));
    });
  });
}
