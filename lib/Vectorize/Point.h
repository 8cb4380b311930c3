//===- Point.h - A body, evaluated across lanes -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_POINT_H
#define SCATTER_VECTORIZE_POINT_H

#include "Lanes.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::scatter::cpu {

/// The flat form of each memref that a kernel's bodies read.
using BufferTable = DenseMap<Value, FlatBuffer>;

/// How many iterations of `loop` can compute `values` at once. That is 1 if one
/// of them needs a widely strided or indexed load, or an op that vectors lack:
/// the hardware's gathers are no faster than scalar loads.
int64_t getLaneCount(GenericOp op, ValueRange values, unsigned loop,
                     const BufferTable &buffers, int64_t vectorBits);

/// `value` of the body of `op`, less what is added to it from outside.
Value skipOffsets(GenericOp op, Value value);

/// A choice among a body's loads: those whose address can be computed at any
/// point, even past the end of a loop, and those whose address cannot.
/// `Far` leaves out the single elements that the hardware sees coming.
enum class Loads { All, Direct, Indirect, Far };

/// The body of a `scatter.generic` with some of its loops bound. Values are
/// computed when first needed, and remembered. Copy a point to bind an inner
/// loop: the copy reuses what was computed outside.
class Point {
public:
  /// A key that is out of range sets `badKeyFlag`, if there is one.
  Point(Emitter &e, GenericOp op, const BufferTable &buffers,
        Value badKeyFlag = nullptr)
      : e(&e), op(op), buffers(&buffers), badKeyFlag(badKeyFlag) {}

  /// A copy with `loop` at `at`, and at the iterations after it in `lanes`.
  Point with(unsigned loop, Value at, Lanes lanes = {}) const;
  /// Makes the loads from `buffer` yield `value`.
  void replaceLoads(Value buffer, Value value);

  /// A scalar if `value` is the same in every lane, else a vector.
  Value get(Value value);
  /// The first lane of `value`, which is uniform or a loop.
  Value getFirst(Value value);
  /// What `value` is unless an index is negative or out of range, which is good
  /// enough for a prefetch.
  Value getLikely(Value value);
  Value getUpdate() { return get(op.getYield().getValue()); }

  /// The updates at this point and at `other`, which have the same whole lanes,
  /// side by side in one vector. Float arithmetic runs once for both.
  Value getUpdateWith(Point other);

  /// Computes now all that `values` need and that the bound loops determine.
  void hoist(ValueRange values);
  /// Prefetches what `value` loads, here and in the next `count` iterations of
  /// `loop`. Only the loads that other loads' addresses need are executed.
  void prefetch(Value value, std::optional<unsigned> loop, Width count,
                Loads which = Loads::All);
  /// Prefetches the loads that the addresses of the loads of `value` come from.
  void prefetchAddresses(Value value);

private:
  bool isInside(Value value) {
    return op.getRegion().isAncestor(value.getParentRegion());
  }
  bool isKnown(Value value) {
    return !isInside(value) || known.contains(value);
  }
  void evaluate(Operation *inner);
  void evaluateLoad(memref::LoadOp load, const FlatBuffer &buffer);
  void evaluateBranch(scf::IfOp branch);
  Value evaluateKey(KeyOp key, Value index, Value size);
  Val getIndex(memref::LoadOp load, const FlatBuffer &buffer);

  Emitter *e;
  GenericOp op;
  const BufferTable *buffers;
  Value badKeyFlag;
  Lanes lanes;
  DenseMap<Value, Value> known;
  /// The values that count up across the lanes; `known` has their first lane.
  DenseSet<Value> consecutive;
};

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_POINT_H
