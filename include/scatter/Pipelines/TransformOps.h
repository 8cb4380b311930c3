//===- TransformOps.h - The stages, on handles ------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_TRANSFORMOPS_H
#define SCATTER_PIPELINES_TRANSFORMOPS_H

#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"

#define GET_OP_CLASSES
#include "scatter/Pipelines/TransformOps.h.inc"

namespace mlir::scatter {

/// Adds the `transform.scatter` ops to the transform dialect.
void registerTransformDialectExtension(DialectRegistry &registry);

} // namespace mlir::scatter

#endif // SCATTER_PIPELINES_TRANSFORMOPS_H
