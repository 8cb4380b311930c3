//===- Maps.cpp - Loop nests of maps --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Contiguity.h"
#include "Kernel.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/IR/Overlap.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// Streaming a shorter run would leave most of its lines written in part.
constexpr int64_t kMinStreamedLines = 2;
/// In a shorter gathered row, finding the whole lines costs more than it saves.
constexpr int64_t kMinStreamedRowBytes = 512;
constexpr int64_t kGatheredRowsAhead = 16, kShortRowsAhead = 64;
/// A table of this size stays in the core's cache, and needs no prefetches.
constexpr int64_t kCachedTableBytes = 256 << 10;
constexpr int64_t kGatherUnroll = 4;

namespace {
class MapWriter {
public:
  MapWriter(Kernel &k, GenericOp map)
      : k(k), e(k.e), map(map), value(map.getYield().getValue()),
        sizes(k.destSizes), lanes(k.getMapLanes(map)),
        gathers(!k.updates && !map.getBody()->getOps<KeyOp>().empty()),
        gathersRows(gathers && sizes.size() >= 2 && lanes > 1) {}

  void emit();

private:
  void write(const Point &row, ValueRange outer, Val at, Lanes active,
             bool streams = false);
  void store(Value element, ValueRange position, Lanes active, bool streams);
  void writeStreamed(const Point &row, ValueRange outer);
  void prefetchLaterRun(ValueRange outer, Width width);
  void writeRows(Width width, bool mayStream);
  void writeRowPairs();
  void writeGatheredRows(bool mayStream);

  Kernel &k;
  Emitter &e;
  GenericOp map;
  Value value;
  SmallVector<Value> sizes;
  int64_t lanes;
  bool gathers, gathersRows, maySpill = false;
  Value hasFarRows;
};
} // namespace

/// `outer` is the position in all but the last dimension, which `row` has
/// bound.
void MapWriter::write(const Point &row, ValueRange outer, Val at, Lanes active,
                      bool streams) {
  if (k.ahead && !k.updates && outer.empty() && active.count > 1 &&
      !active.mask)
    row.with(0, at + k.ahead)
        .prefetch(value, std::nullopt, {e.index(1)}, Loads::Direct);
  SmallVector<Value> position(outer);
  position.push_back(at);
  Value element = row.with(outer.size(), at, active).getUpdate();
  store(element, position, active, streams);
}

/// The end of a gathered row is stored as a whole vector if what it spills over
/// is written later, and read by nothing.
void MapWriter::store(Value element, ValueRange position, Lanes active,
                      bool streams) {
  Val index = k.dest.getIndex(e, position), spills = e.boolean(false);
  auto readsDest = [&](memref::LoadOp load) {
    return WalkResult(failure(mayOverlap(load.getMemRef(), k.op.getDest())));
  };
  if (maySpill && active.mask && !map.walk(readsDest).wasInterrupted()) {
    size_t row = sizes.size() - 2;
    Val left = (e(sizes[row]) - position[row]) * sizes.back() - position.back();
    spills = e(k.dest.strides[row]).eq(sizes.back()) & (left >= active.count);
  }
  e.when(
      spills, [&] { k.dest.store(e, element, index, {active.count}); },
      [&] { k.dest.store(e, element, index, active, streams); });
}

/// The whole lines in the middle stream, and the two ends share one loop.
void MapWriter::writeStreamed(const Point &row, ValueRange outer) {
  SmallVector<Value> first(outer);
  first.push_back(e.index(0));
  int64_t line = kCacheLineBytes / k.dest.elementBytes;
  Val size = e(sizes.back());
  Val begin = k.dest.getMisalignment(e, k.dest.getIndex(e, first));
  Val length = (size - begin) & -line;
  Val streams = (length >= kMinStreamedLines * line) & k.stream;
  begin = streams.select(begin, size);
  Val end = streams.select(begin + length, size);
  e.loop(begin, end, lanes,
         [&](Val at) { write(row, outer, at, {lanes}, /*streams=*/true); });
  e.loop(0, streams.select(e.index(2), 1), [&](Val side) {
    Stretch part = {side.eq(0).select(0, end), side.eq(0).select(begin, size)};
    forEachVector(e, part, lanes,
                  [&](Val at, Lanes active) { write(row, outer, at, active); });
  });
}

