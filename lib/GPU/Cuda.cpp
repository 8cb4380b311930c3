//===- Cuda.cpp - A thin shim over the CUDA driver ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/GPU/Cuda.h"

#include "CudaDriver.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/Process.h"

#include <atomic>
#include <map>
#include <mutex>
#include <unistd.h>

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cuda;
using llvm::createStringError;
using llvm::Error;
using llvm::Expected;

/// Returns from the enclosing function if the driver reports an error.
#define CUDA_TRY(driver, name, ...)                                            \
  do {                                                                         \
    if (Result result = (driver).name(__VA_ARGS__))                            \
      return describe(driver, #name, result);                                  \
  } while (false)

/// What the pool keeps of freed memory. With the driver's default of nothing,
/// each bounds check would return the scratch buffers to the system.
constexpr uint64_t kPoolBytes = uint64_t{1} << 30;

struct scatter::CudaContext {
  struct Module {
    Handle handle = nullptr;
    llvm::StringMap<Handle> functions;
  };

  Expected<Handle> getFunction(const KernelImage &image, const char *name);
  /// Runs `work` with this context current, then restores the caller's.
  Error whileCurrent(function_ref<Error()> work);

  Driver driver;
  Handle handle = nullptr, pool = nullptr;
  std::mutex mutex;
  std::map<uint64_t, Module> modules;
};

static Error describe(const Driver &driver, StringRef call, Result result) {
  const char *text = nullptr;
  if (driver.cuGetErrorString(result, &text) != kSuccess || !text)
    text = "unknown error";
  return createStringError(call + " failed: " + text + " (CUDA error " +
                           Twine(result) + ")");
}

static Expected<Driver> loadDriver() {
  std::string path = llvm::sys::Process::GetEnv("MLIR_SCATTER_LIBCUDA")
                         .value_or("libcuda.so.1");
  std::string why;
  auto library = llvm::sys::DynamicLibrary::getLibrary(path.c_str(), &why);
  if (!library.isValid())
    return createStringError(
        "the target 'gpu' needs NVIDIA's CUDA driver, which was not found (" +
        why + "); the target 'gpu-sim' runs the same kernels without one");

  Driver driver{};
#define SCATTER_LOAD(name, symbol, parameters)                                 \
  driver.name = reinterpret_cast<decltype(driver.name)>(                       \
      library.getAddressOfSymbol(#symbol));                                    \
  if (!driver.name)                                                            \
    return createStringError("the CUDA driver is too old: " + path +           \
                             " has no " #symbol);
  SCATTER_CUDA_FUNCTIONS(SCATTER_LOAD)
#undef SCATTER_LOAD
  CUDA_TRY(driver, cuInit, 0);
  return driver;
}

Error CudaContext::whileCurrent(function_ref<Error()> work) {
  CUDA_TRY(driver, cuCtxPushCurrent, handle);
  Error error = work();
  Handle popped = nullptr;
  driver.cuCtxPopCurrent(&popped);
  return error;
}

Expected<Handle> CudaContext::getFunction(const KernelImage &image,
                                          const char *name) {
  std::scoped_lock lock(mutex);
  Module &module = modules[image.hash];
  Handle created = nullptr;
  if (!module.handle) {
    CUDA_TRY(driver, cuModuleLoadData, &created, image.bytes.data());
    module.handle = created;
  }
  Handle &function = module.functions[name];
  if (!function) {
    CUDA_TRY(driver, cuModuleGetFunction, &created, module.handle, name);
    function = created;
  }
  return function;
}

static Error initialize(CudaContext &context, int ordinal) {
  Driver &driver = context.driver;
  if (Error error = loadDriver().moveInto(driver))
    return error;
  int device = 0, major = 0;
  CUDA_TRY(driver, cuDeviceGet, &device, ordinal);
  CUDA_TRY(driver, cuDeviceGetAttribute, &major, kComputeCapabilityMajor,
           device);
  if (major < 8)
    return createStringError("GPU " + Twine(ordinal) +
                             " has compute capability " + Twine(major) +
                             ", but the kernels need 8 or later");
  CUDA_TRY(driver, cuDevicePrimaryCtxRetain, &context.handle, device);
  return context.whileCurrent([&]() -> Error {
    PoolProperties properties;
    properties.ordinal = ordinal;
    uint64_t threshold = kPoolBytes;
    CUDA_TRY(driver, cuMemPoolCreate, &context.pool, &properties);
    CUDA_TRY(driver, cuMemPoolSetAttribute, context.pool, kReleaseThreshold,
             &threshold);
    return Error::success();
  });
}

Expected<std::unique_ptr<CudaStream>> CudaStream::open(int ordinal,
                                                       uintptr_t stream) {
  // A child would also find the locks of its parent's other threads held.
  static std::atomic<pid_t> user = 0;
  if (pid_t first = 0;
      !user.compare_exchange_strong(first, getpid()) && first != getpid())
    return createStringError("CUDA cannot be used in a child that was forked "
                             "after its parent used it; spawn the child");
  // Contexts are never destroyed: results may be freed while Python exits.
  static std::mutex mutex;
  static auto *contexts = new std::map<int, CudaContext *>;
  std::scoped_lock lock(mutex);
  CudaContext *&context = (*contexts)[ordinal];
  if (!context) {
    auto created = std::make_unique<CudaContext>();
    if (Error error = initialize(*created, ordinal))
      return std::move(error);
    context = created.release();
  }
  return std::unique_ptr<CudaStream>(
      new CudaStream(*context, llvm::bit_cast<Handle>(stream)));
}

void CudaStream::deallocateAll() {
  for (void *memory : llvm::to_vector(allocations))
    llvm::consumeError(deallocate(memory));
}

std::unique_ptr<CudaStream> CudaStream::split(void *memory) {
  std::unique_ptr<CudaStream> owner(new CudaStream(context, stream));
  if (allocations.erase(memory))
    owner->allocations.insert(memory);
  return owner;
}

Expected<void *> CudaStream::allocate(size_t bytes) {
  void *memory = nullptr;
  Error error = context.whileCurrent([&]() -> Error {
    // Never null, and whole words, which is what a narrow atomic accesses.
    size_t size = std::max(bytes, llvm::alignTo(std::max<size_t>(bytes, 1), 4));
    Pointer pointer = 0;
    Result result = context.driver.cuMemAllocFromPoolAsync(
        &pointer, size, context.pool, stream);
    if (result == kOutOfMemory)
      return Error::success();
    if (result != kSuccess)
      return describe(context.driver, "cuMemAllocFromPoolAsync", result);
    memory = llvm::bit_cast<void *>(pointer);
    allocations.insert(memory);
    return Error::success();
  });
  if (error)
    return std::move(error);
  return memory;
}

Error CudaStream::deallocate(void *memory) {
  allocations.erase(memory);
  return context.whileCurrent([&]() -> Error {
    CUDA_TRY(context.driver, cuMemFreeAsync, llvm::bit_cast<Pointer>(memory),
             stream);
    return Error::success();
  });
}

Error CudaStream::upload(void *target, const void *source, size_t bytes) {
  if (bytes == 0)
    return Error::success();
  return context.whileCurrent([&]() -> Error {
    CUDA_TRY(context.driver, cuMemcpyHtoDAsync, llvm::bit_cast<Pointer>(target),
             source, bytes, stream);
    // The driver may read the source later, and always does if it is pinned.
    CUDA_TRY(context.driver, cuStreamSynchronize, stream);
    return Error::success();
  });
}

Error CudaStream::download(void *target, const void *source, size_t bytes) {
  return context.whileCurrent([&]() -> Error {
    if (bytes != 0)
      CUDA_TRY(context.driver, cuMemcpyDtoHAsync, target,
               llvm::bit_cast<Pointer>(source), bytes, stream);
    CUDA_TRY(context.driver, cuStreamSynchronize, stream);
    return Error::success();
  });
}

Error CudaStream::copy(void *target, const void *source, size_t bytes) {
  return context.whileCurrent([&]() -> Error {
    CUDA_TRY(context.driver, cuMemcpyDtoDAsync, llvm::bit_cast<Pointer>(target),
             llvm::bit_cast<Pointer>(source), bytes, stream);
    return Error::success();
  });
}

Error CudaStream::synchronize() { return download(nullptr, nullptr, 0); }

Error CudaStream::launch(const KernelLaunch &launch) {
  return context.whileCurrent([&]() -> Error {
    Expected<Handle> function = context.getFunction(launch.image, launch.name);
    if (!function)
      return function.takeError();
    // The driver knows the size of each parameter, and copies them at once.
    SmallVector<void *, 64> parameters;
    for (uint64_t &word : launch.parameters)
      parameters.push_back(&word);
    CUDA_TRY(context.driver, cuLaunchKernel, *function, launch.grid[0],
             launch.grid[1], launch.grid[2], launch.block[0], launch.block[1],
             launch.block[2], /*sharedMemBytes=*/0, stream, parameters.data(),
             /*extra=*/nullptr);
    return Error::success();
  });
}
