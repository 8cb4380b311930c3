//===- Sharding.cpp - Named ops on a grid of devices ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// A named op has a loop for each dimension of its values, and here one more for
// each dimension that is keyed. A device takes all the updates of its block, in
// their order, so the result does not depend on the grid.

#include "NamedLoops.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Shard/IR/ShardDialect.h"
#include "mlir/Dialect/Shard/Interfaces/ShardingInterface.h"
#include "mlir/Dialect/Shard/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "scatter/Builders/Emit.h"
#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::scatter;
using shard::GridAxis;
using shard::Sharding;
using shard::ShardingArray;

namespace {
struct GridLoops {
  explicit GridLoops(Operation *op);

  bool isParallel(int64_t loop) const {
    return llvm::is_contained(tensors[LoopNest::kInit], loop);
  }
  bool shareTensor(int64_t one, int64_t other) const {
    return llvm::any_of(tensors, [&](const LoopsOfDims &loops) {
      return llvm::is_contained(loops, one) && llvm::is_contained(loops, other);
    });
  }

  /// The operands, then the results.
  SmallVector<LoopsOfDims> tensors;
  int64_t firstKeyLoop, numLoops;
};
} // namespace

GridLoops::GridLoops(Operation *op) {
  LoopNest nest = describeLoops(op);
  tensors = nest.operands;
  firstKeyLoop = numLoops = nest.getNumLoops();
  for (size_t number = 0; number < tensors.size(); ++number) {
    if (number > LoopNest::kInit)
      tensors[number] = tensors[LoopNest::kInit];
    for (int64_t &loop : tensors[number])
      loop = loop == kKeyDim ? numLoops++ : loop;
  }
  if (!tensors.empty())
    tensors.append(op->getNumResults(), LoopsOfDims(tensors[LoopNest::kInit]));
}

/// The grid axes of each of `rank` dimensions.
static ShardingArray getAxes(const Sharding &sharding, size_t rank) {
  ShardingArray axes(rank);
  for (auto [own, given] : llvm::zip(axes, sharding.getSplitAxes()))
    llvm::append_range(own, given.asArrayRef());
  return axes;
}

/// Gathers the dimensions that are split in another way, and then slices.
static Value reshard(Emitter &e, shard::GridOp grid, Value tensor,
                     const ShardingArray &from, const ShardingArray &to) {
  for (auto [dim, axes] : llvm::enumerate(from)) {
    if (axes.empty() || axes == to[dim])
      continue;
    auto type = cast<RankedTensorType>(tensor.getType());
    SmallVector<int64_t> shape(type.getShape());
    shape[dim] = shard::gatherDimension(
        shape[dim], shard::collectiveProcessGroupSize(axes, grid));
    tensor = shard::AllGatherOp::create(e, type.clone(shape), grid.getSymName(),
                                        axes, tensor, APInt(64, dim));
  }
  for (auto [dim, axes] : llvm::enumerate(to))
    if (!axes.empty() && axes != from[dim])
      tensor = shard::AllSliceOp::create(e, tensor, grid, axes,
                                         static_cast<int64_t>(dim));
  return tensor;
}

/// Whether the blocks of every tensor along `loop` hold the same positions.
static bool canSplit(Operation *op, const GridLoops &loops, int64_t loop) {
  if (loop >= loops.firstKeyLoop)
    return isa<ScatterOpInterface>(op);
  SmallVector<int64_t> sizes;
  for (auto [type, dims] : llvm::zip(op->getOperandTypes(), loops.tensors))
    for (auto [size, own] : llvm::zip(cast<ShapedType>(type).getShape(), dims))
      if (own == loop)
        sizes.push_back(size);
  // Only these ops let the sizes differ.
  return !isa<ElementsOp, GatherElementsOp>(op) ||
         (llvm::all_equal(sizes) && ShapedType::isStatic(sizes.front()));
}

static LogicalResult verifyBlocks(Operation *op, shard::GridOp grid, Type type,
                                  const Sharding &sharding) {
  if (sharding && sharding.getGrid() != grid.getSymName())
    return op->emitOpError("cannot be partitioned over two grids");
  if (!sharding.getStaticHaloSizes().empty() ||
      !sharding.getStaticShardedDimsOffsets().empty())
    return op->emitOpError("cannot be partitioned with halos or offsets");
  for (auto [size, axes] :
       llvm::zip(cast<ShapedType>(type).getShape(), sharding.getSplitAxes())) {
    int64_t count = shard::collectiveProcessGroupSize(axes.asArrayRef(), grid);
    if (ShapedType::isStatic(size) && ShapedType::isStatic(count) &&
        size % count != 0)
      return op->emitOpError("cannot split a size of ")
             << size << " into " << count << " equal blocks";
  }
  return success();
}

/// Makes `local`, a copy of `op`, keep only the updates of this device's block.
static void keepOwnKeys(ScatterOpInterface local, ScatterOpInterface op,
                        shard::GridOp grid, const ShardingArray &destAxes) {
  Addressing addressing = *op.getAddressing();
  auto keyed =
      ArrayRef(destAxes).slice(addressing.firstKeyDim, addressing.depth);
  if (llvm::all_of(keyed, [](const auto &axes) { return axes.empty(); }))
    return;
  Emitter e(local);
  SmallVector<Value> sizes, corner;
  int64_t dim = addressing.firstKeyDim;
  for (const auto &axes : keyed) {
    Val block = e.dim(local.getData(), dim++);
    Val count = e.index(1), place = e.index(0);
    if (!axes.empty()) {
      count = e(shard::createCollectiveProcessGroupSize(grid, axes, e));
      place = e(shard::createProcessLinearIndex(grid.getSymName(), axes, e));
    }
    sizes.push_back(block * count);
    corner.push_back(block * place);
  }
  rebaseKeys(local, op, sizes, corner);
}

