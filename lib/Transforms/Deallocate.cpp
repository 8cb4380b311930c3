//===- Deallocate.cpp - Free each buffer once, and early ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReturnedArguments.h"
#include "mlir/Conversion/BufferizationToMemRef/BufferizationToMemRef.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/Transforms/BufferViewFlowAnalysis.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/Builders/Emit.h"
#include "scatter/Builders/Linkage.h"
#include "scatter/Transforms/Passes.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_DEALLOCATEPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// Upstream's deallocation leaves alone an op with this attribute. Users give
/// it as a unit, and this pass, while it runs, as a bool.
constexpr StringLiteral kManual =
    bufferization::BufferizationDialect::kManualDeallocation;

/// The most stack that the scratch of one function takes.
constexpr uint64_t kStackBytes = 16 << 10;

static void markManual(Operation *op) {
  if (!op->hasAttr(kManual))
    op->setAttr(kManual, BoolAttr::get(op->getContext(), true));
}

template <typename OpTy>
static SmallVector<OpTy> getUnmarked(Operation *root) {
  SmallVector<OpTy> ops;
  root->walk([&](OpTy op) {
    if (!op->hasAttr(kManual))
      ops.push_back(op);
  });
  return ops;
}

static bool isReturned(Value buffer) {
  return llvm::any_of(buffer.getUsers(), llvm::IsaPred<func::ReturnOp>);
}

/// Keeps the program's own `memref.dealloc` ops, and marks what they free.
/// Upstream decides who owns a buffer that a function returns, so the ops that
/// may free such a one are erased, for upstream to place again.
static void adoptDeallocations(ModuleOp module, bool keepsAll) {
  auto deallocs = getUnmarked<memref::DeallocOp>(module);
  if (deallocs.empty())
    return;
  BufferViewFlowAnalysis flow(module);
  llvm::EquivalenceClasses<Operation *> groups;
  for (memref::DeallocOp dealloc : deallocs) {
    groups.insert(dealloc);
    for (Value origin : flow.resolveReverse(dealloc.getMemref()))
      if (isa_and_present<memref::AllocOp, memref::ReallocOp, CallOpInterface,
                          bufferization::CloneOp>(origin.getDefiningOp()))
        groups.unionSets(dealloc, origin.getDefiningOp());
  }

  auto isLocal = [&](Operation *op) {
    auto alloc = dyn_cast<memref::AllocOp>(op);
    return alloc ? llvm::none_of(flow.resolve(alloc), isReturned)
                 : isa<memref::DeallocOp>(op);
  };
  for (const auto *group : groups) {
    if (!group->isLeader())
      continue;
    bool isKept = keepsAll || llvm::all_of(groups.members(*group), isLocal);
    for (Operation *op : groups.members(*group))
      if (isKept)
        markManual(op);
      else if (isa<memref::DeallocOp>(op))
        op->erase();
  }
}

/// The last op in the block of `first` that uses one of `aliases`, apart from
/// `ignored`. Null if one is used after that block.
static Operation *findLastUser(Operation *first, ArrayRef<Value> aliases,
                               Operation *ignored = nullptr) {
  Operation *last = first;
  for (Value alias : aliases)
    for (Operation *user : alias.getUsers()) {
      Operation *ancestor = first->getBlock()->findAncestorOpInBlock(*user);
      if (!ancestor || ancestor->mightHaveTrait<OpTrait::IsTerminator>())
        return nullptr;
      if (user != ignored && last->isBeforeInBlock(ancestor))
        last = ancestor;
    }
  return last;
}

/// `buffer` and its views, unless it is handed on in any way but by `allowed`.
static FailureOr<SmallVector<Value>> getViews(Value buffer,
                                              OpOperand *allowed = nullptr) {
  SmallVector<Value> views{buffer};
  for (size_t next = 0; next < views.size(); ++next)
    for (OpOperand &use : views[next].getUses()) {
      Operation *user = use.getOwner();
      auto buffers = llvm::make_filter_range(user->getResults(), [](Value v) {
        return isa<BaseMemRefType>(v.getType());
      });
      if (isa<ViewLikeOpInterface>(user))
        llvm::append_range(views, buffers);
      else if (&use != allowed &&
               (!buffers.empty() ||
                isa<RegionBranchOpInterface, UnrealizedConversionCastOp,
                    bufferization::DeallocOp, bufferization::ToTensorOp>(
                    user) ||
                user->mightHaveTrait<OpTrait::IsTerminator>()))
        return failure();
    }
  return views;
}

