//===- Maps.cpp - Loop nests of maps --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Contiguity.h"
#include "Nests.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// Streaming a shorter run would leave most of its lines written in part.
constexpr int64_t kMinStreamedLines = 2;
/// In a shorter gathered row, finding the whole lines costs more than it saves.
constexpr int64_t kMinStreamedRowBytes = 512;

/// Calls `body` inside loops over all but the last dimension of `box`.
static void forEachRun(Emitter &e, ArrayRef<Interval> box,
                       SmallVector<Value> &position,
                       function_ref<void()> body) {
  if (position.size() + 1 >= box.size())
    return body();
  const Interval &range = box[position.size()];
  e.loop(range.begin, range.end, [&](Val at) {
    position.push_back(at);
    forEachRun(e, box, position, body);
    position.pop_back();
  });
}

void cpu::forEachInBox(Emitter &e, const Box &box, int64_t lanes,
                       function_ref<void(ValueRange, Lanes)> body) {
  if (box.empty())
    return body({}, {});
  SmallVector<Value> outer;
  forEachRun(e, box, outer, [&] {
    forEachVector(e, box.back(), lanes, [&](Val at, Lanes active) {
      SmallVector<Value> position = outer;
      position.push_back(at);
      body(position, active);
    });
  });
}

namespace {
/// Writes a map into `target`. `source`, if given, holds what the map reads
/// from the destination; with no map, it is copied.
class MapWriter {
public:
  MapWriter(Kernel &k, GenericOp map, const FlatBuffer &target,
            const FlatBuffer *source)
      : k(k), e(k.e), map(map), target(target), source(source),
        lanes(k.getMapLanes(map)) {}

  void emit(Box box, Value stream);

private:
  void write(const Point &row, Value at, Lanes active, bool streams = false);
  void writeRun(const Point &row, Interval run, Value stream);
  void prefetchLaterRun(Interval run);
  bool gathersRows(const Box &box) const;
  void prefetchGathers(const Box &box, ValueRange position, Value count);
  void writeRowPairs(const Box &box);
  void writeBox(const Box &box, Interval run, Value stream);
  void writeGatheredRows(const Box &box, Value stream);

  Kernel &k;
  Emitter &e;
  GenericOp map;
  const FlatBuffer &target;
  const FlatBuffer *source;
  int64_t lanes;
  /// The position in all but the last dimension.
  SmallVector<Value> outer;
};
} // namespace

void MapWriter::write(const Point &row, Value at, Lanes active, bool streams) {
  SmallVector<Value> position = outer;
  if (at)
    position.push_back(at);
  Value value;
  if (source)
    value = source->load(e, source->getIndex(e, position), active);
  if (map) {
    Point point = at ? row.with(outer.size(), at, active) : row;
    if (source)
      point.replaceLoads(map.getDest(), value);
    value = point.getUpdate();
  }
  target.store(e, value, target.getIndex(e, position), active,
               e.boolean(streams));
}

void MapWriter::writeRun(const Point &row, Interval run, Value stream) {
  auto writeCached = [&](Interval part) {
    forEachVector(e, part, lanes,
                  [&](Val at, Lanes active) { write(row, at, active); });
  };
  if (!stream || !k.canStream(lanes))
    return writeCached(run);

  // The whole lines in the middle stream, and the two ends share one loop.
  SmallVector<Value> first = outer;
  first.push_back(run.begin);
  int64_t line = kCacheLineBytes / target.elementBytes;
  Val begin = run.begin + target.getMisalignment(e, target.getIndex(e, first));
  Val length = (run.end - begin) & -line;
  Val streams = (length >= kMinStreamedLines * line) & stream;
  begin = streams.select(begin, run.end);
  Val end = streams.select(begin + length, run.end);
  e.loop(begin, end, lanes,
         [&](Val at) { write(row, at, {lanes}, /*streams=*/true); });
  e.loop(0, streams.select(e.index(2), 1), [&](Val side) {
    writeCached(
        {side.eq(0).select(run.begin, end), side.eq(0).select(begin, run.end)});
  });
}

/// The hardware does not follow a block of columns from row to row.
void MapWriter::prefetchLaterRun(Interval run) {
  if (outer.empty() || !k.scatter || k.roles.keyDims.empty() ||
      k.roles.keyDims.front() + 1 == k.destSizes.size() || source)
    return;
  constexpr int64_t ahead = 16;
  Val length = run.end - run.begin;
  e.when(length < k.destSizes.back(), [&] {
    Point later = k.getOrigin(map).with(outer.size(), run.begin);
    for (auto [loop, at] : llvm::enumerate(outer))
      later = later.with(loop, loop + 1 == outer.size() ? e(at) + ahead : at);
    later.prefetch(map.getYield().getValue(), outer.size(), length,
                   Loads::Direct);
  });
}

