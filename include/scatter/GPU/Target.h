//===- Target.h - The GPU targets of the JIT --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_GPU_TARGET_H
#define SCATTER_GPU_TARGET_H

#include "scatter/Pipelines/Pipelines.h"

namespace mlir::scatter {

enum class GpuTarget : uint8_t { Cuda, Simulator };

/// Named ops to host code in the LLVM dialect, with the kernels embedded. Its
/// memrefs are device memory, and it must run inside a `DeviceScope`.
void buildGpuTargetPipeline(OpPassManager &pm, GpuTarget target,
                            const PipelineOptions &options);

/// The functions that such host code calls, for a JIT to define.
ArrayRef<std::pair<StringRef, void *>> getGpuRuntimeSymbols();

} // namespace mlir::scatter

#endif // SCATTER_GPU_TARGET_H
