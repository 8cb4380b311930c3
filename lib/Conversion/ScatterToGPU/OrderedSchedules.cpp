//===- OrderedSchedules.cpp - Kernels that keep the order of updates ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Atomics.h"
#include "RadixSort.h"
#include "Schedules.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// The sums of a run depend on each other but its loads do not, so unrolling
/// puts this many of them in flight.
constexpr int kLoadsInFlight = 8;

GpuSchedules::GpuSchedules(Emitter &e, GenericOp op, const LoopRoles &roles,
                           ValueRange loopSizes)
    : e(e), op(op), roles(roles), loopSizes(loopSizes),
      allLoops(llvm::to_vector(llvm::seq(op.getNumLoops()))),
      keyLoops(roles.batchLoops) {
  keyLoops.append(roles.updateLoops);
  for (int64_t loop : op.getBinding())
    if (loop != kKeyDim)
      boundLoops.push_back(loop);
}

SmallVector<Value> GpuSchedules::getSizes(ArrayRef<unsigned> loops) {
  return llvm::map_to_vector(loops,
                             [&](unsigned loop) { return loopSizes[loop]; });
}

void GpuSchedules::place(Point &point, ArrayRef<unsigned> loops, Value flat) {
  SmallVector<Value> at = e.delinearize(flat, getSizes(loops));
  for (auto [loop, value] : llvm::zip_equal(loops, at))
    point[loop] = value;
}

void GpuSchedules::unlessDropped(
    ValueRange point, function_ref<void(BodyCloner &, ValueRange)> body) {
  BodyCloner cloner(op, point);
  SmallVector<Value> position = cloner.getPosition(e);
  e.when(emitIsKept(e, op, position), [&] { body(cloner, position); });
}

void GpuSchedules::forEachStrip(
    StringRef name, ArrayRef<unsigned> loops,
    function_ref<void(const Strip &, Point &)> body) {
  Strip::dispatch(e, op, roles, loopSizes, [&](const Strip &strip) {
    launchOverPoints(e, strip.getName(name), strip.getCounts(loops),
                     [&](ValueRange at) {
                       Point point = makePoint();
                       strip.place(point, loops, at);
                       body(strip, point);
                     });
  });
}

void GpuSchedules::emitElementwise() {
  forEachStrip("elementwise", allLoops, [&](const Strip &strip, Point &point) {
    unlessDropped(point, [&](BodyCloner &body, ValueRange position) {
      strip.update(body, position);
    });
  });
}

void GpuSchedules::emitSequential() {
  Strip::dispatch(e, op, roles, loopSizes, [&](const Strip &strip) {
    launchOverPoints(e, strip.getName("sequential"), {}, [&](ValueRange) {
      e.loopNest(strip.getCounts(allLoops), [&](ValueRange at) {
        Point point = makePoint();
        strip.place(point, allLoops, at);
        unlessDropped(point, [&](BodyCloner &body, ValueRange position) {
          strip.update(body, position);
        });
      });
    });
  });
}

void GpuSchedules::emitSplit() {
  forEachStrip("split", boundLoops, [&](const Strip &strip, Point &point) {
    auto pointAt = [&](Val update) {
      place(point, roles.updateLoops, update);
      return point;
    };
    if (roles.keyDims.empty())
      return reduceRun(strip, e.index(0), getNumUpdates(), pointAt);
    e.loop(0, getNumUpdates(), [&](Val update) {
      unlessDropped(pointAt(update),
                    [&](BodyCloner &body, ValueRange position) {
                      strip.update(body, position);
                    });
    });
  });
}

