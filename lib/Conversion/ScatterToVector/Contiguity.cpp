//===- Contiguity.cpp - Merging loops at run time -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Contiguity.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

void Contiguity::add(const FlatBuffer &buffer) {
  accesses.emplace_back(ArrayRef(buffer.strides).take_back(sizes.size()));
}

void Contiguity::add(Emitter &e, GenericOp op, ArrayRef<unsigned> loops,
                     const BufferTable &buffers) {
  llvm::MapVector<Operation *, SmallVector<Value>> strides;
  for (auto [number, loop] : llvm::enumerate(loops)) {
    for (OpOperand &use : op.getBody()->getArgument(loop).getUses()) {
      auto load = dyn_cast<memref::LoadOp>(use.getOwner());
      if (!load || load->getParentOp() != op ||
          !buffers.contains(load.getMemRef())) {
        // The body uses the position itself, so the loop must keep it.
        first = std::max<size_t>(first, number + 1);
        continue;
      }
      SmallVector<Value> &access = strides[load];
      access.resize(loops.size(), e.index(0));
      unsigned dim =
          use.getOperandNumber() - load.getIndices().getBeginOperandIndex();
      access[number] =
          e(access[number]) + buffers.at(load.getMemRef()).strides[dim];
    }
  }
  llvm::append_range(accesses, llvm::make_second_range(strides));
}

void Contiguity::merge(Emitter &e, MutableArrayRef<Interval> box) const {
  if (first + 1 >= box.size())
    return;
  Interval &run = box.back();
  Val merges = e.boolean(true), span = e(sizes.back());
  for (size_t loop : llvm::reverse(llvm::seq(first, box.size() - 1))) {
    merges = merges & run.begin.eq(0) & run.end.eq(span);
    for (ArrayRef<Value> strides : accesses)
      merges = merges & (span * strides.back()).eq(strides[loop]);
    Interval outer = box[loop];
    run = {merges.select(outer.begin * span, run.begin),
           merges.select(outer.end * span, run.end)};
    box[loop] = {merges.select(0, outer.begin), merges.select(1, outer.end)};
    span = span * sizes[loop];
  }
}
