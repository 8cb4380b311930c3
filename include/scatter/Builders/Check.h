//===- Check.h - What scatter.check computes --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_CHECK_H
#define SCATTER_BUILDERS_CHECK_H

#include "scatter/Builders/Emit.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

/// The flat position that stands for "none" in a search for the first failure.
inline constexpr int64_t kNoPosition = std::numeric_limits<int64_t>::max();

/// The loops that visit each index of `op`, or each tuple.
SmallVector<Value> emitCheckLoopSizes(Emitter &e, CheckOp op);

/// At one point of those loops: the row-major position in `indices` of the
/// first bad index, or `kNoPosition`.
Val emitBadPosition(Emitter &e, CheckOp op, ValueRange point);

/// Raises the index error of `op` for the index at the row-major `position`,
/// unless that is `kNoPosition`.
void emitIndexErrorReport(Emitter &e, CheckOp op, Value position);

/// Replaces `op`, on a tensor or a memref, by a `scatter.generic` that finds
/// the first bad position, and by the report.
void expandCheck(CheckOp op);

/// Like `expandCheck`, with one error that names no index or position. That is
/// all that a `cf.assert` can say.
void expandCheckBriefly(CheckOp op);

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_CHECK_H
