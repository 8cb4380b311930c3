//===- Contiguity.h - Merging loops at run time -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_CONTIGUITY_H
#define SCATTER_CONVERSION_SCATTERTOVECTOR_CONTIGUITY_H

#include "Point.h"

namespace mlir::scatter::cpu {

/// Finds where nested loops walk all their buffers without a gap. Such loops
/// can run as one, so that narrow rows still fill whole vectors. The innermost
/// loop then runs past its own size, which flat addressing allows.
class Contiguity {
public:
  /// `sizes` are the whole sizes of the loops, the innermost last.
  explicit Contiguity(ArrayRef<Value> sizes) : sizes(sizes) {}

  /// Adds a buffer whose last dimensions are the loops.
  void add(const FlatBuffer &buffer);
  /// Adds what the body of `op` reads along `loops`.
  void add(Emitter &e, GenericOp op, ArrayRef<unsigned> loops,
           const BufferTable &buffers);

  /// Folds the outer intervals of `box` into the last wherever that is valid.
  void merge(Emitter &e, MutableArrayRef<Interval> box) const;

private:
  SmallVector<Value> sizes;
  /// For each access, its stride along each loop.
  SmallVector<SmallVector<Value>> accesses;
  /// The outermost loop that may be merged.
  size_t first = 0;
};

} // namespace mlir::scatter::cpu

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_CONTIGUITY_H
