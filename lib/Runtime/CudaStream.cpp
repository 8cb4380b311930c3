//===- CudaStream.cpp - Memory, copies and launches on a stream -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "CudaContext.h"
#include "Processor.h"

#include <algorithm>
#include <alloca.h>

using namespace mlir::scatter;
using namespace mlir::scatter::cuda;
using scatter_rt::DeviceCalls;
using scatter_rt::fail;

struct scatter_cuda {
  Context *context;
  Handle stream, mark;
  DeviceCalls calls;
  /// In the order of their allocation.
  void **held;
  size_t numHeld, capacity;
};

static Pointer toDevice(const void *memory) {
  return reinterpret_cast<uintptr_t>(memory);
}

static bool makeRoom(scatter_cuda &cuda) {
  if (cuda.numHeld < cuda.capacity)
    return true;
  size_t capacity = 2 * cuda.capacity + 8;
  void *grown =
      realloc(static_cast<void *>(cuda.held), capacity * sizeof(void *));
  if (grown) {
    cuda.held = static_cast<void **>(grown);
    cuda.capacity = capacity;
  }
  return grown;
}

static bool release(scatter_cuda &cuda, void *memory) {
  void **end = cuda.held + cuda.numHeld;
  bool isHeld = std::remove(cuda.held, end, memory) != end;
  cuda.numHeld -= isHeld;
  return isHeld;
}

int32_t scatter_cuda_allocate(scatter_cuda *cuda, uint64_t bytes,
                              void **memory) {
  if (!makeRoom(*cuda))
    return failForHostMemory();
  Context &context = *cuda->context;
  Current current(context);
  // Never null, and whole words, which is what a narrow atomic accesses.
  uint64_t size = std::max(bytes, (std::max<uint64_t>(bytes, 1) + 3) / 4 * 4);
  Pointer pointer = 0;
  Result result = context.driver.cuMemAllocFromPoolAsync(
      &pointer, size, context.pool, cuda->stream);
  if (result == kOutOfMemory)
    return fail(SCATTER_MEMORY_ERROR, "cannot allocate {u} bytes on the GPU",
                bytes);
  if (result != kSuccess)
    return describe(context.driver, "cuMemAllocFromPoolAsync", result);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  *memory = cuda->held[cuda->numHeld++] = reinterpret_cast<void *>(pointer);
  return SCATTER_OK;
}

int32_t scatter_cuda_free(scatter_cuda *cuda, void *memory) {
  if (!release(*cuda, memory))
    return SCATTER_OK;
  Current current(*cuda->context);
  CUDA_TRY(cuda->context->driver, cuMemFreeAsync, toDevice(memory),
           cuda->stream);
  return SCATTER_OK;
}

/// Keeps the thread's last error, which is often why this runs.
static void freeQuietly(scatter_cuda &cuda, void *memory, Handle stream) {
  release(cuda, memory);
  Current current(*cuda.context);
  cuda.context->driver.cuMemFreeAsync(toDevice(memory), stream);
}

void scatter_cuda_free_all(scatter_cuda *cuda) {
  // This may be another thread. The default stream waits for that of each.
  bool isPerThread = toDevice(cuda->stream) == kPerThreadStream;
  while (cuda->numHeld)
    freeQuietly(*cuda, cuda->held[cuda->numHeld - 1],
                isPerThread ? nullptr : cuda->stream);
}

int32_t scatter_cuda_is_capturing(scatter_cuda *cuda) {
  Current current(*cuda->context);
  int capturing = 0;
  cuda->context->driver.cuStreamIsCapturing(cuda->stream, &capturing);
  return capturing != 0;
}

/// Runs `copy`, then waits: the driver may touch host memory until then.
template <typename Copy>
static int32_t waitAfter(scatter_cuda &cuda, Copy copy) {
  if (scatter_cuda_is_capturing(&cuda))
    return fail(
        SCATTER_GPU_ERROR,
        "this call waits for a stream that a CUDA graph is capturing; "
        "defer its checks, pass device arrays, and make it once before");
  Context &context = *cuda.context;
  Current current(context);
  if (int32_t status = copy(context.driver))
    return status;
  CUDA_TRY(context.driver, cuStreamSynchronize, cuda.stream);
  return context.takeDeferredError(&cuda.stream);
}

