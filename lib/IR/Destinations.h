//===- Destinations.h - What ops with destinations share --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_IR_DESTINATIONS_H
#define SCATTER_LIB_IR_DESTINATIONS_H

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/ScatterDialect.h"

namespace mlir::scatter {

inline void addEffects(Operation *op, bool readsInits, bool mayRaise,
                       EffectList &effects) {
  auto destinationOp = cast<DestinationStyleOpInterface>(op);
  for (OpOperand &operand : op->getOpOperands()) {
    bool isInit = destinationOp.isDpsInit(&operand);
    if (!isInit || readsInits)
      addBufferEffect<MemoryEffects::Read>(effects, operand);
    if (isInit)
      addBufferEffect<MemoryEffects::Write>(effects, operand);
  }
  if (mayRaise)
    effects.emplace_back(MemoryEffects::Write::get(), ErrorResource::get());
}

inline Speculation::Speculatability speculateIf(bool isSafe) {
  return isSafe ? Speculation::Speculatable : Speculation::NotSpeculatable;
}

inline LogicalResult reifyInitShapes(DestinationStyleOpInterface op,
                                     OpBuilder &builder,
                                     ReifiedRankedShapedTypeDims &shapes) {
  if (!llvm::all_of(op->getResultTypes(), llvm::IsaPred<RankedTensorType>))
    return failure();
  for (OpResult result : op->getResults())
    shapes.push_back(tensor::getMixedSizes(builder, op.getLoc(),
                                           op.getTiedOpOperand(result)->get()));
  return success();
}

} // namespace mlir::scatter

#endif // SCATTER_LIB_IR_DESTINATIONS_H
