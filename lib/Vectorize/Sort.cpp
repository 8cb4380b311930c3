//===- Sort.cpp - A parallel stable sort of keys --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Keys that are already in order only need their runs found. Few keys are
// counted by each task, and placed at once. Many are first dealt into buckets
// by their top bits, and each bucket is then counted out on its own, so the
// scratch memory does not grow with the number of threads.

#include "Lanes.h"
#include "Lists.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Builders/Linkage.h"
#include "scatter/Builders/Sort.h"
#include "scatter/Runtime/CostModel.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

constexpr int64_t kBucketBits = 8, kBuckets = 1 << kBucketBits;

namespace {
class Sorter {
public:
  Sorter(Emitter &e, Value keys, Value starts, Value order, Val tasks)
      : e(e), keys(keys), starts(starts), order(order), tasks(tasks),
        count(e.dim(keys, 0)), numKeys(e.dim(starts, 0)) {}

  Val isSorted(int64_t lanes);
  void findRuns();
  Val hasFewKeys();
  void sortByCounting();
  void sortByBuckets();

private:
  Val read(Value buffer, Value at) { return e.read(buffer, at).toIndex(); }
  /// The keys that are left out all sort as the last.
  Val limit(Value key) {
    Val last = (numKeys - 1).to(e.getI32Type());
    return e(
        arith::MinUIOp::create(e, key, e.broadcastLike(last, key.getType())));
  }
  Val readKey(Value at) { return limit(e.read(keys, at)).toIndex(); }
  void write(Val value, Value buffer, Value at) {
    e.store(value.to(e.getI32Type()), buffer, at);
  }
  /// Adds `step` to an element and returns what it was.
  Val advance(Value buffer, Value at, int64_t step) {
    Val old = read(buffer, at);
    write(old + step, buffer, at);
    return old;
  }
  /// A step of a running sum, in place.
  SmallVector<Value> accumulate(Value buffer, Value at, ValueRange total) {
    Val sum = read(buffer, at) + total[0];
    write(sum, buffer, at);
    return {sum};
  }
  void forEachDescending(Stretch range, function_ref<void(Val)> body) {
    e.loop(range.begin, range.end,
           [&](Val at) { body(range.end - 1 + range.begin - at); });
  }
  void deal(Val shift, Value cursors, Value dealtKeys, Value dealtNumbers);
  void countOut(Stretch keyRange, Stretch slots, Value dealtKeys,
                Value dealtNumbers);

  Emitter &e;
  Value keys, starts, order;
  Val tasks, count, numKeys;
};
} // namespace

Val Sorter::isSorted(int64_t lanes) {
  FlatBuffer flat(e, keys);
  Val pairs = (count - 1).max(0);
  Value result = e.stackBuffer({}, e.getI32Type());
  e.store(e.constant(e.getI32Type(), 1), result);
  forEachTask(e, tasks, [&](Val task) {
    Value descends = e.stackBuffer({}, e.getI1Type());
    e.store(e.boolean(false), descends);
    forEachVector(
        e, getPart(pairs, task, tasks), lanes, [&](Val at, Lanes active) {
          Val next = limit(flat.load(e, at + 1, active));
          Val any = next < limit(flat.load(e, at, active));
          if (active.count > 1)
            any = e(
                vector::ReductionOp::create(e, vector::CombiningKind::OR, any));
          e.store(any | e.read(descends), descends);
        });
    e.when(e.read(descends), [&] {
      memref::AtomicRMWOp::create(e, arith::AtomicRMWKind::assign,
                                  e.constant(e.getI32Type(), 0), result,
                                  ValueRange());
    });
  });
  return e.read(result).ne(0);
}

