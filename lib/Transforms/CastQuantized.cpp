//===- CastQuantized.cpp - Quantized elements as their integers -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Quant/IR/Quant.h"
#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Builders/Emit.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/Rewriting.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CASTQUANTIZEDPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static Value toStorage(Emitter &e, Value tensor) {
  Type storage = getQuantizedStorage(getElementTypeOrSelf(tensor));
  if (!storage)
    return tensor;
  Type type = cast<ShapedType>(tensor.getType()).clone(storage);
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>())
    return tensor::EmptyOp::create(e, type, empty.getDynamicSizes());
  return e.createOrFold<quant::StorageCastOp>(type, tensor);
}

/// Puts `zeroPoint` where `gather` has dropped an index.
static Value fillDropped(Emitter &e, IndexedOpInterface gather,
                         int64_t zeroPoint) {
  Value values = gather->getResult(0);
  auto isKept = cast<IndexedOpInterface>(gather->clone());
  isKept.getDataMutable().set(
      buildFill(e, getMixedShape(e, gather.getData()), e.boolean(true)));
  isKept.getValuesMutable().set(
      tensor::EmptyOp::create(e, getMixedShape(e, values), e.getI1Type()));
  isKept->getResult(0).setType(isKept.getValues().getType());
  e.insert(isKept);
  return buildElementwise(
      e, {values, isKept->getResult(0)},
      [&](ValueRange in) { return e(in[1]).select(in[0], zeroPoint); });
}

static void castQuantized(Operation *op, quant::UniformQuantizedType element) {
  Emitter e(op);
  SmallVector<Value> operands = op->getOperands();
  op->setOperands(llvm::map_to_vector(
      operands, [&](Value operand) { return toStorage(e, operand); }));
  for (Operation *producer : llvm::SmallSetVector<Operation *, 4>(
           llvm::from_range, llvm::map_range(operands, [](Value operand) {
             return operand.getDefiningOp();
           })))
    if (isa_and_present<quant::StorageCastOp, tensor::EmptyOp>(producer) &&
        producer->use_empty())
      producer->erase();

  Value result = op->getResult(0), stored = result;
  auto uses = llvm::to_vector(llvm::make_pointer_range(result.getUses()));
  auto type = cast<ShapedType>(result.getType());
  result.setType(type.clone(element.getStorageType()));
  e.setInsertionPointAfter(op);
  auto gather = dyn_cast<IndexedOpInterface>(op);
  if (gather && !isa<ScatterOpInterface>(op) &&
      gather.getBounds() == Bounds::Drop && element.getZeroPoint() != 0)
    stored = fillDropped(e, gather, element.getZeroPoint());
  Value quantized = quant::StorageCastOp::create(e, type, stored);
  for (OpOperand *use : uses)
    use->set(quantized);
}

namespace {
struct CastQuantizedPass
    : scatter::impl::CastQuantizedPassBase<CastQuantizedPass> {
  void runOnOperation() final {
    WalkResult result = getOperation()->walk([](Operation *op) -> WalkResult {
      if (!isa<IndexedOpInterface, WindowOp>(op))
        return success();
      auto element = dyn_cast<quant::UniformQuantizedType>(
          getElementTypeOrSelf(op->getOperand(0)));
      if (!element)
        return success();
      if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
        return op->emitOpError("needs ranked tensors to move quantized values");
      castQuantized(op, element);
      return success();
    });
    if (result.wasInterrupted())
      return signalPassFailure();

    // A user's cast back to integers would have no lowering in our pipelines.
    getOperation()->walk([](quant::StorageCastOp back) {
      auto there = back.getInput().getDefiningOp<quant::StorageCastOp>();
      if (!there || there.getInput().getType() != back.getType())
        return;
      back.replaceAllUsesWith(there.getInput());
      back.erase();
      if (there->use_empty())
        there.erase();
    });
  }
};
} // namespace
