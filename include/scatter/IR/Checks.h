//===- Checks.h - The errors of an op, as ops of their own ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_CHECKS_H
#define SCATTER_IR_CHECKS_H

#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

/// Gives the size of a dimension of a ranked tensor or memref.
using SizeFn = function_ref<OpFoldResult(Value shaped, int64_t dim)>;

/// Builds a `scatter.require` for each part of the shape rule of `op` that its
/// sizes do not prove. The operands must be ranked. Without `getSize`, sizes
/// come from `dim` ops.
void buildShapeChecks(OpBuilder &builder, IndexedOpInterface op,
                      SizeFn getSize = nullptr);

/// Builds the error for `actual`, the operand `name`, unless it has the shape
/// of `expected`. The ranks are equal.
void buildSameShapeCheck(OpBuilder &builder, Location loc, Value expected,
                         Value actual, StringRef name,
                         SizeFn getSize = nullptr);

/// Builds the `scatter.check` of `op` if it may raise an index error, and
/// returns the indices to use after that.
Value buildIndexCheck(OpBuilder &builder, IndexedOpInterface op);

/// Like `buildIndexCheck`, on other `indices` that hold the keys of `op` for
/// the dimensions of its data from `axis` on, one for each of `sizes`.
Value buildIndexCheck(OpBuilder &builder, IndexedOpInterface op, Value indices,
                      ValueRange sizes, int64_t axis, bool tuples,
                      AffineMap position);

/// What an index error says. The values have type `index`.
struct IndexReport {
  Value value;
  SmallVector<Value> position;
  Value axis;
  Value size;
  bool wrap = true;
  /// `value` is to be read as unsigned, and never wraps.
  bool isUnsigned = false;
};

/// Builds the `scatter.require` ops that raise the error unless `inRange`.
void buildIndexRequire(OpBuilder &builder, Location loc, Value inRange,
                       const IndexReport &report);

} // namespace mlir::scatter

#endif // SCATTER_IR_CHECKS_H
