//===- ExternalModels.h - Upstream interfaces for our ops -------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_INTERFACES_EXTERNALMODELS_H
#define SCATTER_INTERFACES_EXTERNALMODELS_H

#include "mlir/IR/DialectRegistry.h"

namespace mlir::scatter {

void registerBufferizationModels(DialectRegistry &registry);
/// From LLVM 22 on.
void registerShardingModels(DialectRegistry &registry);
void registerTilingModels(DialectRegistry &registry);
void registerValueBoundsModels(DialectRegistry &registry);

} // namespace mlir::scatter

#endif // SCATTER_INTERFACES_EXTERNALMODELS_H
