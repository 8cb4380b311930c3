// A stand-in for libcuda, compiled against the real cuda.h, which gives it the
// driver's symbol names, types and constants. It refuses what the driver would,
// and the host faults if it touches "device" memory. For one thread only.

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { kArenaBytes = 1 << 28, kMaxBlocks = 1 << 16, kNumDevices = 3 };

// The test sets and reads these.
int (*mock_launch)(const char *ptx, const char *name, const unsigned *sizes,
                   void **parameters);
int mock_live_blocks, mock_modules, mock_copies, mock_depth, mock_device;
int mock_synchronizations;
CUstream mock_last_stream;
int mock_stream_changes;
int mock_launches, mock_events, mock_event_waits;
long mock_bytes_uploaded, mock_bytes_downloaded;
// A stream that records into a graph, and the error of a kernel that faulted.
CUstream mock_capturing;
CUresult mock_sticky;

struct CUctx_st {
  int ordinal;
};
struct CUmemPoolHandle_st {
  int ordinal;
};
// Work is over only once the host has waited.
struct CUevent_st {
  int ordinal, recorded_at;
};
struct CUmod_st {
  char *ptx;
  int ordinal;
};
struct CUfunc_st {
  CUmodule module;
  char *name;
};

static struct CUctx_st contexts[kNumDevices] = {{0}, {1}, {2}};
static struct CUmemPoolHandle_st pools[kNumDevices] = {{0}, {1}, {2}};
static CUcontext stack[8];
static char *arena;
static size_t used;
static struct {
  CUdeviceptr begin, end;
  int ordinal;
} blocks[kMaxBlocks];
static int num_blocks;
static struct {
  void *target;
  CUdeviceptr source;
  size_t bytes;
} pending;

#define REQUIRE(condition, error)                                              \
  if (!(condition))                                                            \
  return CUDA_ERROR_##error

#define ON_STREAM(stream)                                                      \
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);                                    \
  if (mock_sticky)                                                             \
    return mock_sticky;                                                        \
  mock_stream_changes += (stream) != mock_last_stream;                         \
  mock_last_stream = (stream)

// Without kernels to run, only the host's own time is of interest.
static void expose(int open) {
  if (mock_launch || open)
    mprotect(arena, kArenaBytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

static int is_allocated(CUdeviceptr at, size_t bytes) {
  for (int i = 0; i < num_blocks; ++i)
    if (at >= blocks[i].begin && at + bytes <= blocks[i].end)
      return blocks[i].ordinal == mock_device;
  return 0;
}

static void copy(void *target, const void *source, size_t bytes) {
  expose(1);
  memcpy(target, source, bytes);
  expose(0);
  ++mock_copies;
}

CUresult cuGetErrorString(CUresult error, const char **text) {
  *text = error == CUDA_ERROR_LAUNCH_FAILED ? "unspecified launch failure"
                                            : "refused by the mock";
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned flags) {
  REQUIRE(flags == 0, INVALID_VALUE);
  if (!arena)
    arena =
        mmap(NULL, kArenaBytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  REQUIRE(arena, NOT_INITIALIZED);
  REQUIRE(ordinal >= 0 && ordinal < kNumDevices, INVALID_DEVICE);
  *device = ordinal;
  return CUDA_SUCCESS;
}

// The last device is an old one.
CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute,
                              CUdevice device) {
  REQUIRE(attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR ||
              attribute == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
          INVALID_VALUE);
  *value = device == kNumDevices - 1 ? 7 : 9;
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  *context = &contexts[device];
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  REQUIRE(context && mock_depth < 8, INVALID_CONTEXT);
  stack[mock_depth++] = context;
  mock_device = context->ordinal;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);
  *context = stack[--mock_depth];
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image) {
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);
  REQUIRE(strstr(image, ".target sm_80"), INVALID_PTX);
  *module = malloc(sizeof **module);
  **module = (struct CUmod_st){strdup(image), mock_device};
  ++mock_modules;
  return CUDA_SUCCESS;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module,
                             const char *name) {
  char entry[256];
  snprintf(entry, sizeof entry, ".entry %s(", name);
  REQUIRE(strstr(module->ptx, entry), NOT_FOUND);
  *function = malloc(sizeof **function);
  **function = (struct CUfunc_st){module, strdup(name)};
  return CUDA_SUCCESS;
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  CUmemPoolProps expected;
  memset(&expected, 0, sizeof expected);
  expected.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  expected.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  expected.location.id = mock_device;
  REQUIRE(memcmp(properties, &expected, sizeof expected) == 0, INVALID_VALUE);
  *pool = &pools[mock_device];
  return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute,
                               void *value) {
  REQUIRE(pool && attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD &&
              *(cuuint64_t *)value > 0,
          INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *memory, size_t bytes,
                                 CUmemoryPool pool, CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(bytes > 0 && pool->ordinal == mock_device, INVALID_VALUE);
  REQUIRE(bytes <= kArenaBytes - used && num_blocks < kMaxBlocks,
          OUT_OF_MEMORY);
  *memory = (CUdeviceptr)(arena + used);
  used += mock_launch ? (bytes + 255) / 256 * 256 : 0;
  blocks[num_blocks].begin = *memory;
  blocks[num_blocks].ordinal = mock_device;
  blocks[num_blocks++].end = *memory + bytes;
  ++mock_live_blocks;
  return CUDA_SUCCESS;
}

// Freed memory is scrambled, so that a later use gives a wrong result.
CUresult cuMemFreeAsync(CUdeviceptr memory, CUstream stream) {
  ON_STREAM(stream);
  for (int i = num_blocks - 1; i >= 0; --i) {
    if (blocks[i].begin != memory)
      continue;
    if (mock_launch) {
      expose(1);
      memset((void *)memory, 0xa5, blocks[i].end - memory);
      expose(0);
    }
    blocks[i] = blocks[--num_blocks];
    --mock_live_blocks;
    return CUDA_SUCCESS;
  }
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes,
                           CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(is_allocated(target, bytes), INVALID_VALUE);
  copy((void *)target, source, bytes);
  mock_bytes_uploaded += (long)bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(is_allocated(target, bytes) && is_allocated(source, bytes),
          INVALID_VALUE);
  copy((void *)target, (void *)source, bytes);
  return CUDA_SUCCESS;
}

// The data arrives only when the host waits for it.
CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes,
                           CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(is_allocated(source, bytes) && !pending.target, INVALID_VALUE);
  pending.target = target;
  pending.source = source;
  pending.bytes = bytes;
  mock_bytes_downloaded += (long)bytes;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(!mock_capturing || stream != mock_capturing,
          STREAM_CAPTURE_UNSUPPORTED);
  if (pending.target)
    copy(pending.target, (void *)pending.source, pending.bytes);
  pending.target = NULL;
  ++mock_synchronizations;
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  REQUIRE(!mock_capturing, STREAM_CAPTURE_UNSUPPORTED);
  return cuStreamSynchronize(mock_last_stream);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);
  *status = mock_capturing && stream == mock_capturing
                ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                : CU_STREAM_CAPTURE_STATUS_NONE;
  return CUDA_SUCCESS;
}

