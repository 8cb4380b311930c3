//===- RadixSort.h - A stable sort of keys on the GPU -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H

#include "Checks.h"

namespace mlir::scatter::to_gpu {

struct SortInput {
  Val count, numKeys;
  /// The key of a position. It runs before the checks have passed.
  function_ref<Value(Val)> getKey;
  const Checks &checks;
  bool isSorted = false;
  /// Whether to fill `SortedKeys::runs`. Null for never.
  Value wantsRuns = nullptr;
};

/// The first `count` elements of two buffers of `i32`.
struct SortedKeys {
  Val getKey(Emitter &e, Value at) const {
    return e.read(keys, at).toIndex(/*isUnsigned=*/true);
  }
  /// The first place from `begin` on whose key is not below `bound`.
  Val search(Emitter &e, Value begin, Value bound) const;

  Value count, keys;
  /// Where each key came from. Null if the keys were sorted already.
  Value order;
  /// For each key, where its run begins and ends; `[count, 0]` if it has none.
  Value runs;
};

/// Sorts the positions by their keys, and runs the checks on the way. Positions
/// with equal keys stay in order.
SortedKeys emitSort(Emitter &e, Scratch &scratch, const SortInput &input);

/// Replaces `op` by kernels.
void lowerSort(SortOp op, const Checks &checks);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H