/// The hardware follows neither a gather nor a block of columns from one row to
/// the next.
void MapWriter::prefetchLaterRun(ValueRange outer, Width width) {
  if (outer.empty())
    return;
  size_t row = outer.size() - 1;
  auto prefetch = [&](Val at, Loads which) {
    SmallVector<Value> later(outer.drop_back());
    later.append({at, e.index(0)});
    k.getPoint(map, later, {}).prefetch(value, row + 1, width, which);
  };
  // Nor does it keep up with the short rows beside a gather.
  if (gathersRows && width.atMost)
    prefetch(e(outer[row]) + kShortRowsAhead, Loads::Direct);
  if (gathersRows)
    e.when(hasFarRows, [&] {
      prefetch((e(outer[row]) + kGatheredRowsAhead).min(e(sizes[row]) - 1),
               Loads::Indirect);
    });
  else if (k.ahead && map == k.init)
    e.when(e(k.ahead) > 0,
           [&] { prefetch(e(outer[row]) + k.ahead, Loads::Direct); });
}

void MapWriter::writeRows(Width width, bool mayStream) {
  maySpill = gathersRows && !mayStream;
  e.loopNest(ArrayRef(sizes).drop_back(), [&](ValueRange outer) {
    Point row = k.getPoint(map, outer, {});
    row.hoist(value);
    prefetchLaterRun(outer, width);
    if (mayStream)
      return writeStreamed(row, outer);
    auto writeAt = [&](Val at, Lanes active) { write(row, outer, at, active); };
    if (!gathers || width.atMost || getConstantIntValue(width.size))
      return forEachVector(e, width, lanes, writeAt);
    // Around one load and one store, loop control is much of the work.
    int64_t step = kGatherUnroll * lanes;
    Val end = width.size & -step;
    forEachVector(e, Width{end, 0, step}, lanes, writeAt);
    forEachVector(e, Stretch{end, width.size}, lanes, writeAt);
  });
}

/// Writes rows of at most half a vector two at a time. An odd last row pairs
/// with itself.
void MapWriter::writeRowPairs() {
  maySpill = true;
  Val rows = e(sizes[sizes.size() - 2]);
  Lanes half = getPartialLanes(e, sizes.back(), lanes / 2);
  e.loopNest(ArrayRef(sizes).drop_back(2), [&](ValueRange outer) {
    e.loop(0, rows, 2, [&](Val first) {
      SmallVector<Point> points;
      SmallVector<SmallVector<Value>> positions;
      for (Val row : {first, (first + 1).min(rows - 1)}) {
        SmallVector<Value> position(outer);
        position.push_back(row);
        prefetchLaterRun(position, {e.index(1), 1});
        position.push_back(e.index(0));
        points.push_back(k.getPoint(map, position, half));
        positions.push_back(position);
      }
      Value both = points[0].getUpdateWith(points[1]);
      for (auto [number, position] : llvm::enumerate(positions))
        store(vector::ExtractStridedSliceOp::create(
                  e, both, number * half.count, half.count, 1),
              position, half, /*streams=*/false);
    });
  });
}

/// Rows that are gathered do not merge, so short ones get code of their own.
void MapWriter::writeGatheredRows(bool mayStream) {
  Val size = e(sizes.back()), rows = e.index(1);
  for (KeyOp key : map.getBody()->getOps<KeyOp>())
    rows = map->isAncestor(key.getSize().getParentBlock()->getParentOp())
               ? e.index(kCachedTableBytes)
               : rows.min(kCachedTableBytes) * key.getSize();
  hasFarRows = rows * size * k.dest.elementBytes > kCachedTableBytes;
  auto writeLong = [&] {
    e.when(
        mayStream
            ? (size * k.dest.elementBytes >= kMinStreamedRowBytes) & k.stream
            : e.boolean(false),
        [&] { writeRows({size}, true); }, [&] { writeRows({size}, false); });
  };
  bool canPair = lanes >= 4 && !isOneInteger(size);
  e.when(
      canPair ? size <= lanes / 2 : e.boolean(false), [&] { writeRowPairs(); },
      [&] {
        e.when(
            size <= lanes, [&] { writeRows({size, lanes}, false); }, writeLong);
      });
}

void MapWriter::emit() {
  if (sizes.empty())
    return k.dest.store(e, k.getOrigin(map).getUpdate(),
                        k.dest.getIndex(e, {}));
  Contiguity contiguity(k.dest, sizes.size());
  contiguity.add(e, map, llvm::to_vector(llvm::seq(map.getNumLoops())),
                 k.buffers);
  contiguity.merge(e, sizes);

  bool mayStream = map == k.init && k.canStream(lanes);
  e.when(e(sizes.back()) > 0, [&] {
    gathersRows ? writeGatheredRows(mayStream)
                : writeRows({e(sizes.back())}, mayStream);
  });
}

void cpu::emitMap(Kernel &k, GenericOp map) { MapWriter(k, map).emit(); }
