//===- Segments.cpp - Runs of equal keys ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// After a stable sort, each row of the destination is a kernel without keys:
// its initial value, its run of updates and its finish.

#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Runtime/CostModel.h"

using namespace mlir;
using namespace mlir::scatter;

/// The matrix whose rows the updates gather, if they read nothing else of it.
static Value findTable(Whole &k) {
  if (k.roles.rowLoops.size() != 1 || k.updates.getBinding().back() == kKeyDim)
    return nullptr;
  Block *body = k.updates.getBody();
  for (auto load : body->getOps<memref::LoadOp>()) {
    Value table = load.getMemRef();
    auto readsToo = [&](Operation *user) {
      return user != load && isa<memref::LoadOp>(user) &&
             k.updates->isAncestor(user);
    };
    if (load.getIndices().size() == 2 && isa<FloatType>(load.getType()) &&
        load.getIndices().back() == body->getArgument(k.roles.rowLoops[0]) &&
        load.getIndices().front().getDefiningOp() &&
        !k.op->isAncestor(table.getParentBlock()->getParentOp()) &&
        llvm::none_of(table.getUsers(), readsToo))
      return table;
  }
  return nullptr;
}

namespace {
class RowWalker {
public:
  RowWalker(Whole &k, Value starts, Value order)
      : k(k), e(k.e), starts(starts), order(order),
        isInOrder(k.updates.getSorted() && !k.updates.getDrop()),
        tasks(k.get("tasks", 1)), keyCount(k.getKeyCount()),
        kept(getStart(keyCount)) {}

  void emit();

private:
  Val getStart(Value key) { return e.read(starts, key).toIndex(); }
  void applyRow(Val key, Box box, Value table = nullptr,
                Value packed = nullptr);
  void shareRows();
  void shareColumns(Value table, int64_t block);

  Whole &k;
  Emitter &e;
  Value starts, order;
  bool isInOrder;
  Val tasks, keyCount, kept;
};
} // namespace

void RowWalker::applyRow(Val key, Box box, Value table, Value packed) {
  Stretch run = {getStart(key), getStart(key + 1)};
  e.when(k.init || k.finish ? e.boolean(true) : run.begin < run.end, [&] {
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
        .reading(table, packed)
        .finish();
  });
}

/// Each task gets an equal share of rows and updates together.
void RowWalker::shareRows() {
  forEachTask(e, tasks, [&](Val task) {
    auto findFirstKey = [&](Val number) {
      Val goal = (kept + keyCount) * number / tasks;
      return findFirst(e, keyCount,
                       [&](Val key) { return getStart(key) + key >= goal; });
    };
    Val first = findFirstKey(task);
    e.loop(first, findFirstKey(task + 1),
           [&](Val key) { applyRow(key, k.getDestBox()); });
  });
}

/// Each task takes a few columns through all rows, from a packed copy of those
/// of `table`, which fits a nearer cache than the whole.
void RowWalker::shareColumns(Value table, int64_t block) {
  Val rows = e.dim(table, 0);
  forEachTask(e, e(k.destSizes.back()) / block, [&](Val task) {
    Box box = k.getDestBox();
    Val first = task * block;
    box.back() = {first, first + block};
    withScratch(e, rows * block, getElementTypeOrSelf(table), [&](Value tile) {
      Value packed = viewPacked(e, tile, e.index(0), {rows, e.index(block)});
      Piece(k, packed, {})
          .with("ahead", k.op.getParameter("ahead"))
          .fill([&](ValueRange at) {
            return e.read(table, {at[0], first + at[1]});
          });
      e.loop(0, keyCount, [&](Val key) { applyRow(key, box, table, packed); });
    });
  });
}

void RowWalker::emit() {
  k.noteKept([&] { return kept; });
  // Each block walks all runs, which is cheap only if they are in order.
  Value stage = k.op.getParameter("stage");
  Value table = stage && isInOrder ? findTable(k) : nullptr;
  if (!table)
    return shareRows();
  int64_t block = scatter_rt::kPackedRowBytes /
                  static_cast<int64_t>(
                      DataLayout().getTypeSize(getElementTypeOrSelf(table)));
  Val width = e(k.destSizes.back());
  e.when(
      e(stage) & (width % block).eq(0) & (width <= e.dim(table, 1)),
      [&] { shareColumns(table, block); }, [&] { shareRows(); });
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
      RowWalker(k, ownOrPlanned, orPlan(order, 1)).emit();
    });
  });
}
