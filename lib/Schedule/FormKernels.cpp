//===- FormKernels.cpp - Grouping ops into kernels, and back --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Body.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/Overlap.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_DISSOLVEKERNELSPASS
#define GEN_PASS_DEF_FORMKERNELSPASS
#include "scatter/Schedule/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

LogicalResult scatter::verifyKernelForm(Operation *root) {
  WalkResult result = root->walk([](Operation *op) -> WalkResult {
    if (!isa_and_present<ScatterDialect>(op->getDialect()))
      return success();
    if (isa<GenericOp, YieldOp, ReturnOp, KeyOp, SortOp, CheckOp, RequireOp,
            KernelOp, ChooseOp, CompactOp>(op) &&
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

/// Whether two values are the same elements in the same places.
static bool isSameBuffer(Value a, Value b) {
  auto skipCasts = [](Value buffer) {
    while (auto cast = buffer.getDefiningOp<memref::CastOp>())
      buffer = cast.getSource();
    return buffer;
  };
  return skipCasts(a) == skipCasts(b);
}

static bool readsOwnElement(GenericOp map, Operation *op) {
  auto load = dyn_cast<memref::LoadOp>(op);
  return load && load->getParentOp() == map &&
         isSameBuffer(load.getMemRef(), map.getDest()) &&
         llvm::equal(load.getIndices(), map.getBody()->getArguments());
}

/// A finish may run before the sums have reached memory, so each of its reads
/// must be known either to be of its own element or to lie elsewhere.
static bool canFinish(GenericOp map) {
  WalkResult result = map.getBody()->walk([&](MemoryEffectOpInterface op) {
    SmallVector<MemoryEffects::EffectInstance> effects;
    op.getEffects(effects);
    bool isApart = llvm::all_of(effects, [&](auto &effect) {
      return effect.getValue() && !mayOverlap(effect.getValue(), map.getDest());
    });
    return WalkResult(success(isApart || readsOwnElement(map, op)));
  });
  return !result.wasInterrupted();
}

/// The map on the destination of `op` that is the nearest op before or after it
/// to touch any buffer's contents.
static GenericOp getNeighbourMap(GenericOp op, bool forward) {
  Operation *next = op;
  do
    next = forward ? next->getNextNode() : next->getPrevNode();
  while (next && (isa<memref::AllocOp, memref::DeallocOp>(next) ||
                  (next->getNumRegions() == 0 && isMemoryEffectFree(next))));
  auto map = dyn_cast_if_present<GenericOp>(next);
  if (!map || !map.isMap() || !isSameBuffer(map.getDest(), op.getDest()) ||
      (forward && !canFinish(map)))
    return nullptr;
  return map;
}

/// Moves the ops into a kernel at the place of the last, ahead of the
/// deallocations between them.
static KernelOp group(GenericOp init, GenericOp updates, GenericOp finish) {
  GenericOp main = updates ? updates : init;
  Operation *first = init ? init : main, *last = finish ? finish : main;
  for (Operation &between : llvm::make_early_inc_range(
           llvm::make_range(first->getIterator(), last->getIterator())))
    if (isa<memref::DeallocOp>(between))
      between.moveAfter(last);

  OpBuilder builder(last);
  Value dest = main.getDest();
  auto kernel = KernelOp::create(builder, main.getLoc(), dest);
  for (auto [region, op] : llvm::zip_equal(kernel.getRegions(),
                                           std::array{init, updates, finish})) {
    if (!op)
      continue;
    Block &block = region->emplaceBlock();
    Value argument = block.addArgument(dest.getType(), dest.getLoc());
    if (op == finish)
      for (auto load : op.getBody()->getOps<memref::LoadOp>())
        if (readsOwnElement(op, load))
          load.getMemrefMutable().assign(argument);
    op.getDestMutable().assign(argument);
    op->moveBefore(&block, block.end());
  }
  return kernel;
}

static SmallVector<GenericOp> getLooseGenerics(Operation *root) {
  SmallVector<GenericOp> ops;
  root->walk([&](GenericOp op) {
    auto type = dyn_cast<MemRefType>(op.getDestType());
    if (type && type.isStrided() && !isa<KernelOp>(op->getParentOp()))
      ops.push_back(op);
  });
  return ops;
}

KernelOp scatter::formKernel(GenericOp op) {
  return op.isMap() ? group(op, nullptr, nullptr)
                    : group(getNeighbourMap(op, /*forward=*/false), op,
                            getNeighbourMap(op, /*forward=*/true));
}

void scatter::formKernels(Operation *root) {
  for (GenericOp op : getLooseGenerics(root))
    if (!op.isMap())
      formKernel(op);
}

SmallVector<KernelOp> scatter::wrapInKernels(Operation *root) {
  for (GenericOp op : getLooseGenerics(root))
    op.isMap() ? group(op, nullptr, nullptr) : group(nullptr, op, nullptr);
  SmallVector<KernelOp> kernels;
  root->walk([&](KernelOp op) { kernels.push_back(op); });
  return kernels;
}

void scatter::emitSetFlag(Emitter &e, Value flag) {
  memref::AtomicRMWOp::create(e, arith::AtomicRMWKind::assign,
                              e.constant(e.getI64Type(), 1), flag,
                              ValueRange());
}

void scatter::dissolve(KernelOp op) {
  GenericOp updates = op.getUpdatesOp();
  if (op.getSchedule() != Schedule::Auto)
    op.getMainOp().setSchedule(op.getSchedule());
  IRRewriter rewriter(op);
  for (Region *region : op.getRegions())
    if (!region->empty())
      rewriter.inlineBlockBefore(&region->front(), op, op.getDest());

  if (Value flag = op.getParameter("dropped"); flag && !updates) {
    Emitter e(op);
    emitSetFlag(e, flag);
  } else if (flag) {
    Emitter e(updates);
    auto isKept = [&](ValueRange point) {
      return emitIsKept(e, updates, BodyCloner(updates, point).getPosition(e));
    };
    Val keepsAll = e.reduce(Reduction::Min, e.boolean(true), updates.getSizes(),
                            isKept, /*onBuffer=*/true);
    e.when(~keepsAll, [&] { emitSetFlag(e, flag); });
  }
  op.erase();
}

namespace {
struct FormKernelsPass : scatter::impl::FormKernelsPassBase<FormKernelsPass> {
  void runOnOperation() final { formKernels(getOperation()); }
};

struct DissolveKernelsPass
    : scatter::impl::DissolveKernelsPassBase<DissolveKernelsPass> {
  void runOnOperation() final { getOperation()->walk(dissolve); }
};
} // namespace