bool MapWriter::gathersRows(const Box &box) const {
  GenericOp op = map;
  return !k.scatter && box.size() >= 2 && lanes > 1 &&
         !op.getBody()->getOps<KeyOp>().empty();
}

/// Prefetches `count` elements of the rows that a later row will gather.
void MapWriter::prefetchGathers(const Box &box, ValueRange position,
                                Value count) {
  constexpr int64_t ahead = 16;
  size_t row = box.size() - 2;
  SmallVector<Value> later(position);
  later[row] = (e(later[row]) + ahead).min(box[row].end - 1);
  k.getPoint(map, later, {})
      .prefetch(map.getYield().getValue(), row + 1, count, Loads::Gathered);
}

void MapWriter::writeBox(const Box &box, Interval run, Value stream) {
  forEachRun(e, box, outer, [&] {
    Point row = k.getOrigin(map);
    if (map) {
      for (auto [loop, at] : llvm::enumerate(outer))
        row = row.with(loop, at);
      row.hoist(map.getYield().getValue());
      prefetchLaterRun(run);
      if (gathersRows(box)) {
        SmallVector<Value> position = outer;
        position.push_back(run.begin);
        prefetchGathers(box, position, run.getLengthBound(e));
      }
    }
    writeRun(row, run, stream);
  });
}

/// Writes narrow rows two at a time. An odd last row pairs with
/// itself.
void MapWriter::writeRowPairs(const Box &box) {
  ArrayRef<Interval> rows = ArrayRef(box).drop_back();
  Lanes half = {k.getNarrowWidth(lanes)};
  forEachRun(e, rows, outer, [&] {
    e.loop(rows.back().begin, rows.back().end, 2, [&](Val first) {
      SmallVector<Point> points;
      SmallVector<Value> indices;
      for (Val row : {first, (first + 1).min(rows.back().end - 1)}) {
        SmallVector<Value> position = outer;
        position.append({row, e.index(0)});
        prefetchGathers(box, position, e.index(1));
        points.push_back(k.getPoint(map, position, half));
        indices.push_back(target.getIndex(e, position));
      }
      Value both = points[0].getUpdateWith(points[1]);
      for (auto [number, index] : llvm::enumerate(indices))
        target.store(e,
                     vector::ExtractStridedSliceOp::create(
                         e, both, number * half.count, half.count, 1),
                     index, half);
    });
  });
}

/// Rows that are gathered do not merge, so short ones get code of their own.
void MapWriter::writeGatheredRows(const Box &box, Value stream) {
  Interval run = box.back();
  auto writeCached = [&] { writeBox(box, run, nullptr); };
  auto writeLong = [&] {
    if (!stream || !k.canStream(lanes))
      return writeCached();
    Val bytes = (run.end - run.begin) * target.elementBytes;
    e.when((bytes >= kMinStreamedRowBytes) & stream,
           [&] { writeBox(box, run, stream); }, writeCached);
  };
  auto writeSingly = [&] {
    e.when(
        run.fitsOneVector(lanes),
        [&] { writeBox(box, {run.begin, run.end, lanes}, nullptr); },
        [&] { e.when(run.begin < run.end, writeLong); });
  };
  e.when(
      run.begin.eq(0) & run.end.eq(k.getNarrowWidth(lanes)),
      [&] { writeRowPairs(box); }, writeSingly);
}

void MapWriter::emit(Box box, Value stream) {
  if (box.empty())
    return write(k.getOrigin(map), nullptr, {});
  Contiguity contiguity(k.destSizes);
  contiguity.add(target);
  if (source)
    contiguity.add(*source);
  if (map)
    contiguity.add(e, map, llvm::to_vector(llvm::seq(map.getNumLoops())),
                   k.buffers);
  contiguity.merge(e, box);

  Interval run = box.back();
  if (gathersRows(box))
    return writeGatheredRows(box, stream);
  e.when(run.begin < run.end, [&] { writeBox(box, run, stream); });
}

void cpu::emitPrologue(Kernel &k, const Box &box, const FlatBuffer &target,
                       Value stream) {
  if (k.prologue)
    MapWriter(k, k.prologue, target, nullptr).emit(box, stream);
}

void cpu::emitEpilogue(Kernel &k, const Box &box, const FlatBuffer &source,
                       Value stream) {
  if (k.epilogue || &source != &k.dest)
    MapWriter(k, k.epilogue, k.dest, &source).emit(box, stream);
}
