//===- CutChains.cpp - Keep the analysis of bufferization linear ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "scatter/Transforms/Passes.h"

#include <deque>

namespace mlir::scatter {
#define GEN_PASS_DEF_CUTCHAINSPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// How many tensors a chain may have before a cut that is free, and before one
/// that copies.
constexpr size_t kFreeCutLength = 8, kCopyingCutLength = 48;

namespace {
/// Tensors that may come to share a buffer.
struct Chain {
  size_t length = 1;
  /// The position of the last op in the block that uses one of them.
  size_t lastUse = 0;
  /// The buffer may be known outside the block.
  bool isShared = false;
  /// The buffer is never written, so a write starts a new chain.
  bool isReadOnly = false;
};

class ChainCutter {
public:
  explicit ChainCutter(Block &block) : block(block) {}
  void run();

private:
  Chain *start(Value tensor);
  void add(Chain *chain, Value tensor);
  Chain *getChain(Value tensor);
  size_t shareInputs(Operation *op);
  void visit(OpResult result);
  void cut(OpResult result, bool copies);

  Block &block;
  DenseMap<Operation *, size_t> positions;
  std::deque<Chain> storage;
  DenseMap<Value, Chain *> chains;
};
} // namespace

/// The value of `bufferization.writable` on a function's argument, if any.
static BoolAttr getWritable(Value tensor) {
  auto argument = dyn_cast<BlockArgument>(tensor);
  auto function =
      argument && argument.getOwner()->isEntryBlock()
          ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp())
          : nullptr;
  if (!function)
    return nullptr;
  return function.getArgAttrOfType<BoolAttr>(
      argument.getArgNumber(),
      bufferization::BufferizationDialect::kWritableAttrName);
}

static bool isReadOnly(Value tensor) {
  if (auto wrapped = tensor.getDefiningOp<bufferization::ToTensorOp>())
    return !wrapped.getWritable();
  BoolAttr writable = getWritable(tensor);
  return writable ? !writable.getValue() : matchPattern(tensor, m_Constant());
}

/// Whether no other tensor can have the buffer that `tensor` starts with.
static bool isExclusive(Value tensor) {
  if (auto wrapped = tensor.getDefiningOp<bufferization::ToTensorOp>())
    return wrapped.getRestrict();
  if (getWritable(tensor)) {
    Operation *function = tensor.getParentBlock()->getParentOp();
    return SymbolTable::symbolKnownUseEmpty(function, function->getParentOp());
  }
  return isa_and_present<tensor::EmptyOp, tensor::FromElementsOp,
                         tensor::ConcatOp, tensor::GenerateOp, tensor::PadOp,
                         tensor::SplatOp, bufferization::AllocTensorOp>(
      tensor.getDefiningOp());
}

void ChainCutter::add(Chain *chain, Value tensor) {
  chains[tensor] = chain;
  for (Operation *user : tensor.getUsers()) {
    Operation *ancestor = block.findAncestorOpInBlock(*user);
    if (!ancestor) {
      chain->isShared = true;
      return;
    }
    // A size can be asked of a buffer that has been overwritten.
    if (!isa<tensor::DimOp>(user))
      chain->lastUse = std::max(chain->lastUse, positions.lookup(ancestor));
  }
}

Chain *ChainCutter::start(Value tensor) {
  Chain *chain = &storage.emplace_back();
  chain->isReadOnly = isReadOnly(tensor);
  chain->isShared = chain->isReadOnly || tensor.getParentBlock() != &block ||
                    !isExclusive(tensor);
  if (chain->isShared)
    chains[tensor] = chain;
  else
    add(chain, tensor);
  return chain;
}

Chain *ChainCutter::getChain(Value tensor) {
  Chain *chain = chains.lookup(tensor);
  return chain ? chain : start(tensor);
}

