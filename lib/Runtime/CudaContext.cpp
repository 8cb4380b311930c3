//===- CudaContext.cpp - What the streams of one GPU share ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CudaContext.h"

#include "Call.h"
#include "Processor.h"

#include <algorithm>
#include <dlfcn.h>
#include <unistd.h>

using namespace mlir::scatter;
using namespace mlir::scatter::cuda;
using runtime::Lock;
using scatter_rt::DeferredError;
using scatter_rt::fail;

/// What the pool keeps of freed memory. With the driver's default of nothing,
/// each bounds check would return the scratch buffers to the system.
constexpr uint64_t kPoolBytes = uint64_t{1} << 30;
constexpr int32_t kMaxDevices = 256;

/// The faults of a running kernel, after which every call in the process fails.
static bool isSticky(Result result) {
  return result == 700 || result == 702 || result == 710 ||
         (result >= 714 && result <= 719);
}

int32_t cuda::describe(const Driver &driver, const char *call, Result result) {
  const char *text = nullptr;
  if (driver.cuGetErrorString(result, &text) != kSuccess || !text)
    text = "unknown error";
  return fail(SCATTER_GPU_ERROR, "{s} failed: {s} (CUDA error {}){s}", call,
              text, int64_t{result},
              isSticky(result) ? "; an earlier kernel may be the cause, and "
                                 "this process cannot use the GPU again"
                               : "");
}

int32_t cuda::failForHostMemory() {
  return fail(SCATTER_MEMORY_ERROR, "cannot allocate memory on the host");
}

Handle HandleTable::find(uint64_t key) const {
  for (Entry *entry = buckets[key % kBuckets]; entry; entry = entry->next)
    if (entry->key == key)
      return entry->handle;
  return nullptr;
}

bool HandleTable::add(uint64_t key, Handle handle) {
  auto *entry = static_cast<Entry *>(malloc(sizeof(Entry)));
  if (!entry)
    return false;
  *entry = {key, handle, buckets[key % kBuckets]};
  buckets[key % kBuckets] = entry;
  return true;
}

static int32_t loadDriver(Driver &driver) {
  const char *path = getenv("MLIR_SCATTER_LIBCUDA");
  path = path ? path : "libcuda.so.1";
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return fail(SCATTER_GPU_ERROR,
                "the target 'gpu' needs NVIDIA's CUDA driver, which was not "
                "found ({s}); the target 'gpu-sim' runs the same kernels "
                "without one",
                dlerror());
#define SCATTER_LOAD(name, symbol, parameters)                                 \
  driver.name =                                                                \
      reinterpret_cast<decltype(driver.name)>(dlsym(library, #symbol));        \
  if (!driver.name)                                                            \
    return fail(SCATTER_GPU_ERROR,                                             \
                "the CUDA driver is too old: {s} has no " #symbol, path);
  SCATTER_CUDA_FUNCTIONS(SCATTER_LOAD)
#undef SCATTER_LOAD
  CUDA_TRY(driver, cuInit, 0);
  return SCATTER_OK;
}

static int32_t initialize(Context &context, int32_t ordinal) {
  Driver &driver = context.driver;
  if (int32_t status = loadDriver(driver))
    return status;
  int device = 0, major = 0, hasPools = 0;
  CUDA_TRY(driver, cuDeviceGet, &device, ordinal);
  CUDA_TRY(driver, cuDeviceGetAttribute, &major, kComputeCapabilityMajor,
           device);
  CUDA_TRY(driver, cuDeviceGetAttribute, &hasPools, kHasMemoryPools, device);
  if (major < 8)
    return fail(SCATTER_GPU_ERROR,
                "GPU {} has compute capability {}, but the kernels need 8 or "
                "later",
                int64_t{ordinal}, int64_t{major});
  if (!hasPools)
    return fail(SCATTER_GPU_ERROR, "GPU {} has no stream-ordered memory pools",
                int64_t{ordinal});
  CUDA_TRY(driver, cuDevicePrimaryCtxRetain, &context.handle, device);

  Current current(context);
  PoolProperties properties;
  properties.ordinal = ordinal;
  uint64_t threshold = kPoolBytes;
  CUDA_TRY(driver, cuMemPoolCreate, &context.pool, &properties);
  CUDA_TRY(driver, cuMemPoolSetAttribute, context.pool, kReleaseThreshold,
           &threshold);
  // Now, since a stream that is being captured may not allocate it.
  void *errors = nullptr;
  CUDA_TRY(driver, cuMemHostAlloc, &errors,
           Context::kNumErrors * sizeof(DeferredError), kHostMemoryMapped);
  context.errors = static_cast<DeferredError *>(errors);
  std::fill_n(context.errors, Context::kNumErrors, DeferredError{});
  pthread_mutex_init(&context.mutex, nullptr);
  return SCATTER_OK;
}

int32_t Context::get(int32_t ordinal, Context *&context) {
  // A child would also find the locks of its parent's other threads held.
  static std::atomic<pid_t> user = 0;
  if (pid_t first = 0, self = getpid();
      !user.compare_exchange_strong(first, self) && first != self)
    return fail(SCATTER_GPU_ERROR, "CUDA cannot be used in a child that was "
                                   "forked after its parent used it; spawn the "
                                   "child");
  if (ordinal < 0 || ordinal >= kMaxDevices)
    return fail(SCATTER_GPU_ERROR, "there is no GPU {}", int64_t{ordinal});

  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static Context *contexts[kMaxDevices];
  Lock lock(mutex);
  if (!contexts[ordinal]) {
    auto *created = static_cast<Context *>(calloc(1, sizeof(Context)));
    if (int32_t status =
            created ? initialize(*created, ordinal) : failForHostMemory()) {
      free(created);
      return status;
    }
    contexts[ordinal] = created;
  }
  context = contexts[ordinal];
  return SCATTER_OK;
}

int32_t Context::getFunction(const scatter_rt::Launch &launch,
                             Handle &function) {
  uint64_t key = launch.imageHash;
  for (const char *letter = launch.name; *letter; ++letter)
    key = (key ^ static_cast<uint8_t>(*letter)) * 0x100000001b3; // FNV-1a.
  Lock lock(mutex);
  function = functions.find(key);
  if (function)
    return SCATTER_OK;
  Handle module = modules.find(launch.imageHash);
  if (!module) {
    CUDA_TRY(driver, cuModuleLoadData, &module, launch.image);
    if (!modules.add(launch.imageHash, module))
      return failForHostMemory();
  }
  CUDA_TRY(driver, cuModuleGetFunction, &function, module, launch.name);
  return functions.add(key, function) ? SCATTER_OK : failForHostMemory();
}

DeferredError &Context::getDeferredError(Handle stream) {
  Lock lock(mutex);
  size_t place = std::find(streams, streams + numStreams, stream) - streams;
  if (place == numStreams && place < kNumErrors)
    streams[numStreams++] = stream;
  return errors[std::min(place, kNumErrors - 1)];
}

int32_t Context::takeDeferredError(const Handle *stream) {
  Lock lock(mutex);
  for (size_t i = 0; i < numStreams; ++i)
    if (!stream || streams[i] == *stream || i == kNumErrors - 1)
      if (int32_t status = runtime::takeError(errors[i]))
        return status;
  return SCATTER_OK;
}
