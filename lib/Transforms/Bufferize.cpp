//===- Bufferize.cpp - From tensors to buffers ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/Builders/Emit.h"
#include "scatter/Transforms/Passes.h"
#include "llvm/ADT/StringSet.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_COPIESTOMAPSPASS
#define GEN_PASS_DEF_PROTECTARGUMENTSPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// `tensor`, and the tensors whose buffer it may share without a write between.
static SetVector<Value> getOrigins(Value tensor,
                                   const bufferization::AnalysisState &state) {
  SetVector<Value> origins;
  origins.insert(tensor);
  for (size_t next = 0; next < origins.size(); ++next) {
    Value value = origins[next];
    // Upstream's default for an op that it does not know needs a result.
    if (isa<OpResult>(value)
            ? !value.getDefiningOp<DestinationStyleOpInterface>()
            : !!state.getOptions().dynCastBufferizableOp(value))
      for (auto alias : state.getAliasingOpOperands(value))
        origins.insert(alias.opOperand->get());
  }
  return origins;
}

/// One-shot bufferization lets a caller write to a result in place, although
/// that may be a constant or share its buffer with another result. The same
/// goes for the values that a loop yields, except that it copies those itself
/// which come from outside.
static void separateResults(Operation *op) {
  bufferization::BufferizationOptions options;
  bufferization::AnalysisState state(options);
  DenseSet<Value> returned;
  auto isShared = [&](Value origin) {
    if (!isa<func::ReturnOp>(op))
      return returned.contains(origin) &&
             op->getParentRegion()->isAncestor(origin.getParentRegion());
    auto source =
        origin.getDefiningOp<bufferization::BufferizableOpInterface>();
    return returned.contains(origin) ||
           (source && !source.isWritable(origin, state));
  };
  OpBuilder builder(op);
  for (OpOperand &result : op->getOpOperands()) {
    auto type = dyn_cast<RankedTensorType>(result.get().getType());
    if (!type)
      continue;
    SetVector<Value> origins = getOrigins(result.get(), state);
    if (llvm::any_of(origins, isShared))
      result.set(bufferization::AllocTensorOp::create(
          builder, op->getLoc(), type, ValueRange(), result.get()));
    else
      returned.insert_range(origins);
  }
}

namespace {
struct ProtectArgumentsPass
    : scatter::impl::ProtectArgumentsPassBase<ProtectArgumentsPass> {
  void runOnOperation() final {
    StringRef name = bufferization::BufferizationDialect::kWritableAttrName;
    llvm::StringSet<> callees;
    getOperation()->walk(
        [&](func::CallOp call) { callees.insert(call.getCallee()); });
    getOperation()->walk([&](func::FuncOp function) {
      if (callees.contains(function.getName()))
        function.walk([](func::ReturnOp op) { separateResults(op); });
      function.walk([](RegionBranchTerminatorOpInterface op) {
        if (isa<LoopLikeOpInterface>(op->getParentOp()))
          separateResults(op);
      });
      if (!function.isPublic() || function.isExternal())
        return;
      for (auto [number, type] : llvm::enumerate(function.getArgumentTypes()))
        if (isa<TensorType>(type) && !function.getArgAttr(number, name))
          function.setArgAttr(number, name,
                              BoolAttr::get(&getContext(), false));
    });
  }
};

struct CopiesToMapsPass
    : scatter::impl::CopiesToMapsPassBase<CopiesToMapsPass> {
  void runOnOperation() final {
    auto isSupported = [](Type type) {
      auto buffer = dyn_cast<MemRefType>(type);
      return buffer && buffer.isStrided() &&
             isValueType(buffer.getElementType());
    };
    getOperation()->walk([&](memref::CopyOp copy) {
      if (!llvm::all_of(copy->getOperandTypes(), isSupported))
        return;
      Emitter e(copy);
      e.map(copy.getTarget(),
            [&](ValueRange at) { return e.read(copy.getSource(), at); });
      copy.erase();
    });
  }
};
} // namespace

void scatter::buildBufferizePipeline(OpPassManager &pm,
                                     BufferizeOptions given) {
  pm.addPass(createProtectArgumentsPass());
  pm.addPass(bufferization::createEmptyTensorToAllocTensorPass());
  // Last, since any pass that folds would undo the cuts.
  pm.addPass(createCutChainsPass());
  bufferization::OneShotBufferizePassOptions options;
  options.bufferizeFunctionBoundaries = true;
  options.allowUnknownOps = given.keepsUnknownOps;
  options.allowReturnAllocsFromLoops = true;
  options.functionBoundaryTypeConversion =
      bufferization::LayoutMapOption::IdentityLayoutMap;
  pm.addPass(bufferization::createOneShotBufferizePass(options));
  // An in-place slice write leaves a copy between two equal subviews.
  pm.addPass(createCSEPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createDeallocatePass({given.usesStack}));
}
