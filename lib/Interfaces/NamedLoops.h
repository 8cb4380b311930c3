//===- NamedLoops.h - The loops of the named ops ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_INTERFACES_NAMEDLOOPS_H
#define SCATTER_LIB_INTERFACES_NAMEDLOOPS_H

#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

/// For each dimension of an operand, its loop or `kKeyDim` to take it whole.
using LoopsOfDims = SmallVector<int64_t>;

struct LoopNest {
  /// For each loop, the operand and dimension that give its trip count.
  SmallVector<std::pair<Value, int64_t>> sizes;
  /// For each operand.
  SmallVector<LoopsOfDims> operands;
  /// The operand that is the first destination.
  static constexpr unsigned kInit = 2;

  /// A loop that no destination dimension follows revisits elements.
  bool isParallel(int64_t loop) const {
    return llvm::is_contained(operands[kInit], loop);
  }
  int64_t getNumLoops() const { return static_cast<int64_t>(sizes.size()); }
};

/// For a scatter, a gather or a window. An op with an unranked operand has no
/// known loops.
LoopNest describeLoops(Operation *op);

/// `part` is `op` on the block from `corner` of a destination whose keyed
/// dimensions have `sizes`. Makes it count its keys from that corner, and drop
/// the updates outside the block.
void rebaseKeys(ScatterOpInterface part, ScatterOpInterface op,
                ValueRange sizes, ValueRange corner);

} // namespace mlir::scatter

#endif // SCATTER_LIB_INTERFACES_NAMEDLOOPS_H
