//===- GenericToLinalg.cpp - Lowering to linalg ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/BufferizableOpInterface.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Builders/Body.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Builders/Sort.h"
#include "scatter/Conversion/ScatterToLinalg/Passes.h"
#include "scatter/IR/Addressing.h"
#include "scatter/IR/ElementTypes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOLINALGPASS
#include "scatter/Conversion/ScatterToLinalg/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static bool hasDynamicResult(GenericOp op) {
  return op.getNumResults() != 0 && !op.getDestType().hasStaticShape();
}

namespace {
/// Part of a tensor or memref, as the operand of a `linalg.generic`.
struct Slice {
  Value source;
  SmallVector<OpFoldResult> offsets, sizes, strides;
  /// The dimensions that stay, and the loop of each.
  SmallVector<int64_t> shape;
  SmallVector<AffineExpr> loops;
  bool isWhole = true;
};

/// Lowers one `scatter.generic` to *outer* loops around a `linalg.generic` of
/// the *inner* ones.
class Lowering {
public:
  explicit Lowering(GenericOp op);
  void run();

private:
  /// IREE cannot carry a tensor of dynamic shape through a branch in a loop.
  bool dropsWithoutBranch() {
    return op.getDrop() && !outerLoops.empty() && hasDynamicResult(op);
  }

  /// Each of these returns the new destination, which is empty for a memref.
  SmallVector<Value> emitOuterLoops();
  SmallVector<Value> emitIfKept(Value dest);
  SmallVector<Value> emitElement(BodyCloner &body, Value dest,
                                 ValueRange position);
  SmallVector<Value> emitLinalg(Value dest, ValueRange position);

  /// The new element, given how to read the old one.
  Value emitValue(BodyCloner &body, function_ref<Value()> readOld);
  /// A null coordinate in `position` is the matching one of `innerDims`.
  Slice describeSlice(Value source, ValueRange position,
                      ArrayRef<int64_t> innerDims);
  Value extract(const Slice &slice);
  void promoteReads(linalg::GenericOp generic);

  GenericOp op;
  Emitter e;
  SmallVector<Value> sizes;
  SmallVector<int64_t> outerLoops, innerLoops;
  /// The variable of each outer loop. Those of inner loops are null.
  SmallVector<Value> point;
  /// Set where a dropped update must write back the old values.
  Value isKept;
};
} // namespace

/// Upstream's verifier takes any slice of such a type to be out of bounds.
static bool isEmpty(ShapedType type) {
  return llvm::is_contained(type.getShape(), 0);
}

Lowering::Lowering(GenericOp op)
    : op(op), e(op), sizes(op.buildLoopSizes(e)), point(sizes.size()) {
  SetVector<Value> keyInputs = findInputs(op, op.getYield().getKeys());
  bool mayReduce = keyInputs.empty() && op.getNumResults() != 0 &&
                   op.isOrderFree() && op.getReduction() != Reduction::Sub;
  for (int64_t loop : llvm::seq<int64_t>(op.getNumLoops())) {
    bool isInner = (mayReduce || llvm::is_contained(op.getBinding(), loop)) &&
                   !keyInputs.contains(op.getBody()->getArgument(loop)) &&
                   (op.isMap() || !isEmpty(op.getDestType()));
    (isInner ? innerLoops : outerLoops).push_back(loop);
  }
}

void Lowering::run() {
  op.replaceAllUsesWith(emitOuterLoops());
  op.erase();
}

