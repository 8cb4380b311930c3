//===- IndexStructure.h - What the indices of an op are ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_ANALYSIS_INDEXSTRUCTURE_H
#define SCATTER_ANALYSIS_INDEXSTRUCTURE_H

#include "mlir/Dialect/Utils/ReshapeOpsUtils.h"
#include "scatter/Analysis/SymbolicEvaluator.h"
#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

/// The positions `offset + stride * loop` along one dimension.
struct Stripe {
  Expr offset;
  /// None where there is only the one position.
  std::optional<int64_t> loop;
  int64_t stride = 1;
};

/// How an op addresses one dimension of its data.
struct DimAccess {
  /// The index component as the op reads it, or the loop bound to the
  /// dimension.
  Expr index;
  Expr size;
  bool isKey = false;
  /// No index is out of range.
  bool inRange = true;
  /// No index is negative, or none is wrapped.
  bool neverWraps = true;
  /// The positions after wrapping, if they are evenly spaced.
  std::optional<Stripe> stripe;
  /// The stripe is the whole dimension.
  bool isWhole = false;
};

/// What can be proved about the indices of a scatter or gather on ranked
/// tensors. Its loops are those of the op's `Addressing`, and where one of them
/// runs over flattened dimensions, one for each of those.
struct IndexStructure {
  /// Fails for an op on memrefs or unranked tensors, one with too many loops,
  /// and one that is certain to raise a shape error.
  static FailureOr<IndexStructure> analyze(IndexedOpInterface op,
                                           SymbolicEvaluator &evaluator);

  ArrayRef<DimAccess> getKeys() const {
    return ArrayRef(dims).slice(addressing.firstKeyDim, addressing.depth);
  }
  /// The loops whose size is not known to be 1.
  LoopSet getLoops() const;
  /// Those of them that run over the indices.
  LoopSet getIndexLoops() const;
  /// The position in the indices, the tuple dimension aside, for loop counters.
  SmallVector<Expr> getIndexPosition(ArrayRef<Expr> values,
                                     ExprBuilder &builder) const;

  bool isInRange() const;
  /// No two updates reach one element.
  bool isUnique() const;
  /// The wrapped indices never decrease, for each batch position.
  bool isSorted() const;
  /// A sentence for a remark.
  std::string describe() const;

  Addressing addressing;
  SmallVector<Expr> loopSizes;
  SmallVector<Expr> counters;
  /// For each loop of `addressing`, the loops that it was split into.
  SmallVector<ReassociationIndices> parts;
  /// One for each dimension of the data.
  SmallVector<DimAccess, 0> dims;
  bool clamps = false;
};

/// The members of `loops`, in ascending order.
SmallVector<int64_t> listLoops(LoopSet loops);

/// Takes `position` apart as a stripe, if it is one.
std::optional<Stripe> matchStripe(const Expr &position);

} // namespace mlir::scatter

#endif // SCATTER_ANALYSIS_INDEXSTRUCTURE_H
