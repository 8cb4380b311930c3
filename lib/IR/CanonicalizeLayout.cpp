//===- CanonicalizeLayout.cpp - Rewrites of forms and layouts -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Patterns.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::scatter;

static void replaceKeepingTypes(Operation *op, ValueRange results,
                                PatternRewriter &rewriter) {
  SmallVector<Value> casts;
  for (auto [result, type] : llvm::zip_equal(results, op->getResultTypes()))
    casts.push_back(castTo(rewriter, op->getLoc(), result, type));
  rewriter.replaceOp(op, casts);
}

/// Checks the only key of `op`, which `indices` holds without the dimensions
/// along which the indices of `op` do not change. `position` puts those back.
static Value checkKey(OpBuilder &builder, IndexedOpInterface op, Value indices,
                      ArrayRef<AffineExpr> position) {
  if (!mayRaiseIndexError(op))
    return indices;
  int64_t axis = op.getAddressing()->firstKeyDim;
  Value size =
      builder.createOrFold<tensor::DimOp>(op.getLoc(), op.getData(), axis);
  auto map = AffineMap::get(cast<ShapedType>(indices.getType()).getRank(), 0,
                            position, builder.getContext());
  return buildIndexCheck(builder, op, indices, size, axis, /*tuples=*/false,
                         map);
}

/// Makes one dimension of the first `count` of `tensor`, even of none.
static Value flattenFront(OpBuilder &builder, Location loc, Value tensor,
                          int64_t count) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (count == 1)
    return tensor;
  SmallVector<int64_t> longer(type.getShape());
  if (count == 0)
    longer.insert(longer.begin(), 1);
  int64_t merged = count == 0 ? 2 : count;
  SmallVector<ReassociationIndices> groups;
  if (type.getRank() > 0)
    groups.push_back(llvm::to_vector<2>(llvm::seq(merged)));
  for (int64_t dim = merged; dim < static_cast<int64_t>(longer.size()); ++dim)
    groups.push_back({dim});
  if (count == 0)
    return tensor::ExpandShapeOp::create(builder, loc, type.clone(longer),
                                         tensor, groups);
  return tensor::CollapseShapeOp::create(builder, loc, tensor, groups);
}

/// Tuples of one component name rows.
LogicalResult patterns::turnSingleKeysIntoRows(IndexedOpInterface op,
                                               PatternRewriter &rewriter) {
  Addressing addressing = *op.getAddressing();
  auto listRank = static_cast<int64_t>(addressing.indexLoops.size());
  if (addressing.depth != 1 || addressing.firstKeyDim != 0)
    return rewriter.notifyMatchFailure(op, "the tuples do not name rows");
  if (llvm::is_contained(op.getIndices().getType().getShape(), 0))
    return rewriter.notifyMatchFailure(op, "there are no tuples");
  if (listRank != 1 && mayDivideByZero(op))
    return rewriter.notifyMatchFailure(op, "its error names a position");

  Location loc = op.getLoc();
  buildShapeChecks(rewriter, op);
  // A slice, unlike a collapse, is a view of a buffer with any strides. But of
  // several dimensions, upstream may take another of size 1 for the dropped
  // one.
  auto tuples = cast<RankedTensorType>(op.getIndices().getType());
  SmallVector<OpFoldResult> zeros(listRank + 1, rewriter.getIndexAttr(0)),
      ones(listRank + 1, rewriter.getIndexAttr(1));
  bool isAmbiguous =
      listRank > 1 &&
      llvm::any_of(tuples.getShape().drop_back(2), [](int64_t size) {
        return size == 1 || ShapedType::isDynamic(size);
      });
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim : llvm::seq<int64_t>(listRank))
    groups.push_back({dim});
  if (isAmbiguous)
    groups.back().push_back(listRank);
  Value indices;
  if (DenseElementsAttr constant = getConstantTensor(op.getIndices()))
    indices = arith::ConstantOp::create(
        rewriter, loc,
        constant.reshape(tuples.clone(tuples.getShape().drop_back())));
  else if (isAmbiguous)
    indices =
        tensor::CollapseShapeOp::create(rewriter, loc, op.getIndices(), groups);
  else
    indices = tensor::ExtractSliceOp::create(
        rewriter, loc, tuples.clone(tuples.getShape().drop_back()),
        op.getIndices(), zeros,
        tensor::getMixedSizes(rewriter, loc, op.getIndices()), ones);
  SmallVector<AffineExpr> position(
      rewriter.getMultiDimIdentityMap(listRank).getResults());
  position.push_back(rewriter.getAffineConstantExpr(0));
  indices = checkKey(rewriter, op, indices, position);

  Value updates;
  if (isa<NdOp>(op)) {
    indices = flattenFront(rewriter, loc, indices, listRank);
    updates = flattenFront(rewriter, loc, op.getValues(), listRank);
  }
  replaceKeepingTypes(op,
                      createLike(rewriter, op, Form::Rows, updates, indices,
                                 op.getData(), 0, getCheckedBounds(op))
                          ->getResults(),
                      rewriter);
  return success();
}

