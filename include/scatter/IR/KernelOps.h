//===- KernelOps.h - The normal form that back ends lower -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_KERNELOPS_H
#define SCATTER_IR_KERNELOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"
#include "mlir/Interfaces/DestinationStyleOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "scatter/IR/Addressing.h"
#include "scatter/IR/ScatterDialect.h"

namespace mlir::scatter {
class CombineOp;
class YieldOp;

/// Whether `scatter.generic` can write elements of this type.
bool isValueType(Type type);
} // namespace mlir::scatter

#define GET_OP_CLASSES
#include "scatter/IR/KernelOps.h.inc"

#endif // SCATTER_IR_KERNELOPS_H
