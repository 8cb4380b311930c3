//===- TilingGeneric.cpp - The tiling model of scatter.generic ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// A tile is a generic on a slice of the destination. Its body adds the tile's
// offsets to its loops, and reads the whole inputs as before.

#include "Tiles.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "scatter/Builders/Body.h"
#include "scatter/IR/ScheduleOps.h"

using namespace mlir;
using namespace mlir::scatter;

static SmallVector<OpFoldResult> getLoopSizes(OpBuilder &b, GenericOp op) {
  return getAsOpFoldResult(op.buildLoopSizes(b));
}

/// Whether each element still meets its updates in an order that gives the same
/// result.
static bool keepsOrder(OpBuilder &b, GenericOp op, const Slice &loops) {
  if (op.getUnique() || op.isOrderFree())
    return true;
  bool isOutermost = true;
  for (auto [loop, full] : llvm::enumerate(getLoopSizes(b, op)))
    if (!llvm::is_contained(op.getBinding(), loop) &&
        !std::exchange(isOutermost, false) &&
        !spans(loops.offsets[loop], loops.sizes[loop], full))
      return false;
  return true;
}

static FailureOr<TilingResult>
buildTile(OpBuilder &b, GenericOp op, const Slice &loops, const Slice &part) {
  if (isa<KernelOp>(op->getParentOp()))
    return op.emitOpError("cannot be tiled inside a kernel; run "
                          "scatter-dissolve-kernels first");
  if (!keepsOrder(b, op, loops))
    return op.emitOpError("cannot be tiled: tiles of an inner index dimension "
                          "would reorder the updates");
  Emitter e(op.getLoc(), b);
  auto toValues = [&](ArrayRef<OpFoldResult> numbers) {
    return llvm::map_to_vector(
        numbers, [&](OpFoldResult number) -> Value { return e.size(number); });
  };
  SmallVector<Value> offsets = toValues(loops.offsets),
                     corner = toValues(part.offsets);
  bool cutsKeys = false;
  for (auto [dim, loop] : llvm::enumerate(op.getBinding()))
    cutsKeys |= loop == kKeyDim &&
                !spans(part.offsets[dim], part.sizes[dim],
                       Value(e.dim(op.getDest(), static_cast<int64_t>(dim))));

  auto update = [&](ValueRange at) {
    SmallVector<Value> point;
    for (auto [step, offset] : llvm::zip_equal(at, offsets))
      point.push_back(e(step) + offset);
    BodyCloner body(op, point);
    SmallVector<Value> values = {body.getUpdate(e)};
    for (auto [loop, key, first] :
         llvm::zip_equal(op.getBinding(), body.getPosition(e), corner))
      if (loop == kKeyDim)
        values.push_back(e(key) - first);
    return values;
  };
  Operation *slice = buildSlice(e, e.getLoc(), op.getDest(), part);
  Value dest = slice->getResult(0);
  GenericOp tile =
      op.isMap()
          ? e.map(dest, [&](ValueRange at) { return update(at).front(); })
          : e.generic(op.getReduction(), dest, toValues(loops.sizes),
                      op.getBinding(), update, op.getCombiner());
  tile.setDrop(op.getDrop() || cutsKeys);
  tile.setIsUnsigned(op.getIsUnsigned());
  tile.setUnique(op.getUnique());
  tile.setSorted(op.getSorted());
  tile.setReassoc(op.getReassoc());
  tile.setScheduleAttr(op.getScheduleAttr());
  tile->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return TilingResult{{tile}, SmallVector<Value>(tile.getResults()), {slice}};
}

namespace {
struct GenericModel : TilingInterface::ExternalModel<GenericModel, GenericOp> {
  using Sizes = ArrayRef<OpFoldResult>;

  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    auto generic = cast<GenericOp>(op);
    SmallVector<utils::IteratorType> types(generic.getNumLoops(),
                                           utils::IteratorType::reduction);
    for (int64_t loop : generic.getBinding())
      if (loop != kKeyDim)
        types[loop] = utils::IteratorType::parallel;
    return types;
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    return llvm::map_to_vector(
        getLoopSizes(b, cast<GenericOp>(op)), [&](OpFoldResult size) {
          return Range{b.getIndexAttr(0), size, b.getIndexAttr(1)};
        });
  }

  FailureOr<TilingResult> getTiledImplementation(Operation *op, OpBuilder &b,
                                                 Sizes offsets,
                                                 Sizes sizes) const {
    auto generic = cast<GenericOp>(op);
    Slice loops{llvm::to_vector(offsets), llvm::to_vector(sizes)};
    return buildTile(
        b, generic, loops,
        getDestSlice(b, generic.getDest(), generic.getBinding(), loops));
  }

  LogicalResult
  getResultTilePosition(Operation *op, OpBuilder &b, unsigned, Sizes offsets,
                        Sizes sizes, SmallVector<OpFoldResult> &resultOffsets,
                        SmallVector<OpFoldResult> &resultSizes) const {
    auto generic = cast<GenericOp>(op);
    Slice slice =
        getDestSlice(b, generic.getDest(), generic.getBinding(),
                     {llvm::to_vector(offsets), llvm::to_vector(sizes)});
    resultOffsets = slice.offsets;
    resultSizes = slice.sizes;
    return success();
  }

  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &b,
                                                  unsigned, Sizes offsets,
                                                  Sizes sizes) const {
    auto generic = cast<GenericOp>(op);
    return buildResultTile(
        b, cast<TilingInterface>(op), 0, generic.getBinding(),
        {llvm::to_vector(offsets), llvm::to_vector(sizes)},
        /*cutsKeys=*/true, [&](const Slice &loops, const Slice &part) {
          return buildTile(b, generic, loops, part);
        });
  }
};
} // namespace

void scatter::attachGenericTilingModel(MLIRContext &context) {
  GenericOp::attachInterface<GenericModel>(context);
}
