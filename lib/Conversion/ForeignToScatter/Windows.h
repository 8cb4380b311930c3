//===- Windows.h - Scatters and gathers of windows --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_WINDOWS_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_WINDOWS_H

#include "Converter.h"

namespace mlir::scatter::foreign {

/// XLA's dimension numbers, which also describe `tensor.scatter` and
/// `tensor.gather`. The *values* are the updates or the gathered result.
struct WindowDims {
  /// The dimensions of the values that run within a window. The others run
  /// over the indices.
  SmallVector<int64_t> windowDims;
  /// The dimensions of the data that the values leave out of a window.
  SmallVector<int64_t> collapsedDims;
  /// Pairs of dimensions that run together.
  SmallVector<int64_t> dataBatchDims, indicesBatchDims;
  /// For each component of an index vector, its dimension of the data.
  SmallVector<int64_t> startDims;
  /// May be the rank of the indices, for vectors of one component.
  int64_t indexVectorDim = 0;
  /// A window spans each dimension without a start, whatever the types say.
  bool wholeWindows = false;
};

/// `access` gives the promises and the bounds, which apply to whole windows
/// unless `partialWindows` is set. The result takes the body of `combiner`, a
/// region like that of `scatter.combine`. Without one, the last update wins.
Replacements buildWindowScatter(Converter &b, const WindowDims &dims,
                                Access access, ValueRange data, Value indices,
                                ValueRange updates, bool partialWindows,
                                Region *combiner = nullptr);

/// `sliceSizes` gives a window's size in each dimension of the data.
/// `bounds` is `Clamp` or `Error`.
FailureOr<Value> buildWindowGather(Converter &b, const WindowDims &dims,
                                   Bounds bounds, Value data, Value indices,
                                   ArrayRef<OpFoldResult> sliceSizes);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_WINDOWS_H
