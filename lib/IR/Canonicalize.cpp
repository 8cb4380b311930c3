//===- Canonicalize.cpp - Local rewrites of scatters and gathers ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/NamedOps.h"

using namespace mlir;
using namespace mlir::scatter;

void NdOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void ElementsOp::getCanonicalizationPatterns(RewritePatternSet &,
                                             MLIRContext *) {}
void RowsOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {}
void GatherNdOp::getCanonicalizationPatterns(RewritePatternSet &,
                                             MLIRContext *) {}
void GatherElementsOp::getCanonicalizationPatterns(RewritePatternSet &,
                                                   MLIRContext *) {}
void GatherRowsOp::getCanonicalizationPatterns(RewritePatternSet &,
                                               MLIRContext *) {}
void WindowOp::getCanonicalizationPatterns(RewritePatternSet &, MLIRContext *) {
}
