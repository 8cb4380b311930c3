//===- Query.h - Putting a kernel to the cost model -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_QUERY_H
#define SCATTER_SCHEDULE_QUERY_H

#include "scatter/IR/ScheduleOps.h"
#include "scatter/Runtime/CostModel.h"

namespace mlir::scatter {

/// The question that `op` asks, if its sizes are static. It points into
/// `shape`, and knows of no plan and no samples.
std::optional<scatter_rt::Query> getStaticQuery(ChooseOp op,
                                                SmallVector<int64_t> &shape);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_QUERY_H