/// The result of the `scf.if` around `alloc` that is its only way out, or else
/// `alloc` itself. The copy of an input that overlaps a destination is such a
/// result.
static Value getHolder(memref::AllocOp alloc) {
  auto branch = dyn_cast<scf::IfOp>(alloc->getParentOp());
  if (!branch)
    return alloc;
  for (OpOperand &yielded : alloc->getBlock()->back().getOpOperands()) {
    Value source = yielded.get();
    while (auto cast = source.getDefiningOp<memref::CastOp>())
      source = cast.getSource();
    if (source == alloc && succeeded(getViews(alloc, &yielded)))
      return branch.getResult(yielded.getOperandNumber());
  }
  return alloc;
}

/// Moves `alloc` to the stack if it fits into what its function has left.
static bool moveToStack(memref::AllocOp alloc,
                        DenseMap<Operation *, uint64_t> &usedBytes) {
  auto function = alloc->getParentOfType<func::FuncOp>();
  MemRefType type = alloc.getType();
  if (!function ||
      llvm::any_of(function.getResultTypes(), llvm::IsaPred<ShapedType>) ||
      alloc->getNumOperands() != 0 || type.getMemorySpace() ||
      !isValueType(type.getElementType()) || !type.getLayout().isIdentity())
    return false;
  uint64_t bytes = DataLayout().getTypeSize(type.getElementType());
  for (int64_t size : type.getShape())
    bytes = llvm::SaturatingMultiply<uint64_t>(bytes, size);
  uint64_t &used = usedBytes[function];
  if (bytes > kStackBytes - used)
    return false;
  used += bytes;
  auto builder = OpBuilder::atBlockBegin(getStackBlock(alloc->getBlock()));
  alloc.replaceAllUsesWith(memref::AllocaOp::create(builder, alloc.getLoc(),
                                                    type,
                                                    alloc.getAlignmentAttr())
                               .getResult());
  alloc.erase();
  return true;
}

/// Frees each buffer that stays in its block. Upstream would compare all such
/// buffers in pairs.
static void freeLocalBuffers(ModuleOp module, bool usesStack) {
  // An insertion would invalidate the order of a block, so these come last.
  SmallVector<std::tuple<memref::AllocOp, Value, Operation *>> ends;
  for (memref::AllocOp alloc : getUnmarked<memref::AllocOp>(module)) {
    Value holder = getHolder(alloc);
    if (auto views = getViews(holder); succeeded(views))
      if (Operation *last = findLastUser(holder.getDefiningOp(), *views))
        ends.emplace_back(alloc, holder, last);
  }
  DenseMap<Operation *, uint64_t> usedBytes;
  for (auto [alloc, holder, last] : ends) {
    auto branch = holder.getDefiningOp<scf::IfOp>();
    if (!branch && usesStack && moveToStack(alloc, usedBytes))
      continue;
    Emitter e(alloc);
    e.setInsertionPointAfter(last);
    if (branch) {
      Val isThen = e(branch.getCondition());
      e.setInsertionPoint(
          scf::IfOp::create(
              e, alloc->getBlock() == branch.thenBlock() ? isThen : ~isThen)
              .thenYield());
    }
    markManual(memref::DeallocOp::create(e, holder));
    markManual(alloc);
  }
}

/// An op that upstream's deallocation would refuse, or null.
static Operation *findOpaqueOp(ModuleOp module) {
  Operation *found = nullptr;
  module.walk([&](Operation *op) {
    if (!found &&
        (isa<bufferization::DeallocOp, bufferization::ToTensorOp>(op) ||
         !(isa<MemoryEffectOpInterface, CallOpInterface, SymbolOpInterface,
               ModuleOp>(op) ||
           op->hasTrait<OpTrait::HasRecursiveMemoryEffects>() ||
           op->hasTrait<OpTrait::IsTerminator>())))
      found = op;
  });
  return found;
}

/// A buffer that becomes a tensor again is left to whoever bufferizes that.
static void warnOfLeaks(ModuleOp module, Operation *opaque) {
  BufferViewFlowAnalysis flow(module);
  auto isHandedOn = [](Value buffer) {
    return llvm::any_of(buffer.getUsers(),
                        llvm::IsaPred<func::ReturnOp, bufferization::DeallocOp,
                                      bufferization::ToTensorOp>);
  };
  for (memref::AllocOp alloc : getUnmarked<memref::AllocOp>(module))
    if (llvm::none_of(flow.resolve(alloc), isHandedOn))
      emitWarning(alloc.getLoc())
          << "this buffer is not freed, as what '" << opaque->getName()
          << "' does to buffers is not known";
}