SmallVector<Value> Lowering::emitOuterLoops() {
  Value dest = op.getDest();
  SmallVector<Value> nest = llvm::map_to_vector(
      outerLoops, [&](int64_t loop) { return sizes[loop]; });
  // IREE cannot carry a tensor of dynamic shape through nested loops.
  bool isFlat = nest.size() > 1 && hasDynamicResult(op);
  // The position that a dropped update falls back on must exist.
  if (dropsWithoutBranch())
    for (auto [dim, loop] : llvm::enumerate(op.getBinding()))
      if (loop == kKeyDim)
        nest[0] =
            e.dim(dest, static_cast<int64_t>(dim)).eq(0).select(0, nest[0]);
  return e.foldNest(isFlat ? SmallVector<Value>{e.product(nest)} : nest,
                    ValueRange(dest).take_front(op.getNumResults()),
                    [&](ValueRange at, ValueRange carried) {
                      for (auto [loop, variable] : llvm::zip_equal(
                               outerLoops, isFlat ? e.delinearize(at[0], nest)
                                                  : SmallVector<Value>(at)))
                        point[loop] = variable;
                      return emitIfKept(carried.empty() ? dest : carried[0]);
                    });
}

SmallVector<Value> Lowering::emitIfKept(Value dest) {
  BodyCloner body(op, point);
  SmallVector<Value> position;
  auto key = op.getYield().getKeys().begin();
  for (int64_t loop : op.getBinding())
    position.push_back(loop == kKeyDim ? body.get(e, *key++) : point[loop]);
  // IREE miscompiles a `tensor.insert` at a rank above 1.
  bool mayInsert = op.getNumResults() == 0 || position.size() <= 1 ||
                   isEmpty(op.getDestType());
  auto emitUpdate = [&] {
    return innerLoops.empty() && !op.isMap() && mayInsert
               ? emitElement(body, dest, position)
               : emitLinalg(dest, position);
  };
  if (!op.getDrop())
    return emitUpdate();

  Val kept = emitIsKept(e, op, position);
  if (dropsWithoutBranch()) {
    for (auto [at, loop] : llvm::zip_equal(position, op.getBinding()))
      if (loop == kKeyDim)
        at = kept.select(at, 0);
    isKept = kept;
    return emitUpdate();
  }
  if (op.getNumResults() != 0)
    return e.updateIf(kept, dest, emitUpdate);
  e.when(kept, [&] { emitUpdate(); });
  return {};
}

Value Lowering::emitValue(BodyCloner &body, function_ref<Value()> readOld) {
  auto update = [&] {
    Value value = body.getUpdate(e);
    return op.getReduction() == Reduction::None
               ? value
               : emitCombine(e, op, readOld(), value);
  };
  auto keep = [&] {
    return castSignedness(e, e.getLoc(), readOld(),
                          op.getDestType().getElementType());
  };
  return isKept ? e.choose(isKept, update, keep) : update();
}

SmallVector<Value> Lowering::emitElement(BodyCloner &body, Value dest,
                                         ValueRange position) {
  Value value = emitValue(body, [&] { return e.read(dest, position); });
  if (op.getNumResults() != 0)
    return {tensor::InsertOp::create(e, value, dest, position)};
  e.store(value, dest, position);
  return {};
}

/// Whether `size` is known to be that of dimension `dim` of `source`.
static bool isSizeOf(OpFoldResult size, Value source, int64_t dim) {
  if (std::optional<int64_t> constant = getConstantIntValue(size))
    return constant == cast<ShapedType>(source.getType()).getDimSize(dim);
  auto dimOp = cast<Value>(size).getDefiningOp<ShapedDimOpInterface>();
  return dimOp && dimOp.getShapedValue() == source &&
         getConstantIntValue(dimOp.getDimension()) == dim;
}

