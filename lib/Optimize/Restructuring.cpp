//===- Restructuring.cpp - Slices and reshapes along loops ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Restructuring.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace mlir::scatter;

Layout scatter::getFlatLayout(ArrayRef<int64_t> loops) {
  return llvm::map_to_vector(
      loops, [](int64_t loop) { return SmallVector<int64_t>{loop}; });
}

SmallVector<int64_t> scatter::flatten(const Layout &layout) {
  SmallVector<int64_t> loops;
  for (const auto &group : layout)
    loops.append(group);
  return loops;
}

static Layout dropUnitDims(const Layout &layout) {
  return llvm::filter_to_vector(
      layout, [](const auto &group) { return !group.empty(); });
}

/// Joins each unit dimension of `layout` to a neighbour.
static SmallVector<ReassociationIndices> groupUnitDims(const Layout &layout) {
  SmallVector<ReassociationIndices> groups;
  ReassociationIndices pending;
  for (auto [dim, loops] : llvm::enumerate(layout)) {
    pending.push_back(static_cast<int64_t>(dim));
    if (!loops.empty())
      groups.push_back(std::exchange(pending, {}));
  }
  if (!groups.empty())
    groups.back().append(pending);
  return groups;
}

/// Joins the dimensions of the flat layout that `layout` flattens.
static SmallVector<ReassociationIndices> groupLoops(const Layout &layout) {
  SmallVector<ReassociationIndices> groups;
  int64_t next = 0;
  for (const auto &loops : dropUnitDims(layout))
    groups.push_back(
        llvm::map_to_vector<2>(loops, [&](int64_t) { return next++; }));
  return groups;
}

SmallVector<Expr> Restructuring::getSizes(const Layout &layout) const {
  return llvm::map_to_vector(layout, [&](ArrayRef<int64_t> loops) {
    return sweep.evaluator.product(llvm::map_to_vector(
        loops, [&](int64_t loop) { return structure.loopSizes[loop]; }));
  });
}

SmallVector<Expr> Restructuring::getCounters(ArrayRef<int64_t> loops) const {
  return llvm::map_to_vector(
      loops, [&](int64_t loop) { return structure.counters[loop]; });
}

Layout Restructuring::getValuesLayout() const {
  return llvm::map_to_vector(
      structure.parts, [&](ArrayRef<int64_t> parts) -> SmallVector<int64_t> {
        return llvm::filter_to_vector(parts, [&](int64_t loop) {
          return structure.loopSizes[loop] != 1;
        });
      });
}

static Value buildExpansion(Sweep &sweep, Value tensor,
                            ArrayRef<ReassociationIndices> groups,
                            ArrayRef<Expr> sizes) {
  RankedTensorType type =
      cast<RankedTensorType>(tensor.getType()).clone(getShape(sizes));
  // Upstream cannot lower an expansion of one dimension into two dynamic ones.
  auto isLowerable = [&](ArrayRef<int64_t> group) {
    return llvm::count_if(
               group, [&](int64_t dim) { return type.isDynamicDim(dim); }) <= 1;
  };
  if (llvm::all_of(groups, isLowerable))
    return tensor::ExpandShapeOp::create(sweep.builder, sweep.loc, type, tensor,
                                         groups, sweep.emitAll(sizes));
  Value shape = tensor::FromElementsOp::create(
      sweep.builder, sweep.loc,
      llvm::map_to_vector(
          sizes, [&](const Expr &size) { return sweep.emitValue(size); }));
  return tensor::ReshapeOp::create(sweep.builder, sweep.loc, type, tensor,
                                   shape);
}