/// An index that is broadcast across the other dimensions names rows.
/// `scatter-optimize` finds the cases that are spelled in other ways.
LogicalResult patterns::turnBroadcastIntoRows(IndexedOpInterface op,
                                              PatternRewriter &rewriter) {
  auto broadcast = op.getIndices().getDefiningOp<linalg::BroadcastOp>();
  Addressing addressing = *op.getAddressing();
  int64_t axis = addressing.firstKeyDim;
  if (!broadcast || broadcast.getInput().getType().getRank() != 1 ||
      llvm::is_contained(broadcast.getDimensions(), axis))
    return rewriter.notifyMatchFailure(op, "the indices are not a broadcast");
  ArrayRef<int64_t> shape = op.getIndices().getType().getShape();
  if (addressing.scalarValues ||
      llvm::any_of(broadcast.getDimensions(), [&](int64_t dim) {
        return shape[dim] <= 0 ||
               shape[dim] != op.getData().getType().getDimSize(dim);
      }))
    return rewriter.notifyMatchFailure(op, "it may not reach whole rows");

  Location loc = op.getLoc();
  buildShapeChecks(rewriter, op);
  SmallVector<AffineExpr> position(shape.size(),
                                   rewriter.getAffineConstantExpr(0));
  position[axis] = rewriter.getAffineDimExpr(0);
  Value indices = checkKey(rewriter, op, broadcast.getInput(), position);
  Value updates =
      buildCorner(rewriter, loc, op.getValues(),
                  tensor::getMixedSizes(rewriter, loc, op.getIndices()));
  replaceKeepingTypes(op,
                      createLike(rewriter, op, Form::Rows, updates, indices,
                                 op.getData(), axis, getCheckedBounds(op))
                          ->getResults(),
                      rewriter);
  return success();
}

