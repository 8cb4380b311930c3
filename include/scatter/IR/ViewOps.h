//===- ViewOps.h - Views of strided buffers ---------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_VIEWOPS_H
#define SCATTER_IR_VIEWOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Interfaces/ViewLikeInterface.h"
#include "scatter/IR/ScatterDialect.h"
#include "scatter/IR/ViewLayout.h"

#define GET_OP_CLASSES
#include "scatter/IR/ViewOps.h.inc"

namespace mlir::scatter {

/// What a view op yields.
struct ViewPlan {
  /// Whether the result lies in the source's storage. If not, it lies in a
  /// row-major copy of the source.
  Quantity aliases;
  Layout layout;
};

/// Works out the result of `op`, which is any view op that yields a memref.
ViewPlan planView(Operation *op, LayoutCalculator &calculator);

} // namespace mlir::scatter

#endif // SCATTER_IR_VIEWOPS_H