int32_t scatter_cuda_upload(scatter_cuda *cuda, void *target,
                            const void *source, uint64_t bytes) {
  if (bytes == 0)
    return SCATTER_OK;
  return waitAfter(*cuda, [&](const Driver &driver) -> int32_t {
    CUDA_TRY(driver, cuMemcpyHtoDAsync, toDevice(target), source, bytes,
             cuda->stream);
    return SCATTER_OK;
  });
}

int32_t scatter_cuda_download(scatter_cuda *cuda, void *target,
                              const void *source, uint64_t bytes) {
  return waitAfter(*cuda, [&](const Driver &driver) -> int32_t {
    if (bytes != 0)
      CUDA_TRY(driver, cuMemcpyDtoHAsync, target, toDevice(source), bytes,
               cuda->stream);
    return SCATTER_OK;
  });
}

int32_t scatter_cuda_copy(scatter_cuda *cuda, void *target, const void *source,
                          uint64_t bytes) {
  Current current(*cuda->context);
  CUDA_TRY(cuda->context->driver, cuMemcpyDtoDAsync, toDevice(target),
           toDevice(source), bytes, cuda->stream);
  return SCATTER_OK;
}

int32_t scatter_cuda_wait(scatter_cuda *cuda) {
  return scatter_cuda_download(cuda, nullptr, nullptr, 0);
}

int32_t scatter_cuda_wait_all(scatter_cuda *cuda) {
  Context &context = *cuda->context;
  Current current(context);
  if (Result result = context.driver.cuCtxSynchronize())
    return describe(context.driver, "cuCtxSynchronize", result);
  return context.takeDeferredError(nullptr);
}

int32_t scatter_cuda_mark(scatter_cuda *cuda) {
  Current current(*cuda->context);
  const Driver &driver = cuda->context->driver;
  if (!cuda->mark)
    CUDA_TRY(driver, cuEventCreate, &cuda->mark, kEventWithoutTiming);
  CUDA_TRY(driver, cuEventRecord, cuda->mark, cuda->stream);
  return SCATTER_OK;
}

int32_t scatter_cuda_has_passed(scatter_cuda *cuda) {
  Current current(*cuda->context);
  return !cuda->mark ||
         cuda->context->driver.cuEventQuery(cuda->mark) != kNotReady;
}

int32_t scatter_cuda_precede(scatter_cuda *cuda, void *other) {
  if (int32_t status = scatter_cuda_mark(cuda))
    return status;
  Current current(*cuda->context);
  CUDA_TRY(cuda->context->driver, cuStreamWaitEvent, other, cuda->mark, 0);
  return SCATTER_OK;
}

static int32_t launch(scatter_cuda *cuda, const scatter_rt::Launch &launch) {
  Context &context = *cuda->context;
  Current current(context);
  Handle function = nullptr;
  if (int32_t status = context.getFunction(launch, function))
    return status;
  // The driver knows the size of each parameter, and copies them at once.
  auto **words = static_cast<void **>(alloca(launch.numWords * sizeof(void *)));
  for (uint64_t i = 0; i < launch.numWords; ++i)
    words[i] = &launch.words[i];
  const uint64_t *sizes = launch.words;
  CUDA_TRY(context.driver, cuLaunchKernel, function, sizes[0], sizes[1],
           sizes[2], sizes[3], sizes[4], sizes[5], /*sharedMemBytes=*/0,
           cuda->stream, words + 6, /*extra=*/nullptr);
  return SCATTER_OK;
}

