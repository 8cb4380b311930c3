//===- FewUpdates.cpp - Scratch that follows the updates ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Some scatters keep a count or a wider sum for each element. Where the updates
// are few and the destination is updated in place, a hash table gives a slot to
// just the rows that are reached.

#include "Generalize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::scatter;

/// These loops are scalar and sequential, and a pass over the destination is
/// neither. So they pay only if it has this many elements for each update.
constexpr int64_t kElementsPerUpdate = 64;
/// Scratch for this many elements costs less than the test saves.
constexpr int64_t kSmallDestination = 4096;

/// Whether `data` is likely to be overwritten without having been made or
/// copied in full just before.
static bool isUpdatedInPlace(Value data) {
  constexpr int maxWriters = 16;
  for (int writers = 0; writers < maxWriters; ++writers) {
    auto earlier = data.getDefiningOp<GenericOp>();
    if (earlier && !earlier.isMap())
      data = earlier.getDest();
    else if (auto slice = data.getDefiningOp<tensor::InsertSliceOp>())
      data = slice.getDest();
    else
      break;
  }
  if (auto buffer = data.getDefiningOp<bufferization::ToTensorOp>())
    return buffer.getWritable();
  auto argument = dyn_cast<BlockArgument>(data);
  if (!argument)
    return isa<scf::ForOp, scf::IfOp, scf::WhileOp>(data.getDefiningOp());
  auto function =
      dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  if (!function || !argument.getOwner()->isEntryBlock())
    return true;
  auto writable = function.getArgAttrOfType<BoolAttr>(
      argument.getArgNumber(),
      bufferization::BufferizationDialect::kWritableAttrName);
  return writable && writable.getValue();
}

Val scatter::emitHasFewUpdates(Walk &walk) {
  Emitter &e = walk.e;
  auto op = cast<ScatterOpInterface>(*walk.op);
  if (op.getArg() || op.getSchedule() != Schedule::Auto ||
      !isUpdatedInPlace(op.getData()))
    return {};
  Val elements = e.product(walk.dataSizes);
  // Empty rows must not hide a long list of indices.
  Val updates =
      e.product(walk.loopSizes)
          .max(e.product(pick(walk.loopSizes, walk.addressing.indexLoops)));
  return (elements > kSmallDestination) &
         (updates < elements / kElementsPerUpdate);
}

namespace {
/// A *row* is the part of the destination that one index addresses, and its
/// *slot* is the number of the first index that reaches it.
class SlotScatter {
public:
  SlotScatter(Walk &walk, const Accumulation &accumulation);
  Value run();

private:
  Value allocate(ValueRange sizes, Type type);
  Val findSlot(Val row, Val number);
  void accumulate(ValueRange indexPosition);
  Value writeRow(Value data, Val slot, SmallVector<Value> position,
                 size_t depth);

  Walk &walk;
  Emitter &e;
  const Accumulation &accumulation;
  /// The dimensions of the destination that select a row, and those within it.
  SmallVector<int64_t> outerDims, innerDims, innerLoops;
  SmallVector<Value> indexSizes, outerSizes, innerSizes;
  Val numIndices, numBuckets;
  /// For each bucket, a slot or -1.
  Value buckets;
  /// For each slot: its row, its number of updates, and its running values.
  Value rows, counts, sums;
};
} // namespace

SlotScatter::SlotScatter(Walk &walk, const Accumulation &accumulation)
    : walk(walk), e(walk.e), accumulation(accumulation),
      indexSizes(pick(walk.loopSizes, walk.addressing.indexLoops)) {
  for (int64_t dim : llvm::seq<int64_t>(walk.dataSizes.size()))
    (walk.isTallied(dim) ? outerDims : innerDims).push_back(dim);
  for (int64_t dim : innerDims)
    innerLoops.push_back(walk.addressing.binding[dim]);
  outerSizes = pick(walk.dataSizes, outerDims);
  innerSizes = pick(walk.loopSizes, innerLoops);
  numIndices = e.product(indexSizes);
  numBuckets = numIndices * 2 + 1;
  buckets = allocate(numBuckets, e.getIndexType());
  rows = allocate(numIndices, e.getIndexType());
  counts = allocate(numIndices, e.getI64Type());
  sums = allocate({numIndices, e.product(innerSizes)}, accumulation.type);
}

Value SlotScatter::allocate(ValueRange sizes, Type type) {
  return memref::AllocOp::create(e, getAsOpFoldResult(sizes), type);
}

