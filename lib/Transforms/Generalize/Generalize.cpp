//===- Generalize.cpp - Named ops to the normal form ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/Transforms/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERALIZEPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static Value emitGather(Walk &walk) {
  Emitter &e = walk.e;
  Value data = walk.op.getData();
  auto element = [&](ValueRange point) -> Value {
    auto read = [&] { return e.read(data, walk.getPosition(point)); };
    if (walk.op.getBounds() != Bounds::Drop)
      return read();
    return e.choose(walk.isKept(point), read, [&] {
      return emitZero(e, getSignless(getElementTypeOrSelf(data)));
    });
  };
  return e.map(walk.op.getValues(), element).getResult(0);
}

static Value emitWindow(Emitter &e, WindowOp op) {
  requireWindowFits(e, op);
  int64_t rank = op.getData().getType().getRank();
  int64_t axis = normalizeAxis(op.getAxis(), rank);
  bool isUnsigned = hasUnsignedElements(op.getStarts());
  Value starts = op.getStarts();
  Value updates = op.getUpdates();
  Val size = e.dim(op.getData(), axis);

  auto update = [&](ValueRange point) -> SmallVector<Value> {
    Val key = e.read(starts, point.front()).toIndex(isUnsigned);
    if (op.getCircular()) {
      key = isUnsigned ? e(arith::RemUIOp::create(e, key, size)) : key % size;
      key = (key < 0).select(key + size, key);
    }
    key = key + point[axis];
    if (op.getCircular())
      key = (key < size).select(key, key - size);
    return {e.read(updates, point), key};
  };
  auto binding = llvm::to_vector(llvm::seq(rank));
  binding[axis] = kKeyDim;
  GenericOp generic = e.generic(Reduction::None, op.getData(), e.dims(updates),
                                binding, update);
  generic.setUnique(true);
  return generic.getResult(0);
}

static Value emitExtent(Emitter &e, ExtentOp op) {
  bool isUnsigned = hasUnsignedElements(op.getIndices());
  Value indices = op.getIndices();
  constexpr int64_t largest = std::numeric_limits<int64_t>::max() - 1;
  auto element = [&](ValueRange at) {
    Val index = e.read(indices, at).toIndex(isUnsigned);
    return isUnsigned ? (index < 0).select(largest, index) : index;
  };
  return e.reduce(Reduction::Max, e.index(-1), e.dims(indices), element)
             .min(largest) +
         1;
}

static SmallVector<Value> emitResults(Emitter &e, Operation *op,
                                      const GeneralizePassOptions &options) {
  if (auto window = dyn_cast<WindowOp>(op))
    return {emitWindow(e, window)};
  if (auto extent = dyn_cast<ExtentOp>(op))
    return {emitExtent(e, extent)};
  if (auto combine = dyn_cast<CombineOp>(op))
    return emitCombination(e, combine, options);
  Walk walk(e, cast<IndexedOpInterface>(op), options.checkPromises);
  if (!isa<ScatterOpInterface>(op))
    return {emitGather(walk)};
  if (options.checkPromises)
    requirePromises(walk);
  return emitScatter(walk, options.sequentialLoops);
}

FailureOr<SmallVector<GenericOp>>
scatter::generalize(Operation *op, const GeneralizePassOptions &options) {
  for (Type type : op->getOperandTypes()) {
    if (!cast<ShapedType>(type).hasRank())
      return op->emitOpError()
             << "cannot be lowered while the rank of " << type << " is unknown";
    if (auto buffer = dyn_cast<MemRefType>(type); buffer && !buffer.isStrided())
      return op->emitOpError() << "expected a strided layout, but got " << type;
  }
  if (getQuantizedStorage(getElementTypeOrSelf(op->getOperand(0))))
    return op->emitOpError("must first go through scatter-cast-quantized");
  if (isa<MemRefType>(op->getOperand(0).getType()))
    op = wrapInTensors(op);

  Emitter e(op);
  Operation *previous = op->getPrevNode();
  op->replaceAllUsesWith(emitResults(e, op, options));
  SmallVector<GenericOp> generics;
  for (Operation &built : llvm::make_early_inc_range(llvm::make_range(
           previous ? ++previous->getIterator() : op->getBlock()->begin(),
           op->getIterator()))) {
    built.walk([&](GenericOp generic) { generics.push_back(generic); });
    // Back ends expect keys only in the normal form.
    built.walk([](KeyOp key) {
      if (!key->getParentOfType<GenericOp>())
        expandKeys(key);
    });
  }
  op->erase();
  return generics;
}

namespace {
struct GeneralizePass : scatter::impl::GeneralizePassBase<GeneralizePass> {
  using Base::Base;

  void runOnOperation() final {
    SmallVector<Operation *> ops;
    getOperation()->walk([&](Operation *op) {
      if (isNamedOp(op))
        ops.push_back(op);
    });
    for (Operation *op : ops)
      if (failed(generalize(op, {checkPromises, sequentialLoops})))
        return signalPassFailure();
  }
};
} // namespace
