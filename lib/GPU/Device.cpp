//===- Device.cpp - The calls that compiled host code makes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/GPU/Device.h"

#include "RuntimeCalls.h"
#include "scatter/Runtime/Runtime.h"

using namespace mlir;
using namespace mlir::scatter;

static thread_local DeviceScope *currentScope = nullptr;

DeviceScope::DeviceScope(Device &device) : device(device), outer(currentScope) {
  currentScope = this;
}

DeviceScope::~DeviceScope() { currentScope = outer; }

bool DeviceScope::run(function_ref<llvm::Error(Device &)> work) {
  // An exception cannot pass through compiled code.
  try {
    llvm::Error error = work(device);
    if (!error)
      return true;
    failure = llvm::toString(std::move(error));
  } catch (const std::bad_alloc &) {
    failure = "out of memory";
  }
  return false;
}

/// Gives `work` to this thread's device, and ends the call if it fails.
static void submit(function_ref<llvm::Error(Device &)> work) {
  if (!currentScope)
    scatter_rt_raise(SCATTER_VALUE_ERROR, "GPU code ran with no device");
  if (!currentScope->run(work))
    scatter_rt_raise(SCATTER_VALUE_ERROR, "{s}",
                     currentScope->getFailure().c_str());
}

static void *allocate(const uint64_t *factors, uint64_t numFactors) {
  uint64_t bytes = 1;
  for (uint64_t factor : ArrayRef(factors, numFactors))
    bytes = llvm::SaturatingMultiply(bytes, factor);
  void *memory = nullptr;
  if (bytes <= INT64_MAX)
    submit([&](Device &device) {
      return device.allocate(bytes).moveInto(memory);
    });
  if (!memory)
    scatter_rt_raise(SCATTER_MEMORY_ERROR,
                     "cannot allocate {u} bytes on the GPU", bytes);
  return memory;
}

static void deallocate(void *memory) {
  submit([&](Device &device) { return device.deallocate(memory); });
}

static void upload(void *target, const void *source, uint64_t bytes) {
  submit([&](Device &device) { return device.upload(target, source, bytes); });
}

static void download(void *target, const void *source, uint64_t bytes) {
  submit(
      [&](Device &device) { return device.download(target, source, bytes); });
}

static void launch(const char *image, uint64_t imageSize, uint64_t imageHash,
                   const char *name, uint64_t *words, uint64_t numWords) {
  KernelLaunch launch = KernelLaunch::fromWords(
      {StringRef(image, imageSize), imageHash}, name, {words, numWords});
  submit([&](Device &device) { return device.launch(launch); });
}

KernelLaunch KernelLaunch::fromWords(KernelImage image, const char *name,
                                     MutableArrayRef<uint64_t> words) {
  KernelLaunch launch{image, name, {}, {}, words.drop_front(6)};
  llvm::copy(words.slice(0, 3), launch.grid.begin());
  llvm::copy(words.slice(3, 3), launch.block.begin());
  return launch;
}

ArrayRef<std::pair<StringRef, void *>> scatter::getGpuRuntimeSymbols() {
  static const std::pair<StringRef, void *> symbols[] = {
      {kAllocateFn, reinterpret_cast<void *>(allocate)},
      {kDeallocateFn, reinterpret_cast<void *>(deallocate)},
      {kUploadFn, reinterpret_cast<void *>(upload)},
      {kDownloadFn, reinterpret_cast<void *>(download)},
      {kLaunchFn, reinterpret_cast<void *>(launch)}};
  return symbols;
}
