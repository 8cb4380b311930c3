//===- RadixSort.h - A stable sort of keys on the GPU -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H

#include "Kernel.h"

namespace mlir::scatter::to_gpu {

/// The first `count` elements of two buffers of `i32`.
struct SortedKeys {
  Val getKey(Emitter &e, Value at) const {
    return e.read(keys, at).toIndex(/*isUnsigned=*/true);
  }

  Value count, keys;
  /// Where each key came from. Null if the keys were sorted already.
  Value order;
};

/// Sorts the positions below `count` by `getKey`, which is below `numKeys`.
/// Positions with equal keys stay in order.
SortedKeys emitSort(Emitter &e, Scratch &scratch, Val count, Val numKeys,
                    function_ref<Value(Val)> getKey, bool isSorted);

/// Sets each `starts[i]` to the number of keys that are below `getBound(i)`.
void emitStarts(Emitter &e, const SortedKeys &sorted, Value starts,
                function_ref<Value(Val)> getBound);

/// Replaces `op` by kernels.
void lowerSort(SortOp op);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_RADIXSORT_H
