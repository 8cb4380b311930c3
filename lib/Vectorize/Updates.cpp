//===- Updates.cpp - Updates that are combined in memory ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"
#include "Prefetches.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Matchers.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

constexpr int64_t kScalarUnroll = 4;

namespace {
class UpdateWriter {
public:
  explicit UpdateWriter(Kernel &k)
      : k(k), e(k.e), yield(k.updates.getYield()),
        sizes(k.mergeRowLoops(/*withMaps=*/false)),
        width{k.innerLoop ? e(sizes[*k.innerLoop]) : e.index(1)} {}

  void emit();

private:
  SmallVector<Value> getKeys(Point &point) {
    return llvm::map_to_vector(yield.getKeys(),
                               [&](Value key) { return point.get(key); });
  }
  void forEachRepeatClass(function_ref<void()> body);
  void forEachWidthClass(function_ref<void()> body);
  Value pickExtreme(Value old, Value update);
  Value combine(Value old, Value update);
  void emitRow(Point point, ValueRange keys, ArrayRef<unsigned> order,
               Lanes lanes = {});
  std::pair<SmallVector<Value>, Value> findKeys(Point &point);
  void withKeys(Point &point, function_ref<void(ValueRange)> body);
  void emitTogether(MutableArrayRef<Point> points, ValueRange keys);
  Val emitJoinedSlices(const Point &point, unsigned slices, unsigned list);
  Val hasLongRuns(const Point &point, unsigned list);
  void emitRuns(const Point &point, unsigned list);
  void emitKeyedLoops(Point point, ArrayRef<unsigned> order, size_t keyed);

  Kernel &k;
  Emitter &e;
  YieldOp yield;
  SmallVector<Value> sizes;
  /// That of the inner loop.
  Width width;
  bool skipsLosers = false;
};
} // namespace

/// Around a row of a few vectors, loop control costs as much as the arithmetic,
/// and a mask that is wider than the row drags in the next row's cache line.
void UpdateWriter::forEachWidthClass(function_ref<void()> body) {
  Value hot = k.op.getParameter("hot");
  if (!hot || matchPattern(hot, m_Zero()) || k.innerLanes == 1 ||
      getConstantIntValue(width.size))
    return body();
  Val size = width.size;
  int64_t lanes = k.innerLanes, tile = k.getTileWidth(lanes);
  auto knowing = [&](int64_t atMost, int64_t multipleOf) {
    return [&, atMost, multipleOf] {
      width = {size, atMost, multipleOf};
      body();
    };
  };
  e.when(
      size <= lanes,
      [&] {
        e.when(size <= lanes / 2, knowing(lanes / 2, 0), knowing(lanes, 0));
      },
      [&] {
        e.when((size & (tile - 1)).eq(0), knowing(0, tile), knowing(0, 0));
      });
}

static bool isFloatExtreme(GenericOp op) {
  return isa<FloatType>(op.getDestType().getElementType()) &&
         llvm::is_contained({Reduction::Min, Reduction::Max},
                            op.getReduction());
}

/// Of n updates to one element, only about ln(n) change its extreme. With
/// enough of them, a branch around the rest is rarely mispredicted.
void UpdateWriter::forEachRepeatClass(function_ref<void()> body) {
  constexpr int64_t minRepeats = 24;
  if (k.innerLanes > 1 || !isFloatExtreme(k.updates))
    return body();
  auto skipping = [&](bool skips) {
    return [&, skips] {
      skipsLosers = skips;
      body();
    };
  };
  e.when(e.product(sizes) >= e.product(k.destSizes) * minRepeats,
         skipping(true), skipping(false));
}

