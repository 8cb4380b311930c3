//===- Buffers.cpp - Named ops on memrefs ---------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "mlir/Interfaces/ViewLikeInterface.h"

using namespace mlir;
using namespace mlir::scatter;

static Value getRoot(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewLikeOpInterface>())
    buffer = view.getViewSource();
  return buffer;
}

static FunctionOpInterface getFunctionOfArgument(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  return dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

static bool mayOverlap(Value a, Value b) {
  a = getRoot(a);
  b = getRoot(b);
  auto isNoAlias = [](Value root) {
    FunctionOpInterface function = getFunctionOfArgument(root);
    return function &&
           function.getArgAttr(cast<BlockArgument>(root).getArgNumber(),
                               "llvm.noalias");
  };
  if (a != b && getFunctionOfArgument(a) && getFunctionOfArgument(b) &&
      (isNoAlias(a) || isNoAlias(b)))
    return false;
  return !LocalAliasAnalysis().alias(a, b).isNo();
}

/// The addresses `[begin, end)` that hold the elements of `buffer`.
static std::pair<Val, Val> emitByteRange(Emitter &e, Value buffer) {
  auto layout = memref::ExtractStridedMetadataOp::create(e, buffer);
  Val first = e(layout.getOffset()), last = first;
  for (auto [size, stride] :
       llvm::zip(layout.getSizes(), layout.getStrides())) {
    Val span = (e(size) - 1) * stride;
    first = first + span.min(0);
    last = last + span.max(0);
  }
  auto bytes = static_cast<int64_t>(
      DataLayout().getTypeSize(getElementTypeOrSelf(buffer)).getFixedValue());
  Val base = e(memref::ExtractAlignedPointerAsIndexOp::create(e, buffer));
  return {base + first * bytes, base + (last + 1) * bytes};
}

static Value toTensor(Emitter &e, Value buffer, bool writable) {
  return bufferization::ToTensorOp::create(
      e, memref::getTensorTypeFromMemRefType(buffer.getType()), buffer,
      /*restrict=*/true, writable);
}

/// `input` as it is now, whatever is then written to `destinations`.
static Value snapshot(Emitter &e, Value input, ValueRange destinations) {
  Value tensor = toTensor(e, input, /*writable=*/false), overlaps;
  for (Value destination : destinations) {
    if (!mayOverlap(input, destination))
      continue;
    auto [begin, end] = emitByteRange(e, input);
    auto [otherBegin, otherEnd] = emitByteRange(e, destination);
    Val meets = begin.below(otherEnd) & otherBegin.below(end);
    overlaps = overlaps ? meets | overlaps : meets;
  }
  if (!overlaps)
    return tensor;
  return e.choose(
      overlaps,
      [&] {
        return bufferization::AllocTensorOp::create(
            e, cast<RankedTensorType>(tensor.getType()), ValueRange(), tensor);
      },
      [&] { return tensor; });
}

static void requireNoBroadcast(Emitter &e, Value destination) {
  auto type = cast<MemRefType>(destination.getType());
  if (type.getLayout().isIdentity())
    return;
  auto layout = memref::ExtractStridedMetadataOp::create(e, destination);
  Val isEmpty = e.product(layout.getSizes()).eq(0);
  for (auto [dim, size, stride] :
       llvm::enumerate(layout.getSizes(), layout.getStrides()))
    e.require(e(stride).ne(0) | (e(size) <= 1) | isEmpty, ErrorKind::Value,
              "the destination overlaps itself: dimension " + Twine(dim) +
                  " has stride 0");
}

Operation *scatter::wrapInTensors(Operation *op) {
  Emitter e(op);
  auto destinationOp = dyn_cast<DestinationStyleOpInterface>(op);
  SmallVector<Value> destinations, operands;
  if (destinationOp)
    llvm::append_range(destinations, destinationOp.getDpsInits());
  SmallVector<Type> types(op->getResultTypes());
  for (OpOperand &operand : op->getOpOperands()) {
    if (!destinationOp || !destinationOp.isDpsInit(&operand)) {
      operands.push_back(snapshot(e, operand.get(), destinations));
      continue;
    }
    requireNoBroadcast(e, operand.get());
    operands.push_back(toTensor(e, operand.get(), /*writable=*/true));
    types.push_back(operands.back().getType());
  }

  Operation *wrapped = e.insert(Operation::create(
      op->getLoc(), op->getName(), types, operands,
      op->getDiscardableAttrDictionary(), op->getPropertiesStorage(), {}, 0));
  for (auto [result, buffer] : llvm::zip(wrapped->getResults(), destinations))
    bufferization::MaterializeInDestinationOp::create(
        e, Type(), result, buffer, /*restrict=*/false, /*writable=*/true);
  op->replaceAllUsesWith(wrapped->getResults().take_front(op->getNumResults()));
  op->erase();
  return wrapped;
}
