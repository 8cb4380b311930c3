//===- RadixSort.cpp - A stable sort of keys on the GPU -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Least significant digit first, with as many passes as the keys have bytes.
// A block takes a chunk of the keys. A pass counts the digits of each chunk,
// sums the counts over the chunks, and moves each key. Threads cooperate only
// through shared memory and barriers, so nothing depends on the width of a
// warp.

#include "RadixSort.h"

#include "Atomics.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

constexpr int64_t kDigitBits = 8, kNumDigits = 1 << kDigitBits;
static_assert(kNumDigits == kBlockSize, "a thread looks after one digit");
constexpr int64_t kKeyBits = 32, kMaskBits = 32;
constexpr int64_t kMinChunkSize = 4 * kBlockSize, kMaxChunks = 1024;

namespace {
/// One pass. `keys` and `order` have two halves, at `source` and `target`.
struct SortPass {
  void countDigits();
  void sumCounts();
  void moveKeys();

  Val getDigit(Val key) {
    return (key.toIndex(true) >> shift) & (kNumDigits - 1);
  }
  Val getChunkEnd(Val chunk) { return ((chunk + 1) * chunkSize).min(count); }
  /// The sum of `term(i)` for `i` in `[begin, end)`, added to `initial`.
  Val sum(Value initial, Term begin, Term end, function_ref<Value(Val)> term) {
    return e(e.fold(begin, end, 1, initial, [&](Val i, ValueRange total) {
                return SmallVector<Value>{e(total.front()) + term(i)};
              }).front());
  }
  Val word(int64_t value) { return e.constant(e.getI32Type(), value); }

  Emitter &e;
  Value keys, order;
  /// A row of digit counts for each chunk, and a last row of totals.
  Value counts;
  Val count, numChunks, chunkSize, source, target, shift;
};
} // namespace

void SortPass::countDigits() {
  Kernel kernel(e, "sort_count", numChunks);
  Value histogram = kernel.addShared(kNumDigits, e.getI32Type());
  Value thread = kernel.getThread();
  Val chunk = kernel.getBlock();
  e.store(word(0), histogram, thread);
  kernel.barrier();
  Val end = getChunkEnd(chunk);
  e.loop(chunk * chunkSize + thread, end, kBlockSize, [&](Val at) {
    Value digit = getDigit(e.read(keys, Value(source + at)));
    Value address = emitAddress(e, histogram, digit);
    emitAtomic(e, LLVM::AtomicBinOp::add, address, word(1));
  });
  kernel.barrier();
  e.store(e.read(histogram, thread), counts, {chunk, thread});
}

/// Replaces each count by the sum of those of the same digit in earlier chunks.
/// A block takes a few digits, and divides their chunks into groups.
void SortPass::sumCounts() {
  constexpr int64_t kDigits = 8, kGroups = kBlockSize / kDigits;
  Kernel kernel(e, "sort_scan", e.index(kNumDigits / kDigits));
  Value groupSums = kernel.addShared({kGroups, kDigits}, e.getI32Type());
  Val group = kernel.getThread() / kDigits,
      column = kernel.getThread() % kDigits;
  Val span = numChunks.ceilDiv(kGroups);
  Val begin = group * span, end = (begin + span).min(numChunks);
  Val digit = kernel.getBlock() * kDigits + column;
  e.store(sum(word(0), begin, end,
              [&](Val chunk) { return e.read(counts, {chunk, digit}); }),
          groupSums, {group, column});
  kernel.barrier();
  Value before = sum(word(0), 0, group, [&](Val earlier) {
    return e.read(groupSums, {earlier, column});
  });
  SmallVector<Value> after =
      e.fold(begin, end, 1, before, [&](Val chunk, ValueRange running) {
        Val own = e.read(counts, {chunk, digit});
        e.store(running.front(), counts, {chunk, digit});
        return SmallVector<Value>{own + running.front()};
      });
  e.when(group.eq(kGroups - 1),
         [&] { e.store(after.front(), counts, {numChunks, digit}); });
}

/// Takes a key for each thread at a time. Each sets its bit in the mask of its
/// digit, and the bits below its own give its rank among equal digits.
void SortPass::moveKeys() {
  constexpr int64_t kMaskWords = kBlockSize / kMaskBits;
  Type i32 = e.getI32Type();
  Kernel kernel(e, "sort_move", numChunks);
  Value totals = kernel.addShared(kNumDigits, i32);
  Value next = kernel.addShared(kNumDigits, i32);
  Value masks = kernel.addShared({kMaskWords, kNumDigits}, i32);
  Val thread = kernel.getThread(), ownWord = thread / kMaskBits;
  Val ownBit = word(1) << (thread % kMaskBits).to(i32);
  auto countBits = [&](Value bits) {
    return e(LLVM::CtPopOp::create(e, bits));
  };

  e.store(e.read(counts, {numChunks, thread}), totals, Value(thread));
  e.loop(0, kMaskWords, [&](Val w) { e.store(word(0), masks, {w, thread}); });
  kernel.barrier();
  Val digitStart = sum(word(0), 0, thread,
                       [&](Value digit) { return e.read(totals, digit); });

  Val chunk = kernel.getBlock();
  e.store(digitStart + e.read(counts, {chunk, thread}), next, Value(thread));
  Val end = getChunkEnd(chunk);
  e.loop(chunk * chunkSize, end, kBlockSize, [&](Val first) {
    Val isActive = first + thread < end;
    Value at = source + (first + thread).min(end - 1);
    Val key = e.read(keys, at), origin = e.read(order, at);
    Value digit = getDigit(key);
    kernel.barrier();
    e.when(isActive, [&] {
      emitAtomic(e, LLVM::AtomicBinOp::_or,
                 emitAddress(e, masks, {ownWord, digit}), ownBit);
    });
    kernel.barrier();
    e.when(isActive, [&] {
      Val peers = e.read(masks, {ownWord, digit});
      Val rank = countBits(peers & ownBit - 1);
      rank = sum(rank + e.read(next, digit), 0, ownWord,
                 [&](Val w) { return countBits(e.read(masks, {w, digit})); });
      Value to = target + rank.toIndex();
      e.store(key, keys, to);
      e.store(origin, order, to);
    });
    kernel.barrier();
    Val moved = sum(e.read(next, Value(thread)), 0, kMaskWords, [&](Val w) {
      Val bits = countBits(e.read(masks, {w, thread}));
      e.store(word(0), masks, {w, thread});
      return bits;
    });
    e.store(moved, next, Value(thread));
  });
}

