//===- FoldBroadcasts.cpp - Dimensions of stride 0 in kernels -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/Rewriting.h"
#include "scatter/Views/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_SCATTERFOLDBROADCASTS
#include "scatter/Views/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static SmallVector<unsigned> getBroadcastDims(Value buffer) {
  auto type = dyn_cast<MemRefType>(buffer.getType());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (!type || failed(type.getStridesAndOffset(strides, offset)))
    return {};
  return llvm::filter_to_vector(llvm::seq<unsigned>(strides.size()),
                                [&](unsigned dim) { return !strides[dim]; });
}

static void foldReads(GenericOp op) {
  Value zero;
  op.walk([&](memref::LoadOp load) {
    if (load.getMemRef() == op.getDest())
      return;
    for (unsigned dim : getBroadcastDims(load.getMemRef())) {
      if (!zero) {
        OpBuilder builder(op);
        zero = buildIndex(builder, op.getLoc(), 0);
      }
      load.getIndicesMutable()[dim].set(zero);
    }
  });
}

/// The first bad index is at position 0 of every broadcast dimension, so the
/// error keeps its text.
static void narrowCheck(CheckOp op) {
  Value indices = op.getIndices();
  SmallVector<unsigned> dims = getBroadcastDims(indices);
  if (op.getTuples())
    llvm::erase(dims, op.getIndices().getType().getRank() - 1);
  if (dims.empty() ||
      llvm::is_contained(op.getIndices().getType().getShape(), 0))
    return;

  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<OpFoldResult> sizes =
      memref::getMixedSizes(b, op.getLoc(), indices);
  Value one = buildIndex(b, 1);
  for (unsigned dim : dims)
    sizes[dim] = getAsOpFoldResult(b.createOrFold<arith::MinUIOp>(
        getValueOrCreateConstantIndexOp(b, op.getLoc(), sizes[dim]), one));
  SmallVector<OpFoldResult> offsets(sizes.size(), b.getIndexAttr(0)),
      steps(sizes.size(), b.getIndexAttr(1));
  op.getIndicesMutable().assign(
      memref::SubViewOp::create(b, indices, offsets, sizes, steps));
}

/// The type of a collapse forgets the stride of a dimension of dynamic size. A
/// subview that drops the same unit dimensions keeps it.
static void keepStrides(memref::CollapseShapeOp op) {
  MemRefType source = op.getSrcType();
  if (op.getType().getLayout().isIdentity() ||
      llvm::is_contained(source.getShape(), 0))
    return;
  auto [sourceStrides, offset] = source.getStridesAndOffset();
  SmallVector<int64_t> strides;
  for (ReassociationIndices group : op.getReassociationIndices()) {
    llvm::erase_if(group,
                   [&](int64_t dim) { return source.getDimSize(dim) == 1; });
    // Upstream takes the first unit dimensions to be the dropped ones.
    if (group.size() != 1 ||
        source.getRank() - group.front() !=
            op.getType().getRank() - static_cast<int64_t>(strides.size()))
      return;
    strides.push_back(sourceStrides[group.front()]);
  }
  MemRefType type =
      MemRefType::Builder(op.getType())
          .setLayout(StridedLayoutAttr::get(op.getContext(), offset, strides));
  if (type == op.getType())
    return;
  ImplicitLocOpBuilder b(op.getLoc(), op);
  SmallVector<OpFoldResult> offsets(source.getRank(), b.getIndexAttr(0)),
      steps(source.getRank(), b.getIndexAttr(1));
  Value view = memref::SubViewOp::create(
      b, type, op.getSrc(), offsets,
      memref::getMixedSizes(b, op.getLoc(), op.getSrc()), steps);
  op.getResult().replaceUsesWithIf(view, [](OpOperand &use) {
    return isa<memref::LoadOp, CheckOp, GenericOp, SortOp>(use.getOwner());
  });
}

namespace {
struct FoldBroadcasts
    : scatter::impl::ScatterFoldBroadcastsBase<FoldBroadcasts> {
  void runOnOperation() override {
    getOperation()->walk(keepStrides);
    getOperation()->walk(foldReads);
    getOperation()->walk(narrowCheck);
  }
};
} // namespace
