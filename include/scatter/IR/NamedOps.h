//===- NamedOps.h - The ops that people read and write ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_NAMEDOPS_H
#define SCATTER_IR_NAMEDOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "scatter/IR/Addressing.h"
#include "scatter/IR/ScatterDialect.h"

#include "scatter/IR/ScatterInterfaces.h.inc"

#define GET_OP_CLASSES
#include "scatter/IR/NamedOps.h.inc"

namespace mlir::scatter {

/// The operand of `op` that a shape rule refers to.
TypedValue<ShapedType> getOperand(IndexedOpInterface op, DimRef::Operand which);

OperandTypes getOperandTypes(IndexedOpInterface op);

/// Whether `op` is a scatter, a gather or `scatter.extent`: one of the ops that
/// `scatter-generalize` rewrites.
bool isNamedOp(Operation *op);

/// Whether the types of `op` prove its shape rule.
bool hasProvenShapes(IndexedOpInterface op);

/// Whether `op` may raise an index error.
bool mayRaiseIndexError(IndexedOpInterface op);

/// Whether `op` may raise an error of any kind.
bool mayRaiseError(IndexedOpInterface op);

} // namespace mlir::scatter

#endif // SCATTER_IR_NAMEDOPS_H
