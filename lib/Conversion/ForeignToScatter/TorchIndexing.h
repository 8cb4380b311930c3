//===- TorchIndexing.h - Lists of indices, as in x[i, :, j] -----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHINDEXING_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHINDEXING_H

#include "Converter.h"

namespace mlir::scatter::foreign {

/// Reads `data` at `list`, a torch list with an index tensor or `None` for each
/// leading dimension.
FailureOr<Value> buildListGather(Converter &b, Value data, Value list);

/// Combines `values`, broadcast to the shape of that gather, into those places.
FailureOr<Value> buildListScatter(Converter &b, Reduction reduction, Value data,
                                  Value list, Value values);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_TORCHINDEXING_H
