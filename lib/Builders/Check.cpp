//===- Check.cpp - What scatter.check computes ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Check.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "scatter/IR/Checks.h"
#include "llvm/Support/FormatVariadic.h"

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

static Val emitIsGood(Emitter &e, CheckOp op, ValueRange position, Val size) {
  if (op.getClamp())
    return size > 0;
  return e(KeyOp::create(e, e.read(op.getIndices(), position), size,
                         op.getIsUnsigned(), wraps(op)))
      .below(size);
}

/// The one of the sizes of `op` that `component` is tested against.
static Val emitSize(Emitter &e, CheckOp op, Val component) {
  Val size = e(op.getSizes().front());
  for (int64_t other : llvm::seq<int64_t>(1, op.getSizes().size()))
    size = component.eq(other).select(op.getSizes()[other], size);
  return size;
}

Val scatter::emitBadPosition(Emitter &e, CheckOp op, ValueRange point) {
  SmallVector<Value> shape = e.dims(op.getIndices());
  Val first = e.index(kNoPosition);
  for (int64_t component :
       llvm::reverse(llvm::seq<int64_t>(op.getSizes().size()))) {
    SmallVector<Value> position(point);
    if (op.getTuples())
      position.push_back(e.index(component));
    first = emitIsGood(e, op, position, e(op.getSizes()[component]))
                .select(first, e.linearize(position, shape));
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
    Val size = emitSize(e, op, component);
    Value value = e.read(op.getIndices(), at).toIndex(op.getIsUnsigned());
    buildIndexRequire(e, e.getLoc(), e.boolean(false),
                      {value, op.buildReportedPosition(e, at), axis, size,
                       wraps(op), op.getIsUnsigned()});
  });
}

static void eraseCheck(CheckOp op) {
  if (op.getResult())
    op.getResult().replaceAllUsesWith(op.getIndices());
  op.erase();
}

void scatter::expandCheck(CheckOp op) {
  Emitter e(op);
  Val first = e.reduce(
      Reduction::Min, e.index(kNoPosition), emitCheckLoopSizes(e, op),
      [&](ValueRange point) { return emitBadPosition(e, op, point); },
      /*onBuffer=*/!op.getResult());
  emitIndexErrorReport(e, op, first);
  eraseCheck(op);
}

void scatter::expandCheckBriefly(CheckOp op) {
  if (op.getSizes().empty())
    return eraseCheck(op);
  Emitter e(op);
  Type i32 = e.getI32Type();
  auto isGood = [&](ValueRange at) {
    Val size = emitSize(e, op, op.getTuples() ? e(at.back()) : e.index(0));
    return emitIsGood(e, op, at, size).to(i32, /*isUnsigned=*/true);
  };
  Val allGood = e.reduce(Reduction::Min, e.constant(i32, 1),
                         e.dims(op.getIndices()), isGood,
                         /*onBuffer=*/!op.getResult());
  std::string message = "an index is out of range";
  for (auto [component, size] : llvm::enumerate(op.getSizes())) {
    std::optional<int64_t> known = getConstantIntValue(size);
    message += llvm::formatv(" {0} axis {1}{2}", component ? "or" : "for",
                             op.getAxis() + component,
                             known ? " of size " + std::to_string(*known) : "");
  }
  e.require(allGood.ne(0), ErrorKind::Index, message);
  eraseCheck(op);
}
