//===- Sweep.cpp - One pass over the ops with one evaluator ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Sweep.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;
using namespace mlir::scatter;

bool scatter::alwaysRuns(Operation *op) {
  return isa<FunctionOpInterface>(op->getParentOp()) &&
         op->getBlock()->isEntryBlock();
}

Sweep::Sweep(Operation *root, bool remarks)
    : builder(root->getContext()), loc(root->getLoc()), root(root),
      remarks(remarks) {}

Sweep::~Sweep() {
  for (Operation *op : replaced)
    op->erase();
}

LogicalResult Sweep::run(function_ref<LogicalResult(Operation *)> visit) {
  SmallVector<Operation *> ops;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) { ops.push_back(op); });
  for (Operation *op : llvm::drop_begin(ops)) {
    builder.setInsertionPoint(op);
    loc = op->getLoc();
    if (failed(visit(op)))
      return failure();
    if (auto require = dyn_cast<RequireOp>(op); require && alwaysRuns(op))
      evaluator.assume(require.getCondition());
  }
  return success();
}

void Sweep::replace(Operation *op, ValueRange results) {
  for (auto [before, after] : llvm::zip_equal(op->getResults(), results))
    before.replaceAllUsesWith(
        castTo(builder, op->getLoc(), after, before.getType()));
  replaced.push_back(op);
  changed = true;
}

void Sweep::remark(Operation *op, const Twine &text) const {
  // By location: the remark of an op would print the op, and number its whole
  // function to do so.
  if (remarks)
    mlir::emitRemark(op->getLoc(), text);
}

void Sweep::emitShapeChecks(IndexedOpInterface op) {
  buildShapeChecks(builder, op, [&](Value shaped, int64_t dim) {
    return emit(evaluator.getSize(shaped, dim));
  });
}