/// x86 branches on the signs for the extreme of two floats. Apart from NaNs,
/// their bits are in the order of integers, reversed where both are negative.
Value UpdateWriter::pickExtreme(Value old, Value update) {
  auto type = cast<FloatType>(old.getType());
  Type bits = e.getIntegerType(type.getWidth());
  Val a = e(arith::BitcastOp::create(e, bits, old));
  Val b = e(arith::BitcastOp::create(e, bits, update));
  int64_t infinity =
      APFloat::getInf(type.getFloatSemantics()).bitcastToAPInt().getSExtValue();
  int64_t magnitude = llvm::maxIntN(type.getWidth());
  Val hasNaN = (a & magnitude).max(b & magnitude) > infinity;
  return e.choose(
      LLVM::ExpectOp::create(e, hasNaN, e.boolean(false)),
      [&] { return k.combine(old, update); },
      [&] {
        Val reverses = (a & b) < 0, low = a.min(b), high = a.max(b);
        Val picked = k.updates.getReduction() == Reduction::Max
                         ? reverses.select(low, high)
                         : reverses.select(high, low);
        return arith::BitcastOp::create(e, type, picked);
      });
}

/// x86 loads one half into a register that it does not clear, which chains each
/// update to the last. A pair with a zero lane comes in through an integer.
Value UpdateWriter::combine(Value old, Value update) {
  Type type = old.getType();
  if (isa<FloatType>(type) && isFloatExtreme(k.updates))
    return pickExtreme(old, update);
  if (!type.isF16() || k.updates.getCombiner())
    return k.combine(old, update);
  auto toPair = [&](Value half) -> Value {
    Value bits = arith::ExtUIOp::create(
        e, e.getI32Type(), arith::BitcastOp::create(e, e.getI16Type(), half));
    return vector::BitCastOp::create(
        e, VectorType::get(2, half.getType()),
        vector::BroadcastOp::create(e, VectorType::get(1, bits.getType()),
                                    bits));
  };
  Value oldPair = toPair(old);
  return vector::ExtractOp::create(e, k.combine(oldPair, toPair(update)), 0);
}

/// Runs the row loops `order`, once the keys are known to be in range.
void UpdateWriter::emitRow(Point point, ValueRange keys,
                           ArrayRef<unsigned> order, Lanes lanes) {
  if (order.empty()) {
    Val index = k.dest.getIndex(e, k.getPosition(point, keys));
    Value value = point.getUpdate();
    if (k.updates.getReduction() == Reduction::None)
      return k.dest.store(e, value, index, lanes);
    Value old = k.dest.load(e, index, lanes);
    Val mayWin = e.boolean(true);
    if (skipsLosers)
      mayWin = e(LLVM::ExpectOp::create(
          e,
          arith::CmpFOp::create(e,
                                k.updates.getReduction() == Reduction::Max
                                    ? arith::CmpFPredicate::UGE
                                    : arith::CmpFPredicate::ULE,
                                value, old),
          e.boolean(false)));
    return e.when(mayWin,
                  [&] { k.dest.store(e, combine(old, value), index, lanes); });
  }
  unsigned loop = order.front();
  point.hoist(yield.getValue());
  auto emitRest = [&](Val at, Lanes active) {
    emitRow(point.with(loop, at, active), keys, order.drop_front(), active);
  };
  if (loop == k.innerLoop)
    return forEachVector(e, width, k.innerLanes, emitRest);
  forEachVector(e, Width{e(sizes[loop])}, 1, emitRest);
}

/// The keys of `point`, and whether its update is kept.
std::pair<SmallVector<Value>, Value> UpdateWriter::findKeys(Point &point) {
  if (!k.updates.getDrop())
    return {getKeys(point), e.boolean(true)};
  // One comparison shows that an index needs neither wrapping nor dropping.
  SmallVector<Value> likely;
  Val isPlain = e.boolean(true);
  for (auto [value, dim] : llvm::zip_equal(yield.getKeys(), k.roles.keyDims)) {
    auto key = value.getDefiningOp<KeyOp>();
    Val size = e(k.destSizes[dim]);
    likely.push_back(key ? point.getLikely(value) : point.get(value));
    isPlain =
        isPlain &
        e(likely.back())
            .below(key ? size.min(point.get(key.getSize())).max(0) : size);
  }
  likely.push_back(e.boolean(true));
  Value flag = k.op.getParameter("dropped");
  if (flag)
    isPlain = e(LLVM::ExpectOp::create(e, isPlain, e.boolean(true)));
  SmallVector<Value> keys = e.updateIf(~isPlain, likely, [&] {
    Point exact = point;
    SmallVector<Value> values = getKeys(exact);
    Val isKept = e.boolean(true);
    for (auto [key, dim] : llvm::zip_equal(values, k.roles.keyDims))
      isKept = e(key).below(k.destSizes[dim]) & isKept;
    if (flag)
      e.when(~isKept, [&] { emitSetFlag(e, flag); });
    values.push_back(isKept);
    return values;
  });
  Value isKept = keys.pop_back_val();
  return {keys, isKept};
}

