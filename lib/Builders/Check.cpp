//===- Check.cpp - What scatter.check computes ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Check.h"

#include "scatter/IR/Checks.h"

using namespace mlir;
using namespace mlir::scatter;

static bool wraps(CheckOp op) {
  return op.getWrapNegative() && !op.getIsUnsigned();
}

SmallVector<Value> scatter::emitCheckLoopSizes(Emitter &e, CheckOp op) {
  SmallVector<Value> sizes = e.dims(op.getIndices());
  sizes.pop_back_n(op.getTuples());
  return sizes;
}

Val scatter::emitBadPosition(Emitter &e, CheckOp op, ValueRange point) {
  SmallVector<Value> shape = e.dims(op.getIndices());
  Val first = e.index(kNoPosition);
  for (int64_t component :
       llvm::reverse(llvm::seq<int64_t>(op.getSizes().size()))) {
    SmallVector<Value> position(point);
    if (op.getTuples())
      position.push_back(e.index(component));
    Val size = e(op.getSizes()[component]);
    Val isGood = size > 0;
    if (!op.getClamp())
      isGood = e(KeyOp::create(e, e.read(op.getIndices(), position), size,
                               op.getIsUnsigned(), wraps(op)))
                   .below(size);
    first = isGood.select(first, e.linearize(position, shape));
  }
  return first;
}

void scatter::emitIndexErrorReport(Emitter &e, CheckOp op, Value position) {
  if (op.getSizes().empty())
    return;
  e.when(e(position).ne(kNoPosition), [&] {
    SmallVector<Value> at = e.delinearize(position, e.dims(op.getIndices()));
    Val component = op.getTuples() ? e(at.back()) : e.index(0);
    Val axis = component + static_cast<int64_t>(op.getAxis());
    Val size = e(op.getSizes().front());
    for (int64_t other : llvm::seq<int64_t>(1, op.getSizes().size()))
      size = component.eq(other).select(op.getSizes()[other], size);

    Value value = e.read(op.getIndices(), at).toIndex(op.getIsUnsigned());
    buildIndexRequire(e, e.getLoc(), e.boolean(false),
                      {value, op.buildReportedPosition(e, at), axis, size,
                       wraps(op), op.getIsUnsigned()});
  });
}

void scatter::expandCheck(CheckOp op) {
  Emitter e(op);
  Val first = e.reduce(
      Reduction::Min, e.index(kNoPosition), emitCheckLoopSizes(e, op),
      [&](ValueRange point) { return emitBadPosition(e, op, point); },
      /*onBuffer=*/!op.getResult());
  emitIndexErrorReport(e, op, first);
  if (op.getResult())
    op.getResult().replaceAllUsesWith(op.getIndices());
  op.erase();
}
