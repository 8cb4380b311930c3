//===- ReturnedArguments.h - Results that are arguments ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_TRANSFORMS_RETURNEDARGUMENTS_H
#define SCATTER_LIB_TRANSFORMS_RETURNEDARGUMENTS_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::scatter {

/// Removes each memref result of a private function that is always one of its
/// arguments. A caller that did not know would copy it to return it.
void dropReturnedArguments(ModuleOp module);

} // namespace mlir::scatter

#endif // SCATTER_LIB_TRANSFORMS_RETURNEDARGUMENTS_H
