//===- Privatized.cpp - A copy of the destination for each task -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Builders/Combine.h"

using namespace mlir;
using namespace mlir::scatter;

void scatter::applyPrivatized(Whole &k) {
  Emitter &e = k.e;
  // A copy holds what its task subtracted from zero, so copies are added up.
  Reduction merge = k.updates.getReduction() == Reduction::Sub
                        ? Reduction::Add
                        : k.updates.getReduction();
  Type type = k.op.getDest().getType().getElementType();
  Value identity = emitIdentity(e, merge, k.updates.getIsUnsigned(), type);
  // Two lines of padding keep the tasks from sharing a pair of cache lines.
  auto line =
      static_cast<int64_t>(kCacheLineBytes / DataLayout().getTypeSize(type));
  Val pitch = (e.product(k.destSizes).ceilDiv(line) + 2) * line;
  Val tasks = k.get("tasks", 1);
  Box whole = k.getDestBox();
  // The hardware keeps up with single elements, but not with rows.
  bool hasRows =
      !k.roles.keyDims.empty() && k.roles.batchLoops.empty() &&
      llvm::is_contained(k.roles.rowLoops, k.updates.getBinding().back());
  Value ahead = hasRows ? k.op.getParameter("ahead") : nullptr;

  withScratch(e, pitch * tasks, type, [&](Value storage) {
    forEachUpdatePart(k, [&](Val task, const Box &loops) {
      Piece(k, viewPacked(e, storage, task * pitch, k.destSizes), whole)
          .with("hot", e.boolean(true))
          .with("ahead", ahead)
          .with("limit", ahead ? Value(loops.front().size()) : nullptr)
          .fill([&](ValueRange) { return identity; })
          .updates(loops);
    });

    SmallVector<Value> sizes = {tasks};
    sizes.append(k.destSizes);
    Value copies = viewPacked(e, storage, e.index(0), sizes, pitch);
    Piece(k, whole)
        .init()
        .combine(merge, sizes,
                 llvm::to_vector(llvm::seq<int64_t>(1, sizes.size())),
                 [&](ValueRange at) {
                   return SmallVector<Value>{e.read(copies, at)};
                 })
        .finish();
  });
}