SortedKeys to_gpu::emitSort(Emitter &e, Scratch &scratch, Val count,
                            Val numKeys, function_ref<Value(Val)> getKey,
                            bool isSorted) {
  requirePositionsFit(e, count);
  e.require(numKeys <= int64_t{1} << kKeyBits, ErrorKind::Value,
            "the GPU sorts indices into at most 2^32 places, but there are {}",
            Value(numKeys));
  Type i32 = e.getI32Type();
  Value capacity = count * (isSorted ? 1 : 2);
  Value keys = scratch.allocate(capacity, i32);
  Value order = isSorted ? Value() : scratch.allocate(capacity, i32);

  Val passes = e.index(!isSorted);
  for (int64_t bits = kDigitBits; bits < kKeyBits && !isSorted;
       bits += kDigitBits)
    passes = (numKeys > int64_t{1} << bits).select(passes + 1, passes);
  // The halves alternate, so that the last pass writes the first half.
  auto getSource = [&](Val passesLeft) { return (passesLeft & 1) * count; };
  Val first = getSource(passes);
  launchOverPoints(e, "sort_keys", Value(count), [&](ValueRange at) {
    Val position = e(at.front());
    Value to = first + position;
    e.store(e(getKey(position)).to(i32), keys, to);
    if (order)
      e.store(position.to(i32), order, to);
  });
  if (isSorted)
    return {count, keys, order};

  Val chunkSize = count.ceilDiv(kMaxChunks * kBlockSize) * kBlockSize;
  chunkSize = chunkSize.max(kMinChunkSize);
  Val numChunks = count.ceilDiv(chunkSize).max(1);
  Value counts = scratch.allocate({numChunks + 1, e.index(kNumDigits)}, i32);
  e.loop(0, passes, [&](Val number) {
    Val source = getSource(passes - number), target = count - source;
    SortPass pass{e,         keys,      order,  counts, count,
                  numChunks, chunkSize, source, target, number * kDigitBits};
    pass.countDigits();
    pass.sumCounts();
    pass.moveKeys();
  });
  return {count, keys, order};
}

void to_gpu::emitStarts(Emitter &e, const SortedKeys &sorted, Value starts,
                        function_ref<Value(Val)> getBound) {
  launchOverPoints(e, "find_starts", e.dims(starts), [&](ValueRange at) {
    Value bound = getBound(e(at.front()));
    SmallVector<Value> everything = {e.index(0), sorted.count};
    auto search = scf::WhileOp::create(
        e, ValueRange(everything).getTypes(), everything,
        [&](OpBuilder &, Location, ValueRange range) {
          scf::ConditionOp::create(e, e(range[0]) < range[1], range);
        },
        [&](OpBuilder &, Location, ValueRange range) {
          Val middle = (e(range[0]) + range[1]) >> 1;
          Val isBelow = sorted.getKey(e, middle) < bound;
          scf::YieldOp::create(e,
                               ValueRange{isBelow.select(middle + 1, range[0]),
                                          isBelow.select(range[1], middle)});
        });
    e.store(e(search.getResult(0)).to(e.getI32Type()), starts, at);
  });
}

void to_gpu::lowerSort(SortOp op) {
  Emitter e(op);
  {
    Val count = e.dim(op.getIndices(), 0), size = e.dim(op.getStarts(), 0) - 1;
    Scratch scratch(e);
    // An index that is out of range gets the key `size`, past the last run.
    auto getKey = [&](Value at) {
      Val key = e(KeyOp::create(e, e.read(op.getIndices(), at), size,
                                op.getIsUnsigned(), /*wrap=*/true));
      return key.below(size).select(key, size);
    };
    SortedKeys sorted =
        emitSort(e, scratch, count, size + 1, getKey, /*isSorted=*/false);
    emitStarts(e, sorted, op.getStarts(), [](Val key) { return key; });
    launchOverPoints(e, "copy_order", Value(count), [&](ValueRange at) {
      e.store(e.read(sorted.order, at), op.getOrder(), at);
    });
  }
  op.erase();
}
