//===- Registers.cpp - Updates that are combined in registers -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

namespace {
/// One vector of a row.
struct Register {
  /// Where it starts along the inner loop; null if there is none.
  Value at;
  Lanes lanes;
};
/// A few vectors of a row, which are carried through the updates together.
using Tile = ArrayRef<Register>;
using Step = function_ref<SmallVector<Value>(const Point &, ValueRange)>;

class RowBuilder {
public:
  /// With `withMaps`, a tile starts as the init and ends as the finish.
  RowBuilder(Kernel &k, bool withMaps);
  void emit();

private:
  Point enter(const Point &point, const Register &piece) const {
    return piece.at ? point.with(*k.innerLoop, piece.at, piece.lanes) : point;
  }
  Value evaluateMap(GenericOp map, ValueRange position, Lanes active,
                    Value old);
  SmallVector<Value> fold(const Point &point, ArrayRef<unsigned> order,
                          ValueRange values, Step step);
  Value reduceAcrossLanes(const Point &origin, int64_t across, Value initial);
  SmallVector<Value> reduceInOrder(const Point &row, Tile tile, int64_t across,
                                   ValueRange initial);
  void prefetch(const Point &row, Val slot, Tile tile);
  SmallVector<Value> applyUpdates(const Point &row, Tile tile,
                                  SmallVector<Value> values);
  void emitTile(const Point &row, Tile tile, Value stream = nullptr);
  void emitRun(const Point &row);

  Kernel &k;
  Emitter &e;
  GenericOp init, finish;
  SmallVector<Value> sizes;
  int64_t lanes;
  bool overwrites;
};
} // namespace

RowBuilder::RowBuilder(Kernel &k, bool withMaps)
    : k(k), e(k.e), init(withMaps ? k.init : nullptr),
      finish(withMaps ? k.finish : nullptr), sizes(k.mergeRowLoops(withMaps)),
      lanes(k.innerLanes),
      overwrites(k.updates.getReduction() == Reduction::None) {
  for (GenericOp map : {init, finish})
    if (map)
      lanes = std::min(lanes, k.getMapLanes(map));
}

Value RowBuilder::evaluateMap(GenericOp map, ValueRange position, Lanes active,
                              Value old) {
  Point point = k.getPoint(map, position, active);
  if (old)
    point.replaceLoads(map.getDest(), old);
  return e.broadcastLike(point.getUpdate(), active.getType(k.dest.elementType));
}

/// Carries `values` through the loops `order`, with `step` innermost.
SmallVector<Value> RowBuilder::fold(const Point &point,
                                    ArrayRef<unsigned> order, ValueRange values,
                                    Step step) {
  if (order.empty())
    return step(point, values);
  // Of overwrites, only the last counts.
  Val size = e(sizes[order.front()]);
  return e.fold(overwrites ? (size - 1).max(0) : e.index(0), size, 1, values,
                [&](Val at, ValueRange carried) {
                  return fold(point.with(order.front(), at), order.drop_front(),
                              carried, step);
                });
}

/// Reduces into one element with partial results in the lanes of a vector,
/// which only an order-free reduction allows.
Value RowBuilder::reduceAcrossLanes(const Point &origin, int64_t across,
                                    Value initial) {
  ArrayRef<unsigned> order = k.roles.updateLoops;
  Val size = e(sizes[order.back()]), wholeEnd = size & -across;
  Val identity = e.broadcastLike(emitIdentity(e, k.updates.getReduction(),
                                              k.updates.getIsUnsigned(),
                                              initial.getType()),
                                 VectorType::get(across, initial.getType()));
  auto reduceRun = [&](const Point &point, ValueRange partial) {
    auto getUpdate = [&](Value at, Lanes active) {
      return point.with(order.back(), at, active).getUpdate();
    };
    Value whole =
        e.fold(0, wholeEnd, across, partial, [&](Val at, ValueRange sum) {
          return SmallVector<Value>{k.combine(sum[0], getUpdate(at, {across}))};
        })[0];
    auto addTail = [&] {
      Lanes tail = {across, vector::CreateMaskOp::create(
                                e, VectorType::get(across, e.getI1Type()),
                                Value(size - wholeEnd))};
      return e(tail.mask).select(k.combine(whole, getUpdate(wholeEnd, tail)),
                                 whole);
    };
    return SmallVector<Value>{
        e.choose(wholeEnd < size, addTail, [&] { return whole; })};
  };
  Value partial = fold(origin, order.drop_back(), identity, reduceRun)[0];
  for (int64_t width = across / 2; width > 0; width /= 2) {
    auto getHalf = [&](int64_t offset) {
      return vector::ExtractStridedSliceOp::create(e, partial, offset, width,
                                                   1);
    };
    Value low = getHalf(0);
    partial = k.combine(low, getHalf(width));
  }
  return k.combine(initial, vector::ExtractOp::create(e, partial, 0));
}

