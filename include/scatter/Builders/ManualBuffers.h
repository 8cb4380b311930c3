//===- ManualBuffers.h - Scratch that frees itself --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_BUILDERS_MANUALBUFFERS_H
#define SCATTER_BUILDERS_MANUALBUFFERS_H

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"

namespace mlir::scatter {

/// Tells upstream's deallocation, which the user may run later, to leave an
/// allocation or a deallocation alone.
inline void markSelfManaged(Operation *op) {
  op->setDiscardableAttr(
      bufferization::BufferizationDialect::kManualDeallocation,
      UnitAttr::get(op->getContext()));
}

} // namespace mlir::scatter

#endif // SCATTER_BUILDERS_MANUALBUFFERS_H
