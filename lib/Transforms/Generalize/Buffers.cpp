//===- Buffers.cpp - Named ops on memrefs ---------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/IR/Checks.h"
#include "scatter/IR/Overlap.h"

using namespace mlir;
using namespace mlir::scatter;

static Value toTensor(Emitter &e, Value buffer, bool writable) {
  return bufferization::ToTensorOp::create(
      e, memref::getTensorTypeFromMemRefType(buffer.getType()), buffer,
      /*restrict=*/true, writable);
}

/// What `type` has in common with a new buffer of its shape. Back ends need the
/// strides that are known.
static MemRefType getTypeOfEither(MemRefType type) {
  if (type.getLayout().isIdentity())
    return type;
  auto [strides, offset] = type.getStridesAndOffset();
  SmallVector<int64_t> dense =
      MemRefType::get(type.getShape(), type.getElementType())
          .getStridesAndOffset()
          .first;
  for (auto [stride, other] : llvm::zip_equal(strides, dense))
    if (stride != other)
      stride = ShapedType::kDynamic;
  return MemRefType::Builder(type).setLayout(StridedLayoutAttr::get(
      type.getContext(), offset == 0 ? 0 : ShapedType::kDynamic, strides));
}

/// A new buffer of the same shape if `condition` holds, and otherwise `buffer`.
static Value replaceIf(Emitter &e, Value condition, Value buffer, bool copies) {
  auto type = cast<MemRefType>(buffer.getType());
  auto toEither = [&](Value value) {
    return e.createOrFold<memref::CastOp>(getTypeOfEither(type), value);
  };
  auto allocate = [&] {
    Value fresh =
        memref::AllocOp::create(e, memref::getMixedSizes(e, e.getLoc(), buffer),
                                type.getElementType(), type.getMemorySpace());
    if (copies)
      memref::CopyOp::create(e, buffer, fresh);
    return toEither(fresh);
  };
  return e.choose(condition, allocate, [&] { return toEither(buffer); });
}

/// Leaves `op` only the updates that it reads, so that no more are copied.
static void trimUpdates(Emitter &e, ElementsOp op) {
  ShapedType updates = op.getUpdates().getType(),
             indices = op.getIndices().getType();
  if (updates.getRank() == 0 || llvm::is_contained(updates.getShape(), 0) ||
      (updates.hasStaticShape() && updates.getShape() == indices.getShape()) ||
      !mayOverlap(op.getUpdates(), op.getData()))
    return;
  buildShapeChecks(e, op);
  SmallVector<OpFoldResult> zeros(updates.getRank(), e.getIndexAttr(0)),
      ones(updates.getRank(), e.getIndexAttr(1));
  op.getUpdatesMutable().assign(memref::SubViewOp::create(
      e, op.getUpdates(), zeros,
      memref::getMixedSizes(e, e.getLoc(), op.getIndices()), ones));
}

/// Makes `op` read its inputs as they are now, even where they overlap a
/// destination. What is copied has the size of the updates or the indices.
static void separateInputs(Emitter &e, DestinationStyleOpInterface op) {
  SmallVector<Value> destinations(op.getDpsInits());
  if (isa<ScatterOpInterface, CombineOp, WindowOp>(*op)) {
    if (auto elements = dyn_cast<ElementsOp>(*op))
      trimUpdates(e, elements);
    for (OpOperand *input : op.getDpsInputOperands())
      if (Value overlaps = buildOverlapTest(e, input->get(), destinations))
        input->set(replaceIf(e, overlaps, input->get(), /*copies=*/true));
    return;
  }

  Value result = destinations.front();
  Value overlaps = buildOverlapTest(e, result, op.getDpsInputs());
  if (!overlaps)
    return;
  Value staged = replaceIf(e, overlaps, result, /*copies=*/false);
  op.setDpsInitOperand(0, staged);
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointAfter(op);
  e.when(overlaps, [&] { memref::CopyOp::create(e, staged, result); });
}

Operation *scatter::wrapInTensors(Operation *op) {
  Emitter e(op);
  auto destinationOp = dyn_cast<DestinationStyleOpInterface>(op);
  if (destinationOp) {
    buildDestinationChecks(e, op);
    separateInputs(e, destinationOp);
  }

  SmallVector<Value> destinations, operands;
  SmallVector<Type> types(op->getResultTypes());
  for (OpOperand &operand : op->getOpOperands()) {
    bool isWritten = destinationOp && destinationOp.isDpsInit(&operand);
    operands.push_back(toTensor(e, operand.get(), isWritten));
    if (isWritten) {
      destinations.push_back(operand.get());
      types.push_back(operands.back().getType());
    }
  }

  Operation *wrapped = e.insert(
      Operation::create(op->getLoc(), op->getName(), types, operands,
                        op->getDiscardableAttrDictionary(),
                        op->getPropertiesStorage(), {}, op->getNumRegions()));
  for (auto [to, from] : llvm::zip(wrapped->getRegions(), op->getRegions()))
    to.takeBody(from);
  for (auto [result, buffer] : llvm::zip(wrapped->getResults(), destinations))
    bufferization::MaterializeInDestinationOp::create(
        e, Type(), result, buffer, /*restrict=*/false, /*writable=*/true);
  op->replaceAllUsesWith(wrapped->getResults().take_front(op->getNumResults()));
  op->erase();
  return wrapped;
}
