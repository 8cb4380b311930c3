//===- HostCode.cpp - Keep the host out of device memory ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "HostCode.h"

#include "Kernel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// Visits the ops that run on the host, outermost first. Skips the regions of
/// those for which `visit` returns true.
static void walkHostOps(func::FuncOp function,
                        function_ref<bool(Operation *)> visit) {
  function.getBody().walk<WalkOrder::PreOrder>([&](Operation *op) {
    return visit(op) || isa<gpu::LaunchOp, GenericOp>(op)
               ? WalkResult::skip()
               : WalkResult::advance();
  });
}

template <typename OpTy>
static SmallVector<OpTy> getHostOps(func::FuncOp function) {
  SmallVector<OpTy> ops;
  walkHostOps(function, [&](Operation *op) {
    if (auto typed = dyn_cast<OpTy>(op))
      ops.push_back(typed);
    return false;
  });
  return ops;
}

/// Whether `op` accesses memory, does nothing else but compute, and gives only
/// scalars.
static bool isPlainAccess(Operation *op) {
  bool accesses = false;
  WalkResult result = op->walk([&](Operation *inner) {
    if (isa<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp>(inner)) {
      accesses = true;
      return WalkResult::advance();
    }
    bool computes = isa_and_present<scf::SCFDialect>(inner->getDialect()) ||
                    (isMemoryEffectFree(inner) && !isa<GenericOp>(inner));
    return computes ? WalkResult::advance() : WalkResult::interrupt();
  });
  return accesses && !result.wasInterrupted() &&
         llvm::none_of(op->getResultTypes(), llvm::IsaPred<ShapedType>);
}

static bool isCell(Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  return type.getRank() == 0 && type.getLayout().isIdentity();
}

static Value download(Emitter &e, Value cell) {
  Value copy = e.stackBuffer({}, getElementTypeOrSelf(cell));
  gpu::MemcpyOp::create(e, Type(), ValueRange(), copy, cell);
  return e.read(copy);
}

static void launchParallelLoop(Emitter &e, scf::ParallelOp loop) {
  SmallVector<Value> counts;
  for (auto [lower, upper, step] : llvm::zip_equal(
           loop.getLowerBound(), loop.getUpperBound(), loop.getStep()))
    counts.push_back((e(upper) - lower).max(0).ceilDiv(step));
  launchOverPoints(e, "parallel", counts, [&](ValueRange at) {
    IRMapping mapping;
    for (auto [variable, number, lower, step] : llvm::zip_equal(
             loop.getInductionVars(), at, loop.getLowerBound(), loop.getStep()))
      mapping.map(variable, Value(e(number) * step + lower));
    for (Operation &inner : loop.getBody()->without_terminator())
      e.clone(inner, mapping);
  });
}

/// Runs `op` on one thread, and returns its results to the host.
static SmallVector<Value> launchSerially(Emitter &e, Operation *op) {
  Scratch scratch(e);
  SmallVector<Value> cells =
      llvm::map_to_vector(op->getResultTypes(), [&](Type type) {
        return scratch.allocate({}, type);
      });
  launchOverPoints(e, "serial", {}, [&](ValueRange) {
    Operation *copy = e.clone(*op);
    for (auto [result, cell] : llvm::zip_equal(copy->getResults(), cells))
      e.store(result, cell);
  });
  return llvm::map_to_vector(cells,
                             [&](Value cell) { return download(e, cell); });
}

static void moveToDevice(Operation *op) {
  Emitter e(op);
  auto load = dyn_cast<memref::LoadOp>(op);
  if (load && isCell(load.getMemRef()))
    load.replaceAllUsesWith(download(e, load.getMemRef()));
  else if (isa<scf::ParallelOp>(op) && op->getNumResults() == 0)
    launchParallelLoop(e, cast<scf::ParallelOp>(op));
  else
    op->replaceAllUsesWith(launchSerially(e, op));
  op->erase();
}

static void moveToHeap(memref::AllocaOp stack) {
  Emitter e(stack);
  Value heap =
      memref::AllocOp::create(e, stack.getType(), stack.getDynamicSizes());
  e.setInsertionPoint(stack->getBlock()->getTerminator());
  memref::DeallocOp::create(e, heap);
  stack.replaceAllUsesWith(heap);
  stack.erase();
}

