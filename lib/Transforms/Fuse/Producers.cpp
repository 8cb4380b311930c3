//===- Producers.cpp - Inlining maps into their readers -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "scatter/Builders/Body.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// Bounds the work of a long chain, where each link copies all before it.
constexpr size_t kMaxBodyOps = 200;

GenericOp scatter::getProducingMap(Value tensor) {
  auto op = tensor.getDefiningOp<GenericOp>();
  return op && op.isMap() ? op : nullptr;
}

static auto getReads(GenericOp op) {
  SmallVector<tensor::ExtractOp> reads;
  op.walk([&](tensor::ExtractOp read) { reads.push_back(read); });
  return reads;
}

bool scatter::isCheap(GenericOp map) {
  constexpr size_t maxReads = 3, maxOps = 12;
  Block::OpListType &ops = map.getBody()->getOperations();
  return getReads(map).size() <= maxReads && ops.size() <= maxOps &&
         llvm::all_of(ops, [](Operation &op) {
           return isa<tensor::ExtractOp, KeyOp, UnrealizedConversionCastOp,
                      YieldOp>(op) ||
                  (isa<arith::ArithDialect>(op.getDialect()) &&
                   !isa<arith::DivFOp, arith::RemFOp>(op) && isPure(&op));
         });
}

/// Whether `map` is a fill, a range, a cast or a broadcast, which stays cheap
/// however often each element is read.
static bool isNearlyFree(GenericOp map) {
  SmallVector<tensor::ExtractOp> reads = getReads(map);
  if (!isCheap(map) || reads.size() > 1)
    return false;
  int64_t lastLoop = -1;
  for (Value index : reads.empty() ? ValueRange() : reads[0].getIndices()) {
    if (matchPattern(index, m_Constant()))
      continue;
    auto loop = dyn_cast<BlockArgument>(index);
    if (!loop || loop.getArgNumber() <= lastLoop)
      return false;
    lastLoop = loop.getArgNumber();
  }
  return true;
}

/// Whether `op` reads a different element through `read` at every point.
static bool readsEachElementOnce(GenericOp op, tensor::ExtractOp read) {
  return llvm::all_of(op.getBody()->getArguments(), [&](BlockArgument loop) {
    unsigned number = loop.getArgNumber();
    return llvm::is_contained(read.getIndices(), loop) ||
           (op.isMap() ? op.getDestType().getDimSize(number) == 1
                       : matchPattern(op.getSizes()[number], m_One()));
  });
}

/// The tensor that `tensor` views, if a position maps to it without division.
static Value getViewSource(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto collapse = dyn_cast_if_present<tensor::CollapseShapeOp>(op))
    for (const ReassociationIndices &group : collapse.getReassociationIndices())
      if (llvm::count_if(group, [&](int64_t dim) {
            return collapse.getSrcType().getDimSize(dim) != 1;
          }) > 1)
        return nullptr;
  if (!isa_and_present<tensor::CastOp, tensor::CollapseShapeOp,
                       tensor::ExpandShapeOp, tensor::ExtractSliceOp>(op) ||
      !isa<RankedTensorType>(op->getOperand(0).getType()))
    return nullptr;
  return op->getOperand(0);
}

/// Where `position` of `view` lies in its source.
static SmallVector<Value> getSourcePosition(Emitter &e, Operation *view,
                                            ValueRange position) {
  auto materialize = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(e, e.getLoc(), size);
  };
  SmallVector<Value> source;
  TypeSwitch<Operation *>(view)
      .Case([&](tensor::CastOp) { source = position; })
      .Case([&](tensor::ExpandShapeOp op) {
        auto sizes = llvm::map_to_vector(op.getMixedOutputShape(), materialize);
        for (const ReassociationIndices &group : op.getReassociationIndices())
          source.push_back(e.linearize(
              position.slice(group.front(), group.size()),
              ValueRange(sizes).slice(group.front(), group.size())));
      })
      .Case([&](tensor::CollapseShapeOp op) {
        source.assign(op.getSrcType().getRank(), e.index(0));
        for (auto [group, at] :
             llvm::zip(op.getReassociationIndices(), position))
          for (int64_t dim : group)
            if (op.getSrcType().getDimSize(dim) != 1)
              source[dim] = at;
      })
      .Case([&](tensor::ExtractSliceOp op) {
        llvm::SmallBitVector dropped = op.getDroppedDims();
        auto at = position.begin();
        for (auto [dim, offset, stride] :
             llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
          Val first = e(materialize(offset));
          source.push_back(
              dropped[dim] ? first : e(*at++) * materialize(stride) + first);
        }
      });
  return source;
}

/// The map behind `read`, if it should be inlined into `op`.
static GenericOp findProducerToInline(GenericOp op, tensor::ExtractOp read,
                                      const MemoryBarriers &barriers) {
  Value tensor = read.getTensor();
  bool isOnlyReader = tensor.hasOneUse();
  while (Value source = getViewSource(tensor)) {
    tensor = source;
    isOnlyReader &= tensor.hasOneUse();
  }
  GenericOp map = getProducingMap(tensor);
  if (!map || map.getBody()->getOperations().size() +
                      op.getBody()->getOperations().size() >
                  kMaxBodyOps)
    return nullptr;
  if (!barriers.allowMove(map, op))
    return nullptr;
  // A scatter that reads its own destination would have to copy all of it.
  if (!op.isMap() && llvm::is_contained(getInputs(map), op.getDest()) &&
      !getReads(map).empty())
    return nullptr;
  if (isNearlyFree(map))
    return map;
  if (map->getBlock() != op->getBlock() || !readsEachElementOnce(op, read))
    return nullptr;
  return isOnlyReader || isCheap(map) ? map : nullptr;
}

/// Erases the unused views and maps that end in `tensor`.
static void eraseIfUnused(Value tensor) {
  while (tensor && tensor.use_empty()) {
    Value source = getViewSource(tensor);
    tensor.getDefiningOp()->erase();
    tensor = source;
  }
}

unsigned scatter::inlineProducers(GenericOp op,
                                  const MemoryBarriers &barriers) {
  unsigned count = 0;
  SmallVector<tensor::ExtractOp> reads = getReads(op);
  while (!reads.empty()) {
    tensor::ExtractOp read = reads.pop_back_val();
    GenericOp map = findProducerToInline(op, read, barriers);
    if (!map)
      continue;

    Emitter e(read);
    Operation *before = read->getPrevNode();
    Value tensor = read.getTensor();
    SmallVector<Value> position(read.getIndices());
    for (Value view = tensor; view != map.getResult(0);
         view = getViewSource(view))
      position = getSourcePosition(e, view.getDefiningOp(), position);
    read.replaceAllUsesWith(BodyCloner(map, position).getUpdate(e));

    // What the map left unfused may pay to fuse now.
    auto first = before ? ++before->getIterator() : read->getBlock()->begin();
    for (Operation &inlined : llvm::make_range(first, read->getIterator()))
      if (auto inlinedRead = dyn_cast<tensor::ExtractOp>(inlined))
        reads.push_back(inlinedRead);
    read.erase();
    eraseIfUnused(tensor);
    ++count;
  }
  return count;
}
