//===- Split.cpp - Blocks of the destination, or unique updates -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace mlir::scatter;

/// Runs `body` on parts of the destination's first dimension, in parallel.
static void forEachDestPart(Whole &k, function_ref<void(const Box &)> body) {
  Box box = k.getDestBox();
  if (box.empty())
    return body(box);
  Val tasks = k.get("tasks", 1);
  forEachTask(k.e, tasks, [&](Val task) {
    box.front() = getPart(box.front().end, task, tasks);
    body(box);
  });
}

/// No two updates meet, so any task may apply any of them.
static void splitUpdates(Whole &k) {
  if (k.init)
    forEachDestPart(k, [&](const Box &box) { Piece(k, box).init(); });
  forEachUpdatePart(k, [&](Val, const Box &loops) {
    Piece(k, k.getDestBox()).updates(loops);
  });
  if (k.finish)
    forEachDestPart(k, [&](const Box &box) { Piece(k, box).finish(); });
}

/// Builds `box` in a packed `tile` if the parameter `stage` says so. A block of
/// columns would otherwise fill only a few sets of the cache.
static void stageBlock(Whole &k, const Box &box, Value tile) {
  Emitter &e = k.e;
  Val stage = k.getFlag("stage"), stream = k.getFlag("stream");
  Value view = k.view(k.op.getDest(), box);
  Value packed = viewPacked(e, tile, e.index(0), e.dims(view));

  auto type = cast<MemRefType>(view.getType());
  SmallVector<int64_t> strides(box.size(), ShapedType::kDynamic);
  if (type.isLastDimUnitStride())
    strides.back() = 1;
  Type either = MemRefType::Builder(type).setLayout(
      StridedLayoutAttr::get(e.getContext(), ShapedType::kDynamic, strides));
  Value target = stage.select(e.createOrFold<memref::CastOp>(either, packed),
                              e.createOrFold<memref::CastOp>(either, view));
  Piece(k, target, box)
      .with("stream", ~stage & stream)
      .with("ahead", k.op.getParameter("ahead"))
      .init()
      .updates(k.getLoopBox(box));
  e.when(k.finish ? e.boolean(true) : stage, [&] {
    Piece(k, view, box).with("stream", stage & stream).finishFrom(target);
  });
}

/// Whether `dim` is known to be a row that no cut could make whole lines of.
/// Uncut, it keeps its constant size.
static bool isWithinLine(Whole &k, size_t dim) {
  Type element = k.op.getDest().getType().getElementType();
  std::optional<int64_t> size = getConstantIntValue(k.destSizes[dim]);
  return dim + 1 == k.destSizes.size() && size &&
         *size * DataLayout().getTypeSize(element) <= kCacheLineBytes;
}

static void splitDest(Whole &k, Val dim) {
  Emitter &e = k.e;
  SmallVector<int64_t> boundDims;
  Val size = e.index(1), others = e.index(1);
  for (auto [number, extent] : llvm::enumerate(k.destSizes)) {
    Val isCut = e.boolean(false);
    if (!llvm::is_contained(k.roles.keyDims, number) &&
        (boundDims.empty() || !isWithinLine(k, number))) {
      boundDims.push_back(static_cast<int64_t>(number));
      isCut = dim.eq(boundDims.back());
    }
    size = isCut.select(extent, size);
    others = others * isCut.select(1, extent);
  }
  Val tasks = k.get("tasks", 1);
  Value given = k.op.getParameter("block");
  Val block = (given ? e(given) : size.ceilDiv(tasks)).max(1);

  forEachTask(e, tasks, [&](Val task) {
    Stretch blocks = getPart(size.ceilDiv(block), task, tasks);
    auto forEachBlock = [&](function_ref<void(const Box &)> body) {
      e.loop(blocks.begin, blocks.end, [&](Val number) {
        Box box = k.getDestBox();
        Val begin = number * block, end = (begin + block).min(size);
        for (int64_t bound : boundDims) {
          Val isCut = dim.eq(bound);
          box[bound] = {isCut.select(begin, 0),
                        isCut.select(end, box[bound].end)};
        }
        body(box);
      });
    };
    Value stage = k.op.getParameter("stage");
    if (!stage || !k.init || k.roles.keyDims.empty() || boundDims.empty())
      return forEachBlock([&](const Box &box) {
        Piece(k, box)
            .with("stream", k.updates ? nullptr : k.op.getParameter("stream"))
            .with("ahead", k.updates ? k.op.getParameter("ahead") : nullptr)
            .init()
            .updates(k.getLoopBox(box))
            .finish();
      });
    withScratch(e, e(stage).select(block * others, 0),
                k.op.getDest().getType().getElementType(), [&](Value tile) {
                  forEachBlock(
                      [&](const Box &box) { stageBlock(k, box, tile); });
                });
  });
}

void scatter::applySplit(Whole &k) {
  ArrayRef<int64_t> binding = k.op.getMainOp().getBinding();
  const int64_t *firstBound =
      llvm::find_if(binding, [](int64_t loop) { return loop != kKeyDim; });
  Val dim = k.get(
      "dim", firstBound == binding.end() ? -1 : firstBound - binding.begin());
  bool mayCutUpdates = !k.roles.updateLoops.empty() && k.updates.getUnique();
  k.e.when(
      mayCutUpdates ? dim < 0 : k.e.boolean(false), [&] { splitUpdates(k); },
      [&] { splitDest(k, dim); });
}
