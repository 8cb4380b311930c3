//===- Tiling.cpp - Tiling models -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// A named op has one loop for each dimension of its values. A tile is the same
// op on slices, and takes the whole of each dimension that an index addresses.
// Only a tile that a consumer asks for may be a part of such a dimension.

#include "NamedLoops.h"
#include "Tiles.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "scatter/Builders/Combine.h"
#include "scatter/IR/Overlap.h"
#include "scatter/IR/Rewriting.h"
#include "scatter/IR/ViewLayout.h"
#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::scatter;

/// Whether the tile is known to span all of `loop`.
static bool spans(OpBuilder &b, const LoopNest &nest, const Slice &tile,
                  int64_t loop) {
  auto [operand, dim] = nest.sizes[loop];
  return spans(tile.offsets[loop], tile.sizes[loop],
               linalg::createFoldedDimOp(b, operand.getLoc(), operand, dim));
}

/// Whether each element must receive all its updates from one op.
static bool needsAllUpdates(ScatterOpInterface op) {
  if (op.getArg())
    return true;
  bool spansUpdates =
      op.getReduction() == Reduction::Mean || op.getAccumulateF32() ||
      (!op.getIncludeSelf() && op.getReduction() != Reduction::None);
  return spansUpdates && (!op.getUnique() || op.getBounds() == Bounds::Clamp);
}

/// Why tiles of this shape would change the result, or nothing.
static StringRef findObstacle(OpBuilder &b, Operation *op, const LoopNest &nest,
                              const Slice &tile, bool coversDest) {
  auto scatter = dyn_cast<ScatterOpInterface>(op);
  if (scatter && scatter.getArg() && !coversDest && isa<ElementsOp>(op))
    for (int64_t loop : llvm::seq(nest.getNumLoops())) {
      ShapedType data = scatter.getData().getType();
      if (nest.isParallel(loop) &&
          (data.isDynamicDim(loop) ||
           data.getDimSize(loop) !=
               scatter.getIndices().getType().getDimSize(loop)))
        return "the tiles may not cover all of 'arg'";
    }

  bool isOutermost = true;
  for (int64_t loop : llvm::seq(nest.getNumLoops())) {
    if (nest.isParallel(loop))
      continue;
    if (!spans(b, nest, tile, loop)) {
      if (!scatter || needsAllUpdates(scatter))
        return "this op needs all the updates of an element at once";
      if (!isOutermost && !scatter.getUnique())
        return "tiles of an inner index dimension would reorder the updates";
    }
    isOutermost = false;
  }
  return "";
}

/// The shape rule of the whole op is what keeps each slice in bounds.
static void checkWholeShapes(OpBuilder &b, Operation *op,
                             const LoopNest &nest) {
  if (auto indexed = dyn_cast<IndexedOpInterface>(op))
    return buildShapeChecks(b, indexed);
  Location loc = op->getLoc();
  for (auto [operand, loops] :
       llvm::zip_equal(op->getOperands(), nest.operands))
    for (auto [dim, loop] : llvm::enumerate(loops)) {
      if (loop == kKeyDim || operand == nest.sizes[loop].first)
        continue;
      Value size =
          linalg::createOrFoldDimOp(b, loc, operand, static_cast<int64_t>(dim));
      Value actual =
          linalg::createOrFoldDimOp(b, loc, nest.sizes[loop].first, loop);
      RequireOp::create(b, loc,
                        b.createOrFold<arith::CmpIOp>(
                            loc, arith::CmpIPredicate::eq, size, actual),
                        ErrorKind::Shape,
                        "expected 'updates' of size {} in dimension " +
                            std::to_string(loop) + ", but got {}",
                        ValueRange{size, actual});
    }
}

/// A tile would read what an earlier one has written.
static void checkNoOverlap(OpBuilder &b, Operation *op) {
  if (!llvm::all_of(op->getOperandTypes(), [](Type type) {
        auto buffer = dyn_cast<MemRefType>(type);
        return buffer && buffer.isStrided();
      }))
    return;
  ImplicitLocOpBuilder builder(op->getLoc(), b);
  buildDestinationChecks(builder, op);
  for (Value input : op->getOperands().take_front(LoopNest::kInit))
    if (Value overlaps = buildOverlapTest(
            builder, input, op->getOperands().drop_front(LoopNest::kInit))) {
      LayoutCalculator calculator(builder);
      calculator.require(calculator.negate(overlaps),
                         "an input of a tiled op overlaps its destination", {},
                         ErrorKind::Value);
    }
}

