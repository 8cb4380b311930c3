//===- Pieces.h - A kernel, and the pieces that it is cut into --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_PIECES_H
#define SCATTER_SCHEDULE_PIECES_H

#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/LoopRoles.h"
#include "scatter/Schedule/Tasks.h"

namespace mlir::scatter {

/// A kernel that is being rewritten, with an emitter just before it.
class Whole {
public:
  explicit Whole(KernelOp op);
  Whole(const Whole &) = delete;

  /// A parameter of the kernel, or what holds if it is left out.
  Val get(StringRef name, int64_t otherwise);
  Val getFlag(StringRef name);

  Box getDestBox();
  /// The ranges of the loops of the updates that write into `box`.
  Box getLoopBox(const Box &box);
  /// `box` of `buffer`; `dropKeyDims` if it is one row.
  Value view(Value buffer, const Box &box, bool dropKeyDims = false);

  /// The number of updates, and of rows that keys can name.
  Val getUpdateCount();
  Val getKeyCount();
  /// The point of the update with row-major rank `number`, at the start of its
  /// row.
  SmallVector<Value> getPoint(Value number);
  /// The keys that have the row-major rank `flatKey`.
  SmallVector<Value> splitKey(Value flatKey);
  /// Fills `keys` with the flat key of update `getNumber(i)` at each `i`. A
  /// dropped update gets the key count.
  void listKeys(Value keys, function_ref<Value(Val)> getNumber,
                Value ahead = nullptr);
  /// Whether the updates have a plan that fits them and has been filled in.
  Val hasPlan();
  /// Sets the flag `dropped`, if there is one, unless `kept` is all updates.
  void noteKept(function_ref<Val()> kept);

  KernelOp op;
  GenericOp init, updates, finish;
  Emitter e;
  LoopRoles roles;
  SmallVector<Value> destSizes, loopSizes;
};

/// Builds a sequential kernel on `dest`, which stands for `box` of the whole
/// destination. While it lives, the emitter inserts before that kernel.
class Piece {
public:
  Piece(Whole &k, Value dest, Box box);
  /// On `box` of the destination itself.
  Piece(Whole &k, const Box &box)
      : Piece(k, k.view(k.op.getDest(), box), box) {}
  Piece(const Piece &) = delete;
  ~Piece();

  Piece &with(StringRef name, Value value);

  /// The whole kernel's maps, where it has them.
  Piece &init();
  Piece &finish();
  /// In place of `init`: the elements of `source`, through the finish if any.
  Piece &finishFrom(Value source);
  Piece &fill(function_ref<Value(ValueRange)> element);

  /// The updates within `loops`, which land in the box.
  Piece &updates(const Box &loops);
  /// A list of `count` updates of the box's rows. `getEntry` gives the number
  /// of one, and then its keys unless the piece is one row.
  Piece &listed(Value count, function_ref<SmallVector<Value>(Val)> getEntry);
  /// Makes the listed updates read from `packed`, which holds just the box's
  /// columns of `table`.
  Piece &reading(Value table, Value packed);
  /// Other updates than the whole kernel's.
  Piece &combine(Reduction reduction, ValueRange sizes,
                 ArrayRef<int64_t> binding,
                 function_ref<SmallVector<Value>(ValueRange)> update);

private:
  void build(Region &region, function_ref<void(Value)> body);
  /// What `map` gives at `at` of the piece, where the destination holds `old`.
  Value evaluate(GenericOp map, ValueRange at, Value old = nullptr);
  bool isOneRow() { return op.getDest().getType().getRank() < box.size(); }

  Whole &k;
  Box box;
  KernelOp op;
  OpBuilder::InsertionGuard guard;
};

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_PIECES_H