template <typename BeforeTy, typename AfterTy>
static LogicalResult foldReshapes(IndexedOpInterface op,
                                  PatternRewriter &rewriter) {
  auto before = op.getData().getDefiningOp<BeforeTy>();
  auto after = op->hasOneUse() ? dyn_cast<AfterTy>(*op->user_begin()) : nullptr;
  if (!before || !after || after.getType() != before.getSrcType() ||
      after.getReassociation() != before.getReassociation())
    return rewriter.notifyMatchFailure(op, "the result is not reshaped back");

  constexpr bool collapsesFirst =
      std::is_same_v<BeforeTy, tensor::CollapseShapeOp>;
  int64_t axis = op.getAddressing()->firstKeyDim;
  std::optional<int64_t> outerAxis;
  SmallVector<ReassociationIndices> groups = before.getReassociationIndices();
  for (auto [collapsed, group] : llvm::enumerate(groups))
    if (group.size() == 1 &&
        (collapsesFirst ? static_cast<int64_t>(collapsed) : group[0]) == axis)
      outerAxis = collapsesFirst ? group[0] : static_cast<int64_t>(collapsed);
  if (!outerAxis)
    return rewriter.notifyMatchFailure(op, "the axis is reshaped");
  ShapedType updates = op.getValues().getType();
  SmallVector<int64_t> shape(before.getSrcType().getShape());
  shape[*outerAxis] = updates.getDimSize(axis);
  int64_t dynamicAxes = updates.isDynamicDim(axis) ? 1 : 0;
  if (llvm::count(shape, ShapedType::kDynamic) != dynamicAxes ||
      static_cast<int64_t>(updates.getNumDynamicDims()) != dynamicAxes)
    return rewriter.notifyMatchFailure(op, "the rows have a dynamic shape");

  Value indices = hoistChecks(rewriter, op);
  Value rows = AfterTy::create(rewriter, op.getLoc(), updates.clone(shape),
                               op.getValues(), groups);
  rewriter.replaceOp(after, createLike(rewriter, op, Form::Rows, rows, indices,
                                       before.getSrc(), *outerAxis,
                                       getCheckedBounds(op))
                                ->getResults());
  rewriter.eraseOp(op);
  return success();
}

/// Reshaping the rows there and back is reshaping the updates.
LogicalResult patterns::foldReshapesIntoRows(IndexedOpInterface op,
                                             PatternRewriter &rewriter) {
  if (hasArg(op) || mayDivideByZero(op))
    return rewriter.notifyMatchFailure(op, "the layout of its updates shows");
  return success(
      succeeded(foldReshapes<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(
          op, rewriter)) ||
      succeeded(foldReshapes<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(
          op, rewriter)));
}

//===----------------------------------------------------------------------===//
// Transposes
//===----------------------------------------------------------------------===//

/// Builds what `write` makes of `data` when both are permuted.
static Value buildPermutedWrite(OpBuilder &builder, Operation *write,
                                Value data, ArrayRef<int64_t> permutation) {
  Location loc = write->getLoc();
  builder.setInsertionPoint(write);
  if (auto insert = dyn_cast<tensor::InsertSliceOp>(write))
    return tensor::InsertSliceOp::create(
        builder, loc,
        buildTranspose(builder, loc, insert.getSource(), permutation), data,
        applyPermutation(insert.getMixedOffsets(), permutation),
        applyPermutation(insert.getMixedSizes(), permutation),
        applyPermutation(insert.getMixedStrides(), permutation));

  auto op = cast<IndexedOpInterface>(write);
  Addressing addressing = *op.getAddressing();
  Value indices = hoistChecks(builder, op), updates = op.getValues();
  if (isa<ElementsOp>(op))
    indices = buildTranspose(builder, loc, indices, permutation);
  if (!addressing.scalarValues)
    updates = buildTranspose(builder, loc, updates, permutation);
  int64_t axis = invertPermutationVector(permutation)[addressing.firstKeyDim];
  return createLike(builder, op, getForm(op), updates, indices, data, axis,
                    getCheckedBounds(op))
      ->getResult(0);
}

namespace {
/// Moves a transpose up a chain of writes, to where another cancels it.
///   before: transpose(scatter(transpose(u), transpose(x)))
///   after:  scatter(u, x), along the other axis
class HoistTranspose : public OpRewritePattern<linalg::TransposeOp> {
public:
  HoistTranspose(MLIRContext *context, bool throughSlices)
      : OpRewritePattern(context), throughSlices(throughSlices) {}

