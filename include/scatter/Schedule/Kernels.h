//===- Kernels.h - What the stages do to kernels ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_KERNELS_H
#define SCATTER_SCHEDULE_KERNELS_H

#include "scatter/Builders/Emit.h"
#include "scatter/IR/ScheduleOps.h"

namespace mlir::scatter {

/// Reports the first op under `root` that is still named or on tensors.
LogicalResult verifyKernelForm(Operation *root);

/// Does what `scatter-form-kernels` does.
void formKernels(Operation *root);

/// Groups `op`, which is on a strided memref and in no kernel, with the maps
/// around it.
KernelOp formKernel(GenericOp op);

/// Puts each `scatter.generic` under `root` that is in no kernel into one of
/// its own, and returns all kernels.
SmallVector<KernelOp> wrapInKernels(Operation *root);

/// Replaces `op` by its parts, one after another.
void dissolve(KernelOp op);

/// Sets the flag that a kernel has as `dropped`. Several tasks may at once.
void emitSetFlag(Emitter &e, Value flag);

/// Does what `scatter-guard-keys` does.
void guardKeys(Operation *root);

/// Replaces `op` by a call of the cost model.
void expandChoose(ChooseOp op);

/// Replaces `op` by scalar code. It starts at the key `first`, with `count`
/// positions listed already.
void expandCompact(CompactOp op, Term first = 0, Value count = nullptr);

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_KERNELS_H
