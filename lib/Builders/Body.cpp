//===- Body.cpp - Copies of a scatter.generic's body ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Body.h"

#include "mlir/Transforms/RegionUtils.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;

SmallVector<Value> scatter::getInputs(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs.takeVector();
}

SetVector<Value> scatter::findInputs(GenericOp op, ValueRange values) {
  SetVector<Value> inputs(values.begin(), values.end());
  for (size_t next = 0; next < inputs.size(); ++next)
    if (Operation *producer = inputs[next].getDefiningOp();
        producer && producer->getParentOp() == op)
      inputs.insert_range(getInputs(producer));
  return inputs;
}

BodyCloner::BodyCloner(GenericOp op, ValueRange point) : op(op) {
  mapping.map(op.getBody()->getArguments(), point);
}

Value BodyCloner::get(OpBuilder &builder, Value value) {
  if (value.getParentBlock() == op.getBody() && !mapping.contains(value)) {
    for (Value input : getInputs(value.getDefiningOp()))
      get(builder, input);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookupOrDefault(value);
}

Value BodyCloner::getUpdate(OpBuilder &builder) {
  return get(builder, op.getYield().getValue());
}

SmallVector<Value> BodyCloner::getPosition(OpBuilder &builder) {
  auto key = op.getYield().getKeys().begin();
  return llvm::map_to_vector(op.getBinding(), [&](int64_t loop) {
    return get(builder,
               loop == kKeyDim ? *key++ : op.getBody()->getArgument(loop));
  });
}

Val scatter::emitIsKept(Emitter &e, GenericOp op, ValueRange position) {
  Val kept = e.boolean(true);
  for (int64_t dim : llvm::seq<int64_t>(position.size()))
    if (op.getDrop() && op.getBinding()[dim] == kKeyDim)
      kept = kept & e(position[dim]).below(e.dim(op.getDest(), dim));
  return kept;
}

void scatter::lowerToLoops(GenericOp op) {
  Emitter e(op);
  e.loopNest(op.buildLoopSizes(e), [&](ValueRange point) {
    BodyCloner body(op, point);
    SmallVector<Value> position = body.getPosition(e);
    e.when(emitIsKept(e, op, position), [&] {
      Value value = body.getUpdate(e);
      if (op.getReduction() != Reduction::None)
        value = emitCombine(e, op, e.read(op.getDest(), position), value);
      e.store(value, op.getDest(), position);
    });
  });
  op.erase();
}
