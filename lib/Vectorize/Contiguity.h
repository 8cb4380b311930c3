//===- Contiguity.h - Loops that can run as one -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_CONTIGUITY_H
#define SCATTER_VECTORIZE_CONTIGUITY_H

#include "Point.h"

namespace mlir::scatter::cpu {

/// Finds where nested loops walk all their buffers without a gap. Such loops
/// can run as one, so that narrow rows still fill whole vectors. The innermost
/// loop then runs past its own size, which flat addressing allows.
class Contiguity {
public:
  /// The loops are the last `numLoops` dimensions of `dest`.
  Contiguity(const FlatBuffer &dest, size_t numLoops) {
    accesses.emplace_back(ArrayRef(dest.strides).take_back(numLoops));
  }

  /// Adds what the body of `op` reads along `loops`.
  void add(Emitter &e, GenericOp op, ArrayRef<unsigned> loops,
           const BufferTable &buffers);

  /// Folds the outer of `sizes` into the last wherever that is valid.
  void merge(Emitter &e, MutableArrayRef<Value> sizes) const;

private:
  /// For each access, its stride along each loop.
  SmallVector<SmallVector<Value>> accesses;
  /// The outermost loop that may be merged.
  size_t first = 0;
};

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_CONTIGUITY_H
