//===- Segments.cpp - Runs of equal keys, each summed in order ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Atomics.h"
#include "RadixSort.h"
#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// From this length on, the whole block loads a run for the threads that sum
/// it.
constexpr int64_t kLongRun = 256;
/// The strips that shared memory holds at once: at most 16 KiB.
constexpr int64_t kStagedStrips = 4 * kBlockSize;
/// A wider row has enough loads in flight from its own threads.
constexpr int64_t kMaxStagedRow = 64;

namespace {
/// The updates of `slot` are `order[begin:end]`. There are none if `end` is not
/// above `begin`.
struct Run {
  Val slot, begin, end;
};

struct Runs {
  Val count;
  function_ref<Run(Val)> get;
  /// Null is the identity.
  Value order;
  /// Null, or the map that gives the first values if `initializes` holds.
  GenericOp init;
  Value initializes;
};
} // namespace

/// One launch. Its items are the strips of each run, and a tile is as many
/// items as a block has threads.
class GpuSchedules::Segments {
public:
  Segments(GpuSchedules &owner, const Strip &strip, const Runs &runs)
      : owner(owner), e(owner.e), op(owner.op), strip(strip), runs(runs),
        rowCounts(strip.getCounts(owner.roles.rowLoops)),
        rowStrips(e.product(rowCounts)), numItems(runs.count * rowStrips) {}

  void emit();

private:
  Point getPoint(Val column);
  Point getPoint(Val column, Val place);
  /// Calls `body` with the position of a strip, unless its slot is dropped.
  void atPosition(Val slot, Val column, function_ref<void(ValueRange)> body);
  SmallVector<Value> getFirstValues(ValueRange position);
  void sumAlone(const Run &run, Val column);
  void sumTogether(Kernel &kernel, Value staged, Val tileStart, Val item);

  GpuSchedules &owner;
  Emitter &e;
  GenericOp op;
  const Strip &strip;
  const Runs &runs;
  SmallVector<Value> rowCounts;
  Val rowStrips, numItems;
};

GpuSchedules::Point GpuSchedules::Segments::getPoint(Val column) {
  Point point = owner.makePoint();
  strip.place(point, owner.roles.rowLoops, e.delinearize(column, rowCounts));
  return point;
}

GpuSchedules::Point GpuSchedules::Segments::getPoint(Val column, Val place) {
  Point point = getPoint(column);
  owner.place(point, owner.keyLoops,
              runs.order ? e.read(runs.order, Value(place)).toIndex() : place);
  return point;
}

void GpuSchedules::Segments::atPosition(Val slot, Val column,
                                        function_ref<void(ValueRange)> body) {
  SmallVector<Value> parts = e.delinearize(slot, owner.getSlotSizes());
  Value *part = parts.begin();
  Point point = getPoint(column), position;
  for (unsigned loop : owner.roles.batchLoops)
    point[loop] = *part++;
  Val isKept = e.boolean(true);
  for (auto [dim, loop] : llvm::enumerate(op.getBinding())) {
    if (loop != kKeyDim) {
      position.push_back(point[loop]);
      continue;
    }
    Val key = e(*part++) - (op.getDrop() ? 1 : 0);
    isKept = isKept & key.below(e.dim(op.getDest(), static_cast<int64_t>(dim)));
    position.push_back(key);
  }
  e.when(isKept, [&] { body(position); });
}

SmallVector<Value> GpuSchedules::Segments::getFirstValues(ValueRange position) {
  if (!runs.init)
    return strip.read(position);
  return llvm::map_to_vector(llvm::seq(strip.getWidth()), [&](int64_t lane) {
    Point at(position);
    at.back() = e(at.back()) + lane;
    return Value(e.choose(
        runs.initializes,
        [&] { return BodyCloner(runs.init, at).getUpdate(e); },
        [&] { return e.read(op.getDest(), at); }));
  });
}

void GpuSchedules::Segments::sumAlone(const Run &run, Val column) {
  e.when((run.begin < run.end) | runs.initializes, [&] {
    atPosition(run.slot, column, [&](ValueRange position) {
      strip.write(
          owner.reduceRun(strip, getFirstValues(position), run.begin, run.end,
                          [&](Val place) { return getPoint(column, place); }),
          position);
    });
  });
}

/// `item` is the first that the tile has of a long run. In each round all
/// threads fill `staged`, and then those of the run add it up in order.
void GpuSchedules::Segments::sumTogether(Kernel &kernel, Value staged,
                                         Val tileStart, Val item) {
  Run run = runs.get(item / rowStrips);
  Val firstColumn = item % rowStrips;
  Val columns = (rowStrips - firstColumn).min(tileStart + kBlockSize - item);
  Val own = tileStart + kernel.getThread() - item;
  Val step = e.index(kStagedStrips) / columns;
  e.loop(run.begin, run.end, step, [&](Val first) {
    Val numStaged = step.min(run.end - first) * columns;
    e.loop(kernel.getThread(), numStaged, kBlockSize, [&](Val at) {
      Val column = firstColumn + at % columns;
      atPosition(run.slot, column, [&](ValueRange) {
        BodyCloner body(op, getPoint(column, first + at / columns));
        int64_t lane = 0;
        for (Value update : strip.combine({}, body))
          e.store(update, staged, {e.index(lane++), at});
      });
    });
    kernel.barrier();
    auto add = [&](Val at, ValueRange sums) {
      int64_t lane = 0;
      return llvm::map_to_vector(sums, [&](Value sum) {
        return emitCombine(e, op, sum, e.read(staged, {e.index(lane++), at}));
      });
    };
    e.when(own.below(columns), [&] {
      atPosition(run.slot, firstColumn + own, [&](ValueRange position) {
        strip.write(e.fold(own, numStaged, columns, strip.read(position), add),
                    position);
      });
    });
    kernel.barrier();
  });
}