Value Restructuring::rearrange(Value tensor, const Layout &from,
                               const Layout &to) {
  if (from == to)
    return tensor;
  auto getType = [&] { return cast<RankedTensorType>(tensor.getType()); };
  auto collapse = [&](ArrayRef<ReassociationIndices> groups) {
    if (static_cast<int64_t>(groups.size()) != getType().getRank())
      tensor = tensor::CollapseShapeOp::create(builder, loc, tensor, groups);
  };
  auto expand = [&](ArrayRef<ReassociationIndices> groups,
                    const Layout &layout) {
    if (layout.size() != groups.size())
      tensor = buildExpansion(sweep, tensor, groups, getSizes(layout));
  };

  // A reshape needs types that are static exactly where the loops are.
  if (SmallVector<Expr> sizes = getSizes(from);
      !llvm::equal(getType().getShape(), getShape(sizes)))
    tensor = buildCorner(builder, loc, tensor, sweep.emitAll(sizes));
  collapse(groupUnitDims(from));
  if (dropUnitDims(from) != dropUnitDims(to)) {
    SmallVector<int64_t> loops = flatten(from);
    expand(groupLoops(from), getFlatLayout(loops));
    auto findDim = [&](int64_t loop) -> int64_t {
      return llvm::find(loops, loop) - loops.begin();
    };
    tensor = buildTranspose(builder, loc, tensor,
                            llvm::map_to_vector(flatten(to), findDim));
    collapse(groupLoops(to));
  }
  expand(groupUnitDims(to), to);
  return tensor;
}

Value Restructuring::buildUpdates(const Layout &layout) {
  Value updates = op.getValues();
  if (structure.addressing.scalarValues) {
    Value init =
        tensor::EmptyOp::create(builder, loc, sweep.emitAll(getSizes(layout)),
                                getElementTypeOrSelf(updates));
    auto dims = llvm::to_vector(llvm::seq(static_cast<int64_t>(layout.size())));
    return linalg::BroadcastOp::create(builder, loc, updates, init, dims)
        ->getResult(0);
  }
  SmallVector<Expr> sizes = getSizes(getValuesLayout());
  if ((structure.addressing.partialValues &&
       !llvm::equal(sizes, sweep.evaluator.getSizes(updates), proveEqual)) ||
      !llvm::equal(op.getValues().getType().getShape(), getShape(sizes)))
    updates = buildCorner(builder, loc, updates, sweep.emitAll(sizes));
  return rearrange(updates, getValuesLayout(), layout);
}

Restructuring::Slice
Restructuring::buildSlice(llvm::iota_range<int64_t> keyDims) {
  Slice slice;
  for (auto [dim, access] : llvm::enumerate(structure.dims)) {
    Expr offset = 0, size = access.size;
    int64_t stride = 1;
    if (!llvm::is_contained(keyDims, static_cast<int64_t>(dim))) {
      const Stripe &stripe = *access.stripe;
      size = stripe.loop ? structure.loopSizes[*stripe.loop] : 1;
      offset = stripe.stride > 0 ? stripe.offset
                                 : stripe.offset + (size - 1) * stripe.stride;
      stride = std::abs(stripe.stride);
      slice.isWhole &= access.isWhole;
    }
    slice.offsets.push_back(sweep.emit(offset));
    slice.sizes.push_back(sweep.emit(size));
    slice.strides.push_back(builder.getIndexAttr(stride));
  }
  return slice;
}

Value Restructuring::extract(const Slice &slice) {
  if (slice.isWhole)
    return op.getData();
  return tensor::ExtractSliceOp::create(
      builder, loc, op.getData(), slice.offsets, slice.sizes, slice.strides);
}

Value Restructuring::insert(Value part, const Slice &slice) {
  if (slice.isWhole)
    return part;
  return tensor::InsertSliceOp::create(builder, loc, part, op.getData(),
                                       slice.offsets, slice.sizes,
                                       slice.strides);
}

Value Restructuring::buildIsEmpty(LoopSet loops) {
  Value isEmpty =
      arith::ConstantOp::create(builder, loc, builder.getBoolAttr(false));
  for (int64_t loop : listLoops(loops)) {
    const Expr &size = structure.loopSizes[loop];
    if (proveLess(0, size))
      continue;
    Value isZero = builder.createOrFold<arith::CmpIOp>(
        loc, arith::CmpIPredicate::eq, sweep.emitValue(size),
        sweep.emitValue(0));
    isEmpty = builder.createOrFold<arith::OrIOp>(loc, isZero, isEmpty);
  }
  return isEmpty;
}
