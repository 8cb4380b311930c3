//===- Compact.cpp - Listing the keys of a range --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/Kernels.h"

using namespace mlir;
using namespace mlir::scatter;

// No branch depends on a key, since none could be predicted.
void scatter::expandCompact(CompactOp op, Term first, Value count) {
  Emitter e(op);
  Type i32 = e.getI32Type();
  Val begin = e(op.getBegin()).to(i32);
  Val size = (e(op.getEnd()) - op.getBegin()).max(0).to(i32);
  auto append = [&](Val at, ValueRange listed) {
    Val isInside = (e.read(op.getKeys(), at) - begin).below(size);
    e.store(at.to(i32), op.getPositions(), listed);
    return SmallVector<Value>{isInside.toIndex(/*isUnsigned=*/true) +
                              listed[0]};
  };
  op.replaceAllUsesWith(e.fold(first, e.dim(op.getKeys(), 0), 1,
                               count ? count : e.index(0), append)[0]);
  op.erase();
}