/// The columns of four vectors, each as a vector of four. The first two steps
/// stay within groups of four lanes, where shuffles are cheapest.
static SmallVector<Value> transposeFour(Emitter &e, ArrayRef<Value> rows,
                                        int64_t lanes) {
  auto mix = [&](Value a, Value b, std::array<int64_t, 4> group) -> Value {
    auto picks = llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
      int64_t pick = group[lane % 4];
      return (lane & -4) + pick % 4 + pick / 4 * lanes;
    });
    return vector::ShuffleOp::create(e, a, b, picks);
  };
  SmallVector<Value> groups, columns;
  for (int64_t at : {0, 2}) {
    Value top = mix(rows[0], rows[1], {at, at + 4, at + 1, at + 5});
    Value bottom = mix(rows[2], rows[3], {at, at + 4, at + 1, at + 5});
    groups.push_back(mix(top, bottom, {0, 1, 4, 5}));
    groups.push_back(mix(top, bottom, {2, 3, 6, 7}));
  }
  for (int64_t lane : llvm::seq(lanes))
    columns.push_back(vector::ExtractStridedSliceOp::create(e, groups[lane % 4],
                                                            lane & -4, 4, 1));
  return columns;
}

/// Reduces along the contiguous axis without changing the order: the updates of
/// each element are computed as vectors, which are then turned on their side.
SmallVector<Value> RowBuilder::reduceInOrder(const Point &row, Tile tile,
                                             int64_t across,
                                             ValueRange initial) {
  ArrayRef<unsigned> order = k.roles.updateLoops;
  Val size = e(sizes[order.back()]), wholeEnd = size & -across;
  Type type = k.dest.elementType;
  bool isPacked = tile.size() == 4 && across >= 4;
  auto getUpdates = [&](const Point &point, Val at, Lanes active) {
    return llvm::map_to_vector(tile, [&](const Register &piece) -> Value {
      Point own = enter(point, piece).with(order.back(), at, active);
      return e.broadcastLike(own.getUpdate(), active.getType(type));
    });
  };
  auto reduceRun = [&](const Point &point, ValueRange before) {
    SmallVector<Value> sums(before);
    if (isPacked)
      sums = {
          vector::FromElementsOp::create(e, VectorType::get(4, type), sums)};
    sums = e.fold(0, wholeEnd, across, sums, [&](Val at, ValueRange old) {
      SmallVector<Value> updates = getUpdates(point, at, {across}), next(old);
      if (isPacked)
        for (Value column : transposeFour(e, updates, across))
          next[0] = k.combine(next[0], column);
      else
        for (auto [sum, update] : llvm::zip_equal(next, updates))
          for (int64_t lane : llvm::seq(across))
            sum = k.combine(sum, vector::ExtractOp::create(e, update, lane));
      return next;
    });
    if (isPacked)
      sums = llvm::map_to_vector(llvm::seq<int64_t>(4), [&](int64_t lane) {
        return Value(vector::ExtractOp::create(e, sums[0], lane));
      });
    return e.fold(wholeEnd, size, 1, sums, [&](Val at, ValueRange old) {
      SmallVector<Value> next = getUpdates(point, at, {});
      for (auto [update, sum] : llvm::zip_equal(next, old))
        update = k.combine(sum, update);
      return next;
    });
  };
  return fold(row, order.drop_back(), initial, reduceRun);
}

void RowBuilder::prefetch(const Point &row, Val slot, Tile tile) {
  auto getLater = [&](int64_t stages) {
    Val distance = e(k.ahead).max(0) * stages;
    return row.with(0, (distance + slot).min((e(k.limit) - 1).max(0)));
  };
  int64_t width = 0;
  for (const Register &piece : tile)
    width += piece.lanes.count;
  // What the row's address depends on is fetched one stage earlier.
  Value update = k.updates.getYield().getValue();
  Register first = {tile.front().at, {}};
  enter(getLater(2), first).prefetchAddresses(update);
  enter(getLater(1), first)
      .prefetch(update, k.innerLoop, {e.index(width)}, Loads::Far);
}

SmallVector<Value> RowBuilder::applyUpdates(const Point &row, Tile tile,
                                            SmallVector<Value> values) {
  GenericOp op = k.updates;
  int64_t across = 1;
  if (lanes == 1 && !k.limit && !overwrites)
    across = getLaneCount(op, op.getYield().getValue(),
                          k.roles.updateLoops.back(), k.buffers, k.vectorBits);
  if (across > 1) {
    if (!op.isOrderFree() || op.getReduction() == Reduction::Sub)
      return reduceInOrder(row, tile, across, values);
    for (auto [piece, value] : llvm::zip_equal(tile, values))
      value = reduceAcrossLanes(enter(row, piece), across, value);
    return values;
  }
  return fold(
      row, k.roles.updateLoops, values, [&](Point point, ValueRange old) {
        if (k.limit)
          prefetch(row, e(point.get(op.getBody()->getArgument(0))), tile);
        point.hoist(op.getYield().getValue());
        SmallVector<Value> results;
        for (auto [piece, value] : llvm::zip_equal(tile, old))
          results.push_back(k.combine(value, enter(point, piece).getUpdate()));
        return results;
      });
}