namespace {
template <typename OpTy>
struct ShardingModel
    : shard::ShardingInterface::ExternalModel<ShardingModel<OpTy>, OpTy> {
  SmallVector<utils::IteratorType> getLoopIteratorTypes(Operation *op) const {
    GridLoops loops(op);
    return llvm::map_to_vector(llvm::seq(loops.numLoops), [&](int64_t loop) {
      return loops.isParallel(loop) ? utils::IteratorType::parallel
                                    : utils::IteratorType::reduction;
    });
  }

  /// None is one of upstream's kinds, which may combine in any order.
  SmallVector<shard::ReductionKind>
  getReductionLoopIteratorKinds(Operation *op) const {
    return SmallVector<shard::ReductionKind>(
        llvm::count(getLoopIteratorTypes(op), utils::IteratorType::reduction),
        shard::ReductionKind::Generic);
  }

  SmallVector<AffineMap> getIndexingMaps(Operation *op) const {
    GridLoops loops(op);
    return llvm::map_to_vector(loops.tensors, [&](const LoopsOfDims &dims) {
      return AffineMap::getMultiDimMapWithTargets(
          loops.numLoops, llvm::to_vector_of<unsigned>(dims), op->getContext());
    });
  }

  /// Unlike the default, this lets one grid axis split both the updates and the
  /// destination.
  FailureOr<shard::ShardingOption>
  getShardingOption(Operation *op, ArrayRef<Sharding> operands,
                    ArrayRef<Sharding> results) const {
    GridLoops loops(op);
    std::vector<Sharding> shardings = operands;
    llvm::append_range(shardings, results);
    ShardingArray chosen(loops.numLoops);
    FlatSymbolRefAttr grid;
    auto isTaken = [&](int64_t loop, GridAxis axis) {
      return llvm::any_of(llvm::seq(loops.numLoops), [&](int64_t other) {
        return llvm::is_contained(chosen[other], axis) &&
               loops.shareTensor(loop, other);
      });
    };
    for (size_t number : llvm::reverse(llvm::seq(loops.tensors.size()))) {
      const Sharding &sharding = shardings[number];
      if (!sharding || op->getNumResults() == 0)
        continue;
      if (grid && grid != sharding.getGridAttr())
        return failure();
      grid = sharding.getGridAttr();
      for (auto [loop, axes] :
           llvm::zip(loops.tensors[number], sharding.getSplitAxes()))
        if (chosen[loop].empty() &&
            llvm::none_of(axes.asArrayRef(), [&, loop = loop](GridAxis axis) {
              return isTaken(loop, axis);
            }))
          llvm::append_range(chosen[loop], axes.asArrayRef());
    }
    return grid ? shard::ShardingOption(chosen, grid)
                : shard::ShardingOption::makeEmpty();
  }

  LogicalResult partition(Operation *op, ArrayRef<Value> blocks,
                          ArrayRef<Sharding> operands,
                          ArrayRef<Sharding> results, IRMapping &mapping,
                          SymbolTableCollection &symbols,
                          OpBuilder &builder) const {
    GridLoops loops(op);
    if (results.empty() || !results.front() || loops.tensors.empty()) {
      builder.clone(*op, mapping);
      return success();
    }
    shard::GridOp grid =
        shard::getGrid(op, results.front().getGridAttr(), symbols);
    SmallVector<Type> types(op->getOperandTypes());
    llvm::append_range(types, op->getResultTypes());
    for (auto [type, sharding] :
         llvm::zip(types, llvm::concat<const Sharding>(operands, results)))
      if (failed(verifyBlocks(op, grid, type, sharding)))
        return failure();

    const LoopsOfDims &dest = loops.tensors[LoopNest::kInit];
    ShardingArray chosen(loops.numLoops);
    for (auto [loop, axes] :
         llvm::zip(dest, getAxes(results.front(), dest.size())))
      if (canSplit(op, loops, loop))
        chosen[loop] = axes;
    auto getWanted = [&](const LoopsOfDims &dims) {
      return ShardingArray(
          llvm::map_range(dims, [&](int64_t loop) { return chosen[loop]; }));
    };

    Emitter e(op->getLoc(), builder);
    SmallVector<Value> inputs;
    for (auto [block, sharding, dims] :
         llvm::zip(blocks, operands, loops.tensors))
      inputs.push_back(reshard(e, grid, block, getAxes(sharding, dims.size()),
                               getWanted(dims)));
    Operation *local =
        clone(e, op, ValueRange(inputs).drop_front(LoopNest::kInit).getTypes(),
              inputs);
    if (auto scatter = dyn_cast<ScatterOpInterface>(local))
      keepOwnKeys(scatter, cast<ScatterOpInterface>(op), grid, getWanted(dest));
    for (auto [result, own, sharding] :
         llvm::zip(op->getResults(), local->getResults(), results))
      mapping.map(result, reshard(e, grid, own, getWanted(dest),
                                  getAxes(sharding, dest.size())));
    return success();
  }
};
} // namespace

template <typename... OpTys>
static void attachModels(MLIRContext &context) {
  (OpTys::template attachInterface<ShardingModel<OpTys>>(context), ...);
}

void scatter::registerShardingModels(DialectRegistry &registry) {
  registry.addExtension(
      +[](MLIRContext *context, ScatterDialect *, shard::ShardDialect *) {
        context->loadDialect<linalg::LinalgDialect, tensor::TensorDialect>();
        attachModels<NdOp, ElementsOp, RowsOp, WindowOp, GatherNdOp,
                     GatherElementsOp, GatherRowsOp>(*context);
      });
}
