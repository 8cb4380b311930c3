//===- LowerOps.cpp - Lowering ops where they stand -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Each op moves into a function of a scratch module. The usual stages run on
// that, where they can change nothing of the user's, and the result moves back.

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/Passes.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scatter/Builders/Body.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Builders/Sort.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/Conversion/ScatterToSCF/Passes.h"
#include "scatter/IR/Overlap.h"
#include "scatter/Pipelines/Passes.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Passes.h"
#include "scatter/Transforms/Passes.h"
#include "scatter/Vectorize/Passes.h"
#include "scatter/Views/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_LOWEROPSPASS
#include "scatter/Pipelines/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static OpPassManager getKernelStages(LocalTarget to) {
  OpPassManager pm(ModuleOp::getOperationName());
  pm.addPass(createGeneralizePass());
  pm.addPass(createDropSignednessPass({/*keepTypes=*/true}));
  pm.addPass(createFusePass({/*remarks=*/false, /*sharesSorts=*/false}));
  buildBufferizePipeline(pm, {/*usesStack=*/true});
  pm.addPass(createCopiesToMapsPass());
  pm.addPass(createCastToStoragePass());
  if (to == LocalTarget::Vector) {
    pm.addPass(createFormKernelsPass());
    pm.addPass(createApplySchedulesPass());
  }
  return pm;
}

static OpPassManager getLoopStages(const LowerOpsPassOptions &options) {
  OpPassManager pm(ModuleOp::getOperationName());
  pm.addPass(options.to == LocalTarget::Vector
                 ? createVectorizePass({options.vectorBits})
                 : createGenericToLoopsPass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
  buildRequireToAssertPipeline(pm);
  return pm;
}

/// Lowers what the vectorizer would give a function or a table of its own, or
/// leave scalar.
static void prepareForLoops(ModuleOp scratch) {
  scratch.walk([](CompactOp op) { expandCompact(op); });
  scratch.walk(expandSort);
  scratch.walk(expandCheck);
  guardKeys(scratch);
}

/// The outermost ops of this dialect that involve no tensor.
static SmallVector<Operation *> findOps(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (!isa_and_present<ScatterDialect>(op->getDialect()))
      return WalkResult::advance();
    if (llvm::none_of(op->getOperandTypes(), llvm::IsaPred<TensorType>))
      ops.push_back(op);
    return WalkResult::skip();
  });
  return ops;
}

/// Passes on to `function` what is known of how its `inputs` overlap.
static void markApart(func::FuncOp function, Operation *op, ValueRange inputs) {
  auto isWritten = [&](Value input) {
    auto effects = dyn_cast<MemoryEffectOpInterface>(op);
    return !effects || effects.getEffectOnValue<MemoryEffects::Write>(input);
  };
  for (auto [number, input] : llvm::enumerate(inputs)) {
    auto conflicts = [&, input = input](Value other) {
      return other != input && isa<BaseMemRefType>(other.getType()) &&
             (isWritten(input) || isWritten(other)) && mayOverlap(input, other);
    };
    if (isa<BaseMemRefType>(input.getType()) &&
        llvm::none_of(inputs, conflicts))
      function.setArgAttr(number, LLVM::LLVMDialect::getNoAliasAttrName(),
                          UnitAttr::get(op->getContext()));
  }
}

namespace {
/// A copy of an op in a function, and the arguments that it takes there.
struct Outlined {
  Operation *op;
  func::FuncOp function;
  SmallVector<Value> inputs;
};
} // namespace

static Outlined outline(Operation *op, ModuleOp scratch, size_t number) {
  SmallVector<Value> inputs, constants;
  for (Value input : getInputs(op))
    (matchPattern(input, m_Constant()) ? constants : inputs).push_back(input);
  auto b = ImplicitLocOpBuilder::atBlockEnd(op->getLoc(), scratch.getBody());
  auto function = func::FuncOp::create(
      b, "op" + std::to_string(number),
      b.getFunctionType(ValueRange(inputs).getTypes(), op->getResultTypes()));
  markApart(function, op, inputs);

  b.setInsertionPointToStart(function.addEntryBlock());
  IRMapping mapping;
  mapping.map(inputs, function.getArguments());
  for (Value constant : constants)
    b.clone(*constant.getDefiningOp(), mapping);
  func::ReturnOp::create(b, b.clone(*op, mapping)->getResults());
  return {op, function, inputs};
}

