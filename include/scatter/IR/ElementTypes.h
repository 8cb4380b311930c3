//===- ElementTypes.h - Signedness and narrow elements ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_ELEMENTTYPES_H
#define SCATTER_IR_ELEMENTTYPES_H

#include "mlir/IR/Builders.h"

namespace mlir::scatter {

/// Whether `type` is a float of at most 8 bits or an integer of 2 or 4. Such an
/// element takes one byte of memory, and the ops only move it.
bool isNarrowType(Type type);

/// Whether `type` is a signless integer of 128 bits or a higher power of two.
bool isPackedType(Type type);

/// The type that stores `type`, if that is quantized with one scale and one
/// zero point and the ops can move it. Otherwise null.
Type getQuantizedStorage(Type type);

/// `type` without its signedness, if it is an integer type.
Type getSignless(Type type);

/// The scalar `value` as `type`, from which its own type differs at most in
/// signedness.
Value castSignedness(OpBuilder &builder, Location loc, Value value, Type type);

/// The scalar `value` before any cast of its signedness.
Value skipSignednessCasts(Value value);

} // namespace mlir::scatter

#endif // SCATTER_IR_ELEMENTTYPES_H
