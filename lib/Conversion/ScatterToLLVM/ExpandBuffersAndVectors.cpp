//===- ExpandBuffersAndVectors.cpp - Down to the ops that LLVM has --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Conversion/VectorToSCF/VectorToSCF.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Transforms.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/Dialect/Vector/Transforms/VectorRewritePatterns.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/WalkPatternRewriteDriver.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/IR/Rewriting.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_EXPANDBUFFERSANDVECTORSPASS
#include "scatter/Conversion/ScatterToLLVM/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

/// Upstream would call `memrefCopy`, from the library of `mlir-runner`.
static LogicalResult expandStridedCopy(memref::CopyOp op,
                                       PatternRewriter &rewriter) {
  auto source = dyn_cast<MemRefType>(op.getSource().getType());
  auto target = dyn_cast<MemRefType>(op.getTarget().getType());
  if (!source || !target)
    return rewriter.notifyMatchFailure(op, "the rank is unknown");
  if (source.getLayout().isIdentity() && target.getLayout().isIdentity())
    return rewriter.notifyMatchFailure(op, "this is a memcpy");
  rewriter.replaceOpWithNewOp<linalg::CopyOp>(op, op.getSource(),
                                              op.getTarget());
  return success();
}

/// Upstream derives the sizes from the source's, and crashes on a group with
/// several dynamic ones.
static LogicalResult expandDynamicGroups(memref::ExpandShapeOp op,
                                         PatternRewriter &rewriter) {
  MemRefType type = op.getResultType();
  SmallVector<ReassociationIndices, 4> groups = op.getReassociationIndices();
  if (llvm::none_of(groups, [&](ArrayRef<int64_t> group) {
        return llvm::count_if(group, [&](int64_t dim) {
                 return type.isDynamicDim(dim);
               }) > 1;
      }))
    return rewriter.notifyMatchFailure(op, "upstream handles this");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto layout = memref::ExtractStridedMetadataOp::create(b, op.getSrc());
  SmallVector<OpFoldResult> sizes = op.getMixedOutputShape();
  auto [staticStrides, staticOffset] = type.getStridesAndOffset();
  auto asInType = [&](int64_t fixed, Value value) {
    return ShapedType::isDynamic(fixed) ? OpFoldResult(value)
                                        : b.getIndexAttr(fixed);
  };
  SmallVector<OpFoldResult> strides(sizes.size());
  for (auto [group, sourceStride] : llvm::zip(groups, layout.getStrides())) {
    Value stride = sourceStride;
    for (int64_t dim : llvm::reverse(group)) {
      strides[dim] = asInType(staticStrides[dim], stride);
      stride = arith::MulIOp::create(
          b, stride,
          getValueOrCreateConstantIndexOp(b, b.getLoc(), sizes[dim]));
    }
  }
  rewriter.replaceOpWithNewOp<memref::ReinterpretCastOp>(
      op, type, layout.getBaseBuffer(),
      asInType(staticOffset, layout.getOffset()), sizes, strides);
  return success();
}

/// Compares lanes in 32 bits, but clamps the bound first, which may need 64.
static LogicalResult expandCreateMask(vector::CreateMaskOp op,
                                      PatternRewriter &rewriter) {
  VectorType type = op.getType();
  if (type.getRank() != 1 || type.isScalable())
    return rewriter.notifyMatchFailure(op, "not a fixed 1-D mask");
  ImplicitLocOpBuilder b(op.getLoc(), rewriter);
  auto lanes = static_cast<int32_t>(type.getNumElements());
  Value bound = arith::MaxSIOp::create(b, op.getOperand(0), buildIndex(b, 0));
  bound = arith::MinSIOp::create(b, bound, buildIndex(b, lanes));
  bound = arith::IndexCastOp::create(b, b.getI32Type(), bound);
  Value steps = arith::ConstantOp::create(
      b, b.getI32VectorAttr(llvm::to_vector(llvm::seq(lanes))));
  rewriter.replaceOpWithNewOp<arith::CmpIOp>(
      op, arith::CmpIPredicate::slt, steps,
      vector::BroadcastOp::create(b, steps.getType(), bound));
  return success();
}

static void populateVectorPatterns(RewritePatternSet &patterns) {
  using namespace mlir::vector;
  patterns.add(expandCreateMask, /*benefit=*/2);
  populateVectorBitCastLoweringPatterns(patterns);
  populateVectorBroadcastLoweringPatterns(patterns);
  populateVectorContractLoweringPatterns(patterns, VectorContractLowering::Dot);
  populateVectorGatherLoweringPatterns(patterns);
  populateVectorInsertExtractStridedSliceTransforms(patterns);
  populateVectorInterleaveLoweringPatterns(patterns);
  populateVectorMaskMaterializationPatterns(patterns,
                                            /*force32BitVectorIndices=*/false);
  populateVectorMaskOpLoweringPatterns(patterns);
  populateVectorMultiReductionLoweringPatterns(
      patterns, VectorMultiReductionLowering::InnerReduction);
  populateVectorRankReducingFMAPattern(patterns);
  populateVectorShapeCastLoweringPatterns(patterns);
  populateVectorStepLoweringPatterns(patterns);
  populateVectorToSCFConversionPatterns(
      patterns, VectorTransferToSCFOptions().enableFullUnroll());
  populateVectorTransferLoweringPatterns(patterns, /*maxTransferRank=*/1);
  populateVectorTransferPermutationMapLoweringPatterns(patterns);
  populateVectorTransposeLoweringPatterns(patterns,
                                          VectorTransposeLowering::EltWise);
}

namespace {
struct ExpandBuffersAndVectorsPass
    : scatter::impl::ExpandBuffersAndVectorsPassBase<
          ExpandBuffersAndVectorsPass> {
  void runOnOperation() override {
    // First, since upstream's patterns on the users of such an op crash too.
    RewritePatternSet first(&getContext());
    first.add(expandDynamicGroups);
    walkAndApplyPatterns(getOperation(), std::move(first));

    RewritePatternSet patterns(&getContext());
    patterns.add(expandStridedCopy);
    memref::populateExpandOpsPatterns(patterns);
    memref::populateExpandReallocPatterns(patterns);
    memref::populateExpandStridedMetadataPatterns(patterns);
    populateVectorPatterns(patterns);
    // What fails to expand is reported by the final conversion.
    (void)applyPatternsGreedily(
        getOperation(), std::move(patterns),
        GreedyRewriteConfig().setRegionSimplificationLevel(
            GreedySimplifyRegionLevel::Disabled));
  }
};
} // namespace