void UpdateWriter::withKeys(Point &point, function_ref<void(ValueRange)> body) {
  auto found = findKeys(point);
  e.when(found.second, [&] { body(found.first); });
}

/// Updates elements that are known to be apart. Halves share one vector, since
/// converting them is most of their cost.
void UpdateWriter::emitTogether(MutableArrayRef<Point> points,
                                ValueRange keys) {
  Type type = k.dest.elementType;
  if (!(type.isF16() || type.isBF16()) || k.updates.getCombiner() ||
      k.updates.getReduction() == Reduction::None) {
    for (const Point &point : points)
      emitRow(point, keys, {});
    return;
  }
  auto toBits = [&](Value half) -> Value {
    return arith::BitcastOp::create(e, e.getI16Type(), half);
  };
  SmallVector<Value> indices, olds, updates;
  for (Point &point : points) {
    indices.push_back(k.dest.getIndex(e, k.getPosition(point, keys)));
    olds.push_back(toBits(k.dest.load(e, indices.back())));
    updates.push_back(toBits(point.getUpdate()));
  }
  auto halves = VectorType::get(static_cast<int64_t>(points.size()), type);
  VectorType bits = halves.clone(e.getI16Type());
  auto pack = [&](ValueRange lanes) -> Value {
    return arith::BitcastOp::create(
        e, halves, vector::FromElementsOp::create(e, bits, lanes));
  };
  Value old = pack(olds);
  Value all = arith::BitcastOp::create(e, bits, k.combine(old, pack(updates)));
  for (auto [lane, index] : llvm::enumerate(indices)) {
    Value one = vector::ExtractOp::create(e, all, static_cast<int64_t>(lane));
    k.dest.store(e, arith::BitcastOp::create(e, type, one), index);
  }
}

/// Slices that share a list of keys follow it together, which reads each key
/// once, and gives a frequent one several chains of updates to wait on. Returns
/// how many slices that was.
Val UpdateWriter::emitJoinedSlices(const Point &point, unsigned slices,
                                   unsigned list) {
  Val end = e(sizes[slices]) & -kScalarUnroll;
  e.loop(0, end, kScalarUnroll, [&](Val first) {
    e.loop(0, sizes[list], [&](Val at) {
      Point update = point.with(list, at);
      withKeys(update, [&](ValueRange keys) {
        SmallVector<Point> points;
        for (int64_t step : llvm::seq(kScalarUnroll))
          points.push_back(update.with(slices, first + step));
        emitTogether(points, keys);
      });
    });
  });
  return end;
}

/// Whether a few keys of `list` are all still the same some steps later. Null
/// if keeping a run in a register would not shorten the wait for each update.
Val UpdateWriter::hasLongRuns(const Point &point, unsigned list) {
  constexpr int64_t probes = 4, minRun = 8, minUpdates = 256;
  if (!isa<FloatType>(k.dest.elementType) || isFloatExtreme(k.updates) ||
      k.updates.getReduction() == Reduction::None ||
      !llvm::is_contained(k.roles.updateLoops, list) || k.roles.keyDims.empty())
    return {};
  Val size = e(sizes[list]), isLong = size >= minUpdates;
  auto probe = [&](Val number, ValueRange held) {
    Val at = size / probes * number, holds = e(held[0]);
    Point first = point.with(list, at), later = point.with(list, at + minRun);
    for (Value key : yield.getKeys())
      holds = e(first.getLikely(key)).eq(later.getLikely(key)) & holds;
    return SmallVector<Value>{holds};
  };
  return e(e.fold(0, isLong.select(e.index(probes), 0), 1, isLong, probe)[0]);
}