  LogicalResult matchAndRewrite(linalg::TransposeOp op,
                                PatternRewriter &rewriter) const final {
    SmallVector<Operation *> chain;
    Value base = op.getInput();
    while (isPermutable(base.getDefiningOp()) &&
           (chain.empty() || base.hasOneUse())) {
      chain.push_back(base.getDefiningOp());
      base = cast<DestinationStyleOpInterface>(chain.back()).getDpsInits()[0];
    }
    ArrayRef<int64_t> permutation = op.getPermutation();
    if (chain.empty() || !isProfitable(op, base, chain.back()->getOperand(0)))
      return rewriter.notifyMatchFailure(op, "no transpose would cancel");

    rewriter.setInsertionPoint(chain.back());
    Value result = buildTranspose(rewriter, op.getLoc(), base, permutation);
    for (Operation *write : llvm::reverse(chain))
      result = buildPermutedWrite(rewriter, write, result, permutation);
    Value asBefore = buildTranspose(rewriter, op.getLoc(), result,
                                    invertPermutationVector(permutation));
    replaceKeepingTypes(op, result, rewriter);
    rewriter.replaceOp(chain.front(), asBefore);
    // The hoisted checks may still ask the other links for their sizes.
    for (Operation *write : llvm::drop_begin(chain))
      rewriter.replaceOp(
          write, cast<DestinationStyleOpInterface>(write).getDpsInits());
    return success();
  }

private:
  bool isPermutable(Operation *write) const {
    if (auto insert = dyn_cast_if_present<tensor::InsertSliceOp>(write))
      return throughSlices &&
             insert.getSourceType().getRank() == insert.getType().getRank();
    auto op = dyn_cast_if_present<ScatterOpInterface>(write);
    return op && getForm(op) != Form::Nd && isRewritable(op) && !hasArg(op) &&
           !mayDivideByZero(op);
  }

  /// Other users of the chain need a transpose back. One must then cancel
  /// outright, or the new one would start this pattern again.
  static bool isProfitable(linalg::TransposeOp op, Value base,
                           Value firstUpdates) {
    auto cancels = [&](Value tensor) {
      auto transpose = tensor.getDefiningOp<linalg::TransposeOp>();
      return transpose &&
             !transpose.getInput().getDefiningOp<linalg::TransposeOp>() &&
             !getFillValue(transpose.getInput()) &&
             isIdentityPermutation(applyPermutation(transpose.getPermutation(),
                                                    op.getPermutation()));
    };
    bool isOnlyUser = op.getInput().hasOneUse();
    if (getFillValue(base))
      return cancels(firstUpdates) ||
             (isOnlyUser && getFillValue(firstUpdates));
    return cancels(base) ||
           (isOnlyUser && base.getDefiningOp<linalg::TransposeOp>());
  }

  bool throughSlices;
};
} // namespace

/// Brings together the two transposes of `transpose(slice(transpose(x)))`.
static LogicalResult sliceBeforeTransposing(linalg::TransposeOp op,
                                            PatternRewriter &rewriter) {
  auto slice = op.getInput().getDefiningOp<tensor::ExtractSliceOp>();
  auto inner =
      slice ? slice.getSource().getDefiningOp<linalg::TransposeOp>() : nullptr;
  if (!inner || slice.getType().getRank() != slice.getSourceType().getRank())
    return rewriter.notifyMatchFailure(op, "not a slice of a transpose");
  SmallVector<int64_t> inverse =
      invertPermutationVector(inner.getPermutation());
  Value part = tensor::ExtractSliceOp::create(
      rewriter, slice.getLoc(), inner.getInput(),
      applyPermutation(slice.getMixedOffsets(), inverse),
      applyPermutation(slice.getMixedSizes(), inverse),
      applyPermutation(slice.getMixedStrides(), inverse));
  replaceKeepingTypes(op,
                      buildTranspose(rewriter, op.getLoc(), part,
                                     applyPermutation(inner.getPermutation(),
                                                      op.getPermutation())),
                      rewriter);
  return success();
}

void patterns::populateTransposePatterns(RewritePatternSet &patterns) {
  patterns.add<HoistTranspose>(patterns.getContext(), /*throughSlices=*/false);
}

void scatter::populateSliceTransposePatterns(RewritePatternSet &patterns) {
  patterns.add<HoistTranspose>(patterns.getContext(), /*throughSlices=*/true);
  patterns.add(sliceBeforeTransposing);
}
