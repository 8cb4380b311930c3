//===- Device.cpp - The calls that compiled host code makes ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/GPU/Device.h"

#include "RuntimeCalls.h"

using namespace mlir;
using namespace mlir::scatter;

/// Gives `work` to the device of the scope `self`.
static int32_t submit(void *self, function_ref<llvm::Error(Device &)> work) {
  auto &scope = *static_cast<DeviceScope *>(self);
  return scope.run(work) ? SCATTER_OK
                         : scatter_rt::fail(SCATTER_VALUE_ERROR, "{s}",
                                            scope.getFailure().c_str());
}

static int32_t allocate(void *self, uint64_t bytes, void **memory) {
  return submit(self, [&](Device &device) {
    return device.allocate(bytes).moveInto(*memory);
  });
}

template <auto Method, typename... Arguments>
static int32_t forward(void *self, Arguments... arguments) {
  return submit(self,
                [&](Device &device) { return (device.*Method)(arguments...); });
}

static int32_t launch(void *self, const scatter_rt::Launch &given) {
  return forward<&Device::launch>(
      self, KernelLaunch::fromWords(
                {StringRef(given.image, given.imageBytes), given.imageHash},
                given.name, {given.words, given.numWords}));
}

DeviceScope::DeviceScope(Device &device)
    : device(device), calls{this,
                            allocate,
                            forward<&Device::deallocate>,
                            forward<&Device::upload>,
                            forward<&Device::download>,
                            launch},
      outer(scatter_rt::exchangeDevice(&calls)) {}

DeviceScope::~DeviceScope() { scatter_rt::exchangeDevice(outer); }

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

KernelLaunch KernelLaunch::fromWords(KernelImage image, const char *name,
                                     MutableArrayRef<uint64_t> words) {
  KernelLaunch launch{image, name, {}, {}, words.drop_front(6)};
  llvm::copy(words.slice(0, 3), launch.grid.begin());
  llvm::copy(words.slice(3, 3), launch.block.begin());
  return launch;
}

ArrayRef<std::pair<StringRef, void *>> scatter::getGpuRuntimeSymbols() {
  static const std::pair<StringRef, void *> symbols[] = {
      {kAllocateFn, reinterpret_cast<void *>(scatter_gpu_allocate)},
      {kDeallocateFn, reinterpret_cast<void *>(scatter_gpu_deallocate)},
      {kUploadFn, reinterpret_cast<void *>(scatter_gpu_upload)},
      {kDownloadFn, reinterpret_cast<void *>(scatter_gpu_download)},
      {kLaunchFn, reinterpret_cast<void *>(scatter_gpu_launch)},
      {kConstantFn, reinterpret_cast<void *>(scatter_gpu_constant)},
      {kStatusFn, reinterpret_cast<void *>(scatter_gpu_status)}};
  return symbols;
}
