//===- Tensor.cpp - tensor.scatter and tensor.gather ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "Windows.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scatter/Conversion/ForeignToScatter/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTTENSORTOSCATTERPASS
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

/// The values keep each indexed dimension with a size of 1, or keep none.
static WindowDims describe(RankedTensorType data, RankedTensorType indices,
                           RankedTensorType values, ArrayRef<int64_t> indexed) {
  WindowDims dims;
  dims.indexVectorDim = indices.getRank() - 1;
  dims.wholeWindows = true;
  llvm::append_range(dims.startDims, indexed);
  llvm::append_range(dims.windowDims,
                     llvm::seq(dims.indexVectorDim, values.getRank()));
  if (values.getRank() - dims.indexVectorDim != data.getRank())
    dims.collapsedDims = dims.startDims;
  return dims;
}

static Replacements convert(Converter &b, tensor::ScatterOp op) {
  Access access;
  access.unique = op.getUnique();
  return buildWindowScatter(b,
                            describe(op.getDestType(), op.getIndicesType(),
                                     op.getSourceType(), op.getScatterDims()),
                            access, op.getDest(), op.getIndices(),
                            op.getSource(),
                            /*partialWindows=*/false);
}

static Replacements convert(Converter &b, tensor::GatherOp op) {
  MixedShape sliceSizes = getMixedShape(b, op.getSource());
  for (int64_t dim : op.getGatherDims())
    sliceSizes[dim] = b.getIndexAttr(1);
  return asReplacements(buildWindowGather(
      b,
      describe(op.getSourceType(), op.getIndicesType(), op.getResultType(),
               op.getGatherDims()),
      Bounds::Error, op.getSource(), op.getIndices(), sliceSizes));
}

static Replacements convertTensorOp(Converter &b) {
  auto scatter = dyn_cast<tensor::ScatterOp>(b.op);
  return scatter ? convert(b, scatter)
                 : convert(b, cast<tensor::GatherOp>(b.op));
}

namespace {
struct ConvertTensorToScatter
    : scatter::impl::ConvertTensorToScatterPassBase<ConvertTensorToScatter> {
  void runOnOperation() override {
    getOperation()->walk([](Operation *op) {
      if (isa<tensor::ScatterOp, tensor::GatherOp>(op))
        (void)replaceOrRemark(op, convertTensorOp);
    });
  }
};
} // namespace
