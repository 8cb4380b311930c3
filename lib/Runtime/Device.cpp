//===- Device.cpp - What compiled code asks of a GPU ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Device.h"

#include <cstring>
#include <utility>

using namespace scatter_rt;

static thread_local const DeviceCalls *current = nullptr;

const DeviceCalls *scatter_rt::exchangeDevice(const DeviceCalls *device) {
  return std::exchange(current, device);
}

static const DeviceCalls &getDevice() {
  if (!current)
    scatter_rt_raise(SCATTER_VALUE_ERROR, "GPU code ran with no device");
  return *current;
}

template <typename Function, typename... Arguments>
static void submit(Function DeviceCalls::*function, Arguments... arguments) {
  const DeviceCalls &device = getDevice();
  if (int32_t status = (device.*function)(device.self, arguments...)) {
    char message[sizeof(scatter_error::message)];
    memcpy(message, scatter_rt_error_message(), sizeof(message));
    scatter_rt_raise(status, "{s}", message);
  }
}

void *scatter_gpu_allocate(const uint64_t *factors, uint64_t numFactors) {
  uint64_t bytes = 1;
  for (uint64_t i = 0; i < numFactors; ++i)
    if (__builtin_mul_overflow(bytes, factors[i], &bytes))
      bytes = UINT64_MAX;
  void *memory = nullptr;
  if (bytes <= INT64_MAX)
    submit(&DeviceCalls::allocate, bytes, &memory);
  if (!memory)
    scatter_rt_raise(SCATTER_MEMORY_ERROR,
                     "cannot allocate {u} bytes on the GPU", bytes);
  return memory;
}

void scatter_gpu_deallocate(void *memory) {
  submit(&DeviceCalls::deallocate, memory);
}

void scatter_gpu_upload(void *target, const void *source, uint64_t bytes) {
  submit(&DeviceCalls::upload, target, source, bytes);
}

void scatter_gpu_download(void *target, const void *source, uint64_t bytes) {
  submit(&DeviceCalls::download, target, source, bytes);
}

void scatter_gpu_launch(const char *image, uint64_t imageBytes,
                        uint64_t imageHash, const char *name, uint64_t *words,
                        uint64_t numWords) {
  submit(&DeviceCalls::launch,
         Launch{image, imageBytes, imageHash, name, words, numWords});
}

void *scatter_gpu_constant(const void *source, uint64_t bytes, uint64_t hash) {
  void *memory = nullptr;
  if (getDevice().keep) {
    submit(&DeviceCalls::keep, source, bytes, hash, &memory);
    return memory;
  }
  memory = scatter_gpu_allocate(&bytes, 1);
  scatter_gpu_upload(memory, source, bytes);
  return memory;
}

void *scatter_gpu_status() {
  const DeviceCalls &device = getDevice();
  if (!device.getDeferredError)
    scatter_rt_raise(SCATTER_VALUE_ERROR, "this device cannot defer checks");
  return device.getDeferredError(device.self);
}