/// Makes `tile`, whose destination is `part` of that of `op`, count its keys
/// from the corner of that part and drop the updates outside it.
static void rebaseToPart(ScatterOpInterface tile, ScatterOpInterface op,
                         const Slice &part) {
  Emitter e(tile);
  Addressing addressing = *op.getAddressing();
  SmallVector<Value> sizes, corner;
  bool isWhole = true;
  for (int64_t dim : llvm::seq(addressing.depth)) {
    dim += addressing.firstKeyDim;
    sizes.push_back(e.dim(op.getData(), dim));
    corner.push_back(e.size(part.offsets[dim]));
    isWhole &= spans(part.offsets[dim], part.sizes[dim], sizes.back());
  }
  if (!isWhole)
    rebaseKeys(tile, op, sizes, corner);
}

/// `part` is what the tile writes, if that does not follow from its loops.
static FailureOr<TilingResult> buildTile(OpBuilder &b, Operation *op,
                                         const Slice &tile,
                                         const Slice *part = nullptr) {
  LoopNest nest = describeLoops(op);
  if (nest.operands.empty())
    return op->emitOpError("cannot be tiled: an operand is unranked");
  if (StringRef obstacle = findObstacle(b, op, nest, tile, part);
      !obstacle.empty())
    return op->emitOpError("cannot be tiled: ") << obstacle;
  checkWholeShapes(b, op, nest);
  checkNoOverlap(b, op);

  TilingResult result;
  SmallVector<Value> operands;
  for (auto [number, operand, loops] :
       llvm::enumerate(op->getOperands(), nest.operands)) {
    Operation *slice = buildSlice(b, op->getLoc(), operand,
                                  part && number >= LoopNest::kInit
                                      ? *part
                                      : getDestSlice(b, operand, loops, tile));
    result.generatedSlices.push_back(slice);
    operands.push_back(slice->getResult(0));
  }

  SmallVector<Type> resultTypes;
  appendTensorTypes(ValueRange(operands).drop_front(LoopNest::kInit),
                    resultTypes);
  Operation *tiled = clone(b, op, resultTypes, operands);
  if (auto scatter = dyn_cast<ScatterOpInterface>(tiled); scatter && part)
    rebaseToPart(scatter, cast<ScatterOpInterface>(op), *part);
  result.tiledOps.push_back(tiled);
  llvm::append_range(result.tiledValues, tiled->getResults());
  return result;
}

namespace {
template <typename OpTy>
struct TilingModel : TilingInterface::ExternalModel<TilingModel<OpTy>, OpTy> {
  using Sizes = ArrayRef<OpFoldResult>;

  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    LoopNest nest = describeLoops(op);
    return llvm::map_to_vector(
        llvm::seq(nest.getNumLoops()), [&](int64_t loop) {
          return nest.isParallel(loop) ? utils::IteratorType::parallel
                                       : utils::IteratorType::reduction;
        });
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    return llvm::map_to_vector(describeLoops(op).sizes, [&](auto size) {
      return Range{
          b.getIndexAttr(0),
          linalg::createFoldedDimOp(b, op->getLoc(), size.first, size.second),
          b.getIndexAttr(1)};
    });
  }

  FailureOr<TilingResult> getTiledImplementation(Operation *op, OpBuilder &b,
                                                 Sizes offsets,
                                                 Sizes sizes) const {
    return buildTile(b, op, {llvm::to_vector(offsets), llvm::to_vector(sizes)});
  }

  LogicalResult
  getResultTilePosition(Operation *op, OpBuilder &b, unsigned resultNumber,
                        Sizes offsets, Sizes sizes,
                        SmallVector<OpFoldResult> &resultOffsets,
                        SmallVector<OpFoldResult> &resultSizes) const {
    unsigned init = LoopNest::kInit + resultNumber;
    Slice slice =
        getDestSlice(b, op->getOperand(init), describeLoops(op).operands[init],
                     {llvm::to_vector(offsets), llvm::to_vector(sizes)});
    resultOffsets = slice.offsets;
    resultSizes = slice.sizes;
    return success();
  }

  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &b,
                                                  unsigned resultNumber,
                                                  Sizes offsets,
                                                  Sizes sizes) const {
    LoopNest nest = describeLoops(op);
    if (nest.operands.empty())
      return failure();
    // A gather's loops are those of its result.
    if (!isa<ScatterOpInterface, WindowOp>(op))
      return getTiledImplementation(op, b, offsets, sizes);
    return buildResultTile(b, cast<TilingInterface>(op), resultNumber,
                           nest.operands[LoopNest::kInit],
                           {llvm::to_vector(offsets), llvm::to_vector(sizes)},
                           /*cutsKeys=*/isa<ScatterOpInterface>(op),
                           [&](const Slice &loops, const Slice &part) {
                             return buildTile(b, op, loops, &part);
                           });
  }
};
} // namespace

template <typename... OpTys>
static void attachModels(MLIRContext &context) {
  (OpTys::template attachInterface<TilingModel<OpTys>>(context), ...);
}

void scatter::registerTilingModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ScatterDialect *) {
    attachModels<NdOp, ElementsOp, RowsOp, WindowOp, GatherNdOp,
                 GatherElementsOp, GatherRowsOp>(*context);
    attachGenericTilingModel(*context);
  });
}
