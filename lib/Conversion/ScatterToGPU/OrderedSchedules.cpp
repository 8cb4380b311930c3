//===- OrderedSchedules.cpp - Kernels that keep the order of updates ------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Atomics.h"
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
    if (roles.keyDims.empty()) {
      SmallVector<Value> position = BodyCloner(op, point).getPosition(e);
      return strip.write(reduceRun(strip, strip.read(position), e.index(0),
                                   getNumUpdates(), pointAt),
                         position);
    }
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

SmallVector<Value> GpuSchedules::reduceRun(const Strip &strip, ValueRange old,
                                           Val begin, Val end,
                                           function_ref<Point(Val)> pointAt) {
  if (op.getReduction() == Reduction::None)
    begin = begin.max(end - 1);
  SmallVector<Value> results =
      e.fold(begin, end, 1, old, [&](Val j, ValueRange sums) {
        BodyCloner body(op, pointAt(j));
        return strip.combine(sums, body);
      });
  if (op.getReduction() != Reduction::None)
    requestUnrolling(results.front().getDefiningOp());
  return results;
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
