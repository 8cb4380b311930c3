//===- Updates.cpp - Loop nests of scatters -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Nests.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Conversion/Common/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

constexpr int64_t kScalarUnroll = 4;

//===----------------------------------------------------------------------===//
// Updates that are combined in memory
//===----------------------------------------------------------------------===//

static void combineInto(Kernel &k, Point point, ValueRange keys, Lanes lanes,
                        const FlatBuffer &target) {
  Val index = target.getIndex(k.e, k.getPosition(point, keys));
  Value value = point.getUpdate();
  if (k.scatter.getReduction() != Reduction::None)
    value = k.combine(target.load(k.e, index, lanes), value);
  target.store(k.e, value, index, lanes);
}

/// Runs the row loops `order`, once the keys are known to be in range.
static void emitRowLoops(Kernel &k, Point point, ValueRange keys,
                         ArrayRef<unsigned> order, const Box &loops,
                         const FlatBuffer &target, Lanes lanes = {}) {
  if (order.empty())
    return combineInto(k, point, keys, lanes, target);
  unsigned loop = order.front();
  point.hoist(k.scatter.getYield().getValue());
  forEachVector(k.e, loops[loop], loop == k.innerLoop ? k.innerLanes : 1,
                [&](Val at, Lanes active) {
                  emitRowLoops(k, point.with(loop, at, active), keys,
                               order.drop_front(), loops, target, active);
                });
}

void cpu::emitRow(Kernel &k, const Point &point, ValueRange keys,
                  const Box &loops) {
  emitRowLoops(k, point, keys, k.roles.rowLoops, loops, k.dest);
}

void cpu::prefetchRow(Kernel &k, const Point &update, ValueRange keys,
                      const Box &loops) {
  Emitter &e = k.e;
  Point point = update;
  for (unsigned loop : k.roles.rowLoops)
    point = point.with(loop, e.index(0));
  Value width =
      k.innerLanes > 1 ? loops[*k.innerLoop].getLengthBound(e) : e.index(1);
  point.prefetch(k.scatter.getYield().getValue(), k.innerLoop, width);
  k.dest.prefetch(e, k.dest.getIndex(e, k.getPosition(point, keys)), width);
}

/// Prefetches the operands of a later iteration of `outer`, if `inner` walks
/// only a short run of them before it jumps.
static void prefetchNextRun(Kernel &k, const Point &point, unsigned outer,
                            Val at, unsigned inner, const Box &loops) {
  constexpr int64_t ahead = 16;
  Val length = loops[inner].end - loops[inner].begin;
  k.e.when(length < k.loopSizes[inner], [&] {
    Point next = point.with(outer, at + ahead).with(inner, loops[inner].begin);
    for (Value value : k.scatter.getYield()->getOperands())
      next.prefetch(value, inner, length, Loads::Direct);
  });
}

/// Runs the loops `order`, of which the first `keyed` determine the keys.
static void emitKeyedLoops(Kernel &k, Point point, ArrayRef<unsigned> order,
                           size_t keyed, const Box &loops,
                           const FlatBuffer &target) {
  if (keyed == 0)
    return k.ifKept(point, [&](ValueRange keys) {
      emitRowLoops(k, point, keys, order, loops, target);
    });
  unsigned loop = order.front();
  point.hoist(k.scatter.getYield().getKeys());
  auto emitInner = [&](Val at) {
    if (order.size() == 2 && llvm::is_contained(k.roles.batchLoops, order[1]))
      prefetchNextRun(k, point, loop, at, order[1], loops);
    emitKeyedLoops(k, point.with(loop, at), order.drop_front(), keyed - 1,
                   loops, target);
  };
  // Around a single element, loop control is a large part of the work.
  Interval range = loops[loop];
  if (order.size() == 1) {
    Val end = range.end - ((range.end - range.begin) & (kScalarUnroll - 1));
    k.e.loop(range.begin, end, kScalarUnroll, [&](Val at) {
      for (int64_t step : llvm::seq(kScalarUnroll))
        emitInner(at + step);
    });
    range.begin = end;
  }
  k.e.loop(range.begin, range.end, emitInner);
}

//===----------------------------------------------------------------------===//
// Updates that are combined in registers
//===----------------------------------------------------------------------===//

Point RowTile::enter(Point point) const {
  for (auto [loop, at] : outer)
    point = point.with(loop, at);
  return point;
}

