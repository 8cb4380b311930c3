//===- Wrapper.h - A function as a scatter_entry ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_WRAPPER_H
#define SCATTER_LIB_JIT_WRAPPER_H

#include "scatter/JIT/Signature.h"
#include "llvm/IR/Function.h"
#include "llvm/Support/LogicalResult.h"

namespace mlir::scatter {

/// Adds the `scatter_entry` that calls `callee`. Fails if the passes have
/// changed the function's type.
llvm::LogicalResult buildWrapper(llvm::Function &callee,
                                 const Signature &signature,
                                 llvm::StringRef symbol);

/// Lets the host supply each allocation that is sure to be a whole result. Any
/// other result is copied to the host's buffer. `callee` must be simplified.
void allocateResultsOnHost(llvm::Function &callee, const Signature &signature);

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_WRAPPER_H
