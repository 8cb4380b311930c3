//===- Contiguity.cpp - Loops that can run as one -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Contiguity.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

void Contiguity::add(Emitter &e, GenericOp op, ArrayRef<unsigned> loops,
                     const BufferTable &buffers) {
  llvm::MapVector<Operation *, SmallVector<Value>> strides;
  for (auto [number, loop] : llvm::enumerate(loops)) {
    Value variable = op.getBody()->getArgument(loop);
    for (SmallVector<Value> positions = {variable}; !positions.empty();) {
      for (OpOperand &use : positions.pop_back_val().getUses()) {
        Operation *user = use.getOwner();
        auto load = dyn_cast<memref::LoadOp>(user);
        if (user->getNumResults() == 1 &&
            skipOffsets(op, user->getResult(0)) == variable) {
          positions.push_back(user->getResult(0));
        } else if (load && load->getParentOp() == op &&
                   buffers.contains(load.getMemRef())) {
          SmallVector<Value> &access = strides[load];
          access.resize(loops.size(), e.index(0));
          unsigned dim =
              use.getOperandNumber() - load.getIndices().getBeginOperandIndex();
          access[number] =
              e(access[number]) + buffers.at(load.getMemRef()).strides[dim];
        } else {
          // The body uses the position itself, so the loop must keep it.
          first = std::max<size_t>(first, number + 1);
        }
      }
    }
  }
  llvm::append_range(accesses, llvm::make_second_range(strides));
}

void Contiguity::merge(Emitter &e, MutableArrayRef<Value> sizes) const {
  if (first + 1 >= sizes.size())
    return;
  Val merges = e.boolean(true), span = e(sizes.back());
  for (size_t loop : llvm::reverse(llvm::seq(first, sizes.size() - 1))) {
    for (ArrayRef<Value> strides : accesses)
      merges = merges & (span * strides.back()).eq(strides[loop]);
    span = span * sizes[loop];
    sizes.back() = merges.select(span, sizes.back());
    sizes[loop] = merges.select(1, sizes[loop]);
  }
}
