//===- Binary.h - Kernels compiled ahead of time ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_GPU_BINARY_H
#define SCATTER_GPU_BINARY_H

#include "mlir/IR/BuiltinOps.h"

namespace mlir::scatter {

enum class KernelFormat : uint8_t {
  Ptx,
  Cubin,
  /// AMD GPU assembly, by way of ROCDL.
  AmdIsa
};

struct GpuBinary {
  std::string image;
  /// The host program that launches the kernels, as JSON.
  std::string manifest;
};

/// Compiles a module of named ops for `arch`, such as `sm_80` or `gfx942`. An
/// empty `entry` means `main`, or else the only public function. Changes
/// `module`, and emits a diagnostic on failure.
FailureOr<GpuBinary> compileForGpu(ModuleOp module, KernelFormat format,
                                   StringRef arch, StringRef entry);

/// The same, with the bitcode that a `Simulator` runs as the image.
FailureOr<GpuBinary> compileForSimulator(ModuleOp module, StringRef entry);

/// The folder of the CUDA toolkit, or an empty string: `CUDA_HOME` or
/// `CUDA_PATH`, else the one whose `ptxas` is on the path or in its usual
/// place.
std::string findCudaToolkit();

/// The toolkit's math library, which may be linked into the kernels. Empty if
/// there is none.
std::string readLibdevice();

} // namespace mlir::scatter

#endif // SCATTER_GPU_BINARY_H
