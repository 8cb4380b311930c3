//===- Cuda.h - A thin shim over the CUDA driver ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_GPU_CUDA_H
#define SCATTER_GPU_CUDA_H

#include "scatter/GPU/Device.h"

namespace mlir::scatter {

/// A `scatter_cuda` as a `Device`.
class CudaStream final : public Device {
public:
  /// Opens `libcuda` on first use: the file that `MLIR_SCATTER_LIBCUDA` names,
  /// or else `libcuda.so.1`. `stream` is a `CUstream`; 0 is the default one.
  static llvm::Expected<std::unique_ptr<CudaStream>> open(int ordinal,
                                                          uintptr_t stream);
  CudaStream(const CudaStream &) = delete;
  CudaStream &operator=(const CudaStream &) = delete;
  ~CudaStream() override { scatter_cuda_close(cuda); }

  llvm::Expected<void *> allocate(size_t bytes) override;
  llvm::Error deallocate(void *memory) override;
  llvm::Error upload(void *target, const void *source, size_t bytes) override;
  llvm::Error download(void *target, const void *source, size_t bytes) override;
  llvm::Error launch(const KernelLaunch &launch) override;

  llvm::Error copy(void *target, const void *source, size_t bytes);
  llvm::Error synchronize();
  /// Frees, in stream order, whatever is still allocated.
  void deallocateAll();
  /// Hands one allocation to a new object for the same stream, so that it can
  /// outlive the others.
  std::unique_ptr<CudaStream> split(void *memory);

private:
  explicit CudaStream(scatter_cuda *cuda) : cuda(cuda) {}

  scatter_cuda *cuda;
};

} // namespace mlir::scatter

#endif // SCATTER_GPU_CUDA_H
