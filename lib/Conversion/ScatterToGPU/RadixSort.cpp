//===- RadixSort.cpp - A stable sort of keys on the GPU -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Least significant digit first, with as many passes as the keys have bytes.
// A block takes a chunk of the keys. A pass is one launch: it moves each key,
// and counts the next digit for the chunk that the key lands in. Counts are
// also kept for groups of chunks, so a block finds its offsets in a few loads
// and never waits for another. Threads cooperate only through shared memory and
// barriers, so nothing depends on the width of a warp.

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
constexpr int64_t kGroupSize = 32;

namespace {
struct RadixSort {
  void clear(Value cell);
  void computeKeys(Value cell);
  void moveKeys(Val pass);
  void extendRun(Val key, Val at);

  Val getDigit(Val key, Val pass) {
    return (key.toIndex(true) >> pass * kDigitBits) & (kNumDigits - 1);
  }
  /// The halves of the buffers alternate, and the last pass writes the first.
  Val getSource(Val pass) { return ((passes - pass) & 1) * input.count; }
  Val getChunkEnd(Val chunk) {
    return ((chunk + 1) * chunkSize).min(input.count);
  }
  void addCount(Val pass, Val chunk, Val digit, Value amount) {
    for (Value row : {chunk, numChunks + chunk / kGroupSize})
      emitAtomic(e, LLVM::AtomicBinOp::add,
                 emitAddress(e, counts, {pass, row, digit}), amount);
  }
  /// The sum of `term(i)` for `i` in `[begin, end)`, added to `initial`.
  Val sum(Value initial, Term begin, Term end, function_ref<Value(Val)> term) {
    return e(e.fold(begin, end, 1, initial, [&](Val i, ValueRange total) {
                return SmallVector<Value>{e(total.front()) + term(i)};
              }).front());
  }
  Val word(int64_t value) { return e.constant(e.getI32Type(), value); }

  Emitter &e;
  const SortInput &input;
  const SortedKeys &sorted;
  /// For each pass, a row of digit counts for each chunk, then for each group.
  Value counts;
  Val passes, numChunks, numRows, chunkSize;
};
} // namespace

void RadixSort::clear(Value cell) {
  SmallVector<Value> shape = {passes, numRows, e.index(kNumDigits)};
  Val numCounts = e.product(shape);
  Val numRuns = sorted.runs ? e.dim(sorted.runs, 0) : e.index(0);
  Kernel kernel(e, "sort_clear", numCounts.max(numRuns).ceilDiv(kBlockSize));
  input.checks.clear(e, kernel, cell);
  if (counts)
    kernel.forEachInGrid(numCounts, [&](Val flat) {
      e.store(word(0), counts, e.delinearize(flat, shape));
    });
  if (sorted.runs)
    kernel.forEachInGrid(numRuns, [&](Val key) {
      e.store(input.count.to(e.getI32Type()), sorted.runs, {key, e.index(0)});
      e.store(word(0), sorted.runs, {key, e.index(1)});
    });
}

/// Notes that `key` has its final place `at`.
void RadixSort::extendRun(Val key, Val at) {
  if (!sorted.runs)
    return;
  Val run = key.toIndex(/*isUnsigned=*/true), place = at.to(e.getI32Type());
  e.when(run < e.dim(sorted.runs, 0), [&] {
    emitAtomic(e, LLVM::AtomicBinOp::min,
               emitAddress(e, sorted.runs, {run, e.index(0)}), place);
    emitAtomic(e, LLVM::AtomicBinOp::max,
               emitAddress(e, sorted.runs, {run, e.index(1)}), place + 1);
  });
}

/// Also counts the first digits, and looks for a bad index.
void RadixSort::computeKeys(Value cell) {
  Type i32 = e.getI32Type();
  Kernel kernel(e, "sort_keys", numChunks);
  input.checks.search(e, kernel, cell);
  Val thread = kernel.getThread(), chunk = kernel.getBlock(), zero = e.index(0);
  Value histogram = counts ? kernel.addShared(kNumDigits, i32) : Value();
  if (counts) {
    e.store(word(0), histogram, Value(thread));
    kernel.barrier();
  }
  Val end = getChunkEnd(chunk);
  e.loop(chunk * chunkSize + thread, end, kBlockSize, [&](Val at) {
    Val key = e(input.getKey(at)).to(i32);
    Value to = getSource(zero) + at;
    e.store(key, sorted.keys, to);
    if (!counts)
      return extendRun(key, at);
    e.store(at.to(i32), sorted.order, to);
    Value address = emitAddress(e, histogram, Value(getDigit(key, zero)));
    emitAtomic(e, LLVM::AtomicBinOp::add, address, word(1));
  });
  if (counts) {
    kernel.barrier();
    addCount(zero, chunk, thread, e.read(histogram, Value(thread)));
  }
}

