//===- LoopRoles.h - What each loop of a scatter is for ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_LOOPROLES_H
#define SCATTER_SCHEDULE_LOOPROLES_H

#include "scatter/IR/KernelOps.h"
#include "llvm/ADT/SmallBitVector.h"

namespace mlir::scatter {

/// Sorts the loops of a `scatter.generic` into three kinds. Only the order of
/// the update loops matters to the result.
class LoopRoles {
public:
  explicit LoopRoles(GenericOp op);

  /// The loops that a value of the body depends on.
  llvm::SmallBitVector getDependence(Value value) const;

  /// Not bound to the destination: their points may meet in one element.
  SmallVector<unsigned> updateLoops;
  /// Bound to the destination, and read by a key.
  SmallVector<unsigned> batchLoops;
  /// Bound to the destination, and read by no key: they span a row.
  SmallVector<unsigned> rowLoops;
  /// The dimensions of the destination that keys address.
  SmallVector<unsigned> keyDims;

private:
  unsigned numLoops;
  DenseMap<Value, llvm::SmallBitVector> dependence;
};

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_LOOPROLES_H