Point RowTile::enter(Kernel &k, const Point &entered,
                     const Piece &piece) const {
  return piece.at ? entered.with(*k.innerLoop, piece.at, piece.lanes) : entered;
}

SmallVector<Value> RowTile::combine(Kernel &k, const Point &point,
                                    ValueRange values) const {
  Point entered = enter(point);
  entered.hoist(k.scatter.getYield().getValue());
  SmallVector<Value> results;
  for (auto [piece, value] : llvm::zip_equal(pieces, values))
    results.push_back(k.combine(value, enter(k, entered, piece).getUpdate()));
  return results;
}

static void forEachInnerTile(Kernel &k, RowTile tile, Interval range,
                             ValueRange keys, int64_t lanes, Value stream,
                             function_ref<void(const RowTile &)> body) {
  Emitter &e = k.e;
  auto run = [&](SmallVector<RowTile::Piece> pieces, Value streams) {
    tile.pieces = std::move(pieces);
    tile.stream = streams;
    body(tile);
  };
  int64_t tileWidth = k.getTileWidth(lanes);
  auto cut = [&](Val begin, int64_t width) {
    SmallVector<RowTile::Piece> pieces;
    for (int64_t at = 0; at < width; at += lanes)
      pieces.push_back(
          {begin + at, getPartialLanes(e, e.index(width - at), lanes)});
    return pieces;
  };
  std::optional<int64_t> width = getConstantIntValue(range.end - range.begin);
  if (width && *width <= tileWidth)
    return *width > 0 ? run(cut(range.begin, *width), nullptr) : void();

  Val begin = range.begin;
  if (stream) {
    Point first = tile.enter(k.getOrigin(k.scatter)).with(*k.innerLoop, begin);
    Val skip = k.dest.getMisalignment(
        e, k.dest.getIndex(e, k.getPosition(first, keys)));
    begin = e(stream).select((begin + skip).min(range.end), begin);
  }
  Val end = begin + ((range.end - begin).max(0) & -tileWidth);
  e.loop(begin, end, tileWidth,
         [&](Val at) { run(cut(at, tileWidth), stream); });
  // One loop serves what is left on both sides of the whole tiles.
  Val headSteps = (begin - range.begin).ceilDiv(lanes);
  e.loop(0, headSteps + (range.end - end).ceilDiv(lanes), [&](Val step) {
    Val isHead = step < headSteps;
    Val at = isHead.select(range.begin + step * lanes,
                           end + (step - headSteps) * lanes);
    run({{at, getPartialLanes(e, isHead.select(begin, range.end) - at, lanes)}},
        nullptr);
  });
}

void cpu::forEachRowTile(Kernel &k, const Box &loops, ValueRange keys,
                         int64_t lanes, Value stream,
                         function_ref<void(const RowTile &)> body) {
  ArrayRef<unsigned> outer =
      ArrayRef(k.roles.rowLoops).drop_back(k.innerLoop.has_value());
  Box box =
      llvm::map_to_vector(outer, [&](unsigned loop) { return loops[loop]; });
  forEachInBox(k.e, box, 1, [&](ValueRange position, Lanes) {
    RowTile tile;
    for (auto [loop, at] : llvm::zip_equal(outer, position))
      tile.outer.emplace_back(loop, at);
    if (k.innerLoop)
      return forEachInnerTile(k, tile, loops[*k.innerLoop], keys, lanes, stream,
                              body);
    tile.pieces.push_back({});
    body(tile);
  });
}

using Step = function_ref<SmallVector<Value>(const Point &, ValueRange)>;

/// Carries `values` through the loops `order`, with `step` innermost.
static SmallVector<Value> foldLoops(Kernel &k, const Point &point,
                                    ArrayRef<unsigned> order, const Box &loops,
                                    ValueRange values, Step step) {
  if (order.empty())
    return step(point, values);
  const Interval &range = loops[order.front()];
  return k.e.fold(range.begin, range.end, 1, values,
                  [&](Val at, ValueRange carried) {
                    return foldLoops(k, point.with(order.front(), at),
                                     order.drop_front(), loops, carried, step);
                  });
}

