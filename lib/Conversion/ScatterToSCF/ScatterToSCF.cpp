//===- ScatterToSCF.cpp - Scalar loop nests -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToSCF/ScatterToSCF.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Conversion/Common/Body.h"
#include "scatter/Conversion/Common/Check.h"
#include "scatter/Conversion/Common/Combine.h"
#include "scatter/Conversion/Common/Sort.h"
#include "scatter/Conversion/ScatterToSCF/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOLOOPSPASS
#include "scatter/Conversion/ScatterToSCF/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

void scatter::lowerToLoops(GenericOp op) {
  Emitter e(op);
  e.loopNest(op.buildLoopSizes(e), [&](ValueRange point) {
    BodyCloner body(op, point);
    SmallVector<Value> position = body.getPosition(e);
    e.when(emitIsKept(e, op, position), [&] {
      Value value = body.getUpdate(e);
      if (op.getReduction() != Reduction::None)
        value = emitCombine(e, op.getReduction(), op.getIsUnsigned(),
                            e.read(op.getDest(), position), value);
      e.store(value, op.getDest(), position);
    });
  });
  op.erase();
}

LogicalResult scatter::verifyKernelForm(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    if (!isa_and_present<ScatterDialect>(op->getDialect()))
      return success();
    if (isa<GenericOp, YieldOp, KeyOp, SortOp, CheckOp, RequireOp>(op) &&
        llvm::all_of(op->getOperandTypes(), [](Type type) {
          auto buffer = dyn_cast<MemRefType>(type);
          return buffer ? buffer.isStrided() : !isa<TensorType>(type);
        }))
      return success();
    return op->emitOpError("must first be generalized and bufferized to "
                           "strided memrefs");
  });
  return failure(result.wasInterrupted());
}

namespace {
struct GenericToLoopsPass
    : scatter::impl::GenericToLoopsPassBase<GenericToLoopsPass> {
  void runOnOperation() final {
    Operation *root = getOperation();
    if (failed(verifyKernelForm(root)))
      return signalPassFailure();
    root->walk(expandCheck);
    root->walk(expandSort);
    root->walk(lowerToLoops);
    expandKeys(root);
  }
};
} // namespace
