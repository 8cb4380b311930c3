//===- Sort.h - What scatter.sort computes ----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_SORT_H
#define SCATTER_BUILDERS_SORT_H

#include "scatter/IR/KernelOps.h"

namespace mlir::scatter {

/// Replaces `op`, which is on memrefs, by sequential scalar loops.
void expandSort(SortOp op);

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_SORT_H