/// Reduces into one element with partial results in the lanes of a vector,
/// which only an order-free reduction allows.
static Value reduceAcrossLanes(Kernel &k, const Point &origin, const Box &loops,
                               int64_t lanes, Value initial) {
  Emitter &e = k.e;
  GenericOp op = k.scatter;
  ArrayRef<unsigned> order = k.roles.updateLoops;
  Interval range = loops[order.back()];
  Val identity = e.broadcastLike(
      emitIdentity(e, op.getReduction(), op.getIsUnsigned(), initial.getType()),
      VectorType::get(lanes, initial.getType()));
  auto reduceRun = [&](const Point &point, ValueRange partial) {
    Val wholeEnd = range.end - ((range.end - range.begin) & (lanes - 1));
    auto getUpdate = [&](Value at, Lanes active) {
      return point.with(order.back(), at, active).getUpdate();
    };
    Value whole = e.fold(
        range.begin, wholeEnd, lanes, partial, [&](Val at, ValueRange sum) {
          return SmallVector<Value>{k.combine(sum[0], getUpdate(at, {lanes}))};
        })[0];
    auto addTail = [&] {
      Lanes tail = {lanes, vector::CreateMaskOp::create(
                               e, VectorType::get(lanes, e.getI1Type()),
                               Value(range.end - wholeEnd))};
      return e(tail.mask).select(k.combine(whole, getUpdate(wholeEnd, tail)),
                                 whole);
    };
    return SmallVector<Value>{
        e.choose(wholeEnd < range.end, addTail, [&] { return whole; })};
  };
  Value partial =
      foldLoops(k, origin, order.drop_back(), loops, identity, reduceRun)[0];
  for (int64_t width = lanes / 2; width > 0; width /= 2) {
    auto getHalf = [&](int64_t offset) {
      return vector::ExtractStridedSliceOp::create(e, partial, offset, width,
                                                   1);
    };
    Value low = getHalf(0);
    partial = k.combine(low, getHalf(width));
  }
  return k.combine(initial, vector::ExtractOp::create(e, partial, 0));
}

/// With no keys, all updates of a row are known to meet in it.
static void emitReduction(Kernel &k, const Box &loops,
                          const FlatBuffer &target) {
  Emitter &e = k.e;
  GenericOp op = k.scatter;
  int64_t lanesAcross = 1;
  if (k.innerLanes == 1 && op.isOrderFree() &&
      op.getReduction() != Reduction::Sub)
    lanesAcross =
        getLaneCount(op, op.getYield().getValue(), k.roles.updateLoops.back(),
                     k.buffers, k.vectorBits);
  forEachRowTile(k, loops, {}, k.innerLanes, nullptr, [&](const RowTile &tile) {
    Point origin = tile.enter(k.getOrigin(op));
    SmallVector<Value> indices, values;
    for (const RowTile::Piece &piece : tile.pieces) {
      Point point = tile.enter(k, origin, piece);
      indices.push_back(target.getIndex(e, k.getPosition(point, {})));
      values.push_back(target.load(e, indices.back(), piece.lanes));
    }
    if (lanesAcross > 1)
      for (auto [piece, value] : llvm::zip_equal(tile.pieces, values))
        value = reduceAcrossLanes(k, tile.enter(k, origin, piece), loops,
                                  lanesAcross, value);
    else
      values = foldLoops(k, origin, k.roles.updateLoops, loops, values,
                         [&](const Point &point, ValueRange carried) {
                           return tile.combine(k, point, carried);
                         });
    for (auto [piece, index, value] :
         llvm::zip_equal(tile.pieces, indices, values))
      target.store(e, value, index, piece.lanes);
  });
}

void cpu::emitUpdates(Kernel &k, const Box &loops, const FlatBuffer &target) {
  // Hoisted loads are in bounds only if some point of the nest executes them.
  Val isNonEmpty = k.e.boolean(true);
  for (const Interval &range : loops)
    isNonEmpty = isNonEmpty & (range.begin < range.end);

  SmallVector<unsigned> order;
  for (unsigned loop : llvm::seq<unsigned>(loops.size()))
    if (loop != k.innerLoop)
      order.push_back(loop);
  size_t keyed = order.size();
  while (keyed > 0 && llvm::is_contained(k.roles.rowLoops, order[keyed - 1]))
    --keyed;
  if (k.innerLoop)
    order.push_back(*k.innerLoop);

  k.e.when(isNonEmpty, [&] {
    if (k.roles.keyDims.empty() && !k.roles.updateLoops.empty())
      return emitReduction(k, loops, target);
    emitKeyedLoops(k, k.getOrigin(k.scatter), order, keyed, loops, target);
  });
}
