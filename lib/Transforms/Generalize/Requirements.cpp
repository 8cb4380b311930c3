//===- Requirements.cpp - Run-time shape and promise checks ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::scatter;

void scatter::requireWindowFits(Emitter &e, WindowOp op) {
  SmallVector<Value> shape = e.dims(op.getData()),
                     actual = e.dims(op.getUpdates());
  Val batches = e.dim(op.getStarts(), 0);
  e.require(batches.eq(shape.front()), ErrorKind::Shape,
            "expected 'starts' of shape [{}], but got [{}]",
            {shape.front(), batches});

  int64_t axis = normalizeAxis(op.getAxis(), op.getData().getType().getRank());
  Val fits = e.boolean(true);
  for (int64_t dim : llvm::seq<int64_t>(shape.size()))
    fits = fits & (dim == axis ? e(actual[dim]) <= shape[dim]
                               : e(actual[dim]).eq(shape[dim]));
  std::string message = llvm::formatv(
      "expected 'updates' of shape {0}, or shorter along axis {1}, but got {0}",
      formatPlaceholders(shape.size()), axis);
  shape.append(actual);
  e.require(fits, ErrorKind::Shape, message, shape);
  if (op.getCircular())
    return;

  bool isUnsigned = hasUnsignedElements(op.getStarts());
  Value starts = op.getStarts();
  auto readStart = [&](ValueRange at) {
    return e.read(starts, at).toIndex(isUnsigned);
  };
  Val last = e(shape[axis]) - actual[axis];
  Val first = e.reduce(Reduction::Min, batches, batches, [&](ValueRange at) {
    return readStart(at).below(last + 1).select(batches, at.front());
  });
  e.when(first.ne(batches), [&] {
    e.require(e.boolean(false), ErrorKind::Index,
              Twine(isUnsigned ? "index {u}" : "index {}") +
                  " at position [{}] is out of range [0, {}] for axis " +
                  Twine(axis) + " of size {}",
              {readStart(first), first, last, shape[axis]});
  });
}

static void requireUnique(Walk &walk) {
  Emitter &e = walk.e;
  Value counts = walk.tally(Reduction::Add, e.index(0),
                            [&](ValueRange) { return e.index(1); });
  Val most = e.reduce(Reduction::Max, e.index(0), e.dims(counts),
                      [&](ValueRange at) { return e.read(counts, at); });
  e.require(most <= 1, ErrorKind::Value,
            "the indices were promised to be unique, but {} updates reach one "
            "element",
            most);
}

static void requireSorted(Walk &walk) {
  Emitter &e = walk.e;
  ArrayRef<int64_t> indexLoops = walk.addressing.indexLoops;
  SmallVector<int64_t> updateLoops = walk.getUpdateLoops();
  SmallVector<Value> updateSizes = pick(walk.loopSizes, updateLoops);
  Val count = walk.getUpdateCount();
  Val first = e.reduce(
      Reduction::Min, count, pick(walk.loopSizes, indexLoops),
      [&](ValueRange at) {
        SmallVector<Value> point(walk.addressing.numLoops);
        for (auto [loop, value] : llvm::zip_equal(indexLoops, at))
          point[loop] = value;
        Val number = walk.getUpdateNumber(point);
        SmallVector<Value> keys = walk.getKeys(point);
        for (auto [loop, value] : llvm::zip_equal(
                 updateLoops, e.delinearize((number - 1).max(0), updateSizes)))
          point[loop] = value;
        SmallVector<Value> previous = walk.getKeys(point);

        Val descends = e.boolean(false);
        for (auto [key, before] :
             llvm::reverse(llvm::zip_equal(keys, previous)))
          descends = e(key).eq(before).select(descends, e(key) < before);
        return descends.select(number, count);
      });
  e.require(first.eq(count), ErrorKind::Value,
            "the indices were promised to be sorted, but that of update {} is "
            "below the one before it",
            first);
}

void scatter::requirePromises(Walk &walk) {
  auto op = cast<ScatterOpInterface>(*walk.op);
  if (op.getUnique())
    requireUnique(walk);
  if (op.getSorted())
    requireSorted(walk);
}
