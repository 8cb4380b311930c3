//===- Ownership.cpp - Each task owns a key range -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Runtime/CostModel.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

/// How many keys are filtered at a time; the queue stays in the first cache.
constexpr int64_t kBlock = 1024;

namespace {
/// The updates that a task has found to be its own and not yet applied.
class Queue {
public:
  Queue(Emitter &e, int64_t lanes, Library &library) : e(e), lanes(lanes) {
    if (lanes == Library::kPackedLanes)
      laneTable = FlatBuffer(e, library.getLaneTable(e));
    // Filtering writes whole vectors, so it runs past the last entry.
    int64_t capacity = kBlock + scatter_rt::kMaxPrefetchDistance + lanes;
    numbers = FlatBuffer(e, e.stackBuffer(capacity, e.getI32Type()));
    keys = FlatBuffer(e, e.stackBuffer(capacity, e.getI32Type()));
  }

  /// Appends the updates of `block` whose key, in `blockKeys`, lies in `owned`.
  /// No branch depends on a key, since none could be predicted.
  Val appendOwned(Val length, Interval block, const FlatBuffer &blockKeys,
                  Interval owned);

  Val getNumber(Value slot) { return e(numbers.load(e, slot)).toIndex(); }
  Val getKey(Value slot) { return e(keys.load(e, slot)).toIndex(); }

  void moveToFront(Interval slots) {
    e.loop(slots.begin, slots.end, [&](Val slot) {
      for (const FlatBuffer &column : {numbers, keys})
        column.store(e, column.load(e, slot), slot - slots.begin);
    });
  }

private:
  Val getBits(Value mask);
  Value compress(Value values, Value mask);

  Emitter &e;
  int64_t lanes;
  FlatBuffer numbers, keys;
  std::optional<FlatBuffer> laneTable;
};
} // namespace

Val Queue::getBits(Value mask) {
  if (lanes > 1)
    mask = LLVM::BitcastOp::create(e, e.getIntegerType(lanes), mask);
  return e(mask).toIndex(/*isUnsigned=*/true);
}

/// Compresses in a register: `vector.compressstore` is microcoded on some CPUs.
Value Queue::compress(Value values, Value mask) {
  if (lanes == 1)
    return values;
  // AVX2 has no such instruction, but LLVM makes one permutation of this.
  if (laneTable) {
    Value picks = laneTable->load(e, getBits(mask) * lanes, {lanes});
    auto pick = [&](int64_t lane) -> Value {
      Value from = e(vector::ExtractOp::create(e, picks, lane)).toIndex();
      return vector::ExtractOp::create(e, values, from);
    };
    return vector::FromElementsOp::create(
        e, values.getType(), llvm::map_to_vector(llvm::seq(lanes), pick));
  }
  return LLVM::CallIntrinsicOp::create(
             e, values.getType(),
             e.getStringAttr("llvm.experimental.vector.compress"),
             ValueRange{values, mask, values})
      .getResult(0);
}

Val Queue::appendOwned(Val length, Interval block, const FlatBuffer &blockKeys,
                       Interval owned) {
  Type i32 = e.getI32Type();
  Val first = owned.begin.to(i32), count = (owned.end - owned.begin).to(i32);
  Val end = block.end.to(i32);
  auto append = [&](Val at, ValueRange carried) {
    Val key = e(blockKeys.load(e, at - block.begin, {lanes}));
    Val number = at.to(i32);
    if (lanes > 1)
      number =
          e(vector::StepOp::create(e, VectorType::get(lanes, e.getIndexType())))
              .to(i32) +
          number;
    Val isOwned = (key - first).below(count) & number.below(end);
    keys.store(e, compress(key, isOwned), carried[0], {lanes});
    numbers.store(e, compress(number, isOwned), carried[0], {lanes});
    Val added = getBits(isOwned);
    if (lanes > 1)
      added = e(math::CtPopOp::create(e, added.to(e.getI64Type()))).toIndex();
    return SmallVector<Value>{added + carried[0]};
  };
  return e(e.fold(block.begin, block.end, lanes, length, append)[0]);
}

