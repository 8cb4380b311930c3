//===- Fuse.h - The steps of scatter-fuse -----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_TRANSFORMS_FUSE_FUSE_H
#define SCATTER_TRANSFORMS_FUSE_FUSE_H

#include "scatter/Builders/Emit.h"

namespace mlir::scatter {

/// Replaces `op` by a `scatter.generic` if it is an upstream op on tensors that
/// has such a form.
void convertToGeneric(Operation *op);

/// Traces sizes to their source and merges equal ops, so that the uses of a
/// tensor are its real readers and equal sizes are one value.
void simplifyForFusion(Operation *root);

/// Knows where a tensor may be a view of memory that is written or freed later,
/// which no read of the tensor may move past.
class MemoryBarriers {
public:
  explicit MemoryBarriers(Operation *root);

  /// Whether the reads of `map` may happen at `reader` instead.
  bool allowMove(GenericOp map, GenericOp reader) const;

private:
  /// For each op in a function with such tensors, how many barriers precede it.
  DenseMap<Operation *, size_t> counts;
};

/// Inlines into `op` the maps that it reads, where that pays. Returns how many.
unsigned inlineProducers(GenericOp op, const MemoryBarriers &barriers);

/// Whether computing `map` a second time costs about as much as reading it.
bool isCheap(GenericOp map);

/// Removes each `scatter.check` in `block` that repeats an earlier one.
void shareChecks(Block &block);

/// Gives the scatters in `block` the plan of their indices, and one sort to
/// those that have the same indices and no plan.
void shareSorts(Block &block, bool remarks);

/// The map that produces `tensor`, or null.
GenericOp getProducingMap(Value tensor);

/// A size, in a form that compares equal for the sizes known to be the same:
/// a constant, an index value, or a dimension of a tensor.
using SizeName = std::pair<OpFoldResult, int64_t>;
SizeName getSizeName(Value size);
SizeName getSizeName(Value tensor, int64_t dim);

} // namespace mlir::scatter

#endif // SCATTER_TRANSFORMS_FUSE_FUSE_H
