//===- CudaContext.h - What the streams of one GPU share --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_CUDACONTEXT_H
#define SCATTER_LIB_RUNTIME_CUDACONTEXT_H

#include "CudaDriver.h"
#include "scatter/Runtime/Device.h"

#include <cstdlib>
#include <pthread.h>

namespace mlir::scatter::cuda {

/// Returns from the enclosing function if the driver reports an error.
#define CUDA_TRY(driver, name, ...)                                            \
  do {                                                                         \
    if (Result result = (driver).name(__VA_ARGS__))                            \
      return describe(driver, #name, result);                                  \
  } while (false)

/// Sets the thread's last error, and returns `SCATTER_GPU_ERROR`.
int32_t describe(const Driver &driver, const char *call, Result result);
int32_t failForHostMemory();

/// Handles by a hash. Entries are never removed.
class HandleTable {
public:
  Handle find(uint64_t key) const;
  /// False if the host is out of memory.
  bool add(uint64_t key, Handle handle);

private:
  struct Entry {
    uint64_t key;
    Handle handle;
    Entry *next;
  };
  static constexpr size_t kBuckets = 1024;
  Entry *buckets[kBuckets];
};

/// Never destroyed: results may be freed while the process exits. All zeros is
/// its first state.
struct Context {
  static int32_t get(int32_t ordinal, Context *&context);

  /// With this context current.
  int32_t getFunction(const scatter_rt::Launch &launch, Handle &function);
  /// Streams past the number of records share them.
  scatter_rt::DeferredError &getDeferredError(Handle stream);
  /// Reports and clears the error of `stream`, or of any if that is null.
  int32_t takeDeferredError(const Handle *stream);

  static constexpr size_t kNumErrors = 256;

  Driver driver;
  Handle handle, pool;
  /// In host memory that kernels can write, for the first `numStreams` streams.
  scatter_rt::DeferredError *errors;
  Handle streams[kNumErrors];
  size_t numStreams;
  /// Guards the streams and the tables.
  pthread_mutex_t mutex;
  HandleTable modules, functions, constants;
};

/// While it lives, `context` is current. Then the caller's is again.
class Current {
public:
  explicit Current(Context &context)
      : driver(context.driver),
        isPushed(driver.cuCtxPushCurrent(context.handle) == kSuccess) {}
  Current(const Current &) = delete;
  Current &operator=(const Current &) = delete;
  ~Current() {
    if (Handle popped = nullptr; isPushed)
      driver.cuCtxPopCurrent(&popped);
  }

private:
  const Driver &driver;
  bool isPushed;
};

} // namespace mlir::scatter::cuda

#endif // SCATTER_LIB_RUNTIME_CUDACONTEXT_H
