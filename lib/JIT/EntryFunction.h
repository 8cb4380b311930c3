//===- EntryFunction.h - The function that the host calls -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_ENTRYFUNCTION_H
#define SCATTER_LIB_JIT_ENTRYFUNCTION_H

#include "mlir/IR/BuiltinOps.h"
#include "scatter/JIT/Compiler.h"

namespace mlir::scatter {

/// Finds the entry function, gives its tensors their layouts, and makes every
/// other function private.
FailureOr<Signature> prepareEntry(ModuleOp module,
                                  const CompileOptions &options);

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_ENTRYFUNCTION_H