static bool hasUnownedBuffers(ModuleOp module) {
  auto isUnowned = [](Operation *op) {
    if (auto function = dyn_cast<FunctionOpInterface>(op))
      return llvm::any_of(function.getResultTypes(),
                          llvm::IsaPred<BaseMemRefType>);
    return isa<memref::AllocOp, bufferization::CloneOp>(op) &&
           !op->hasAttr(kManual);
  };
  return module
      .walk([&](Operation *op) {
        return isUnowned(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Moves what upstream frees at the end of a block up to its last use. Its own
/// pass for that would move the program's ops too.
static void freeEarly(func::FuncOp function) {
  auto deallocs = getUnmarked<memref::DeallocOp>(function);
  if (deallocs.empty())
    return;
  BufferViewFlowAnalysis flow(function);
  SmallVector<std::pair<Operation *, Operation *>> moves;
  for (memref::DeallocOp dealloc : deallocs) {
    auto alloc = dealloc.getMemref().getDefiningOp<memref::AllocOp>();
    if (!alloc || alloc->getBlock() != dealloc->getBlock())
      continue;
    auto aliases = llvm::filter_to_vector(flow.resolve(alloc), [&](Value v) {
      return function->isAncestor(v.getParentBlock()->getParentOp());
    });
    Operation *last = findLastUser(alloc, aliases, dealloc);
    if (last && last->isBeforeInBlock(dealloc))
      moves.emplace_back(dealloc, last);
  }
  for (auto [dealloc, last] : moves)
    dealloc->moveAfter(last);
}

namespace {
struct DeallocatePass : scatter::impl::DeallocatePassBase<DeallocatePass> {
  using Base::Base;

  static OpPassManager getExpansion() {
    OpPassManager pm(ModuleOp::getOperationName());
    pm.addPass(memref::createExpandReallocPass({/*emitDeallocs=*/false}));
    return pm;
  }

  static OpPassManager getOwnershipPipeline() {
    using namespace bufferization;
    OpPassManager pm(ModuleOp::getOperationName());
    // Otherwise a private function that returns a view would return a copy.
    pm.addPass(createOwnershipBasedBufferDeallocationPass(
        {/*privateFuncDynamicOwnership=*/true}));
    pm.addPass(createCanonicalizerPass());
    pm.addPass(createBufferDeallocationSimplificationPass());
    pm.addPass(createLowerDeallocationsPass());
    pm.addPass(createCSEPass());
    pm.addPass(createCanonicalizerPass());
    pm.addPass(createConvertBufferizationToMemRefPass());
    return pm;
  }

  void getDependentDialects(DialectRegistry &registry) const final {
    registry.insert<arith::ArithDialect, LLVM::LLVMDialect>();
    getExpansion().getDependentDialects(registry);
    getOwnershipPipeline().getDependentDialects(registry);
  }

  LogicalResult run(OpPassManager pipeline) {
    return runPipeline(pipeline, getOperation());
  }

  LogicalResult freeByOwnership(ModuleOp module) {
    auto functions = module.getOps<func::FuncOp>();
    DenseSet<Operation *> given(functions.begin(), functions.end());
    if (failed(run(getOwnershipPipeline())))
      return failure();
    for (auto function : module.getOps<func::FuncOp>())
      if (!given.contains(function))
        makeInternal(function);
    module.walk(freeEarly);
    return success();
  }

  void runOnOperation() final {
    ModuleOp module = getOperation();
    Operation *opaque = findOpaqueOp(module);
    dropReturnedArguments(module);
    adoptDeallocations(module, /*keepsAll=*/opaque);
    if (!getUnmarked<memref::ReallocOp>(module).empty() &&
        failed(run(getExpansion())))
      return signalPassFailure();
    freeLocalBuffers(module, usesStack);
    if (opaque)
      warnOfLeaks(module, opaque);
    else if (hasUnownedBuffers(module) && failed(freeByOwnership(module)))
      return signalPassFailure();
    module.walk([](Operation *op) {
      if (op->hasAttrOfType<BoolAttr>(kManual))
        op->removeAttr(kManual);
    });
  }
};
} // namespace