/// An element that is updated again comes from a register, not from the store.
void UpdateWriter::emitRuns(const Point &point, unsigned list) {
  SmallVector<Value> none = {e.index(-1), emitZero(e, k.dest.elementType)};
  e.fold(0, sizes[list], 1, none, [&](Val at, ValueRange last) {
    Point update = point.with(list, at);
    auto found = findKeys(update);
    return e.updateIf(found.second, last, [&] {
      Val index = k.dest.getIndex(e, k.getPosition(update, found.first));
      Value old = e.choose(
          LLVM::ExpectOp::create(e, index.eq(last[0]), e.boolean(true)),
          [&] { return last[1]; }, [&] { return k.dest.load(e, index); });
      Value value = combine(old, update.getUpdate());
      k.dest.store(e, value, index);
      return SmallVector<Value>{index, value};
    });
  });
}

/// Runs the loops `order`, of which the first `keyed` determine the keys.
void UpdateWriter::emitKeyedLoops(Point point, ArrayRef<unsigned> order,
                                  size_t keyed) {
  if (keyed == 0)
    return withKeys(point,
                    [&](ValueRange keys) { emitRow(point, keys, order); });
  unsigned loop = order.front();
  point.hoist(yield.getKeys());
  auto emitInner = [&](Val at) {
    prefetchNextRun(k, point, order, at, e(sizes[order.back()]));
    emitKeyedLoops(point.with(loop, at), order.drop_front(), keyed - 1);
  };
  Val size = e(sizes[loop]);
  if (k.limit && keyed == 1 && k.roles.batchLoops.empty()) {
    Val last = e(k.limit) - 1, ahead = last.min(k.ahead).max(0);
    // No earlier list has prefetched the first rows of this one.
    e.loop(0, ahead,
           [&](Val at) { prefetchRow(k, point.with(loop, at), width); });
    return e.loop(0, size, [&](Val at) {
      prefetchRow(k, point.with(loop, (at + ahead).min(last)), width);
      emitInner(at);
    });
  }
  // Around a single element, loop control is a large part of the work.
  Val unrolled = e.index(0);
  if (order.size() == 1) {
    if (Val inRuns = hasLongRuns(point, loop)) {
      e.when(inRuns, [&] { emitRuns(point, loop); });
      size = inRuns.select(0, size);
    }
    unrolled = size & -kScalarUnroll;
    e.loop(0, unrolled, kScalarUnroll, [&](Val at) {
      prefetchNextSlice(k, point, loop, at);
      for (int64_t step : llvm::seq(kScalarUnroll))
        emitInner(at + step);
    });
  } else if (order.size() == 2 && llvm::is_contained(k.roles.rowLoops, loop) &&
             llvm::is_contained(k.roles.updateLoops, order[1])) {
    unrolled = emitJoinedSlices(point, loop, order[1]);
  }
  e.loop(unrolled, size, emitInner);
}

void UpdateWriter::emit() {
  SmallVector<unsigned> order;
  for (unsigned loop : llvm::seq<unsigned>(sizes.size()))
    if (loop != k.innerLoop)
      order.push_back(loop);
  size_t keyed = order.size();
  while (keyed > 0 && llvm::is_contained(k.roles.rowLoops, order[keyed - 1]))
    --keyed;
  if (k.innerLoop)
    order.push_back(*k.innerLoop);

  // Hoisted loads are in bounds only if some point of the nest executes them.
  Val isNonEmpty = e.boolean(true);
  for (Value size : sizes)
    isNonEmpty = isNonEmpty & (e(size) > 0);
  e.when(isNonEmpty, [&] {
    forEachRepeatClass([&] {
      forEachWidthClass(
          [&] { emitKeyedLoops(k.getOrigin(k.updates), order, keyed); });
    });
  });
}

void cpu::emitUpdates(Kernel &k) { UpdateWriter(k).emit(); }
