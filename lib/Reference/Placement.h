//===- Placement.h - Where each value belongs in the data -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_REFERENCE_PLACEMENT_H
#define SCATTER_LIB_REFERENCE_PLACEMENT_H

#include "Arrays.h"

namespace mlir::scatter::reference {

/// Relates the *values* (the updates of a scatter, the result of a gather) to
/// places in the data. A *point* is a position in the values.
class Placement {
public:
  Placement(const Array &data, const Array &indices, const Indexing &indexing);

  /// Must succeed before any other method is called.
  Status checkShapes(const Array &values, bool isScatter) const;
  Status checkIndices() const;
  Status checkSorted() const;
  Status checkUnique() const;

  /// The shape that the points span.
  Dims getPoints() const;
  /// The position in the data, or nothing if the point is dropped.
  std::optional<Dims> locate(const Dims &point) const;
  /// The number by which `arg` names the update at `point`.
  int64_t getOrdinal(const Dims &point) const;
  int64_t countOrdinals() const;

private:
  Status checkIndicesShape() const;
  /// The index at `position` of `indices`, wrapped and clamped for `dim`.
  Integer getKey(const Dims &position, int64_t dim) const;
  /// The keys at `position`, which for `Nd` lacks the last dimension.
  llvm::SmallVector<Integer> getKeys(const Dims &position) const;
  /// The shape that the arguments of `getKeys` span.
  Dims getKeyedShape() const;

  const Array &data, &indices;
  Indexing indexing;
  /// The first dimension of the data that is indexed.
  int64_t axis;
};

Error makeShapeError(const std::string &name, const std::string &expected,
                     const Dims &actual);

} // namespace mlir::scatter::reference

#endif // SCATTER_LIB_REFERENCE_PLACEMENT_H