Slice Lowering::describeSlice(Value source, ValueRange position,
                              ArrayRef<int64_t> innerDims) {
  Slice slice;
  slice.source = source;
  slice.strides.assign(position.size(), e.getIndexAttr(1));
  for (auto [dim, coordinate] : llvm::enumerate(position)) {
    if (coordinate) {
      slice.offsets.push_back(coordinate);
      slice.sizes.push_back(e.getIndexAttr(1));
      slice.isWhole = false;
      // Upstream's folds take the first unit dimensions to be the dropped ones.
      if (!slice.shape.empty()) {
        slice.shape.push_back(1);
        slice.loops.push_back(e.getAffineConstantExpr(0));
      }
      continue;
    }
    OpFoldResult size = getAsOpFoldResult(sizes[innerLoops[innerDims[dim]]]);
    slice.offsets.push_back(e.getIndexAttr(0));
    slice.sizes.push_back(size);
    slice.shape.push_back(
        getConstantIntValue(size).value_or(ShapedType::kDynamic));
    slice.loops.push_back(e.getAffineDimExpr(innerDims[dim]));
    slice.isWhole &= isSizeOf(size, source, static_cast<int64_t>(dim));
  }
  return slice;
}

Value Lowering::extract(const Slice &slice) {
  if (slice.isWhole)
    return slice.source;
  if (auto type = dyn_cast<RankedTensorType>(slice.source.getType()))
    return tensor::ExtractSliceOp::create(e, type.clone(slice.shape),
                                          slice.source, slice.offsets,
                                          slice.sizes, slice.strides);
  MemRefType type = memref::SubViewOp::inferRankReducedResultType(
      slice.shape, cast<MemRefType>(slice.source.getType()), slice.offsets,
      slice.sizes, slice.strides);
  return memref::SubViewOp::create(e, type, slice.source, slice.offsets,
                                   slice.sizes, slice.strides);
}

SmallVector<Value> Lowering::emitLinalg(Value dest, ValueRange position) {
  auto innerDims = llvm::map_to_vector(op.getBinding(), [&](int64_t loop) {
    return llvm::find(innerLoops, loop) - innerLoops.begin();
  });
  Slice slice = describeSlice(dest, position, innerDims);
  slice.isWhole |= op.isMap();
  Value out = extract(slice);

  auto generic = linalg::GenericOp::create(
      e, TypeRange(out).take_front(op.getNumResults()), ValueRange(), out,
      AffineMap::get(innerLoops.size(), 0, slice.loops, e.getContext()),
      llvm::map_to_vector(innerLoops, [&](int64_t loop) {
        return llvm::is_contained(op.getBinding(), loop)
                   ? utils::IteratorType::parallel
                   : utils::IteratorType::reduction;
      }));
  {
    OpBuilder::InsertionGuard guard(e);
    Block *block = e.createBlock(&generic.getRegion(), {},
                                 op.getDestType().getElementType(), e.getLoc());
    SmallVector<Value> variables = point;
    for (auto [dim, loop] : llvm::enumerate(innerLoops))
      variables[loop] = linalg::IndexOp::create(e, dim);
    BodyCloner body(op, variables);
    linalg::YieldOp::create(
        e, emitValue(body, [&] { return block->getArgument(0); }));
  }
  promoteReads(generic);

  if (slice.isWhole || op.getNumResults() == 0)
    return generic.getResults();
  return {tensor::InsertSliceOp::create(e, generic.getResult(0), dest,
                                        slice.offsets, slice.sizes,
                                        slice.strides)};
}

