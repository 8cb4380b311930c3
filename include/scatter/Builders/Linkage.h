//===- Linkage.h - Functions that a lowering adds ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_LINKAGE_H
#define SCATTER_BUILDERS_LINKAGE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace mlir::scatter {

/// A function that is only private still becomes a global symbol, and clashes
/// with its twin in another object. The LLVM dialect must be loaded.
inline void makeInternal(func::FuncOp function) {
  function.setPrivate();
  function->setAttr(
      "llvm.linkage",
      LLVM::LinkageAttr::get(function.getContext(), LLVM::Linkage::Internal));
}

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_LINKAGE_H
