//===- Kernel.h - One pass over a destination -------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_KERNEL_H
#define SCATTER_CONVERSION_SCATTERTOVECTOR_KERNEL_H

#include "Point.h"

#include "scatter/IR/NamedOps.h"
#include "scatter/Schedule/LoopRoles.h"

namespace mlir::scatter::cpu {

/// Neighbouring ops on one destination that run as one kernel. A map on its own
/// is a group with only a prologue.
struct Group {
  /// The map that initializes the destination, the op that updates it, and the
  /// map that finishes it in place.
  GenericOp prologue, scatter, epilogue;
  /// A check of the scatter's keys that can wait for it, because nobody sees
  /// the destination after an error. The scatter notes a bad key in passing.
  CheckOp check;

  GenericOp getMain() const { return scatter ? scatter : prologue; }
  SmallVector<GenericOp> getGenerics() const;
};

/// Finds the groups under `root`, and makes the ops of each adjacent.
SmallVector<Group> formGroups(Operation *root);

/// A group as it is being lowered: its sizes and buffers, and the pieces from
/// which every schedule is built.
class Kernel : public Group {
public:
  Kernel(Emitter &e, const Group &group, int64_t vectorBits);

  Point getOrigin(GenericOp op) const { return {e, op, buffers}; }
  /// The point of `map` at `position`, with `lanes` along the last dimension.
  Point getPoint(GenericOp map, ValueRange position, Lanes lanes) const;
  Box getDestBox() const;
  /// The ranges of the scatter's loops that write into `box`.
  Box getLoopBox(const Box &box) const;

  /// The ranges of the scatter's loops over a whole row, with contiguous loops
  /// merged. `withMaps` if the prologue and the epilogue run in the same loops.
  Box getRowBox(bool withMaps) const;

  /// The number of updates, and of rows that keys can name.
  Val getUpdateCount() const;
  Val getKeyCount() const;
  /// The point of the update with row-major rank `number`.
  Point atUpdate(Value number) const;
  /// The position that `point` writes, given its keys.
  SmallVector<Value> getPosition(Point &point, ValueRange keys) const;
  /// The keys that have the row-major rank `flatKey`.
  SmallVector<Value> splitKey(Value flatKey) const;

  /// Runs `body` with the keys of `point`, unless one is out of range.
  void ifKept(Point &point, function_ref<void(ValueRange)> body) const;
  /// The row-major rank of the keys as i32, or the key count if out of range.
  Val getFlatKey(Point &point) const;
  /// Stores the flat keys of `updates` in `keys`, from `firstSlot` on.
  void storeFlatKeys(Interval updates, Value keys, Value firstSlot) const;

  Value combine(Value old, Value update) const;
  /// Runs `body` on `loops` once for each row width that has code of its own,
  /// and once for any width, under the run-time test that picks among them.
  void specializeWidth(const Box &loops,
                       function_ref<void(const Box &)> body) const;
  /// Whether a whole vector of the destination is a register wide.
  bool canStream(int64_t lanes) const {
    return lanes > 1 &&
           lanes * dest.elementBytes * 8 >= std::min<int64_t>(vectorBits, 256);
  }
  /// The width of a row that fills half a cache line in registers.
  int64_t getNarrowWidth(int64_t lanes) const {
    return lanes * kCacheLineBytes * 4 / vectorBits;
  }
  /// How much of a row is unrolled, and held in registers: enough to hide the
  /// latency of a combine.
  int64_t getTileWidth(int64_t lanes) const {
    return lanes * (lanes > 1 && vectorBits < 512 ? 8 : 4);
  }
  /// The lanes with which `map` can run along the last dimension.
  int64_t getMapLanes(GenericOp map) const;

  Emitter &e;
  int64_t vectorBits;
  LoopRoles roles;
  BufferTable buffers;
  FlatBuffer dest;
  SmallVector<Value> destSizes, loopSizes;
  /// The row loop bound to the last dimension, and the lanes it runs with.
  std::optional<unsigned> innerLoop;
  int64_t innerLanes = 1;
  /// Holds a nonzero word once a key has failed the deferred check.
  Value badKeyFlag;

private:
  Val isInRange(ValueRange keys) const;
  void noteBadKey() const;
};

} // namespace mlir::scatter::cpu

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_KERNEL_H