/// The upload waits, so every stream may read the copy at once.
static int32_t keep(scatter_cuda *cuda, const void *source, uint64_t bytes,
                    uint64_t hash, void **memory) {
  Context &context = *cuda->context;
  if (runtime::Lock lock(context.mutex);
      Handle found = context.constants.find(hash)) {
    *memory = found;
    return SCATTER_OK;
  }
  if (int32_t status = scatter_cuda_allocate(cuda, bytes, memory))
    return status;
  if (int32_t status = scatter_cuda_upload(cuda, *memory, source, bytes))
    return status;
  runtime::Lock lock(context.mutex);
  if (!context.constants.find(hash) && context.constants.add(hash, *memory))
    release(*cuda, *memory);
  return SCATTER_OK;
}

/// `Function`, with its stream as a `void *`.
template <auto Function, typename... Arguments>
static int32_t forward(void *self, Arguments... arguments) {
  return Function(static_cast<scatter_cuda *>(self), arguments...);
}

static scatter_rt::DeferredError *getDeferredError(void *self) {
  auto &cuda = *static_cast<scatter_cuda *>(self);
  return &cuda.context->getDeferredError(cuda.stream);
}

static int32_t create(Context *context, Handle stream, scatter_cuda **created) {
  auto *cuda = static_cast<scatter_cuda *>(malloc(sizeof(scatter_cuda)));
  if (!cuda)
    return failForHostMemory();
  DeviceCalls calls = {cuda,
                       forward<scatter_cuda_allocate>,
                       forward<scatter_cuda_free>,
                       forward<scatter_cuda_upload>,
                       forward<scatter_cuda_download>,
                       forward<launch, const scatter_rt::Launch &>,
                       forward<keep>,
                       getDeferredError};
  *cuda = {context, stream, nullptr, calls, nullptr, 0, 0};
  *created = cuda;
  return SCATTER_OK;
}

int32_t scatter_cuda_open(int32_t ordinal, void *stream,
                          scatter_cuda **opened) {
  Context *context = nullptr;
  int32_t status = Context::get(ordinal, context);
  return status ? status : create(context, stream, opened);
}

void scatter_cuda_close(scatter_cuda *cuda) {
  if (!cuda)
    return;
  scatter_cuda_free_all(cuda);
  if (cuda->mark) {
    Current current(*cuda->context);
    cuda->context->driver.cuEventDestroy(cuda->mark);
  }
  free(static_cast<void *>(cuda->held));
  free(cuda);
}

int32_t scatter_cuda_split(scatter_cuda *cuda, void *memory,
                           scatter_cuda **owner) {
  if (int32_t status = create(cuda->context, cuda->stream, owner))
    return status;
  if (!makeRoom(**owner)) {
    scatter_cuda_close(*owner);
    return failForHostMemory();
  }
  if (release(*cuda, memory))
    (*owner)->held[(*owner)->numHeld++] = memory;
  return SCATTER_OK;
}

const DeviceCalls &scatter_rt::getDeviceCalls(scatter_cuda *cuda) {
  return cuda->calls;
}

int32_t scatter_cuda_invoke(scatter_cuda *cuda, scatter_entry entry,
                            const int64_t *arguments, int64_t *results,
                            const int32_t *buffers, int32_t num_buffers) {
  size_t numKept = cuda->numHeld;
  const DeviceCalls *outer = scatter_rt::exchangeDevice(&cuda->calls);
  int32_t status = scatter_rt_invoke(entry, arguments, results, nullptr, 0);
  scatter_rt::exchangeDevice(outer);

  for (int32_t i = 0; i < num_buffers; ++i) {
    int64_t &word = results[buffers[i]];
    void **end = cuda->held + cuda->numHeld;
    void **found = std::find_if(cuda->held + numKept, end, [&](void *memory) {
      return toDevice(memory) == static_cast<Pointer>(word);
    });
    if (status == SCATTER_OK && found != end)
      std::swap(*found, cuda->held[numKept++]);
    else
      word = 0;
  }
  while (cuda->numHeld > numKept)
    freeQuietly(*cuda, cuda->held[cuda->numHeld - 1], cuda->stream);
  return status;
}
