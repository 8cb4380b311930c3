//===- Patterns.h - The canonicalization patterns, by file ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_IR_PATTERNS_H
#define SCATTER_LIB_IR_PATTERNS_H

#include "scatter/IR/Rewriting.h"

namespace mlir::scatter::patterns {

// Canonicalize.cpp
LogicalResult reuseEqualOp(Operation *op, PatternRewriter &rewriter);
template <typename OpTy>
LogicalResult reuseEqual(OpTy op, PatternRewriter &rewriter) {
  return reuseEqualOp(op, rewriter);
}

// ConstantFolding.cpp
LogicalResult foldConstantOperands(IndexedOpInterface op,
                                   PatternRewriter &rewriter);
LogicalResult foldConstantWindow(WindowOp op, PatternRewriter &rewriter);

// CanonicalizeConstants.cpp
LogicalResult resolveConstantIndices(IndexedOpInterface op,
                                     PatternRewriter &rewriter);
LogicalResult joinConstantChain(IndexedOpInterface op,
                                PatternRewriter &rewriter);

// CanonicalizeLayout.cpp
LogicalResult turnSingleKeysIntoRows(IndexedOpInterface op,
                                     PatternRewriter &rewriter);
LogicalResult turnBroadcastIntoRows(IndexedOpInterface op,
                                    PatternRewriter &rewriter);
LogicalResult foldReshapesIntoRows(IndexedOpInterface op,
                                   PatternRewriter &rewriter);
void populateTransposePatterns(RewritePatternSet &patterns);

} // namespace mlir::scatter::patterns

#endif // SCATTER_LIB_IR_PATTERNS_H
