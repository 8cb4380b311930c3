//===- Polls.cpp - Letting the host end a long loop -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Polls.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

constexpr StringLiteral kPoll = "scatter_rt_poll";
/// How far the variable of a tight loop moves between two polls.
constexpr int64_t kPeriod = int64_t{1} << 16;

static bool isSequentialLoop(Operation *op) {
  return isa<scf::ForOp, scf::WhileOp, affine::AffineForOp>(op);
}

static bool isControlFlow(Operation *op) {
  return isSequentialLoop(op) ||
         isa<scf::IfOp, scf::IndexSwitchOp, scf::ExecuteRegionOp,
             affine::AffineIfOp>(op);
}

namespace {
/// What the ops inside a loop do.
struct Contents {
  explicit Contents(Operation *loop) {
    loop->walk([&](Operation *op) {
      hasLoops |= op != loop && isa<LoopLikeOpInterface>(op);
      if (isa<memref::LoadOp, memref::StoreOp, memref::AtomicRMWOp,
              affine::AffineLoadOp, affine::AffineStoreOp, tensor::ExtractOp,
              tensor::InsertOp>(op))
        hasAccesses = true;
      else if (!isa<LoopLikeOpInterface, ShapedDimOpInterface>(op) &&
               !isControlFlow(op) && !op->hasTrait<OpTrait::IsTerminator>())
        hasArrayWork |= isa<CallOpInterface>(op) ||
                        llvm::any_of(op->getOperandTypes(),
                                     llvm::IsaPred<TensorType, BaseMemRefType>);
    });
  }

  bool hasLoops = false, hasAccesses = false, hasArrayWork = false;
};
} // namespace

/// True once in each period of the variable of `loop`.
static Value buildIsDue(ImplicitLocOpBuilder &b, LoopLikeOpInterface loop) {
  auto toIndex = [&](OpFoldResult number) {
    return getValueOrCreateCastToIndexLike(
        b, b.getLoc(), b.getIndexType(),
        getValueOrCreateConstantIndexOp(b, b.getLoc(), number));
  };
  Value mask = arith::ConstantIndexOp::create(b, kPeriod - 1);
  Value past =
      arith::AndIOp::create(b, toIndex(*loop.getSingleInductionVar()), mask);
  return arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                               arith::SubIOp::create(b, mask, past),
                               toIndex(*loop.getSingleStep()));
}

void scatter::insertPolls(func::FuncOp entry, bool onDevice) {
  SymbolTable symbols(entry->getParentOp());
  SetVector<Operation *> functions;
  functions.insert(entry);
  SmallVector<LoopLikeOpInterface> loops;
  for (size_t next = 0; next < functions.size(); ++next)
    functions[next]->walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (auto call = dyn_cast<func::CallOp>(op))
        functions.insert(symbols.lookup(call.getCallee()));
      if (isSequentialLoop(op))
        loops.push_back(cast<LoopLikeOpInterface>(op));
      return isa<func::FuncOp>(op) || isControlFlow(op) ? WalkResult::advance()
                                                        : WalkResult::skip();
    });
  if (loops.empty() || symbols.lookup(kPoll))
    return;

  MLIRContext *context = entry.getContext();
  context->loadDialect<arith::ArithDialect, scf::SCFDialect>();
  auto poll = func::FuncOp::create(entry.getLoc(), kPoll,
                                   FunctionType::get(context, {}, {}));
  poll.setPrivate();
  symbols.insert(poll);
  Operation *spared = nullptr;
  // The outermost come first, so no loop holds a poll when it is looked at.
  for (LoopLikeOpInterface loop : loops) {
    if (spared && spared->isAncestor(loop))
      continue;
    Contents contents(loop);
    if (onDevice && contents.hasAccesses && !contents.hasArrayWork) {
      spared = loop;
      continue;
    }
    auto b = ImplicitLocOpBuilder::atBlockBegin(loop.getLoc(),
                                                &loop->getRegion(0).front());
    if (!contents.hasLoops && !contents.hasArrayWork && loop.getSingleStep())
      b.setInsertionPointToStart(
          scf::IfOp::create(b, buildIsDue(b, loop)).thenBlock());
    func::CallOp::create(b, poll);
  }
}
