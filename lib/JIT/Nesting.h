//===- Nesting.h - How deep MLIR text may be --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_NESTING_H
#define SCATTER_LIB_JIT_NESTING_H

#include "llvm/Support/Error.h"

namespace mlir::scatter {

/// Refuses text on which MLIR's parser or printer would recurse without bound.
llvm::Error checkNesting(llvm::StringRef text);

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_NESTING_H