CUresult cuMemHostAlloc(void **memory, size_t bytes, unsigned flags) {
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);
  REQUIRE(!mock_capturing, STREAM_CAPTURE_UNSUPPORTED);
  REQUIRE(flags == CU_MEMHOSTALLOC_DEVICEMAP, INVALID_VALUE);
  *memory = memset(malloc(bytes), 0xa5, bytes);
  return CUDA_SUCCESS;
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  REQUIRE(mock_depth > 0, INVALID_CONTEXT);
  REQUIRE(flags == CU_EVENT_DISABLE_TIMING, INVALID_VALUE);
  *event = malloc(sizeof **event);
  **event = (struct CUevent_st){mock_device, -1};
  ++mock_events;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  ON_STREAM(stream);
  REQUIRE(event->ordinal == mock_device, INVALID_HANDLE);
  event->recorded_at = mock_synchronizations;
  return CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event) {
  if (mock_capturing)
    abort(); // The driver would end the caller's capture.
  REQUIRE(event->recorded_at < mock_synchronizations, NOT_READY);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  free(event);
  --mock_events;
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  ON_STREAM(stream);
  REQUIRE(event->recorded_at >= 0 && flags == 0, INVALID_VALUE);
  ++mock_event_waits;
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                        unsigned grid_z, unsigned block_x, unsigned block_y,
                        unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **parameters, void **extra) {
  ON_STREAM(stream);
  REQUIRE(function->module->ordinal == mock_device, INVALID_HANDLE);
  REQUIRE(shared_bytes == 0 && !extra, INVALID_VALUE);
  REQUIRE(grid_x > 0 && block_x * block_y * block_z <= 1024, INVALID_VALUE);
  ++mock_launches;
  if (!mock_launch)
    return CUDA_SUCCESS;
  unsigned sizes[] = {grid_x, grid_y, grid_z, block_x, block_y, block_z};
  expose(1);
  int worked =
      mock_launch(function->module->ptx, function->name, sizes, parameters);
  expose(0);
  return worked ? CUDA_SUCCESS : CUDA_ERROR_LAUNCH_FAILED;
}
