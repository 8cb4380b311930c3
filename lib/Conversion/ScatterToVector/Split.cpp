//===- Split.cpp - Sequential, split and privatized -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "scatter/Conversion/Common/Combine.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// Runs all of the kernel that lands in `box`, building it in `target`.
static void emitBlock(Kernel &k, const Box &box, const FlatBuffer &target,
                      Value stream = nullptr) {
  emitPrologue(k, box, target, stream);
  if (k.scatter)
    emitUpdates(k, k.getLoopBox(box), target);
}

void cpu::emitSequential(Kernel &k) {
  emitBlock(k, k.getDestBox(), k.dest);
  emitEpilogue(k, k.getDestBox(), k.dest);
}

/// The destination, with dimension `dim` cut down to `range`.
static Box getBlockBox(Kernel &k, Val dim, Interval range) {
  Box box = k.getDestBox();
  for (auto [number, loop] : llvm::enumerate(k.getMain().getBinding())) {
    if (loop == kKeyDim)
      continue;
    Val isCut = dim.eq(static_cast<int64_t>(number));
    box[number] = {
        isCut.select(range.begin, 0),
        isCut.select(range.end.min(box[number].end), box[number].end)};
  }
  return box;
}

void cpu::emitSplit(Kernel &k, const Decision &decision) {
  Emitter &e = k.e;
  if (k.roles.keyDims.size() == k.destSizes.size())
    return emitSequential(k);
  Val size = e.index(1), others = e.index(1);
  for (auto [dim, extent] : llvm::enumerate(k.destSizes)) {
    Val isCut = decision.splitDim.eq(static_cast<int64_t>(dim));
    size = isCut.select(extent, size);
    others = others * isCut.select(1, extent);
  }
  Val block = decision.block.max(1);

  forEachTask(e, decision.tasks, [&](Val task) {
    Interval blocks = getPart(size.ceilDiv(block), task, decision.tasks);
    auto forEachBlock = [&](function_ref<void(const Box &)> body) {
      e.loop(blocks.begin, blocks.end, [&](Val number) {
        body(getBlockBox(k, decision.splitDim,
                         {number * block, (number + 1) * block}));
      });
    };
    if (!k.scatter)
      return forEachBlock([&](const Box &box) {
        emitPrologue(k, box, k.dest, decision.stream);
      });
    if (!k.prologue || k.roles.keyDims.empty())
      return forEachBlock([&](const Box &box) {
        emitBlock(k, box, k.dest);
        emitEpilogue(k, box, k.dest);
      });

    auto withTile = [&](Value tile) {
      forEachBlock([&](const Box &box) {
        FlatBuffer target = FlatBuffer::select(
            e, decision.stage, FlatBuffer::packed(e, tile, box), k.dest);
        emitBlock(k, box, target, ~decision.stage & decision.stream);
        e.when(k.epilogue ? e.boolean(true) : decision.stage, [&] {
          emitEpilogue(k, box, target, decision.stage & decision.stream);
        });
      });
    };
    withScratch(e, decision.stage.select(block * others, 0), k.dest.elementType,
                withTile);
  });
}

/// Runs `body` on parts of the destination's first dimension, in parallel.
static void forEachDestPart(Kernel &k, Val tasks,
                            function_ref<void(const Box &)> body) {
  Box box = k.getDestBox();
  if (box.empty())
    return body(box);
  forEachTask(k.e, tasks, [&](Val task) {
    box.front() = getPart(box.front().end, task, tasks);
    body(box);
  });
}

void cpu::emitUpdateParts(Kernel &k, const Decision &decision, bool privatize) {
  Emitter &e = k.e;
  GenericOp op = k.scatter;
  auto getLoops = [&](Val task) {
    Box loops = k.getLoopBox(k.getDestBox());
    Interval &outermost = loops[k.roles.updateLoops.front()];
    outermost = getPart(outermost.end, task, decision.tasks);
    return loops;
  };
  if (!privatize) {
    if (k.prologue)
      forEachDestPart(k, decision.tasks,
                      [&](const Box &box) { emitPrologue(k, box, k.dest); });
    forEachTask(e, decision.tasks,
                [&](Val task) { emitUpdates(k, getLoops(task), k.dest); });
    if (k.epilogue)
      forEachDestPart(k, decision.tasks,
                      [&](const Box &box) { emitEpilogue(k, box, k.dest); });
    return;
  }

  // A copy holds what its task subtracted from zero, so copies are added up.
  Reduction merge =
      op.getReduction() == Reduction::Sub ? Reduction::Add : op.getReduction();
  Type type = k.dest.elementType;
  Box whole = k.getDestBox();
  // Two lines of padding keep the tasks from sharing a pair of cache lines.
  int64_t line = kCacheLineBytes / k.dest.elementBytes;
  Val size = e.product(k.destSizes), pitch = (size.ceilDiv(line) + 2) * line;
  int64_t lanes = k.getMapLanes(nullptr);

  withScratch(e, pitch * decision.tasks, type, [&](Value storage) {
    FlatBuffer copies = FlatBuffer::packed(e, storage, whole);
    forEachTask(e, decision.tasks, [&](Val task) {
      FlatBuffer copy = copies.shifted(e, task * pitch);
      Value identity = emitIdentity(e, merge, op.getIsUnsigned(), type);
      forEachVector(
          e, {task * pitch, task * pitch + size}, lanes,
          [&](Val at, Lanes active) { copy.store(e, identity, at, active); });
      k.specializeWidth(getLoops(task),
                        [&](const Box &loops) { emitUpdates(k, loops, copy); });
    });

    emitPrologue(k, whole, k.dest);
    e.loop(0, decision.tasks, [&](Val task) {
      FlatBuffer copy = copies.shifted(e, task * pitch);
      forEachInBox(e, whole, lanes, [&](ValueRange position, Lanes active) {
        Val index = k.dest.getIndex(e, position);
        Value old = k.dest.load(e, index, active);
        Value part = copy.load(e, copy.getIndex(e, position), active);
        k.dest.store(e, emitCombine(e, merge, op.getIsUnsigned(), old, part),
                     index, active);
      });
    });
    emitEpilogue(k, whole, k.dest);
  });
}