void Sorter::findRuns() {
  forEachTask(e, tasks, [&](Val task) {
    Stretch keyRange = getPart(numKeys, task, tasks);
    auto findStart = [&](Val key) {
      return findFirst(e, count, [&](Val at) { return readKey(at) >= key; });
    };
    Stretch slots = {findStart(keyRange.begin), findStart(keyRange.end)};
    e.loop(keyRange.begin, keyRange.end,
           [&](Val key) { write(slots.end, starts, key); });
    forEachDescending(slots, [&](Val at) {
      write(at, starts, readKey(at));
      write(at, order, at);
    });
    // An empty run starts where the next one does.
    e.fold(keyRange.begin, keyRange.end, 1, slots.end,
           [&](Val step, ValueRange next) {
             Val key = keyRange.end - 1 + keyRange.begin - step;
             Val start = read(starts, key).min(next[0]);
             write(start, starts, key);
             return SmallVector<Value>{start};
           });
  });
}

Val Sorter::hasFewKeys() {
  return (numKeys.min(count) <= scatter_rt::kMaxCountedKeys) &
         (tasks * (tasks - 1) * numKeys <=
          count * scatter_rt::kMaxCountersPerUpdate);
}

/// Each task has a cursor for each key, which falls from the end of its part of
/// the run to the beginning. So those of the first task end as the starts.
void Sorter::sortByCounting() {
  withScratch(e, (tasks - 1) * numKeys, e.getI32Type(), [&](Value later) {
    auto forEachPart = [&](function_ref<void(Stretch, Value)> body) {
      forEachTask(e, tasks, [&](Val task) {
        Value cursors = memref::ReinterpretCastOp::create(
            e, task.eq(0).select(starts, later),
            OpFoldResult((task - 1).max(0) * numKeys), OpFoldResult(numKeys),
            OpFoldResult(e.getIndexAttr(1)));
        body(getPart(count, task, tasks), cursors);
      });
    };
    forEachPart([&](Stretch part, Value cursors) {
      e.loop(0, numKeys, [&](Val key) { write(e.index(0), cursors, key); });
      e.loop(part.begin, part.end,
             [&](Val at) { advance(cursors, readKey(at), 1); });
    });
    e.fold(0, numKeys, 1, e.index(0), [&](Val key, ValueRange total) {
      return e.fold(key, (tasks - 1) * numKeys, numKeys,
                    accumulate(starts, key, total),
                    [&](Val at, ValueRange before) {
                      return accumulate(later, at, before);
                    });
    });
    forEachPart([&](Stretch part, Value cursors) {
      forEachDescending(part, [&](Val at) {
        write(at, order, advance(cursors, readKey(at), -1) - 1);
      });
    });
  });
}

/// Groups the keys and their positions by bucket. Each task has a row of
/// `cursors`; the last row ends as the end of each bucket.
void Sorter::deal(Val shift, Value cursors, Value dealtKeys,
                  Value dealtNumbers) {
  auto forEachKey = [&](Val task, function_ref<void(Val, Val, Val)> body) {
    Stretch part = getPart(count, task, tasks);
    e.loop(part.begin, part.end, [&](Val at) {
      Val key = readKey(at);
      body(at, key, task * kBuckets + (key >> shift));
    });
  };
  forEachTask(e, tasks, [&](Val task) {
    e.loop(task * kBuckets, (task + 1) * kBuckets,
           [&](Val cursor) { write(e.index(0), cursors, cursor); });
    forEachKey(task,
               [&](Val, Val, Val cursor) { advance(cursors, cursor, 1); });
  });
  e.fold(0, kBuckets, 1, e.index(0), [&](Val bucket, ValueRange before) {
    return e.fold(0, tasks, 1, before, [&](Val task, ValueRange total) {
      Val cursor = task * kBuckets + bucket, size = read(cursors, cursor);
      write(e(total[0]), cursors, cursor);
      return SmallVector<Value>{size + total[0]};
    });
  });
  forEachTask(e, tasks, [&](Val task) {
    forEachKey(task, [&](Val at, Val key, Val cursor) {
      Val slot = advance(cursors, cursor, 1);
      write(key, dealtKeys, slot);
      write(at, dealtNumbers, slot);
    });
  });
}

