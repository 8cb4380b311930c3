//===- GuardKeys.cpp - Accesses that stay in bounds under a race ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GUARDKEYSPASS
#include "scatter/Schedule/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// Whether `use` has to see that a key is out of range, or sees to it itself.
static bool takesAnyKey(OpOperand &use) {
  if (auto compare = dyn_cast<arith::CmpIOp>(use.getOwner()))
    return compare.getPredicate() == arith::CmpIPredicate::ult ||
           compare.getPredicate() == arith::CmpIPredicate::uge;
  return isa<arith::MinUIOp>(use.getOwner()) ||
         (isa<YieldOp>(use.getOwner()) && use.getOperandNumber() > 0);
}

/// The keys that the body reads at.
static void guardReads(KeyOp key) {
  if (key.getClamp() || llvm::all_of(key->getUses(), takesAnyKey))
    return;
  Emitter e(key);
  e.setInsertionPointAfter(key);
  Value guarded = arith::MinUIOp::create(e, key, e(key.getSize()) - 1);
  key.getResult().replaceUsesWithIf(guarded, std::not_fn(takesAnyKey));
}

static void guardWrites(GenericOp op) {
  auto kernel = dyn_cast<KernelOp>(op->getParentOp());
  Emitter outside(kernel ? kernel.getOperation() : op), inside(op.getYield());
  auto *key = op.getYield().getKeysMutable().begin();
  for (auto [dim, loop] : llvm::enumerate(op.getBinding())) {
    if (loop != kKeyDim)
      continue;
    OpOperand &use = *key++;
    if (auto source = use.get().getDefiningOp<KeyOp>();
        source && source.getClamp())
      continue;
    Val size = outside.dim(kernel ? Value(kernel.getDest()) : op.getDest(),
                           static_cast<int64_t>(dim));
    use.set(arith::MinUIOp::create(inside, use.get(), size - 1));
  }
}

void scatter::guardKeys(Operation *root) {
  root->walk([](GenericOp op) {
    op.walk(guardReads);
    if (!op.getDrop())
      guardWrites(op);
  });
}

namespace {
struct GuardKeysPass : scatter::impl::GuardKeysPassBase<GuardKeysPass> {
  void runOnOperation() final { guardKeys(getOperation()); }
};
} // namespace