/// Turns each read at plain loop variables into an input with an indexing map,
/// which upstream can tile, fuse and vectorize.
void Lowering::promoteReads(linalg::GenericOp generic) {
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPoint(generic);
  Block *block = generic.getBody();
  SmallVector<AffineMap> maps;
  for (Operation &read : llvm::make_early_inc_range(*block)) {
    bool isOfSameKind = generic.getNumResults() ? isa<tensor::ExtractOp>(read)
                                                : isa<memref::LoadOp>(read);
    if (!isOfSameKind || read.getOperand(0).getParentBlock() == block)
      continue;
    Value source = read.getOperand(0);
    SmallVector<Value> position;
    SmallVector<int64_t> innerDims;
    for (Value coordinate : read.getOperands().drop_front()) {
      auto index = coordinate.getDefiningOp<linalg::IndexOp>();
      bool isInner = index && index->getBlock() == block;
      position.push_back(isInner ? Value() : coordinate);
      innerDims.push_back(isInner ? static_cast<int64_t>(index.getDim()) : -1);
    }
    if (llvm::any_of(position, [&](Value coordinate) {
          return coordinate && coordinate.getParentBlock() == block;
        }))
      continue;

    // A read that never runs may be out of bounds, but a slice may not.
    Slice slice = describeSlice(source, position, innerDims);
    auto type = cast<ShapedType>(source.getType());
    if ((isEmpty(type) && !slice.isWhole) ||
        llvm::any_of(llvm::zip_equal(slice.sizes, type.getShape()),
                     [](auto pair) {
                       auto [size, limit] = pair;
                       return ShapedType::isStatic(limit) &&
                              getConstantIntValue(size).value_or(0) > limit;
                     }))
      continue;
    generic.getInputsMutable().append(extract(slice));
    read.getResult(0).replaceAllUsesWith(
        block->insertArgument(static_cast<unsigned>(maps.size()),
                              type.getElementType(), read.getLoc()));
    maps.push_back(
        AffineMap::get(innerLoops.size(), 0, slice.loops, e.getContext()));
    read.erase();
  }
  maps.push_back(generic.getIndexingMapsArray().back());

  // `linalg` takes the trip count of each loop from an operand.
  for (auto [dim, loop] : llvm::enumerate(innerLoops)) {
    if (llvm::any_of(maps, [&, dim = dim](AffineMap map) {
          return map.isFunctionOfDim(dim);
        }))
      continue;
    generic.getInputsMutable().append(Value(tensor::EmptyOp::create(
        e, getAsOpFoldResult(sizes[loop]), e.getI8Type())));
    block->insertArgument(maps.size() - 1, e.getI8Type(), e.getLoc());
    maps.insert(maps.end() - 1,
                AffineMap::get(innerLoops.size(), 0, e.getAffineDimExpr(dim)));
  }
  generic.setIndexingMapsAttr(e.getAffineMapArrayAttr(maps));
}

/// A sort moves elements about, so it works on buffers of its own.
static void lowerSort(SortOp op) {
  Emitter e(op);
  if (op.getNumResults() == 0)
    return expandSort(op);
  auto getBuffer = [&](Value tensor) -> Value {
    return memref::AllocOp::create(
        e, tensor::getMixedSizes(e, e.getLoc(), tensor), e.getI32Type());
  };
  Value indices = bufferization::ToBufferOp::create(
      e,
      bufferization::getMemRefTypeWithFullyDynamicLayout(
          cast<TensorType>(op.getIndices().getType())),
      op.getIndices(), /*read_only=*/true);
  SmallVector<Value> operands = {indices, getBuffer(op.getStarts()),
                                 getBuffer(op.getOrder())};
  auto onBuffers = cast<SortOp>(clone(e, op, TypeRange(), operands));
  for (auto [result, buffer] :
       llvm::zip_equal(op.getResults(), llvm::drop_begin(operands)))
    result.replaceAllUsesWith(bufferization::ToTensorOp::create(
        e, result.getType(), buffer, /*restrict=*/true, /*writable=*/true));
  op.erase();
  expandSort(onBuffers);
}

void scatter::lowerToLinalg(GenericOp op) { Lowering(op).run(); }

namespace {
struct GenericToLinalgPass
    : scatter::impl::GenericToLinalgPassBase<GenericToLinalgPass> {
  using Base::Base;

  void runOnOperation() override {
    Operation *root = getOperation();
    root->walk([](PlannedOp op) {
      op.replaceAllUsesWith(op.getIndices());
      op.erase();
    });
    root->walk(briefErrors ? expandCheckBriefly : expandCheck);
    root->walk(lowerSort);
    root->walk(lowerToLinalg);
    expandKeys(root);
  }
};
} // namespace
