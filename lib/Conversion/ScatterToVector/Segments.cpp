//===- Segments.cpp - Runs of equal keys ----------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "scatter/Conversion/Common/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

namespace {
/// Walks the rows of the destination. Each is built in registers, from its
/// initial value and its run of updates, and is written once.
class SegmentWalker {
public:
  SegmentWalker(Kernel &k, const Decision &decision, FlatBuffer starts,
                FlatBuffer order)
      : k(k), e(k.e), decision(decision), starts(std::move(starts)),
        order(std::move(order)), keyCount(k.getKeyCount()),
        lastSlot(getStart(keyCount) - 1), lanes(k.innerLanes) {
    for (GenericOp map : {k.prologue, k.epilogue})
      if (map)
        lanes = std::min(lanes, k.getMapLanes(map));
  }

  void emit();

private:
  Val getStart(Value key) {
    return e(starts.load(e, starts.getIndex(e, key))).toIndex();
  }
  Point atSlot(Value slot) {
    return k.atUpdate(e(order.load(e, order.getIndex(e, slot))).toIndex());
  }
  Val findFirstKey(Val task);
  Value evaluateMap(GenericOp map, ValueRange position, Lanes active,
                    Value old);
  void emitTile(ValueRange keys, Interval run, const RowTile &tile);

  Kernel &k;
  Emitter &e;
  const Decision &decision;
  FlatBuffer starts, order;
  Val keyCount, lastSlot;
  int64_t lanes;
};
} // namespace

/// Gives each task an equal share of rows and updates together.
Val SegmentWalker::findFirstKey(Val task) {
  Val goal = (lastSlot + 1 + keyCount) * task / decision.tasks;
  return findFirst(e, keyCount,
                   [&](Val key) { return getStart(key) + key >= goal; });
}

Value SegmentWalker::evaluateMap(GenericOp map, ValueRange position,
                                 Lanes active, Value old) {
  Point point = k.getPoint(map, position, active);
  if (old)
    point.replaceLoads(map.getDest(), old);
  return e.broadcastLike(point.getUpdate(), active.getType(k.dest.elementType));
}

void SegmentWalker::emitTile(ValueRange keys, Interval run,
                             const RowTile &tile) {
  bool overwrites = k.scatter.getReduction() == Reduction::None;
  Point origin = tile.enter(k.getOrigin(k.scatter));
  SmallVector<SmallVector<Value>> positions;
  SmallVector<Value> values;
  for (const RowTile::Piece &piece : tile.pieces) {
    Point point = tile.enter(k, origin, piece);
    ArrayRef<Value> position =
        positions.emplace_back(k.getPosition(point, keys));
    auto readInitial = [&] {
      return k.prologue
                 ? evaluateMap(k.prologue, position, piece.lanes, nullptr)
                 : k.dest.load(e, k.dest.getIndex(e, position), piece.lanes);
    };
    // A row that is overwritten need not be read.
    auto skipInitial = [&] {
      return e.broadcastLike(emitZero(e, k.dest.elementType),
                             piece.lanes.getType(k.dest.elementType));
    };
    values.push_back(
        overwrites ? e.choose(run.begin < run.end, skipInitial, readInitial)
                   : readInitial());
  }

  int64_t width = 0;
  for (const RowTile::Piece &piece : tile.pieces)
    width += piece.lanes.count;
  Val first = overwrites ? run.begin.max(run.end - 1) : run.begin;
  values = e.fold(first, run.end, 1, values, [&](Val slot, ValueRange carried) {
    // What the row's address depends on is fetched one stage earlier.
    atSlot((slot + decision.ahead * 2).min(lastSlot))
        .prefetchAddresses(k.scatter.getYield().getValue());
    Point later = tile.enter(atSlot((slot + decision.ahead).min(lastSlot)));
    tile.enter(k, later, {tile.pieces.front().at, {}})
        .prefetch(k.scatter.getYield().getValue(), k.innerLoop, e.index(width));
    return tile.combine(k, atSlot(slot), carried);
  });

  for (auto [piece, position, value] :
       llvm::zip_equal(tile.pieces, positions, values)) {
    if (k.epilogue)
      value = evaluateMap(k.epilogue, position, piece.lanes, value);
    k.dest.store(e, value, k.dest.getIndex(e, position), piece.lanes,
                 tile.stream);
  }
}

void SegmentWalker::emit() {
  Value stream = k.canStream(lanes) ? Value(decision.stream) : nullptr;
  forEachTask(e, decision.tasks, [&](Val task) {
    SmallVector<Value> bounds = e.fold(
        task, task + 2, 1, {task, task}, [&](Val next, ValueRange previous) {
          return SmallVector<Value>{previous[1], findFirstKey(next)};
        });
    Box loops = k.getRowBox(/*withMaps=*/true);
    e.loop(bounds[0], bounds[1], [&](Val key) {
      Interval run = {getStart(key), getStart(key + 1)};
      SmallVector<Value> keys = k.splitKey(key);
      e.when(k.prologue || k.epilogue ? e.boolean(true) : run.begin < run.end,
             [&] {
               forEachRowTile(
                   k, loops, keys, lanes, stream,
                   [&](const RowTile &tile) { emitTile(keys, run, tile); });
             });
    });
  });
}

void cpu::emitSegments(Kernel &k, const Decision &decision, Library &library) {
  Emitter &e = k.e;
  Type i32 = e.getI32Type();
  Val updates = k.getUpdateCount();
  auto unlessPlanned = [&](Val size) {
    return decision.hasPlan.select(0, size);
  };
  auto sort = [&](Value starts, Value order) {
    withScratch(e, updates, i32, [&](Value keys) {
      Val tasks = library.callRuntime(e, "scatter_rt_sort_tasks", updates);
      forEachTask(e, tasks, [&](Val task) {
        Interval part = getPart(updates, task, tasks);
        k.storeFlatKeys(part, keys, part.begin);
      });
      library.callSort(e, keys, starts, order);
    });
  };
  auto orPlan = [&](Value own, unsigned number) {
    OperandRange plan = k.scatter.getPlan();
    FlatBuffer buffer(e, own);
    return plan.empty()
               ? buffer
               : FlatBuffer::select(e, decision.hasPlan,
                                    FlatBuffer(e, plan[number]), buffer);
  };
  withScratch(e, unlessPlanned(k.getKeyCount() + 1), i32, [&](Value starts) {
    withScratch(e, unlessPlanned(updates), i32, [&](Value order) {
      e.when(~decision.hasPlan, [&] { sort(starts, order); });
      SegmentWalker(k, decision, orPlan(starts, 0), orPlan(order, 1)).emit();
    });
  });
}
