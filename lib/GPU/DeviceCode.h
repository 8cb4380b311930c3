//===- DeviceCode.h - From gpu.module to an image ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_GPU_DEVICECODE_H
#define SCATTER_LIB_GPU_DEVICECODE_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Pass/PassManager.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"
#include "scatter/GPU/Binary.h"

namespace mlir::scatter {

enum class GpuVendor : uint8_t { Nvidia, Amd };

/// Whether LLVM knows `arch`, and it is recent enough.
bool isKnownArch(GpuVendor vendor, StringRef arch);
/// The same, with a diagnostic.
LogicalResult checkArch(Location loc, GpuVendor vendor, StringRef arch);

/// Takes each `gpu.module` to the LLVM dialect with NVVM or ROCDL.
void buildDevicePipeline(OpPassManager &pm, GpuVendor vendor,
                         StringRef arch = "");

/// What the two functions below need in their context.
void registerDeviceTranslations(DialectRegistry &registry);

/// Compiles a module that the device pipeline has lowered.
FailureOr<std::string> serializeKernels(gpu::GPUModuleOp kernels,
                                        KernelFormat format, StringRef arch);

/// The NVVM bitcode that `serializeKernels` would start from.
FailureOr<std::string> serializeForSimulator(gpu::GPUModuleOp kernels);

} // namespace mlir::scatter

#endif // SCATTER_LIB_GPU_DEVICECODE_H
