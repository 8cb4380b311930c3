//===- Sharing.cpp - One check and one sort for each index ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/NamedOps.h"
#include "llvm/ADT/MapVector.h"

using namespace mlir;
using namespace mlir::scatter;

SizeName scatter::getSizeName(Value size) {
  if (auto dim = size.getDefiningOp<tensor::DimOp>())
    if (std::optional<int64_t> number = dim.getConstantIndex())
      return getSizeName(dim.getSource(), *number);
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return {OpFoldResult(), *constant};
  return {size, -1};
}

SizeName scatter::getSizeName(Value tensor, int64_t dim) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  bool hasDim = type && dim >= 0 && dim < type.getRank();
  if (hasDim && !type.isDynamicDim(dim))
    return {OpFoldResult(), type.getDimSize(dim)};
  while (auto op = tensor.getDefiningOp<DestinationStyleOpInterface>())
    tensor = op.getTiedOpOperand(cast<OpResult>(tensor))->get();
  if (auto empty = tensor.getDefiningOp<tensor::EmptyOp>(); empty && hasDim)
    return getSizeName(empty.getDynamicSize(dim));
  return {tensor, dim};
}

/// `indices`, before any check of them.
static Value skipChecks(Value indices) {
  while (auto check = indices.getDefiningOp<CheckOp>())
    indices = check.getIndices();
  return indices;
}

void scatter::shareChecks(Block &block) {
  DenseMap<Value, SmallVector<CheckOp>> earlier;
  for (CheckOp check : llvm::make_early_inc_range(block.getOps<CheckOp>())) {
    if (!check.getResult())
      continue;
    // The axis and the position only change the text of an error that the
    // earlier check would have raised.
    auto isSame = [&](CheckOp other) {
      return llvm::equal(other.getSizes(), check.getSizes()) &&
             other.getTuples() == check.getTuples() &&
             other.getClamp() == check.getClamp() &&
             other.getIsUnsigned() == check.getIsUnsigned() &&
             other.getWrapNegative() == check.getWrapNegative();
    };
    SmallVector<CheckOp> &checks = earlier[skipChecks(check.getIndices())];
    auto *same = llvm::find_if(checks, isSame);
    if (same == checks.end()) {
      checks.push_back(check);
      continue;
    }
    check.getResult().replaceAllUsesWith(same->getResult());
    check.erase();
  }
}

/// The key of `op`, if it is what `scatter.sort` sorts by: a vector of indices
/// read in order by the only update loop.
static KeyOp getSortableKey(GenericOp op) {
  if (op.getNumResults() != 1 || op.getYield().getKeys().size() != 1 ||
      op.getBinding().size() != op.getNumLoops() || !op.getPlan().empty())
    return nullptr;
  auto key = op.getYield().getKeys()[0].getDefiningOp<KeyOp>();
  if (!key || key.getClamp() ||
      (op.getDrop() && !key.getWrap() && !key.getIsUnsigned()))
    return nullptr;
  auto read =
      skipSignednessCasts(key.getIndex()).getDefiningOp<tensor::ExtractOp>();
  if (!read || read.getIndices().size() != 1 || read->getParentOp() != op)
    return nullptr;
  auto loop = dyn_cast<BlockArgument>(read.getIndices()[0]);
  int64_t keyDim =
      llvm::find(op.getBinding(), kKeyDim) - op.getBinding().begin();
  if (!loop || loop.getOwner() != op.getBody() ||
      llvm::is_contained(op.getBinding(), loop.getArgNumber()) ||
      op->isAncestor(key.getSize().getParentBlock()->getParentOp()) ||
      op->isAncestor(read.getTensor().getParentBlock()->getParentOp()) ||
      getSizeName(key.getSize()) != getSizeName(op.getDest(), keyDim))
    return nullptr;
  return key;
}

static Value getIndices(KeyOp key) {
  return skipSignednessCasts(key.getIndex())
      .getDefiningOp<tensor::ExtractOp>()
      .getTensor();
}

void scatter::shareSorts(Block &block, bool remarks) {
  llvm::MapVector<std::tuple<Value, Value, int>, SmallVector<GenericOp>> groups;
  for (GenericOp op : block.getOps<GenericOp>()) {
    KeyOp key = getSortableKey(op);
    if (!key)
      continue;
    Value indices = skipChecks(getIndices(key));
    if (auto planned = indices.getDefiningOp<PlannedOp>())
      op.getPlanMutable().assign({planned.getStarts(), planned.getOrder()});
    else if (op.getSchedule() == Schedule::Auto)
      groups[{indices, key.getSize(), key.getIsUnsigned()}].push_back(op);
  }

  for (auto &[name, ops] : groups) {
    if (ops.size() < 2)
      continue;
    KeyOp key = getSortableKey(ops.front());
    Value indices = getIndices(key);
    Emitter e(ops.front());
    auto makeEmpty = [&](Value size) {
      return tensor::EmptyOp::create(e, getAsOpFoldResult(size),
                                     e.getI32Type());
    };
    Value starts = makeEmpty(e(key.getSize()) + 1);
    auto sort = SortOp::create(e, indices, starts, makeEmpty(e.dim(indices, 0)),
                               key.getIsUnsigned(), /*if_profitable=*/true);
    for (GenericOp op : ops)
      op.getPlanMutable().assign(sort.getResults());
    if (remarks)
      emitRemark(e.getLoc()) << ops.size() << " scatters on this index share "
                             << "one sort, if they need one";
  }
}
