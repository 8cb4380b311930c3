//===- StableHlo.h - The ops around StableHLO's scatters --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLO_H
#define SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLO_H

#include "Converter.h"

namespace mlir::scatter::foreign {

/// Whether `name` is element-wise arithmetic of the kind that indexing and its
/// gradients consist of.
bool isStableHloArithmetic(StringRef name);

/// What the element-wise `op` makes of the signless scalars `inputs`, or null.
Value buildStableHloScalar(Emitter &e, Operation *op, ValueRange inputs);

/// Fills `target` with the scalar form of the one region of `b.op`, which ends
/// in `scatter.return`. The region takes `types` twice, and returns them.
LogicalResult convertStableHloRegion(Converter &b, TypeRange types,
                                     Region &target);

/// Whether `name` only makes, moves or measures tensors.
bool isStableHloMovement(StringRef name);

/// Converts data movement, arithmetic, a reduction or a shape assertion.
Replacements convertStableHloOp(Converter &b);

/// The first `count` elements of the 1-D tensor `sizes`.
FailureOr<MixedShape> readSizes(Converter &b, Value sizes, int64_t count);

inline bool isStableHloAccess(StringRef name) {
  return name == "stablehlo.scatter" || name == "stablehlo.gather" ||
         name == "stablehlo.dynamic_gather";
}

/// The integer arithmetic and the data movement that compute `values`, up to
/// the ops that are `known`.
SetVector<Operation *>
findStableHloProducers(ValueRange values, const SetVector<Operation *> &known);

/// The ops of each function under `root` that JAX has emitted and that does
/// nothing but index, and those of its callees. Scatters and gathers are left
/// out.
SetVector<Operation *> findJaxIndexing(Operation *root);

} // namespace mlir::scatter::foreign

#endif // SCATTER_LIB_CONVERSION_FOREIGNTOSCATTER_STABLEHLO_H
