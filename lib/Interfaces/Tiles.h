//===- Tiles.h - What the tiling models share -------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_INTERFACES_TILES_H
#define SCATTER_LIB_INTERFACES_TILES_H

#include "mlir/Interfaces/TilingInterface.h"

namespace mlir::scatter {

/// A box of a loop nest, a tensor or a memref.
struct Slice {
  SmallVector<OpFoldResult> offsets, sizes;
};

/// A `tensor.extract_slice` or a `memref.subview`.
Operation *buildSlice(OpBuilder &b, Location loc, Value source,
                      const Slice &slice);

/// Whether a tile from `offset`, of `size`, is known to be all of `full`.
bool spans(OpFoldResult offset, OpFoldResult size, OpFoldResult full);

/// The part of `dest` that a tile of the loops writes. `binding` has the loop
/// of each dimension, or `kKeyDim` to take it whole.
Slice getDestSlice(OpBuilder &b, Value dest, ArrayRef<int64_t> binding,
                   const Slice &loops);

/// Builds the op on a tile of its loops that writes `part` of its destinations.
using TileFn = function_ref<FailureOr<TilingResult>(const Slice &loops,
                                                    const Slice &part)>;

/// Computes the tile `wanted` of the result `resultNumber` of `op`. A dimension
/// that its loop may not span, or that has a key unless `cutsKeys`, is computed
/// whole, and cut afterwards.
FailureOr<TilingResult> buildResultTile(OpBuilder &b, TilingInterface op,
                                        unsigned resultNumber,
                                        ArrayRef<int64_t> binding,
                                        const Slice &wanted, bool cutsKeys,
                                        TileFn buildTile);

void attachGenericTilingModel(MLIRContext &context);

} // namespace mlir::scatter

#endif // SCATTER_LIB_INTERFACES_TILES_H
