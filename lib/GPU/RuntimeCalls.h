//===- RuntimeCalls.h - How host code reaches a Device ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_GPU_RUNTIMECALLS_H
#define SCATTER_LIB_GPU_RUNTIMECALLS_H

#include "mlir/IR/BuiltinOps.h"
#include "scatter/GPU/Target.h"

namespace mlir::scatter {

// The runtime defines these. Every argument and result is 64 bits wide.
inline constexpr StringLiteral kAllocateFn = "scatter_gpu_allocate";
inline constexpr StringLiteral kDeallocateFn = "scatter_gpu_deallocate";
inline constexpr StringLiteral kUploadFn = "scatter_gpu_upload";
inline constexpr StringLiteral kDownloadFn = "scatter_gpu_download";
inline constexpr StringLiteral kLaunchFn = "scatter_gpu_launch";
inline constexpr StringLiteral kConstantFn = "scatter_gpu_constant";
inline constexpr StringLiteral kStatusFn = "scatter_gpu_status";

/// Compiles each `gpu.module` into a constant, and turns the host's GPU ops
/// into calls of the functions above.
std::unique_ptr<Pass> createGpuToRuntimeCallsPass(GpuTarget target,
                                                  StringRef arch);

} // namespace mlir::scatter

#endif // SCATTER_LIB_GPU_RUNTIMECALLS_H
