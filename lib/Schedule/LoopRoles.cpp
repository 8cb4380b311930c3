//===- LoopRoles.cpp - What each loop of a scatter is for -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/LoopRoles.h"

#include "scatter/Builders/Body.h"

using namespace mlir;
using namespace mlir::scatter;

LoopRoles::LoopRoles(GenericOp op) : numLoops(op.getNumLoops()) {
  for (BlockArgument loop : op.getBody()->getArguments())
    dependence[loop] = llvm::SmallBitVector(numLoops).set(loop.getArgNumber());
  for (Operation &inner : *op.getBody()) {
    llvm::SmallBitVector loops(numLoops);
    for (Value input : getInputs(&inner))
      loops |= getDependence(input);
    for (Value result : inner.getResults())
      dependence[result] = loops;
  }

  llvm::SmallBitVector keyLoops(numLoops);
  for (Value key : op.getYield().getKeys())
    keyLoops |= getDependence(key);
  for (auto [dim, loop] : llvm::enumerate(op.getBinding())) {
    if (loop == kKeyDim)
      keyDims.push_back(dim);
    else
      (keyLoops[loop] ? batchLoops : rowLoops).push_back(loop);
  }
  for (unsigned loop : llvm::seq(numLoops))
    if (!llvm::is_contained(op.getBinding(), loop))
      updateLoops.push_back(loop);
}

llvm::SmallBitVector LoopRoles::getDependence(Value value) const {
  return dependence.lookup_or(value, llvm::SmallBitVector(numLoops));
}
