//===- Maps.cpp - Loop nests of maps --------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Nests.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// Streaming a shorter run would leave most of its lines written in part.
constexpr int64_t kMinStreamedLines = 2;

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

/// Adds the buffers that `map` reads at its own position. Fails if it uses its
/// position for anything else.
static LogicalResult collectAlignedReads(Kernel &k, GenericOp map,
                                         SmallVectorImpl<FlatBuffer> &buffers) {
  for (BlockArgument loop : map.getBody()->getArguments())
    for (Operation *user : loop.getUsers()) {
      auto load = dyn_cast<memref::LoadOp>(user);
      if (!load || !k.buffers.contains(load.getMemRef()) ||
          !llvm::equal(load.getIndices(), map.getBody()->getArguments()))
        return failure();
      if (loop.getArgNumber() == 0)
        buffers.push_back(k.buffers.at(load.getMemRef()));
    }
  return success();
}

/// Folds outer dimensions of `box` into the last for as long as every buffer is
/// contiguous across them, so that narrow rows still fill whole vectors.
static Box mergeContiguousDims(Kernel &k, Box box,
                               ArrayRef<FlatBuffer> buffers) {
  Emitter &e = k.e;
  Interval &run = box.back();
  Val merges = e.boolean(true), span = e(k.destSizes.back());
  for (size_t dim : llvm::reverse(llvm::seq(box.size() - 1))) {
    merges = merges & run.begin.eq(0) & run.end.eq(span);
    for (const FlatBuffer &buffer : buffers)
      merges = merges & (span * buffer.strides.back()).eq(buffer.strides[dim]);
    run = {merges.select(box[dim].begin * span, run.begin),
           merges.select(box[dim].end * span, run.end)};
    box[dim] = {merges.select(0, box[dim].begin),
                merges.select(1, box[dim].end)};
    span = span * k.destSizes[dim];
  }
  return box;
}

/// Writes `map` over `box` into `target`. `source`, if given, holds what the
/// map reads from the destination; with no map, it is copied.
static void emitMap(Kernel &k, GenericOp map, Box box, const FlatBuffer &target,
                    const FlatBuffer *source, Value stream) {
  Emitter &e = k.e;
  SmallVector<FlatBuffer> buffers = {target};
  if (source)
    buffers.push_back(*source);
  if (box.size() > 1 &&
      (!map || succeeded(collectAlignedReads(k, map, buffers))))
    box = mergeContiguousDims(k, box, buffers);
  int64_t lanes = k.getMapLanes(map);

  SmallVector<Value> outer;
  auto write = [&](const Point &row, Value at, Lanes active, Value streams) {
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
    target.store(e, value, target.getIndex(e, position), active, streams);
  };
  if (box.empty())
    return write(k.getOrigin(map), nullptr, {}, nullptr);

  Interval run = box.back();
  e.when(run.begin < run.end, [&] {
    forEachRun(e, box, outer, [&] {
      Point row = k.getOrigin(map);
      if (map) {
        for (auto [loop, at] : llvm::enumerate(outer))
          row = row.with(loop, at);
        row.hoist(map.getYield().getValue());
      }
      if (stream && k.canStream(lanes) && lanes > 1) {
        // Streams the whole lines in the middle; the ends share the loop below.
        SmallVector<Value> first = outer;
        first.push_back(run.begin);
        int64_t line = kCacheLineBytes / target.elementBytes;
        Val begin =
            run.begin + target.getMisalignment(e, target.getIndex(e, first));
        Val length = (run.end - begin) & -line;
        Val streams = (length >= kMinStreamedLines * line) & stream;
        begin = streams.select(begin, run.end);
        Val end = streams.select(begin + length, run.end);
        e.loop(begin, end, lanes,
               [&](Val at) { write(row, at, {lanes}, e.boolean(true)); });
        return e.loop(0, streams.select(e.index(2), 1), [&](Val side) {
          Interval part = {side.eq(0).select(run.begin, end),
                           side.eq(0).select(begin, run.end)};
          forEachVector(e, part, lanes, [&](Val at, Lanes active) {
            write(row, at, active, nullptr);
          });
        });
      }
      forEachVector(e, run, lanes, [&](Val at, Lanes active) {
        write(row, at, active, nullptr);
      });
    });
  });
}

void cpu::emitPrologue(Kernel &k, const Box &box, const FlatBuffer &target,
                       Value stream) {
  if (k.prologue)
    emitMap(k, k.prologue, box, target, nullptr, stream);
}

void cpu::emitEpilogue(Kernel &k, const Box &box, const FlatBuffer &source,
                       Value stream) {
  if (k.epilogue || &source != &k.dest)
    emitMap(k, k.epilogue, box, k.dest, &source, stream);
}