/// Tells upstream's deallocation, which the user may run later, to leave the
/// scratch memory alone.
static void markSelfManaged(Operation *op) {
  if (!isa<memref::AllocOp, memref::DeallocOp>(op))
    return;
  Emitter e(op);
  op->setAttr(bufferization::BufferizationDialect::kManualDeallocation,
              e.getUnitAttr());
  // Canonicalization drops that mark from an allocation whose size turns out to
  // be constant. It does not see through memory.
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    for (OpOperand &size : alloc.getDynamicSizesMutable()) {
      Value cell = e.stackBuffer({}, e.getIndexType());
      e.store(size.get(), cell);
      size.set(e.read(cell));
    }
}

static void moveBack(Outlined &outlined) {
  Operation *op = outlined.op;
  Block &body = outlined.function.front();
  Operation *end = body.getTerminator();
  body.walk(markSelfManaged);
  // In a loop, the stack would grow with each step.
  Block *stack = getStackBlock(op->getBlock());
  for (auto buffer : llvm::to_vector(body.getOps<memref::AllocaOp>()))
    buffer->moveBefore(stack, stack->begin());
  IRRewriter(op->getContext()).inlineBlockBefore(&body, op, outlined.inputs);
  op->replaceAllUsesWith(end->getOperands());
  end->erase();
  op->erase();
}

static LogicalResult lowerOutlined(ArrayRef<Operation *> ops,
                                   const LowerOpsPassOptions &options,
                                   PipelineRunner run) {
  OpBuilder builder(ops.front());
  OwningOpRef<ModuleOp> scratch =
      ModuleOp::create(builder, ops.front()->getLoc());
  SmallVector<Outlined> all;
  for (auto [number, op] : llvm::enumerate(ops))
    all.push_back(outline(op, *scratch, number));

  OpPassManager toKernels = getKernelStages(options.to),
                toLoops = getLoopStages(options);
  if (failed(run(toKernels, *scratch)))
    return failure();
  prepareForLoops(*scratch);
  if (failed(run(toLoops, *scratch)))
    return failure();
  for (Outlined &outlined : all)
    if (!SymbolTable::getSymbolUses(&outlined.function.getBody())->empty())
      return outlined.op->emitOpError("cannot be lowered without a symbol");
  llvm::for_each(all, moveBack);
  return success();
}

LogicalResult scatter::lowerOps(Operation *root,
                                const LowerOpsPassOptions &options,
                                PipelineRunner run) {
  SmallVector<Operation *> ops = findOps(root), outlined;
  for (Operation *op : ops)
    if (isa<ChooseOp>(op))
      return op->emitOpError("needs the runtime's cost model; lower the ops "
                             "before scatter-choose-schedules");
  for (Operation *op : ops) {
    if (isNamedOp(op) ||
        isa<GenericOp, KernelOp, CheckOp, SortOp, CompactOp>(op)) {
      outlined.push_back(op);
      continue;
    }
    // The rest are lowered to scalar ops and to the errors before them.
    Operation *previous = op->getPrevNode(), *next = op->getNextNode();
    Block *block = op->getBlock();
    isa<KeyOp>(op) ? expandKeys(op) : lowerViews(op);
    for (Operation &built : llvm::make_early_inc_range(llvm::make_range(
             previous ? ++previous->getIterator() : block->begin(),
             next ? next->getIterator() : block->end())))
      built.walk(lowerToAssert);
  }
  return outlined.empty() ? success() : lowerOutlined(outlined, options, run);
}

namespace {
struct LowerOpsPass : scatter::impl::LowerOpsPassBase<LowerOpsPass> {
  using Base::Base;

  void getDependentDialects(DialectRegistry &registry) const final {
    getKernelStages(to).getDependentDialects(registry);
    getLoopStages({to, vectorBits}).getDependentDialects(registry);
  }

  void runOnOperation() final {
    if (failed(lowerOps(getOperation(), {to, vectorBits},
                        [&](OpPassManager &pm, ModuleOp scratch) {
                          return runPipeline(pm, scratch);
                        })))
      signalPassFailure();
  }
};
} // namespace
