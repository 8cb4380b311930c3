//===- Combiner.h - Combiners that a region gives ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_COMBINER_H
#define SCATTER_IR_COMBINER_H

#include "scatter/IR/ScatterDialect.h"

namespace mlir::scatter {

/// Checks that `combiner`, a region of `op`, is a pure function of the old
/// values and then the updates of the destinations `dests`.
LogicalResult verifyCombiner(Operation *op, Region &combiner, ValueRange dests);

/// The reduction that the `arith` or `complex` op `op` computes, if it is one.
/// `isUnsigned` says how the reduction reads integers.
std::optional<Reduction> matchReduction(Operation *op, bool isUnsigned);

/// Copies the ops of `combiner`, and returns its results. Where the `arguments`
/// are vectors, so are the copies.
SmallVector<Value> applyCombiner(OpBuilder &builder, Region &combiner,
                                 ValueRange arguments);

} // namespace mlir::scatter

#endif // SCATTER_IR_COMBINER_H
