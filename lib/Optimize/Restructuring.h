//===- Restructuring.h - Rebuilds an op from its structure ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_OPTIMIZE_RESTRUCTURING_H
#define SCATTER_LIB_OPTIMIZE_RESTRUCTURING_H

#include "Sweep.h"
#include "scatter/Analysis/IndexStructure.h"

namespace mlir::scatter {

/// For each dimension of a tensor, the loops that it flattens. A dimension
/// without loops has size 1.
using Layout = SmallVector<SmallVector<int64_t>>;

/// One op, what is known of its indices, and the pieces of its replacement.
class Restructuring {
public:
  Restructuring(Sweep &sweep, IndexedOpInterface op,
                const IndexStructure &structure)
      : sweep(sweep), builder(sweep.builder), loc(op.getLoc()), op(op),
        scatter(dyn_cast<ScatterOpInterface>(*op)), structure(structure) {}

  // Slices.cpp: every index component is affine.

  /// Why the op is not a slice, or nothing if it is.
  std::optional<std::string> whyNotSlice();
  void rewriteAsSlice();

  // FewerKeys.cpp: some components are affine, or constant along some loops.

  /// Returns the op with a smaller index tensor that has replaced this one, or
  /// null if there is none.
  IndexedOpInterface rewriteWithFewerKeys();

private:
  struct Plan;
  struct Slice {
    SmallVector<OpFoldResult> offsets, sizes, strides;
    bool isWhole = true;
  };

  // Restructuring.cpp
  /// The layout of the updates of a scatter, or of the result of a gather.
  Layout getValuesLayout() const;
  /// The updates that the op uses, rearranged.
  Value buildUpdates(const Layout &layout);
  Value rearrange(Value tensor, const Layout &from, const Layout &to);
  /// The part of the data that is reached: all of each dimension in `keyDims`.
  Slice buildSlice(llvm::iota_range<int64_t> keyDims);
  Value extract(const Slice &slice);
  Value insert(Value part, const Slice &slice);
  /// Builds whether one of `loops` has no iterations.
  Value buildIsEmpty(LoopSet loops);
  SmallVector<Expr> getSizes(const Layout &layout) const;
  SmallVector<Expr> getCounters(ArrayRef<int64_t> loops) const;

  // Slices.cpp
  void checkStripes();
  void checkStripe(int64_t component, const Expr &step, Value isExcused);
  Value reverseDescending(Value tensor, const Layout &layout);

  // FewerKeys.cpp
  std::optional<Plan> planFewerKeys();
  Value buildKeys(const Plan &plan);
  Value checkKeys(const Plan &plan, Value keys);
  AffineMap getReportedPosition(const Plan &plan);

  Sweep &sweep;
  OpBuilder &builder;
  Location loc;
  IndexedOpInterface op;
  /// Null for a gather.
  ScatterOpInterface scatter;
  const IndexStructure &structure;
};

/// One dimension for each of `loops`.
Layout getFlatLayout(ArrayRef<int64_t> loops);

/// The loops of `layout`, in its order.
SmallVector<int64_t> flatten(const Layout &layout);

} // namespace mlir::scatter

#endif // SCATTER_LIB_OPTIMIZE_RESTRUCTURING_H