void RowBuilder::emitTile(const Point &row, Tile tile, Value stream) {
  Val isOverwritten = e.boolean(overwrites);
  for (unsigned loop : k.roles.updateLoops)
    isOverwritten = (e(sizes[loop]) > 0) & isOverwritten;

  SmallVector<SmallVector<Value>> positions;
  SmallVector<Value> values;
  for (const Register &piece : tile) {
    Point point = enter(row, piece);
    ArrayRef<Value> position = positions.emplace_back(k.getPosition(point, {}));
    auto readInitial = [&] {
      return init ? evaluateMap(init, position, piece.lanes, nullptr)
                  : k.dest.load(e, k.dest.getIndex(e, position), piece.lanes);
    };
    auto skipInitial = [&] {
      return e.broadcastLike(emitZero(e, k.dest.elementType),
                             piece.lanes.getType(k.dest.elementType));
    };
    values.push_back(overwrites
                         ? e.choose(isOverwritten, skipInitial, readInitial)
                         : readInitial());
  }
  values = applyUpdates(row, tile, values);
  if (finish)
    for (auto [piece, position, value] :
         llvm::zip_equal(tile, positions, values))
      value = evaluateMap(finish, position, piece.lanes, value);
  auto store = [&](bool streams) {
    for (auto [piece, position, value] :
         llvm::zip_equal(tile, positions, values))
      k.dest.store(e, value, k.dest.getIndex(e, position), piece.lanes,
                   streams);
  };
  e.when(
      stream ? stream : e.boolean(false), [&] { store(true); },
      [&] { store(false); });
}

/// Cuts the inner loop into tiles.
void RowBuilder::emitRun(const Point &row) {
  auto cut = [&](Val begin, int64_t width) {
    SmallVector<Register> tile;
    for (int64_t at = 0; at < width; at += lanes)
      tile.push_back(
          {begin + at, getPartialLanes(e, e.index(width - at), lanes)});
    return tile;
  };
  Val size = e(sizes[*k.innerLoop]), begin = e.index(0);
  int64_t tileWidth = k.getTileWidth(lanes);
  std::optional<int64_t> width = getConstantIntValue(size);
  // Only whole cache lines bypass the cache.
  Value stream = k.canStream(lanes) ? k.stream : nullptr;
  auto getMisalignment = [&] {
    Point first = row.with(*k.innerLoop, begin);
    return k.dest.getMisalignment(e,
                                  k.dest.getIndex(e, k.getPosition(first, {})));
  };
  if (width == 0)
    return;
  if (width && *width <= tileWidth) {
    bool isLines = *width * k.dest.elementBytes % kCacheLineBytes == 0;
    return emitTile(row, cut(begin, *width),
                    stream && isLines ? getMisalignment().eq(0) & stream
                                      : Value());
  }

  // Each tile walks all updates, so what is left of the row goes as one.
  if (width && *width % tileWidth > lanes) {
    Val end = e.index(*width & -tileWidth);
    e.loop(0, end, tileWidth,
           [&](Val at) { emitTile(row, cut(at, tileWidth)); });
    return emitTile(row, cut(end, *width % tileWidth));
  }

  if (stream)
    begin = e(stream).select(getMisalignment().min(size), 0);
  Val end = begin + ((size - begin) & -tileWidth);
  e.loop(begin, end, tileWidth,
         [&](Val at) { emitTile(row, cut(at, tileWidth), stream); });
  if (int64_t half = tileWidth / 2; lanes > 1) {
    Val fits = size - end >= half;
    e.when(fits, [&] { emitTile(row, cut(end, half), stream); });
    end = fits.select(end + half, end);
  }
  // One loop serves what is left on both sides of the whole tiles.
  Val headSteps = begin.ceilDiv(lanes);
  e.loop(0, headSteps + (size - end).ceilDiv(lanes), [&](Val step) {
    Val isHead = step < headSteps;
    Val at = isHead.select(step * lanes, end + (step - headSteps) * lanes);
    emitTile(row, Register{at, getPartialLanes(
                                   e, isHead.select(begin, size) - at, lanes)});
  });
}

void RowBuilder::emit() {
  ArrayRef<unsigned> outer =
      ArrayRef(k.roles.rowLoops).drop_back(k.innerLoop.has_value());
  e.loopNest(llvm::map_to_vector(outer, [&](unsigned at) { return sizes[at]; }),
             [&](ValueRange position) {
               Point row = k.getOrigin(k.updates);
               for (auto [loop, at] : llvm::zip_equal(outer, position))
                 row = row.with(loop, at);
               k.innerLoop ? emitRun(row) : emitTile(row, Register());
             });
}

void cpu::emitInRegisters(Kernel &k) {
  // The maps span the destination, which the updates need not.
  bool spansDest = llvm::all_of(
      llvm::zip_equal(k.updates.getBinding(), k.destSizes), [&](auto dim) {
        return isEqualConstantIntOrValue(k.loopSizes[std::get<0>(dim)],
                                         std::get<1>(dim));
      });
  if (k.init && !spansDest)
    emitMap(k, k.init);
  RowBuilder(k, /*withMaps=*/spansDest).emit();
  if (k.finish && !spansDest)
    emitMap(k, k.finish);
}
