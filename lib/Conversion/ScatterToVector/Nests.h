//===- Nests.h - The loop nests inside a task -------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_NESTS_H
#define SCATTER_CONVERSION_SCATTERTOVECTOR_NESTS_H

#include "Kernel.h"

namespace mlir::scatter::cpu {

/// Calls `body` for each position of `box`, by vectors along the last
/// dimension.
void forEachInBox(Emitter &e, const Box &box, int64_t lanes,
                  function_ref<void(ValueRange, Lanes)> body);

/// Writes the prologue's values for `box` into `target`. With `stream` true,
/// long runs bypass the cache.
void emitPrologue(Kernel &k, const Box &box, const FlatBuffer &target,
                  Value stream = nullptr);

/// Writes `box` of `source` to the destination, through the epilogue if any.
void emitEpilogue(Kernel &k, const Box &box, const FlatBuffer &source,
                  Value stream = nullptr);

/// Applies the updates within `loops` to `target`, in order.
void emitUpdates(Kernel &k, const Box &loops, const FlatBuffer &target);

/// Applies the row of one update, whose update loops `point` has bound.
void emitRow(Kernel &k, const Point &point, ValueRange keys, const Box &loops);

/// Prefetches what `emitRow` will touch first.
void prefetchRow(Kernel &k, const Point &update, ValueRange keys,
                 const Box &loops);

/// A few vectors of one row, held in registers while updates combine into them.
struct RowTile {
  struct Piece {
    /// Where the piece starts along the inner loop; null if there is none.
    Value at;
    Lanes lanes;
  };
  /// The row loops outside the inner one, and where they are.
  SmallVector<std::pair<unsigned, Value>> outer;
  SmallVector<Piece> pieces;
  /// Whether the pieces are whole cache lines that should bypass the cache.
  Value stream;

  /// `point` with the outer row loops bound.
  Point enter(Point point) const;
  Point enter(Kernel &k, const Point &entered, const Piece &piece) const;
  /// `values` combined with the update at `point`, piece by piece.
  SmallVector<Value> combine(Kernel &k, const Point &point,
                             ValueRange values) const;
};

/// Cuts the row at `keys` into tiles of `lanes`-wide pieces.
void forEachRowTile(Kernel &k, const Box &loops, ValueRange keys, int64_t lanes,
                    Value stream, function_ref<void(const RowTile &)> body);

} // namespace mlir::scatter::cpu

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_NESTS_H