/// Prefetches update `turn` of those that `task` brings from memory for both of
/// two tasks, whoever owns it. They take alternate runs of updates.
static void prefetchShare(Kernel &k, Val task, Val turn, const Box &loops) {
  constexpr int64_t run = 64;
  Point point = k.atUpdate((turn & -run) + task * run + turn);
  for (unsigned loop : k.roles.rowLoops)
    point = point.with(loop, k.e.index(0));
  point.prefetch(k.scatter.getYield().getValue(), k.innerLoop,
                 loops[*k.innerLoop].getLengthBound(k.e), Loads::DirectRows);
}

/// Applies the first `count` of `length` queued updates, and prefetches for
/// those behind them. `first` is the number of the newest block's first update.
static void applyQueued(Kernel &k, const Decision &decision, Val task,
                        Queue &queue, Val first, Val count, Val length) {
  constexpr int64_t lead = 256;
  k.specializeWidth(k.getRowBox(/*withMaps=*/false), [&](const Box &loops) {
    k.e.loop(0, count, [&](Val slot) {
      if (k.innerLanes > 1 && !loops[*k.innerLoop].maxLength)
        k.e.when(decision.sharesFetch, [&] {
          prefetchShare(k, task, (first + lead) / 2 + slot, loops);
        });
      Val next = (slot + decision.ahead).min(length - 1);
      Point later = k.atUpdate(queue.getNumber(next));
      prefetchRow(k, later, k.splitKey(queue.getKey(next)), loops);
      Point point = k.atUpdate(queue.getNumber(slot));
      emitRow(k, point, k.splitKey(queue.getKey(slot)), loops);
    });
  });
}

void cpu::emitOwnership(Kernel &k, const Decision &decision, Library &library) {
  Emitter &e = k.e;
  // Narrower vectors compress no faster than scalar code.
  int64_t lanes = k.vectorBits >= 256 ? k.vectorBits / 32 : 1;
  Val updates = k.getUpdateCount(), keysPerCut = e.index(1);
  for (unsigned dim : llvm::drop_begin(k.roles.keyDims))
    keysPerCut = keysPerCut * k.destSizes[dim];

  forEachTask(e, decision.tasks, [&](Val task) {
    Box box = k.getDestBox();
    Interval cut = {decision.getCut(task), decision.getCut(task + 1)};
    box[k.roles.keyDims.front()] = cut;
    Interval owned = {cut.begin * keysPerCut, cut.end * keysPerCut};
    emitPrologue(k, box, k.dest, decision.stream);

    Queue queue(e, lanes, library);
    Value blockKeys = e.stackBuffer(kBlock, e.getI32Type());
    // A partial vector of keys is loaded whole, and must not be undefined.
    FlatBuffer flatKeys(e, blockKeys);
    forEachVector(e, {e.index(0), e.index(lanes == 1 ? 0 : kBlock)}, lanes,
                  [&](Val at, Lanes active) {
                    flatKeys.store(e, e.constant(e.getI32Type(), 0), at,
                                   active);
                  });
    e.fold(0, updates, kBlock, e.index(0), [&](Val begin, ValueRange carried) {
      Interval block = {begin, (begin + kBlock).min(updates)};
      k.storeFlatKeys(block, blockKeys, e.index(0));
      Val length = queue.appendOwned(e(carried[0]), block, flatKeys, owned);
      // The last few wait for the next block, which has what to prefetch.
      Val count = block.end.eq(updates).select(
          length, (length - decision.ahead).max(0));
      applyQueued(k, decision, task, queue, begin, count, length);
      queue.moveToFront({count, length});
      return SmallVector<Value>{length - count};
    });
    emitEpilogue(k, box, k.dest);
  });
}
