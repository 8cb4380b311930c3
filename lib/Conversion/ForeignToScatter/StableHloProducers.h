//===- StableHloProducers.h - The ops that feed a StableHLO scatter -*- C++
//-*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLOPRODUCERS_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLOPRODUCERS_H

#include "mlir/IR/Operation.h"

namespace mlir::scatter::foreign {

/// Converts the StableHLO ops that compute `values`, as far
/// back as they are integer arithmetic or data movement on static shapes.
void convertStableHloProducers(ValueRange values);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLOPRODUCERS_H
