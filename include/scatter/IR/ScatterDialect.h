//===- ScatterDialect.h - The scatter dialect and its enums -----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_SCATTERDIALECT_H
#define SCATTER_IR_SCATTERDIALECT_H

#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "scatter/IR/ScatterDialect.h.inc"
#include "scatter/IR/ScatterEnums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "scatter/IR/ScatterAttrs.h.inc"

namespace mlir::scatter {

/// Written by every op that can raise an error. That keeps such ops alive and
/// in order, without making them look like writers of memory.
struct ErrorResource : SideEffects::Resource::Base<ErrorResource> {
  StringRef getName() final { return "scatter.error"; }
};

using EffectList = SmallVectorImpl<MemoryEffects::EffectInstance>;

/// Adds `Effect` on `operand` if it is a memref.
template <typename Effect>
void addBufferEffect(EffectList &effects, OpOperand &operand) {
  if (isa<BaseMemRefType>(operand.get().getType()))
    effects.emplace_back(Effect::get(), &operand);
}

/// Appends the types among `values` that are tensors: the result types of an op
/// in destination-passing style.
void appendTensorTypes(ValueRange values, SmallVectorImpl<Type> &types);

/// Checks that the shaped operands of `op` are all tensors or all memrefs.
LogicalResult verifyTensorsOrMemRefs(Operation *op);

/// Checks that `reduction` has a meaning for `elementType`.
LogicalResult verifyReductionType(Operation *op, Reduction reduction,
                                  Type elementType);

} // namespace mlir::scatter

#endif // SCATTER_IR_SCATTERDIALECT_H