/// The slot of `row`, which becomes `number` if it has none.
Val SlotScatter::findSlot(Val row, Val number) {
  constexpr auto goldenRatio = static_cast<int64_t>(0x9E3779B97F4A7C15);
  Value hash = arith::ShRUIOp::create(e, row * goldenRatio, e.index(24));
  auto isTaken = [&](OpBuilder &, Location, ValueRange bucket) {
    Val slot = e.read(buckets, bucket);
    Val byOther = e.choose(
        slot >= 0, [&] { return e.read(rows, slot).ne(row); },
        [&] { return e.boolean(false); });
    scf::ConditionOp::create(e, byOther, bucket);
  };
  auto advance = [&](OpBuilder &, Location, ValueRange bucket) {
    Val next = e(bucket.front()) + 1;
    scf::YieldOp::create(e, (next < numBuckets).select(next, 0));
  };
  Value bucket = scf::WhileOp::create(e, e.getIndexType(), e(hash) % numBuckets,
                                      isTaken, advance)
                     .getResult(0);
  Val found = e.read(buckets, bucket);
  Val slot = (found < 0).select(number, found);
  e.store(slot, buckets, bucket);
  e.store(row, rows, slot);
  return slot;
}

void SlotScatter::accumulate(ValueRange indexPosition) {
  SmallVector<Value> point(walk.addressing.numLoops);
  for (auto [loop, at] :
       llvm::zip_equal(walk.addressing.indexLoops, indexPosition))
    point[loop] = at;
  Val number = e.linearize(indexPosition, indexSizes);
  e.store(e.constant(e.getI64Type(), 0), counts, number);

  // Tested under any bounds mode, since another thread may change an index.
  SmallVector<Value> position = walk.getPosition(point);
  SmallVector<Value> outer = pick(position, outerDims);
  Val isInRange = e.boolean(true);
  for (auto [at, size] : llvm::zip_equal(outer, outerSizes))
    isInRange = isInRange & e(at).below(size);

  e.when(isInRange, [&] {
    Val slot = findSlot(e.linearize(outer, outerSizes), number);
    e.store(e.read(counts, slot) + 1, counts, slot);
    auto forEachElement = [&](function_ref<Value(ValueRange)> getSum) {
      e.loopNest(innerSizes, [&](ValueRange inner) {
        for (auto [dim, loop, at] :
             llvm::zip_equal(innerDims, innerLoops, inner))
          position[dim] = point[loop] = at;
        SmallVector<Value> place{slot, e.linearize(inner, innerSizes)};
        e.store(getSum(place), sums, place);
      });
    };
    auto start = [&](ValueRange) {
      return accumulation.start(position, point);
    };
    auto step = [&](ValueRange place) {
      return accumulation.step(e.read(sums, place), point);
    };
    e.when(
        slot.eq(number), [&] { forEachElement(start); },
        [&] { forEachElement(step); });
  });
}

Value SlotScatter::writeRow(Value data, Val slot, SmallVector<Value> position,
                            size_t depth) {
  if (depth < innerDims.size())
    return e.fold(0, innerSizes[depth], 1, data,
                  [&](Val at, ValueRange carried) -> SmallVector<Value> {
                    position[innerDims[depth]] = at;
                    return {writeRow(carried[0], slot, position, depth + 1)};
                  })[0];
  Val inRow = e.linearize(pick(position, innerDims), innerSizes);
  Val sum = e.read(sums, {slot, inRow});
  return e.write(accumulation.finish(sum, e.read(counts, slot)), data,
                 position);
}

Value SlotScatter::run() {
  e.loop(0, numBuckets,
         [&](Val bucket) { e.store(e.index(-1), buckets, bucket); });
  e.loopNest(indexSizes, [&](ValueRange at) { accumulate(at); });
  auto writeSlot = [&](Val slot, ValueRange carried) -> SmallVector<Value> {
    auto write = [&] {
      SmallVector<Value> position(walk.dataSizes.size());
      for (auto [dim, at] : llvm::zip_equal(
               outerDims, e.delinearize(e.read(rows, slot), outerSizes)))
        position[dim] = at;
      return writeRow(carried[0], slot, position, 0);
    };
    return {
        e.choose(e.read(counts, slot) > 0, write, [&] { return carried[0]; })};
  };
  return e.fold(0, numIndices, 1, Value(walk.op.getData()), writeSlot)[0];
}

Value scatter::emitFewUpdates(Walk &walk, const Accumulation &accumulation) {
  return SlotScatter(walk, accumulation).run();
}
