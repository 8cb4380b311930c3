//===- Strip.h - The piece of a row that one thread handles -----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_STRIP_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_STRIP_H

#include "scatter/Builders/Body.h"
#include "scatter/Schedule/LoopRoles.h"

namespace mlir::scatter::to_gpu {

/// Consecutive elements along the last dimension of a destination, which one
/// instruction loads or stores. A strip of width 1 suits every op.
class Strip {
public:
  /// Calls `emit` for the widest strip, under a test on the host that sizes and
  /// addresses are multiples of it, and otherwise for a width of 1.
  static void dispatch(Emitter &e, GenericOp op, const LoopRoles &roles,
                       ValueRange loopSizes,
                       function_ref<void(const Strip &)> emit);

  int64_t getWidth() const { return width; }
  /// The name of the kernel `base` at this width.
  std::string getName(StringRef base) const;
  /// For each of `loops`, how many strips or elements it spans.
  SmallVector<Value> getCounts(ArrayRef<unsigned> loops) const;
  /// Sets `loops` in `point` to the first element of the strip numbered `at`.
  void place(MutableArrayRef<Value> point, ArrayRef<unsigned> loops,
             ValueRange at) const;

  /// The destination's elements from `position`.
  SmallVector<Value> read(ValueRange position) const;
  void write(ValueRange values, ValueRange position) const;
  /// Combines the updates from the point of `body` into `old`, which `none`
  /// does not need.
  SmallVector<Value> combine(ValueRange old, BodyCloner &body) const;
  /// Combines them into the destination, where no other thread does.
  void update(BodyCloner &body, ValueRange position) const;

private:
  Strip(Emitter &e, GenericOp op, const LoopRoles &roles, ValueRange loopSizes)
      : e(e), op(op), roles(roles), loopSizes(loopSizes) {}

  int64_t getWidestWidth();
  Value emitIsAligned() const;
  int64_t getAlignment(Value buffer) const;
  bool isContiguousLoad(Operation *inner) const;
  SmallVector<Value> load(Value buffer, ValueRange position) const;
  Value evaluate(Value value, int64_t lane, BodyCloner &body,
                 MutableArrayRef<IRMapping> lanes) const;

  Emitter &e;
  mutable GenericOp op;
  const LoopRoles &roles;
  ValueRange loopSizes;
  int64_t width = 1;
  /// The loop that the strip runs along, if it is wider than 1.
  unsigned loop = 0;
};

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_STRIP_H
