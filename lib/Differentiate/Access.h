//===- Access.h - More scatters and gathers on an op's indices --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_DIFFERENTIATE_ACCESS_H
#define SCATTER_LIB_DIFFERENTIATE_ACCESS_H

#include "ReverseSweep.h"

namespace mlir::scatter {

/// Builds scatters and gathers that address the same places as a given op, with
/// its bounds mode and its promises. A dropped index gathers zero.
///
/// An *entry* is one index or index tuple, and a *slot* is the slice of the
/// data that an entry names. Counts and winners are the same all over a slot,
/// so they are kept once for each.
class Access {
public:
  /// Also builds the check of the op's shape rule, on which the element-wise
  /// ops of a gradient rely even where the op itself is not recomputed.
  Access(Emitter &emitter, IndexedOpInterface op);

  /// The shape of what a gather yields.
  const MixedShape &getValuesShape() const { return valuesShape; }
  Value gather(Value data);
  Value scatter(Reduction reduction, Value values, Value data);
  /// `data`, with `number` wherever an update lands.
  Value overwrite(Value data, int64_t number);

  Value fillSlots(Type type, int64_t number);
  Value fillEntries(Type type, int64_t number);
  Value gatherSlots(Value slots);
  Value scatterEntries(Reduction reduction, Value entries, Value slots);
  /// One value for each slot, spread over the data.
  MapInput overData(Value slots) const { return {slots, slotDims}; }
  /// One value for each entry, spread over the values.
  MapInput overValues(Value entries) const {
    return {entries, addressing.indexLoops};
  }

  /// The i64 position of each entry, as `arg` counts it.
  Value getPositions();
  /// The i64 that `arg` holds where no update wins.
  Value getNumPositions();

private:
  Value create(StringRef name, ValueRange operands, int64_t axis,
               NamedAttrList attributes);
  Value createGather(Value data, const MixedShape &shape, int64_t axis);
  Value createScatter(Reduction reduction, Value values, Value data,
                      int64_t axis);
  Value flattenEntries(Value tensor, int64_t firstDim);

  Emitter &e;
  IndexedOpInterface op;
  Addressing addressing;
  StringRef scatterName, gatherName;
  MixedShape valuesShape, entriesShape, slotsShape;
  SmallVector<int64_t> slotDims;
  /// Where the keys start among the dimensions of the slots.
  int64_t slotAxis = 0;
  /// The dimensions of the entries that a position counts over.
  SmallVector<int64_t> positionDims;
};

} // namespace mlir::scatter

#endif // SCATTER_LIB_DIFFERENTIATE_ACCESS_H
