//===- Tasks.cpp - Parallel loops on the runtime's threads ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A loop is outlined while it is still structured. What it captures is packed
// only in the LLVM dialect, where every value is plain data.

#include "Tasks.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Transforms.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scatter/Builders/Linkage.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_OUTLINETASKSPASS
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

constexpr StringLiteral kTasksAttr = "scatter.tasks";

static bool isTaskLoop(scf::ParallelOp loop) {
  return loop.getNumLoops() == 1 && loop.getNumResults() == 0 &&
         isZeroInteger(loop.getLowerBound()[0]) &&
         isOneInteger(loop.getStep()[0]);
}

static void outline(scf::ParallelOp loop, SymbolTable &symbols) {
  SetVector<Value> used;
  getUsedValuesDefinedAbove(loop.getRegion(), used);
  SmallVector<Operation *> constants;
  SmallVector<Value> parameters;
  for (Value value : used) {
    Operation *definition = value.getDefiningOp();
    if (definition && definition->hasTrait<OpTrait::ConstantLike>())
      constants.push_back(definition);
    else
      parameters.push_back(value);
  }
  parameters.push_back(loop.getInductionVars().front());

  Location loc = loop.getLoc();
  OpBuilder builder(loop.getContext());
  auto task = func::FuncOp::create(
      loc, "scatter_task",
      builder.getFunctionType(ValueRange(parameters).getTypes(), {}));
  makeInternal(task);
  symbols.insert(task);

  builder.setInsertionPointToStart(task.addEntryBlock());
  IRMapping mapping;
  mapping.map(parameters, task.getArguments());
  for (Operation *constant : constants)
    builder.clone(*constant, mapping);
  for (Operation &op : loop.getBody()->without_terminator())
    builder.clone(op, mapping);
  func::ReturnOp::create(builder, loc);

  builder.setInsertionPoint(loop);
  parameters.back() = loop.getUpperBound().front();
  func::CallOp::create(builder, loc, task, parameters)
      ->setAttr(kTasksAttr, builder.getUnitAttr());
  loop.erase();
}

namespace {
struct OutlineTasksPass
    : scatter::impl::OutlineTasksPassBase<OutlineTasksPass> {
  void runOnOperation() override {
    // An outer `scf.forall` is the user's, and runs in order.
    IRRewriter rewriter(&getContext());
    SmallVector<scf::ForallOp> innermost;
    getOperation().walk([&](scf::ForallOp loop) {
      if (loop.getOutputs().empty() &&
          (innermost.empty() || !loop->isAncestor(innermost.back())))
        innermost.push_back(loop);
    });
    for (scf::ForallOp loop : innermost)
      if (failed(scf::forallToParallelLoop(rewriter, loop)))
        return signalPassFailure();

    // A loop inside a task is left to run sequentially.
    SmallVector<scf::ParallelOp> loops;
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      function.walk<WalkOrder::PreOrder>([&](scf::ParallelOp loop) {
        if (!isTaskLoop(loop))
          return WalkResult::advance();
        loops.push_back(loop);
        return WalkResult::skip();
      });
    }
    SymbolTable symbols(getOperation());
    for (scf::ParallelOp loop : loops)
      outline(loop, symbols);
  }
};
} // namespace

static Value buildFieldAddress(ImplicitLocOpBuilder &b,
                               LLVM::LLVMStructType captures, Value context,
                               size_t field) {
  return LLVM::GEPOp::create(
      b, context.getType(), captures, context,
      ArrayRef<LLVM::GEPArg>{0, static_cast<int32_t>(field)});
}

/// Builds the `scatter_task` that unpacks `captures` and calls `task`.
static LLVM::LLVMFuncOp buildUnpacker(LLVM::LLVMFuncOp task,
                                      LLVM::LLVMStructType captures) {
  MLIRContext *context = task.getContext();
  ImplicitLocOpBuilder b(task.getLoc(), context);
  auto type = LLVM::LLVMFunctionType::get(
      LLVM::LLVMVoidType::get(context),
      {LLVM::LLVMPointerType::get(context), b.getI64Type()});
  auto unpacker = LLVM::LLVMFuncOp::create(b, (task.getName() + "_entry").str(),
                                           type, LLVM::Linkage::Internal);
  b.setInsertionPointToStart(unpacker.addEntryBlock(b));

  SmallVector<Value> operands;
  for (auto [field, fieldType] : llvm::enumerate(captures.getBody()))
    operands.push_back(LLVM::LoadOp::create(
        b, fieldType,
        buildFieldAddress(b, captures, unpacker.getArgument(0), field)));
  operands.push_back(unpacker.getArgument(1));
  LLVM::CallOp::create(b, task, operands);
  LLVM::ReturnOp::create(b, ValueRange());
  return unpacker;
}

static void launch(LLVM::CallOp call, LLVM::LLVMFuncOp parallelFor,
                   SymbolTable &symbols) {
  MLIRContext *context = call.getContext();
  ValueRange values = call.getArgOperands().drop_back();
  auto captures = LLVM::LLVMStructType::getLiteral(
      context, llvm::to_vector(values.getTypes()));
  auto task = symbols.lookup<LLVM::LLVMFuncOp>(*call.getCallee());
  task.setAlwaysInline(true);
  LLVM::LLVMFuncOp unpacker = buildUnpacker(task, captures);
  symbols.insert(unpacker);

  // In the entry block, so that a launch in a loop does not grow the stack.
  auto b = ImplicitLocOpBuilder::atBlockBegin(
      call.getLoc(), &call->getParentRegion()->front());
  Value packed =
      LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(context), captures,
                             LLVM::ConstantOp::create(b, b.getI64Type(), 1));

  b.setInsertionPoint(call);
  for (auto [field, value] : llvm::enumerate(values))
    LLVM::StoreOp::create(b, value,
                          buildFieldAddress(b, captures, packed, field));
  Value address = LLVM::AddressOfOp::create(b, unpacker);
  LLVM::CallOp::create(
      b, parallelFor,
      ValueRange{call.getArgOperands().back(), address, packed});
  call.erase();
}

LogicalResult scatter::launchTasksOnRuntime(ModuleOp module) {
  SmallVector<LLVM::CallOp> calls;
  module.walk([&](LLVM::CallOp call) {
    if (call->hasAttr(kTasksAttr))
      calls.push_back(call);
  });
  if (calls.empty())
    return success();

  OpBuilder builder(module.getContext());
  Type pointer = LLVM::LLVMPointerType::get(module.getContext());
  FailureOr<LLVM::LLVMFuncOp> parallelFor =
      LLVM::lookupOrCreateFn(builder, module, "scatter_rt_parallel_for",
                             {builder.getI64Type(), pointer, pointer},
                             LLVM::LLVMVoidType::get(module.getContext()));
  if (failed(parallelFor))
    return failure();
  SymbolTable symbols(module);
  for (LLVM::CallOp call : calls)
    launch(call, *parallelFor, symbols);
  return success();
}
