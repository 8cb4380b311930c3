//===- Tiling.cpp - Tiling models -----------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// A named op has one loop for each dimension of its values. A tile is the same
// op on slices, and takes the whole of each dimension that an index addresses.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StructuredOpsUtils.h"
#include "mlir/Interfaces/TilingInterface.h"
#include "scatter/IR/Checks.h"
#include "scatter/IR/Overlap.h"
#include "scatter/IR/ViewLayout.h"
#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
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

struct Slice {
  SmallVector<OpFoldResult> offsets, sizes;
};
} // namespace

static LoopNest describe(WindowOp op) {
  int64_t rank = op.getUpdates().getType().getRank();
  LoopsOfDims updates = llvm::to_vector(llvm::seq(rank)), data = updates;
  data[normalizeAxis(op.getAxis(), rank)] = kKeyDim;
  LoopNest nest{{}, {updates, {0}, data}};
  for (int64_t dim : updates)
    nest.sizes.emplace_back(op.getUpdates(), dim);
  return nest;
}

static LoopNest describe(IndexedOpInterface op, const Addressing &addressing) {
  LoopsOfDims values, indices = addressing.indexLoops;
  if (!addressing.scalarValues)
    llvm::append_range(values, llvm::seq(addressing.numLoops));
  if (addressing.tuples)
    indices.push_back(kKeyDim);

  LoopNest nest{{}, {addressing.binding, indices, values}};
  if (isa<ScatterOpInterface>(*op)) {
    nest.operands = {values, indices};
    nest.operands.resize(op->getNumOperands(), addressing.binding);
  }
  for (int64_t loop : llvm::seq(addressing.numLoops)) {
    DimRef size = addressing.getLoopSize(loop);
    nest.sizes.emplace_back(getOperand(op, size.operand), size.dim);
  }
  return nest;
}

/// An op with an unranked operand has no known loops.
static LoopNest describe(Operation *op) {
  if (!llvm::all_of(op->getOperandTypes(),
                    llvm::IsaPred<RankedTensorType, MemRefType>))
    return {};
  if (auto window = dyn_cast<WindowOp>(op))
    return describe(window);
  auto indexed = cast<IndexedOpInterface>(op);
  return describe(indexed, indexed.getAddressing().value_or(Addressing()));
}

static Slice getSlice(OpBuilder &b, Value operand, const LoopsOfDims &loops,
                      const Slice &tile) {
  Slice slice;
  for (auto [dim, loop] : llvm::enumerate(loops)) {
    bool isWhole = loop == kKeyDim;
    slice.offsets.push_back(isWhole ? b.getIndexAttr(0) : tile.offsets[loop]);
    slice.sizes.push_back(
        isWhole ? linalg::createFoldedDimOp(b, operand.getLoc(), operand,
                                            static_cast<int64_t>(dim))
                : tile.sizes[loop]);
  }
  return slice;
}

/// Whether the tile is known to span all of `loop`.
static bool spans(OpBuilder &b, const LoopNest &nest, const Slice &tile,
                  int64_t loop) {
  auto [operand, dim] = nest.sizes[loop];
  OpFoldResult full =
      linalg::createFoldedDimOp(b, operand.getLoc(), operand, dim);
  if (!isZeroInteger(tile.offsets[loop]))
    return false;
  if (isEqualConstantIntOrValue(full, tile.sizes[loop]))
    return true;
  auto getDimOp = [](OpFoldResult size) {
    auto value = dyn_cast<Value>(size);
    return value ? value.getDefiningOp<ShapedDimOpInterface>() : nullptr;
  };
  ShapedDimOpInterface lhs = getDimOp(full), rhs = getDimOp(tile.sizes[loop]);
  return lhs && rhs && lhs.getShapedValue() == rhs.getShapedValue() &&
         isEqualConstantIntOrValue(lhs.getDimension(), rhs.getDimension());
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
                              const Slice &tile) {
  auto scatter = dyn_cast<ScatterOpInterface>(op);
  if (scatter && scatter.getArg() && isa<ElementsOp>(op))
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

static FailureOr<TilingResult> buildTile(OpBuilder &b, Operation *op,
                                         const Slice &tile) {
  LoopNest nest = describe(op);
  if (nest.operands.empty())
    return op->emitOpError("cannot be tiled: an operand is unranked");
  if (StringRef obstacle = findObstacle(b, op, nest, tile); !obstacle.empty())
    return op->emitOpError("cannot be tiled: ") << obstacle;
  checkWholeShapes(b, op, nest);
  checkNoOverlap(b, op);

  TilingResult result;
  SmallVector<Value> operands;
  for (auto [operand, loops] :
       llvm::zip_equal(op->getOperands(), nest.operands)) {
    auto [offsets, sizes] = getSlice(b, operand, loops, tile);
    SmallVector<OpFoldResult> strides(loops.size(), b.getIndexAttr(1));
    Operation *slice =
        isa<TensorType>(operand.getType())
            ? tensor::ExtractSliceOp::create(b, op->getLoc(), operand, offsets,
                                             sizes, strides)
                  .getOperation()
            : memref::SubViewOp::create(b, op->getLoc(), operand, offsets,
                                        sizes, strides);
    result.generatedSlices.push_back(slice);
    operands.push_back(slice->getResult(0));
  }

  SmallVector<Type> resultTypes;
  appendTensorTypes(ValueRange(operands).drop_front(LoopNest::kInit),
                    resultTypes);
  Operation *tiled = clone(b, op, resultTypes, operands);
  result.tiledOps.push_back(tiled);
  llvm::append_range(result.tiledValues, tiled->getResults());
  return result;
}

namespace {
template <typename OpTy>
struct TilingModel : TilingInterface::ExternalModel<TilingModel<OpTy>, OpTy> {
  using Sizes = ArrayRef<OpFoldResult>;

  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    LoopNest nest = describe(op);
    return llvm::map_to_vector(
        llvm::seq(nest.getNumLoops()), [&](int64_t loop) {
          return nest.isParallel(loop) ? utils::IteratorType::parallel
                                       : utils::IteratorType::reduction;
        });
  }

  SmallVector<Range> getIterationDomain(Operation *op, OpBuilder &b) const {
    return llvm::map_to_vector(describe(op).sizes, [&](auto size) {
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
    Slice slice = getSlice(b, op->getOperand(init), describe(op).operands[init],
                           {llvm::to_vector(offsets), llvm::to_vector(sizes)});
    resultOffsets = slice.offsets;
    resultSizes = slice.sizes;
    return success();
  }

  /// A gather's loops are those of its result, so it fuses into a consumer.
  FailureOr<TilingResult> generateResultTileValue(Operation *op, OpBuilder &b,
                                                  unsigned, Sizes offsets,
                                                  Sizes sizes) const {
    if (isa<ScatterOpInterface, WindowOp>(op))
      return failure();
    return getTiledImplementation(op, b, offsets, sizes);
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
  });
}
