//===- Prefetches.h - Fetching ahead of the updates -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_PREFETCHES_H
#define SCATTER_VECTORIZE_PREFETCHES_H

#include "Kernel.h"

namespace mlir::scatter::cpu {

/// Fetches the update at `point`, and the row that it lands in.
void prefetchRow(Kernel &k, Point point, Width width);

/// At step `at` of the first of two loops, fetches `length` elements of a later
/// step: the hardware does not follow a block of columns from row to row.
void prefetchNextRun(Kernel &k, const Point &point, ArrayRef<unsigned> order,
                     Val at, Val length);

/// At step `at` of the loop `list`, fetches a line of a later slice's operands,
/// initial value and destination, so that memory is busy during the updates.
void prefetchNextSlice(Kernel &k, Point point, unsigned list, Val at);

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_PREFETCHES_H
