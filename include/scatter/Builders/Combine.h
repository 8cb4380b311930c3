//===- Combine.h - The arithmetic of a scatter ------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_COMBINE_H
#define SCATTER_BUILDERS_COMBINE_H

#include "scatter/Builders/Emit.h"

namespace mlir::scatter {

/// `old op update`, on scalars or vectors. Never traps: an integer divided by
/// zero, which an earlier check rules out, gives an unspecified value.
Value emitCombine(Emitter &e, Reduction reduction, bool isUnsigned, Value old,
                  Value update);

/// The same with the reduction or the combiner of `op`.
Value emitCombine(Emitter &e, GenericOp op, Value old, Value update);

/// The `x` for which `x op y` has the bits of `y`, for `add`, `mul`, `min` and
/// `max`. Complex `mul` has none, because of infinities; it gets 1.
Value emitIdentity(Emitter &e, Reduction reduction, bool isUnsigned, Type type);

/// Zero, of any element type.
Value emitZero(Emitter &e, Type type);

/// What `op` computes from `index` and `size`, on scalars or vectors.
Val emitKey(Emitter &e, KeyOp op, Value index, Value size);

/// Replaces every `scatter.key` under `root` by its arithmetic.
void expandKeys(Operation *root);

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_COMBINE_H
