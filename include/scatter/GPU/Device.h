//===- Device.h - Where kernels run -----------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_GPU_DEVICE_H
#define SCATTER_GPU_DEVICE_H

#include "mlir/Support/LLVM.h"
#include "scatter/Runtime/Device.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <array>

namespace mlir::scatter {

/// A compiled `gpu.module`: PTX with a final NUL for CUDA, or NVVM bitcode for
/// the simulator. Devices load each `hash` once.
struct KernelImage {
  StringRef bytes;
  uint64_t hash;
};

struct KernelLaunch {
  /// `words` are the sizes of the grid and of a block, then the parameters.
  static KernelLaunch fromWords(KernelImage image, const char *name,
                                MutableArrayRef<uint64_t> words);

  KernelImage image;
  const char *name;
  std::array<uint32_t, 3> grid, block;
  /// One parameter in the low bytes of each word. A memref is its descriptor.
  MutableArrayRef<uint64_t> parameters;
};

/// An ordered queue of work on a GPU, or on something that acts like one.
class Device {
public:
  virtual ~Device() = default;

  /// Null if the device is out of memory.
  virtual llvm::Expected<void *> allocate(size_t bytes) = 0;
  virtual llvm::Error deallocate(void *memory) = 0;
  /// The host may reuse `source` on return.
  virtual llvm::Error upload(void *target, const void *source,
                             size_t bytes) = 0;
  /// Waits for the copy, and so for all earlier work.
  virtual llvm::Error download(void *target, const void *source,
                               size_t bytes) = 0;
  virtual llvm::Error launch(const KernelLaunch &launch) = 0;
};

/// While it lives, compiled code that runs on this thread uses `device`. If the
/// device fails, the call ends with a value error.
class DeviceScope {
public:
  explicit DeviceScope(Device &device);
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;
  ~DeviceScope();

  /// Gives `work` to the device. False if it failed.
  bool run(function_ref<llvm::Error(Device &)> work);
  /// Why the device failed, or an empty string.
  const std::string &getFailure() const { return failure; }

private:
  Device &device;
  scatter_rt::DeviceCalls calls;
  const scatter_rt::DeviceCalls *outer;
  std::string failure;
};

} // namespace mlir::scatter

#endif // SCATTER_GPU_DEVICE_H