/// Sorts one bucket. Each start first becomes the end of its run, and falls
/// back to the beginning as the run is filled in reverse.
void Sorter::countOut(Stretch keyRange, Stretch slots, Value dealtKeys,
                      Value dealtNumbers) {
  e.loop(keyRange.begin, keyRange.end,
         [&](Val key) { write(e.index(0), starts, key); });
  e.loop(slots.begin, slots.end,
         [&](Val slot) { advance(starts, read(dealtKeys, slot), 1); });
  e.fold(keyRange.begin, keyRange.end, 1, slots.begin,
         [&](Val key, ValueRange total) {
           return accumulate(starts, key, total);
         });
  forEachDescending(slots, [&](Val slot) {
    Val place = advance(starts, read(dealtKeys, slot), -1) - 1;
    write(read(dealtNumbers, slot), order, place);
  });
}

void Sorter::sortByBuckets() {
  Type i32 = e.getI32Type();
  Val unusedBits =
      e(math::CountLeadingZerosOp::create(e, (numKeys - 1).to(i32)));
  Val shift = (e.index(32 - kBucketBits) - unusedBits.toIndex()).max(0);
  withScratch(e, tasks * kBuckets, i32, [&](Value cursors) {
    withScratch(e, count, i32, [&](Value dealtKeys) {
      withScratch(e, count, i32, [&](Value dealtNumbers) {
        deal(shift, cursors, dealtKeys, dealtNumbers);
        Val ends = (tasks - 1) * kBuckets,
            buckets = ((numKeys - 1) >> shift) + 1;
        Val parts = tasks.eq(1).select(1, buckets.min(tasks * 4));
        forEachTask(e, parts, [&](Val task) {
          Stretch part = getPart(buckets, task, parts);
          e.loop(part.begin, part.end, [&](Val bucket) {
            Val before = read(cursors, ends + (bucket - 1).max(0));
            countOut(
                {bucket << shift, ((bucket + 1) << shift).min(numKeys)},
                {bucket.eq(0).select(0, before), read(cursors, ends + bucket)},
                dealtKeys, dealtNumbers);
          });
        });
      });
    });
  });
}

static func::FuncOp createSortFunction(Location loc, Type list,
                                       SymbolTable &symbols, int64_t lanes) {
  auto function = func::FuncOp::create(
      loc, "scatter_sort_keys",
      FunctionType::get(loc.getContext(), {list, list, list}, {}));
  makeInternal(function);
  function.setNoInline(true);
  symbols.insert(function);
  Block *body = function.addEntryBlock();
  Emitter e(loc, OpBuilder::atBlockBegin(body));
  Value keys = body->getArgument(0);
  Sorter sorter(e, keys, body->getArgument(1), body->getArgument(2),
                callRuntime(e, "scatter_rt_sort_tasks", e.dim(keys, 0)));
  e.when(
      sorter.isSorted(lanes), [&] { sorter.findRuns(); },
      [&] {
        e.when(
            sorter.hasFewKeys(), [&] { sorter.sortByCounting(); },
            [&] { sorter.sortByBuckets(); });
      });
  func::ReturnOp::create(e);
  return function;
}

void ListLowering::lower(SortOp op) {
  // The keys are read more than once, so no other thread may know of them.
  Emitter e(op);
  Type list = MemRefType::get(ShapedType::kDynamic, e.getI32Type());
  if (!op.getIndices().getDefiningOp<memref::AllocOp>() ||
      !op.getIsUnsigned() || op.getIfProfitable() || !canCallFrom(op) ||
      llvm::any_of(op->getOperandTypes(), [&](Type type) {
        return MemRefType(MemRefType::Builder(cast<MemRefType>(type))
                              .setShape(ShapedType::kDynamic)) != list;
      }))
    return expandSort(op);

  if (!sortFunction)
    sortFunction =
        createSortFunction(op.getLoc(), list, symbols, vectorBits / 32);
  SmallVector<Value> arguments;
  for (Value buffer : op->getOperands())
    arguments.push_back(e.createOrFold<memref::CastOp>(list, buffer));
  func::CallOp::create(e, cast<func::FuncOp>(sortFunction), arguments);
  op.erase();
}
