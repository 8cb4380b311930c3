//===- HostCode.h - Keep the host out of device memory ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_HOSTCODE_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_HOSTCODE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::scatter::to_gpu {

/// Moves the loads and stores outside `scatter.generic` and `gpu.launch`, with
/// the loops around them, into kernels, and copies constants to the device.
/// Fails at any other op that would touch a memref on the host.
LogicalResult moveAccessesToDevice(func::FuncOp function);

/// Leaves the host only integer arithmetic. What only kernels use stays, since
/// outlining copies it into them.
void moveFloatsToDevice(func::FuncOp function);

/// Replaces `memref.alloc` and `memref.dealloc` by those of the GPU dialect.
void allocateOnDevice(func::FuncOp function);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_HOSTCODE_H
