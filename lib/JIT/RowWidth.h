//===- RowWidth.h - Code for the width that rows have -----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Around a short row, loops and strides cost as much as the arithmetic. A
// schedule that is compiled during a call can know the width instead.

#ifndef SCATTER_LIB_JIT_ROWWIDTH_H
#define SCATTER_LIB_JIT_ROWWIDTH_H

#include "mlir/Pass/Pass.h"
#include "scatter/Builders/Emit.h"
#include "scatter/IR/ScheduleOps.h"

namespace mlir::scatter {

/// Marks an argument that is the width, or a buffer of rows that have it.
inline constexpr StringLiteral kRowAttrName = "scatter.row";

/// The values around `op` to mark, with the width first. None if it is known.
SetVector<Value> getRowValues(KernelOp op);

/// The width of `values` if they agree and it is worth a compile, or else 0.
Value emitRowWidth(Emitter &e, KernelOp op, ArrayRef<Value> values);

/// A module that asks for `function` to be compiled for `width`.
std::string withRowWidth(StringRef function, int64_t width);
std::unique_ptr<Pass> createFixRowWidthPass();

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_ROWWIDTH_H
