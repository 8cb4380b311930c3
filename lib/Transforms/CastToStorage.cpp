//===- CastToStorage.cpp - Signless whole bytes for the back ends ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Iterators.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CASTTOSTORAGEPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static Type getStorageType(Type type) {
  return isNarrowType(type) ? IntegerType::get(type.getContext(), 8)
                            : getSignless(type);
}

namespace {
/// Casts the buffers of the kernel ops, each of them once, so that equal
/// buffers stay one value.
class StorageCaster {
public:
  explicit StorageCaster(MLIRContext *context)
      : b(UnknownLoc::get(context), context) {}

  void castOperands(Operation *op);
  void castBody(GenericOp op);

private:
  Value getBuffer(Value buffer);
  Value toElement(Value stored, Type type);
  Value toStorage(Value element);

  ImplicitLocOpBuilder b;
  DenseMap<Value, Value> buffers;
  /// What each element of the current body was loaded as.
  DenseMap<Value, Value> loaded;
};
} // namespace

Value StorageCaster::getBuffer(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  if (!type || getStorageType(type.getElementType()) == type.getElementType())
    return buffer;
  Value &stored = buffers[buffer];
  if (stored)
    return stored;
  auto storedType =
      cast<MemRefType>(type.clone(getStorageType(type.getElementType())));
  b.setLoc(buffer.getLoc());
  b.setInsertionPointAfterValue(buffer);
  auto alloc = buffer.getDefiningOp<memref::AllocOp>();
  if (!alloc)
    return stored = UnrealizedConversionCastOp::create(b, storedType, buffer)
                        .getResult(0);

  // A back end must still see that the buffer is new, so the others cast it.
  auto original = UnrealizedConversionCastOp::create(b, type, buffer);
  buffer.replaceUsesWithIf(original.getResult(0), [&](OpOperand &use) {
    return use.getOwner() != original &&
           !isa<memref::DeallocOp, memref::DimOp>(use.getOwner());
  });
  buffer.setType(storedType);
  return buffers[original.getResult(0)] = buffer;
}

Value StorageCaster::toElement(Value stored, Type type) {
  Type bitsType = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value bits = bitsType == stored.getType()
                   ? stored
                   : arith::TruncIOp::create(b, bitsType, stored);
  return isa<FloatType>(type) ? arith::BitcastOp::create(b, type, bits)
                              : castSignedness(b, b.getLoc(), bits, type);
}

Value StorageCaster::toStorage(Value element) {
  Type type = element.getType(), storedType = getStorageType(type);
  // What is only moved keeps its whole byte.
  Value source = skipSignednessCasts(element);
  if (Value stored = loaded.lookup(source))
    return stored;
  auto branch = source.getDefiningOp<scf::IfOp>();
  if (branch && branch.getNumResults() == 1 && source.hasOneUse() &&
      element.hasOneUse() && source.getType() != storedType) {
    OpBuilder::InsertionGuard guard(b);
    for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()}) {
      b.setInsertionPoint(yield);
      yield.setOperand(0, toStorage(yield.getOperand(0)));
    }
    source.setType(storedType);
    return source;
  }
  Type bitsType = b.getIntegerType(type.getIntOrFloatBitWidth());
  Value bits = isa<FloatType>(type)
                   ? b.createOrFold<arith::BitcastOp>(bitsType, element)
                   : castSignedness(b, b.getLoc(), element, bitsType);
  return bitsType == storedType
             ? bits
             : b.createOrFold<arith::ExtUIOp>(storedType, bits);
}

void StorageCaster::castOperands(Operation *op) {
  for (OpOperand &operand : op->getOpOperands())
    operand.set(getBuffer(operand.get()));
}

void StorageCaster::castBody(GenericOp op) {
  loaded.clear();
  op.walk([&](memref::LoadOp load) {
    Type type = load.getType();
    if (getStorageType(type) == type)
      return;
    Value buffer = getBuffer(load.getMemRef());
    b.setLoc(load.getLoc());
    b.setInsertionPoint(load);
    Value stored = memref::LoadOp::create(b, buffer, load.getIndices());
    Value element = toElement(stored, type);
    loaded[skipSignednessCasts(element)] = stored;
    load.replaceAllUsesWith(element);
    load.erase();
  });
  YieldOp yield = op.getYield();
  bool castsUpdate =
      yield.getValue().getType() != op.getDestType().getElementType();
  if (castsUpdate) {
    b.setLoc(yield.getLoc());
    b.setInsertionPoint(yield);
    yield.getValueMutable().assign(toStorage(yield.getValue()));
  }
  if (!castsUpdate && loaded.empty())
    return;

  op.walk<WalkOrder::PostOrder, ReverseIterator>([](Operation *inner) {
    for (OpOperand &operand : inner->getOpOperands())
      if (Value source = skipSignednessCasts(operand.get());
          source.getType() == operand.get().getType())
        operand.set(source);
    if (isa<UnrealizedConversionCastOp, arith::BitcastOp, arith::TruncIOp>(
            inner) &&
        inner->use_empty())
      inner->erase();
  });
}

namespace {
struct CastToStoragePass
    : scatter::impl::CastToStoragePassBase<CastToStoragePass> {
  void runOnOperation() final {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (isa<GenericOp, CheckOp, SortOp>(op) && op->getNumResults() == 0)
        ops.push_back(op);
    });
    StorageCaster caster(&getContext());
    for (Operation *op : ops) {
      caster.castOperands(op);
      if (auto generic = dyn_cast<GenericOp>(op))
        caster.castBody(generic);
    }
  }
};
} // namespace
