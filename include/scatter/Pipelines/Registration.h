//===- Registration.h - One call for every host -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_REGISTRATION_H
#define SCATTER_PIPELINES_REGISTRATION_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::scatter {

/// Adds the scatter dialect and its models of upstream interfaces.
void registerScatterDialect(DialectRegistry &registry);

/// Registers every pass and pipeline. Safe to call more than once.
void registerScatterPasses();

} // namespace mlir::scatter

#endif // SCATTER_PIPELINES_REGISTRATION_H