void ChainCutter::cut(OpResult result, bool copies) {
  auto type = cast<RankedTensorType>(result.getType());
  ImplicitLocOpBuilder b(result.getLoc(), result.getContext());
  b.setInsertionPointAfterValue(result);
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(result.getUses()));
  Value fresh;
  if (copies) {
    fresh = bufferization::AllocTensorOp::create(b, type, ValueRange(), result);
  } else {
    Value buffer = bufferization::ToBufferOp::create(
        b, MemRefType::get(type.getShape(), type.getElementType()), result);
    fresh = bufferization::ToTensorOp::create(b, type, buffer,
                                              /*restrict=*/true,
                                              /*writable=*/true);
  }
  for (OpOperand *use : uses)
    use->set(fresh);
  start(fresh);
}

/// The result of a loop, a branch or a call may be any tensor that went in.
/// Returns the length of the longest of their chains.
size_t ChainCutter::shareInputs(Operation *op) {
  size_t length = 0;
  op->walk([&](Operation *inner) {
    for (Value operand : inner->getOperands()) {
      if (!isa<TensorType>(operand.getType()) ||
          operand.getParentBlock() != &block)
        continue;
      Chain *chain = getChain(operand);
      chain->isShared = true;
      length = std::max(length, chain->isReadOnly ? 0 : chain->length);
    }
  });
  return length;
}

void ChainCutter::visit(OpResult result) {
  Operation *op = result.getOwner();
  auto writer = dyn_cast<DestinationStyleOpInterface>(op);
  bool isView = isa<tensor::CastOp, tensor::CollapseShapeOp,
                    tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op);
  if (!writer && !isView) {
    size_t length = isExclusive(result) ? 0 : shareInputs(op);
    start(result)->length += length;
  } else {
    Chain *chain = getChain(isView ? op->getOperand(0)
                                   : writer.getTiedOpOperand(result)->get());
    if (writer && chain->isReadOnly)
      chain = &storage.emplace_back();
    ++chain->length;
    // Uses of the result itself will move behind the cut.
    if (writer && op->getNumResults() == 1 && !chain->isShared &&
        chain->lastUse <= positions.lookup(op) &&
        chain->length >= kFreeCutLength && !result.use_empty())
      return cut(result, /*copies=*/false);
    add(chain, result);
  }
  if (!isView && chains[result]->length >= kCopyingCutLength &&
      !result.use_empty())
    cut(result, /*copies=*/true);
}

void ChainCutter::run() {
  SmallVector<Operation *> ops(llvm::make_pointer_range(block));
  for (auto [position, op] : llvm::enumerate(ops))
    positions[op] = position;
  for (Operation *op : ops)
    for (OpResult result : op->getResults()) {
      auto type = dyn_cast<RankedTensorType>(result.getType());
      if (type && !type.getEncoding() &&
          MemRefType::isValidElementType(type.getElementType()))
        visit(result);
      else if (isa<TensorType, BaseMemRefType>(result.getType()))
        shareInputs(op);
    }
}

/// One empty tensor would put all the ops that write to it into one chain.
static void giveEachUserItsOwn(bufferization::AllocTensorOp empty) {
  auto uses = llvm::filter_to_vector(
      llvm::make_pointer_range(empty->getUses()), [&](OpOperand *use) {
        return use->getOwner()->getBlock() == empty->getBlock() &&
               !isa<tensor::DimOp>(use->getOwner());
      });
  if (empty.getCopy() || uses.size() < kFreeCutLength)
    return;
  for (OpOperand *use : uses)
    use->set(OpBuilder(use->getOwner()).clone(*empty)->getResult(0));
}

namespace {
struct CutChainsPass : scatter::impl::CutChainsPassBase<CutChainsPass> {
  void runOnOperation() final {
    getOperation()->walk(giveEachUserItsOwn);
    getOperation()->walk([](Block *block) {
      if (llvm::hasNItemsOrMore(*block, kFreeCutLength))
        ChainCutter(*block).run();
    });
  }
};
} // namespace
