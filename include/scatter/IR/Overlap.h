//===- Overlap.h - Buffers that share memory --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_OVERLAP_H
#define SCATTER_IR_OVERLAP_H

#include "mlir/IR/Builders.h"

namespace mlir::scatter {

/// False only if two memrefs are proved to lie in different storage, by alias
/// analysis or by `llvm.noalias`. Looks through views and casts.
bool mayOverlap(Value lhs, Value rhs);

/// Builds the test of whether the addresses that `buffer` spans meet those of
/// one of `others`, all strided memrefs. Null if they are proved apart.
Value buildOverlapTest(ImplicitLocOpBuilder &builder, Value buffer,
                       ValueRange others);

/// Fails if the types show that a destination of `op` overlaps itself.
LogicalResult verifyDestinations(Operation *op);

/// Builds the run-time errors for a destination of `op` that is a constant, or
/// overlaps itself or another destination. `op` is on strided memrefs.
void buildDestinationChecks(ImplicitLocOpBuilder &builder, Operation *op);

} // namespace mlir::scatter

#endif // SCATTER_IR_OVERLAP_H