void GpuSchedules::Segments::emit() {
  std::string name = strip.getName("segments");
  if (op.getReduction() == Reduction::None)
    return launchOverPoints(
        e, name, {runs.count, rowStrips},
        [&](ValueRange at) { sumAlone(runs.get(e(at[0])), e(at[1])); });

  Type i32 = e.getI32Type();
  Val numTiles = numItems.ceilDiv(kBlockSize);
  Kernel kernel(e, name, numTiles);
  Value staged = kernel.addShared({strip.getWidth(), kStagedStrips},
                                  op.getYield().getValue().getType());
  // The threads at which long runs start, and after them their number.
  Value starters = kernel.addShared(kBlockSize + 1, i32);
  Value tally = e.index(kBlockSize);
  Val thread = kernel.getThread();
  kernel.forEachBlock(numTiles, [&](Val tile) {
    Val tileStart = tile * kBlockSize, item = tileStart + thread;
    e.when(thread.eq(0), [&] { e.store(e.constant(i32, 0), starters, tally); });
    kernel.barrier();
    e.when(item < numItems, [&] {
      Run run = runs.get(item / rowStrips);
      Val column = item % rowStrips;
      Val isLong =
          (run.end - run.begin >= kLongRun) & (rowStrips <= kMaxStagedRow);
      e.when(isLong & (column.eq(0) | thread.eq(0)), [&] {
        Val place = e(to_gpu::emitAtomic(e, LLVM::AtomicBinOp::add,
                                         emitAddress(e, starters, tally),
                                         e.constant(i32, 1)));
        e.store(thread.to(i32), starters, Value(place.toIndex()));
      });
      sumAlone({run.slot, run.begin, isLong.select(run.begin, run.end)},
               column);
    });
    kernel.barrier();
    e.loop(0, e.read(starters, tally).toIndex(), [&](Value place) {
      sumTogether(kernel, staged, tileStart,
                  tileStart + e.read(starters, place).toIndex());
    });
    kernel.barrier();
  });
}

bool GpuSchedules::canUsePlan() {
  return !op.getPlan().empty() && keyLoops.size() == 1 &&
         roles.batchLoops.empty() && roles.keyDims.size() == 1;
}

/// Whether computing the keys reads memory at an address that was itself read.
static bool followsIndices(GenericOp op) {
  auto isLoad = [&](Value value) {
    Operation *source = value.getDefiningOp();
    return source && op->isAncestor(source) && !isMemoryEffectFree(source);
  };
  return llvm::any_of(findInputs(op, op.getYield().getKeys()), [&](Value read) {
    if (!isLoad(read))
      return false;
    auto load = read.getDefiningOp<memref::LoadOp>();
    return !load || llvm::any_of(findInputs(op, load.getIndices()), isLoad);
  });
}

void GpuSchedules::emitSegments(const Checks &checks, GenericOp init,
                                function_ref<void()> emitInit) {
  bool hasPlan = canUsePlan();
  bool checksFirst = hasPlan || followsIndices(op);
  if (checksFirst)
    checks.emit(e);
  // The runs can do the work of `init` if they cover the destination.
  Val initializes = e.boolean(init != nullptr);
  for (auto [dim, loop] : llvm::enumerate(op.getBinding())) {
    Val size = e.dim(op.getDest(), static_cast<int64_t>(dim));
    if (loop != kKeyDim)
      initializes = initializes & size.eq(loopSizes[loop]);
    else if (hasPlan)
      initializes = initializes & (size < e.dim(op.getPlan().front(), 0));
  }
  auto launch = [&](Val count, Value order, function_ref<Run(Val)> get) {
    if (init)
      e.when(~initializes, emitInit);
    Runs runs{count, get, order, init, initializes};
    Strip::dispatch(e, op, roles, loopSizes, [&](const Strip &strip) {
      Segments(*this, strip, runs).emit();
    });
  };
  if (hasPlan) {
    Value starts = op.getPlan().front();
    return launch(e.dim(starts, 0) - 1,
                  op.getSorted() ? Value() : op.getPlan().back(), [&](Val key) {
                    return Run{key + (op.getDrop() ? 1 : 0),
                               e.read(starts, Value(key)).toIndex(),
                               e.read(starts, Value(key + 1)).toIndex()};
                  });
  }

  Val count = e.product(getSizes(keyLoops));
  Val numSlots = e.product(getSlotSizes());
  // With few slots, each is a run. With many, most would be empty, so there is
  // a run for each position instead, empty unless a new key starts there.
  Val isDense = (numSlots <= count) | initializes;
  auto getKey = [&](Val number) {
    Point point = makePoint();
    place(point, keyLoops, number);
    return getSlot(point);
  };
  Scratch scratch(e);
  SortedKeys sorted =
      emitSort(e, scratch,
               {count, numSlots, getKey, checksFirst ? Checks() : checks,
                op.getSorted(), isDense});
  launch(isDense.select(numSlots, count), sorted.order, [&](Val run) {
    auto lookUp = [&](int64_t side) {
      return e.read(sorted.runs, {run, e.index(side)}).toIndex();
    };
    Val slot = e.choose(
        isDense, [&] { return run; }, [&] { return sorted.getKey(e, run); });
    auto search = [&] {
      Val isFirst = run.eq(0) | sorted.getKey(e, (run - 1).max(0)).ne(slot);
      return e.choose(
          isFirst, [&] { return sorted.search(e, run + 1, slot + 1); },
          [&] { return run; });
    };
    return Run{slot,
               e.choose(
                   isDense, [&] { return lookUp(0); }, [&] { return run; }),
               e.choose(isDense, [&] { return lookUp(1); }, search)};
  });
}
