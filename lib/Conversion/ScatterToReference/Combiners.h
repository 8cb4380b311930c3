//===- Combiners.h - What scatter.combine means -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOREFERENCE_COMBINERS_H
#define SCATTER_LIB_CONVERSION_SCATTERTOREFERENCE_COMBINERS_H

#include "scatter/IR/NamedOps.h"

namespace mlir::scatter {

/// Replaces `op` by ops that the evaluator has, which check the operands and
/// find the place of each update, and by loops that apply the combiner there.
void spellOut(CombineOp op);

} // namespace mlir::scatter

#endif // SCATTER_LIB_CONVERSION_SCATTERTOREFERENCE_COMBINERS_H
