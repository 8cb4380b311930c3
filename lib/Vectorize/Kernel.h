//===- Kernel.h - A sequential kernel, as it is being lowered ---*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_KERNEL_H
#define SCATTER_VECTORIZE_KERNEL_H

#include "Point.h"

#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/LoopRoles.h"

namespace mlir::scatter::cpu {

/// The sizes and buffers of a kernel, with an emitter just before it.
class Kernel {
public:
  Kernel(KernelOp op, int64_t vectorBits, unsigned prefetchLevel);
  Kernel(const Kernel &) = delete;

  Point getOrigin(GenericOp part) {
    return {e, part, buffers, updates ? nullptr : op.getParameter("dropped")};
  }
  /// The point of `map` at `position`, with `lanes` along the last dimension.
  Point getPoint(GenericOp map, ValueRange position, Lanes lanes);
  /// The position that `point` of the updates writes, given its keys.
  SmallVector<Value> getPosition(Point &point, ValueRange keys);
  /// The sizes of the loops of the updates, with a row's contiguous loops
  /// merged. `withMaps` if the init and the finish run in the same loops.
  SmallVector<Value> mergeRowLoops(bool withMaps);

  Value combine(Value old, Value update);
  /// Whether a whole vector of the destination is a register wide.
  bool canStream(int64_t lanes) const {
    return stream && lanes > 1 &&
           lanes * dest.elementBytes * 8 >= std::min<int64_t>(vectorBits, 256);
  }
  /// How much of a row is unrolled, and held in registers: enough to hide the
  /// latency of a combine.
  int64_t getTileWidth(int64_t lanes) const {
    return lanes * (lanes > 1 && vectorBits < 512 ? 8 : 4);
  }
  /// The lanes with which `map` can run along the last dimension.
  int64_t getMapLanes(GenericOp map) const;

  KernelOp op;
  GenericOp init, updates, finish;
  /// Parameters of the op, or null.
  Value stream, ahead, limit;
  Emitter e;
  int64_t vectorBits;
  LoopRoles roles;
  BufferTable buffers;
  FlatBuffer dest;
  SmallVector<Value> destSizes, loopSizes;
  /// The row loop bound to the last dimension, and the lanes it runs with.
  std::optional<unsigned> innerLoop;
  int64_t innerLanes = 1;
};

/// Writes `map` to the destination.
void emitMap(Kernel &k, GenericOp map);

/// Combines each update with the destination in memory.
void emitUpdates(Kernel &k);

/// Emits all of a kernel whose updates have no keys. They are known to meet, so
/// a row is built in registers and written once.
void emitInRegisters(Kernel &k);

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_KERNEL_H
