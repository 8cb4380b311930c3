//===- Lanes.h - Memory and loops, by the vector ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_LANES_H
#define SCATTER_CONVERSION_SCATTERTOVECTOR_LANES_H

#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Conversion/Common/Emit.h"

namespace mlir::scatter::cpu {

inline constexpr int64_t kCacheLineBytes = 64;

/// How many iterations of a loop run at once. One lane means scalar code.
struct Lanes {
  int64_t count = 1;
  /// The active lanes, or null for all.
  Value mask = nullptr;

  Type getType(Type element) const {
    return count == 1 ? element : VectorType::get(count, element);
  }
};

struct Interval {
  Val begin, end;
  /// If not zero, the length is known to be from 1 to this.
  int64_t maxLength = 0;

  Val fitsOneVector(int64_t lanes) const {
    return (begin < end) & (end - begin <= lanes);
  }
  /// The length, or the constant that bounds it.
  Val getLengthBound(Emitter &e) const {
    return maxLength ? e.index(maxLength) : end - begin;
  }
};
/// A range for each dimension of a buffer, or for each loop of a nest.
using Box = SmallVector<Interval>;

/// A strided memref, seen as a 1-D buffer and the arithmetic to address it.
/// That serves any layout, and lets a scratch tile stand in for a destination.
class FlatBuffer {
public:
  FlatBuffer() = default;
  FlatBuffer(Emitter &e, Value buffer);
  /// Row-major storage for `box`, addressed by positions within `box`.
  static FlatBuffer packed(Emitter &e, Value storage, const Box &box);
  /// `condition ? first : second`, at run time.
  static FlatBuffer select(Emitter &e, Value condition, const FlatBuffer &first,
                           const FlatBuffer &second);
  /// The same layout, `count` elements further on.
  FlatBuffer shifted(Emitter &e, Value count) const;

  Val getIndex(Emitter &e, ValueRange position) const;
  Value load(Emitter &e, Value index, Lanes lanes = {}) const;
  /// Loads every `step`th element, by one wide load and a shuffle.
  Value loadStrided(Emitter &e, Value index, int64_t step, Lanes lanes) const;
  /// If `stream` is given and true, a whole vector, which must be aligned,
  /// bypasses the cache.
  void store(Emitter &e, Value value, Value index, Lanes lanes = {},
             Value stream = nullptr) const;
  /// Prefetches `count` elements from `index` on.
  void prefetch(Emitter &e, Value index, Value count) const;
  /// How many elements lie between `index` and the next cache line.
  Val getMisalignment(Emitter &e, Value index) const;
  /// The stride of a dimension, if it is known while compiling.
  std::optional<int64_t> getStaticStride(size_t dim) const;

  Type elementType;
  int64_t elementBytes = 0;
  SmallVector<Value> strides;

private:
  Value base, offset;
};

/// Calls `body` for each vector of `range`, and for a masked one at the end. A
/// short constant range is unrolled.
void forEachVector(Emitter &e, Interval range, int64_t lanes,
                   function_ref<void(Val, Lanes)> body);

/// The first `count` of `lanes` lanes, or all if there are no more.
Lanes getPartialLanes(Emitter &e, Value count, int64_t lanes);

/// Replaces a store of the first lanes by plain stores of a half, a quarter and
/// so on. Without AVX-512, a masked store is microcoded or done lane by lane.
void splitMaskedStore(vector::MaskedStoreOp op);

/// Replaces a load of the first lanes by a plain one, except near the end of
/// the buffer. That is for targets that would load lane by lane.
void widenMaskedLoad(vector::MaskedLoadOp op);

/// Runs `body` for each of `count` tasks, on any thread.
void forEachTask(Emitter &e, Value count, function_ref<void(Val)> body);

/// Part `part` of `[0, size)` cut into `parts` nearly equal parts.
Interval getPart(Val size, Val part, Val parts);

/// The first of `[0, count)` from which on `holds` is true, or `count`, which
/// is below 2^31.
Val findFirst(Emitter &e, Val count, function_ref<Val(Val)> holds);

/// Runs `body` with a heap buffer of `count` elements.
void withScratch(Emitter &e, Value count, Type elementType,
                 function_ref<void(Value)> body);

} // namespace mlir::scatter::cpu

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_LANES_H
