//===- ReferenceElement.h - Types for the evaluator -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_REFERENCEELEMENT_H
#define SCATTER_IR_REFERENCEELEMENT_H

#include "mlir/IR/Types.h"
#include "scatter/Reference/Evaluator.h"

namespace mlir::scatter {

/// The reference evaluator's name for an element type that the ops accept.
reference::Element getReferenceElement(Type type);

} // namespace mlir::scatter

#endif // SCATTER_IR_REFERENCEELEMENT_H
