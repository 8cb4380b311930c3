//===- Device.h - Where compiled code meets a GPU ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_RUNTIME_DEVICE_H
#define SCATTER_RUNTIME_DEVICE_H

#include "scatter/Runtime/Cuda.h"

namespace scatter_rt {

/// What a kernel leaves of an error that the host did not wait for.
struct DeferredError {
  /// A `scatter_status`.
  int64_t status;
  int64_t values[SCATTER_MAX_ERROR_VALUES];
  /// As for `scatter_rt_raise`.
  char format[1016];
};

struct Launch {
  /// PTX with a final NUL, or the simulator's bitcode.
  const char *image;
  uint64_t imageBytes, imageHash;
  const char *name;
  /// The sizes of the grid and of a block, then one parameter in each word.
  uint64_t *words;
  uint64_t numWords;
};

/// An ordered queue of work. Each function returns a status, and sets the
/// thread's last error if that is not 0.
struct DeviceCalls {
  void *self;
  int32_t (*allocate)(void *self, uint64_t bytes, void **memory);
  int32_t (*deallocate)(void *self, void *memory);
  int32_t (*upload)(void *self, void *target, const void *source,
                    uint64_t bytes);
  int32_t (*download)(void *self, void *target, const void *source,
                      uint64_t bytes);
  int32_t (*launch)(void *self, const Launch &launch);
  /// A lasting copy of a constant, which `deallocate` ignores. Optional.
  int32_t (*keep)(void *self, const void *source, uint64_t bytes, uint64_t hash,
                  void **memory) = nullptr;
  /// Memory that both kernels and the host can reach. Optional.
  DeferredError *(*getDeferredError)(void *self) = nullptr;
};

const DeviceCalls &getDeviceCalls(scatter_cuda *cuda);

/// Sets the device of this thread's compiled code, and returns the last one.
const DeviceCalls *exchangeDevice(const DeviceCalls *device);

/// Sets the thread's last error as `scatter_rt_raise` would, and returns
/// `status`.
int32_t fail(int32_t status, const char *format, ...);

} // namespace scatter_rt

// What compiled code calls. A failure ends the call.
extern "C" {
void *scatter_gpu_allocate(const uint64_t *factors, uint64_t numFactors);
void scatter_gpu_deallocate(void *memory);
void scatter_gpu_upload(void *target, const void *source, uint64_t bytes);
void scatter_gpu_download(void *target, const void *source, uint64_t bytes);
void scatter_gpu_launch(const char *image, uint64_t imageBytes,
                        uint64_t imageHash, const char *name, uint64_t *words,
                        uint64_t numWords);
void *scatter_gpu_constant(const void *source, uint64_t bytes, uint64_t hash);
void *scatter_gpu_status();
}

#endif // SCATTER_RUNTIME_DEVICE_H
