//===- ScatterToSCF.h - Scalar loop nests -----------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H
#define SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H

#include "scatter/IR/KernelOps.h"

namespace mlir::scatter {

/// Replaces `op`, which is on memrefs, by a sequential loop nest.
void lowerToLoops(GenericOp op);

/// Reports the first op under `root` that is still named or on tensors.
LogicalResult verifyKernelForm(Operation *root);

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOSCF_SCATTERTOSCF_H
