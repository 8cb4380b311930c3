//===- CudaDriver.h - The part of cuda.h that we use ------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_CUDADRIVER_H
#define SCATTER_LIB_RUNTIME_CUDADRIVER_H

#include <cstddef>
#include <cstdint>

// Declared here so that building needs no CUDA toolkit. The tests call a mock
// driver that is built on the real cuda.h.
namespace mlir::scatter::cuda {

using Result = int;
using Handle = void *;
using Pointer = unsigned long long;

inline constexpr Result kSuccess = 0;
inline constexpr Result kOutOfMemory = 2;
inline constexpr Result kNotReady = 600;
inline constexpr int kComputeCapabilityMajor = 75, kHasMemoryPools = 115;
inline constexpr unsigned kEventWithoutTiming = 2, kHostMemoryMapped = 2;
inline constexpr uintptr_t kPerThreadStream = 2;
inline constexpr int kReleaseThreshold = 4;

struct PoolProperties {
  int allocationType = 1; // Pinned.
  int handleTypes = 0;
  int locationType = 1; // A device.
  int ordinal = 0;
  unsigned char reserved[72] = {};
};

// X(name, exported symbol, parameters)
#define SCATTER_CUDA_FUNCTIONS(X)                                              \
  X(cuGetErrorString, cuGetErrorString, (Result, const char **))               \
  X(cuInit, cuInit, (unsigned))                                                \
  X(cuDeviceGet, cuDeviceGet, (int *, int))                                    \
  X(cuDeviceGetAttribute, cuDeviceGetAttribute, (int *, int, int))             \
  X(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRetain, (Handle *, int))       \
  X(cuCtxPushCurrent, cuCtxPushCurrent_v2, (Handle))                           \
  X(cuCtxPopCurrent, cuCtxPopCurrent_v2, (Handle *))                           \
  X(cuModuleLoadData, cuModuleLoadData, (Handle *, const void *))              \
  X(cuModuleGetFunction, cuModuleGetFunction,                                  \
    (Handle *, Handle, const char *))                                          \
  X(cuMemPoolCreate, cuMemPoolCreate, (Handle *, const PoolProperties *))      \
  X(cuMemPoolSetAttribute, cuMemPoolSetAttribute, (Handle, int, void *))       \
  X(cuMemAllocFromPoolAsync, cuMemAllocFromPoolAsync,                          \
    (Pointer *, size_t, Handle, Handle))                                       \
  X(cuMemFreeAsync, cuMemFreeAsync, (Pointer, Handle))                         \
  X(cuMemcpyHtoDAsync, cuMemcpyHtoDAsync_v2,                                   \
    (Pointer, const void *, size_t, Handle))                                   \
  X(cuMemcpyDtoHAsync, cuMemcpyDtoHAsync_v2,                                   \
    (void *, Pointer, size_t, Handle))                                         \
  X(cuMemcpyDtoDAsync, cuMemcpyDtoDAsync_v2,                                   \
    (Pointer, Pointer, size_t, Handle))                                        \
  X(cuMemHostAlloc, cuMemHostAlloc, (void **, size_t, unsigned))               \
  X(cuCtxSynchronize, cuCtxSynchronize, ())                                    \
  X(cuStreamIsCapturing, cuStreamIsCapturing, (Handle, int *))                 \
  X(cuStreamWaitEvent, cuStreamWaitEvent, (Handle, Handle, unsigned))          \
  X(cuEventCreate, cuEventCreate, (Handle *, unsigned))                        \
  X(cuEventRecord, cuEventRecord, (Handle, Handle))                            \
  X(cuEventQuery, cuEventQuery, (Handle))                                      \
  X(cuEventDestroy, cuEventDestroy_v2, (Handle))                               \
  X(cuStreamSynchronize, cuStreamSynchronize, (Handle))                        \
  X(cuLaunchKernel, cuLaunchKernel,                                            \
    (Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,       \
     unsigned, Handle, void **, void **))

struct Driver {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define SCATTER_DECLARE(name, symbol, parameters) Result(*name) parameters;
  SCATTER_CUDA_FUNCTIONS(SCATTER_DECLARE)
#undef SCATTER_DECLARE
};

} // namespace mlir::scatter::cuda

#endif // SCATTER_LIB_RUNTIME_CUDADRIVER_H