static void requestUnrolling(Operation *loop) {
  MLIRContext *context = loop->getContext();
  auto unroll = LLVM::LoopUnrollAttr::get(
      context, {}, Builder(context).getI32IntegerAttr(kLoadsInFlight), {}, {},
      {}, {}, {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, unroll, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

void GpuSchedules::reduceRun(const Strip &strip, Val begin, Val end,
                             function_ref<Point(Val)> pointAt) {
  unlessDropped(pointAt(end - 1), [&](BodyCloner &last, ValueRange position) {
    if (op.getReduction() == Reduction::None)
      return strip.update(last, position);
    SmallVector<Value> results =
        e.fold(begin, end, 1, strip.read(position), [&](Val j, ValueRange old) {
          BodyCloner body(op, pointAt(j));
          return strip.combine(old, body);
        });
    requestUnrolling(results.front().getDefiningOp());
    strip.write(results, position);
  });
}

SmallVector<Value> GpuSchedules::getSlotSizes() {
  SmallVector<Value> sizes = getSizes(roles.batchLoops);
  for (unsigned dim : roles.keyDims)
    sizes.push_back(e.dim(op.getDest(), dim) + (op.getDrop() ? 2 : 0));
  return sizes;
}

Val GpuSchedules::getSlot(ValueRange point) {
  SmallVector<Value> slot = llvm::map_to_vector(
      roles.batchLoops, [&](unsigned loop) { return point[loop]; });
  BodyCloner body(op, point);
  Val kept = e.boolean(true);
  for (auto [dim, yielded] :
       llvm::zip_equal(roles.keyDims, op.getYield().getKeys())) {
    Val key = e(body.get(e, yielded));
    if (!op.getDrop()) {
      slot.push_back(key);
      continue;
    }
    // Dropped updates have a slot before the range and one after it.
    auto keyOp = yielded.getDefiningOp<KeyOp>();
    Val size = e.dim(op.getDest(), dim), inRange = key.below(size);
    Val outside = size + 1;
    if (!keyOp || !keyOp.getIsUnsigned())
      outside = (key < 0).select(0, outside);
    slot.push_back(kept.select(inRange.select(key + 1, outside), 0));
    kept = kept & inRange;
  }
  return e.linearize(slot, getSlotSizes());
}

bool GpuSchedules::canUsePlan() {
  return !op.getPlan().empty() && keyLoops.size() == 1 &&
         roles.batchLoops.empty();
}

/// Run `r` is `order[starts[r] : starts[r + 1]]`. No `order` is the identity.
void GpuSchedules::reduceRuns(Value starts, Value numRuns, Value order) {
  Strip::dispatch(e, op, roles, loopSizes, [&](const Strip &strip) {
    SmallVector<Value> counts = strip.getCounts(roles.rowLoops);
    counts.insert(counts.begin(), numRuns);
    launchOverPoints(e, strip.getName("segments"), counts, [&](ValueRange at) {
      Val begin = e.read(starts, at.front()).toIndex();
      Val end = e.read(starts, Value(e(at.front()) + 1)).toIndex();
      Point point = makePoint();
      strip.place(point, roles.rowLoops, at.drop_front());
      e.when(begin < end, [&] {
        reduceRun(strip, begin, end, [&](Val j) {
          place(point, keyLoops, order ? e.read(order, Value(j)).toIndex() : j);
          return point;
        });
      });
    });
  });
}

void GpuSchedules::emitSegments() {
  if (canUsePlan()) {
    Value starts = op.getPlan().front();
    return reduceRuns(starts, e.dim(starts, 0) - 1, op.getPlan().back());
  }

  Val count = e.product(getSizes(keyLoops));
  Val numSlots = e.product(getSlotSizes());
  Scratch scratch(e);
  SortedKeys sorted = emitSort(
      e, scratch, count, numSlots,
      [&](Val number) {
        Point point = makePoint();
        place(point, keyLoops, number);
        return getSlot(point);
      },
      op.getSorted());

  // With few slots, each is a run. With many, most would be empty, so there is
  // a run for each position instead, empty unless a new key starts there.
  Val numRuns = numSlots.min(count);
  Value starts = scratch.allocate(Value(numRuns + 1), e.getI32Type());
  emitStarts(e, sorted, starts, [&](Val run) {
    return e.choose((numSlots <= count) | run.eq(0), [&] { return run; },
                    [&] { return sorted.getKey(e, run - 1) + 1; });
  });
  reduceRuns(starts, numRuns, sorted.order);
}

void GpuSchedules::emitLastWriter() {
  Val count = getNumUpdates();
  requirePositionsFit(e, count);
  Scratch scratch(e);
  Type i32 = e.getI32Type();
  Value writers = scratch.allocate(Value(e.product(getSlotSizes())), i32);
  auto getNumber = [&](ValueRange point) {
    SmallVector<Value> at = llvm::map_to_vector(
        roles.updateLoops, [&](unsigned loop) { return point[loop]; });
    return e.linearize(at, getSizes(roles.updateLoops)).to(i32);
  };

  // In the order of the nest, which is that of the indices in memory.
  SmallVector<unsigned> loops = keyLoops;
  llvm::sort(loops);
  auto forEachUpdate = [&](StringRef name,
                           function_ref<void(Value, ValueRange)> body) {
    launchOverPoints(
        e, name, Value(e.product(getSizes(loops))), [&](ValueRange flat) {
          Point point = makePoint();
          place(point, loops, flat.front());
          body(emitAddress(e, writers, Value(getSlot(point))), point);
        });
  };
  // Only the slots in use are cleared: a few updates to a large table are
  // cheap.
  forEachUpdate("clear_writers", [&](Value address, ValueRange) {
    emitAtomicStore(e, address, e.constant(i32, 0));
  });
  forEachUpdate("find_writers", [&](Value address, ValueRange point) {
    to_gpu::emitAtomic(e, LLVM::AtomicBinOp::max, address, getNumber(point));
  });
  forEachStrip("write_last", allLoops, [&](const Strip &strip, Point &point) {
    Val writer = e.read(writers, Value(getSlot(point)));
    e.when(writer.eq(getNumber(point)), [&] {
      unlessDropped(point, [&](BodyCloner &body, ValueRange position) {
        strip.update(body, position);
      });
    });
  });
}