/// Takes a key for each thread at a time. Each sets its bit in the mask of its
/// digit, and the bits below its own give its rank among equal digits.
void RadixSort::moveKeys(Val pass) {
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

  auto getCount = [&](Val row) { return e.read(counts, {pass, row, thread}); };
  e.store(sum(word(0), numChunks, numRows, getCount), totals, Value(thread));
  e.loop(0, kMaskWords, [&](Val w) { e.store(word(0), masks, {w, thread}); });
  kernel.barrier();
  Val digitStart = sum(word(0), 0, thread,
                       [&](Value digit) { return e.read(totals, digit); });

  Val chunk = kernel.getBlock(), group = chunk / kGroupSize;
  Val groupStart = sum(digitStart, numChunks, numChunks + group, getCount);
  e.store(sum(groupStart, group * kGroupSize, chunk, getCount), next,
          Value(thread));
  Val source = getSource(pass), target = getSource(pass + 1);
  Val end = getChunkEnd(chunk);
  e.loop(chunk * chunkSize, end, kBlockSize, [&](Val first) {
    Val isActive = first + thread < end;
    Value at = source + (first + thread).min(end - 1);
    Val key = e.read(sorted.keys, at), origin = e.read(sorted.order, at);
    Value digit = getDigit(key, pass);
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
      Val to = rank.toIndex();
      e.store(key, sorted.keys, Value(target + to));
      e.store(origin, sorted.order, Value(target + to));
      e.when(
          pass + 1 < passes,
          [&] {
            addCount(pass + 1, to / chunkSize, getDigit(key, pass + 1),
                     word(1));
          },
          [&] { extendRun(key, to); });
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

SortedKeys to_gpu::emitSort(Emitter &e, Scratch &scratch,
                            const SortInput &input) {
  Val count = input.count, numKeys = input.numKeys;
  requirePositionsFit(e, count);
  e.require(numKeys <= int64_t{1} << kKeyBits, ErrorKind::Value,
            "the GPU sorts indices into at most 2^32 places, but there are {}",
            Value(numKeys));
  Val passes = e.index(!input.isSorted);
  for (int64_t bits = kDigitBits; bits < kKeyBits && !input.isSorted;
       bits += kDigitBits)
    passes = (numKeys > int64_t{1} << bits).select(passes + 1, passes);
  Val chunkSize = count.ceilDiv(kMaxChunks * kBlockSize) * kBlockSize;
  chunkSize = chunkSize.max(kMinChunkSize);
  Val numChunks = count.ceilDiv(chunkSize).max(1);
  Val numRows = numChunks + numChunks.ceilDiv(kGroupSize);

  Type i32 = e.getI32Type();
  Value capacity = count * (input.isSorted ? 1 : 2), counts;
  SortedKeys sorted{count, scratch.allocate(capacity, i32), {}, {}};
  if (!input.isSorted) {
    sorted.order = scratch.allocate(capacity, i32);
    counts = scratch.allocate({passes, numRows, e.index(kNumDigits)}, i32);
  }
  if (input.wantsRuns)
    sorted.runs = scratch.allocate(
        {e(input.wantsRuns).select(numKeys, 0), e.index(2)}, i32);
  Value cell = input.checks.allocate(e, scratch);

  RadixSort sort{e,      input,     sorted,  counts,
                 passes, numChunks, numRows, chunkSize};
  sort.clear(cell);
  sort.computeKeys(cell);
  input.checks.report(e, cell);
  if (counts)
    e.loop(0, passes, [&](Val pass) { sort.moveKeys(pass); });
  return sorted;
}

Val SortedKeys::search(Emitter &e, Value begin, Value bound) const {
  SmallVector<Value> whole = {begin, count};
  auto loop = scf::WhileOp::create(
      e, ValueRange(whole).getTypes(), whole,
      [&](OpBuilder &, Location, ValueRange range) {
        scf::ConditionOp::create(e, e(range[0]) < range[1], range);
      },
      [&](OpBuilder &, Location, ValueRange range) {
        Val middle = (e(range[0]) + range[1]) >> 1;
        Val isBelow = getKey(e, middle) < bound;
        scf::YieldOp::create(e, ValueRange{isBelow.select(middle + 1, range[0]),
                                           isBelow.select(range[1], middle)});
      });
  return e(loop.getResult(0));
}

void to_gpu::lowerSort(SortOp op, const Checks &checks) {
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
    SortedKeys sorted = emitSort(e, scratch, {count, size + 1, getKey, checks});
    Kernel kernel(e, "find_starts", count.max(size + 1).ceilDiv(kBlockSize));
    kernel.forEachInGrid(size + 1, [&](Value key) {
      e.store(sorted.search(e, e.index(0), key).to(e.getI32Type()),
              op.getStarts(), key);
    });
    kernel.forEachInGrid(count, [&](Value at) {
      e.store(e.read(sorted.order, at), op.getOrder(), at);
    });
  }
  op.erase();
}
