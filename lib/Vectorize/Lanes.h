//===- Lanes.h - Memory and loops, by the vector ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_LANES_H
#define SCATTER_VECTORIZE_LANES_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Schedule/Tasks.h"

namespace mlir::scatter::cpu {

/// How many iterations of a loop run at once. One lane means scalar code.
struct Lanes {
  int64_t count = 1;
  /// The active lanes, or null for all.
  Value mask = nullptr;

  Type getType(Type element) const {
    return count == 1 ? element : VectorType::get(count, element);
  }
};

/// The length of a row, and what a branch has found out about it.
struct Width {
  Val size;
  /// If not zero, a power of two that the size, which is not 0, does not
  /// exceed.
  int64_t atMost = 0;
  /// If not zero, a number of whole vectors that divides the size.
  int64_t multipleOf = 0;
};

/// A strided memref, seen as a 1-D buffer and the arithmetic to address it.
/// That serves any layout.
class FlatBuffer {
public:
  FlatBuffer() = default;
  FlatBuffer(Emitter &e, Value buffer);

  Val getIndex(Emitter &e, ValueRange position) const;
  Value load(Emitter &e, Value index, Lanes lanes = {}) const;
  /// Loads every `step`th element, by one wide load and a shuffle.
  Value loadStrided(Emitter &e, Value index, int64_t step, Lanes lanes) const;
  /// If it `streams`, a whole vector, which must be aligned,
  /// bypasses the cache.
  void store(Emitter &e, Value value, Value index, Lanes lanes = {},
             bool streams = false) const;
  /// Prefetches `count` elements from `index` on.
  void prefetch(Emitter &e, Value index, Width count) const;
  /// How many elements lie between `index` and the next cache line.
  Val getMisalignment(Emitter &e, Value index) const;
  /// The stride of a dimension, if it is known while compiling.
  std::optional<int64_t> getStaticStride(size_t dim) const;

  Type elementType;
  int64_t elementBytes = 0;
  SmallVector<Value> strides;
  /// The level of cache that `prefetch` fills.
  unsigned prefetchLevel = 2;

private:
  Value base, offset;
  /// The length of a row if each is known to be whole cache lines, or else 0.
  int64_t alignedWidth = 0;
};

/// Calls `body` for each vector of `range`, and for a masked one at the end. A
/// short constant range is unrolled.
void forEachVector(Emitter &e, Stretch range, int64_t lanes,
                   function_ref<void(Val, Lanes)> body);
void forEachVector(Emitter &e, Width width, int64_t lanes,
                   function_ref<void(Val, Lanes)> body);

/// The first `count` of `lanes` lanes, or all if there are no more.
Lanes getPartialLanes(Emitter &e, Value count, int64_t lanes);

/// Replaces a store of the first lanes by plain stores of a half, a quarter and
/// so on. Without AVX-512, a masked store is microcoded or done lane by lane.
void splitMaskedStore(vector::MaskedStoreOp op);

/// Replaces a load of the first lanes by a plain one, except near the end of
/// the buffer. That is for targets that would load lane by lane.
void widenMaskedLoad(vector::MaskedLoadOp op);

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_LANES_H