/// Gives the uses of each constant a copy that lasts as long as the call.
static LogicalResult uploadConstants(func::FuncOp function) {
  DenseMap<Attribute, Value> copies;
  for (auto constant : getHostOps<memref::GetGlobalOp>(function)) {
    if (!SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
             constant, constant.getNameAttr())
             .getConstant())
      return constant.emitError("the GPU cannot use a global that may change");
    Value &copy = copies[constant.getNameAttr()];
    if (!copy) {
      Emitter e(constant);
      e.setInsertionPointToStart(&function.front());
      auto alloc =
          gpu::AllocOp::create(e, constant.getType(), Type(), ValueRange(),
                               ValueRange(), ValueRange());
      alloc->setAttr(kConstantAttr, e.getUnitAttr());
      copy = alloc.getMemref();
      gpu::MemcpyOp::create(e, Type(), ValueRange(), copy,
                            e.clone(*constant)->getResult(0));
      for (auto exit : function.getOps<func::ReturnOp>()) {
        e.setInsertionPoint(exit);
        memref::DeallocOp::create(e, copy);
      }
    }
    constant.replaceAllUsesWith(copy);
    constant.erase();
  }
  return success();
}

static bool touchesMemRef(Operation *op) {
  return !isa<GenericOp>(op) &&
         !isa_and_present<gpu::GPUDialect>(op->getDialect()) &&
         llvm::any_of(op->getOperands(), [&](Value operand) {
           return isa<BaseMemRefType>(operand.getType()) &&
                  (hasEffect<MemoryEffects::Read>(op, operand) ||
                   hasEffect<MemoryEffects::Write>(op, operand));
         });
}

LogicalResult to_gpu::moveAccessesToDevice(func::FuncOp function) {
  for (auto stack : getHostOps<memref::AllocaOp>(function))
    moveToHeap(stack);
  if (failed(uploadConstants(function)))
    return failure();

  SmallVector<Operation *> accesses;
  Operation *unsupported = nullptr;
  walkHostOps(function, [&](Operation *op) {
    if (isPlainAccess(op)) {
      accesses.push_back(op);
      return true;
    }
    if (!unsupported && touchesMemRef(op))
      unsupported = op;
    return false;
  });
  if (unsupported)
    return unsupported->emitOpError("has no lowering to the GPU");
  llvm::for_each(accesses, moveToDevice);
  return success();
}

static bool computesOnFloats(Operation *op) {
  auto isFloat = llvm::IsaPred<FloatType, ComplexType>;
  return op->getNumRegions() == 0 && op->getNumResults() != 0 &&
         isMemoryEffectFree(op) && !op->hasTrait<OpTrait::ConstantLike>() &&
         !isa<arith::BitcastOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isFloat) ||
          llvm::any_of(op->getResultTypes(), isFloat));
}

void to_gpu::moveFloatsToDevice(func::FuncOp function) {
  auto isNeededOnHost = [](Value result) {
    return !isa<FloatType, ComplexType>(result.getType()) ||
           llvm::any_of(result.getUsers(), [](Operation *user) {
             return !user->getParentOfType<gpu::LaunchOp>() &&
                    !computesOnFloats(user);
           });
  };
  SmallVector<Operation *> needed;
  walkHostOps(function, [&](Operation *op) {
    if (computesOnFloats(op) && llvm::any_of(op->getResults(), isNeededOnHost))
      needed.push_back(op);
    return false;
  });
  llvm::for_each(needed, moveToDevice);
}

void to_gpu::allocateOnDevice(func::FuncOp function) {
  IRRewriter rewriter(function);
  for (auto op : getHostOps<memref::AllocOp>(function)) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<gpu::AllocOp>(
        op, op.getType(), Type(), ValueRange(), op.getDynamicSizes(),
        op.getSymbolOperands());
  }
  for (auto op : getHostOps<memref::DeallocOp>(function)) {
    rewriter.setInsertionPoint(op);
    rewriter.replaceOpWithNewOp<gpu::DeallocOp>(op, Type(), ValueRange(),
                                                op.getMemref());
  }
}
