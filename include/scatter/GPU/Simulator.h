//===- Simulator.h - NVVM kernels on CPU threads ----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_GPU_SIMULATOR_H
#define SCATTER_GPU_SIMULATOR_H

#include "scatter/GPU/Device.h"

namespace mlir::scatter {

struct SimulatorOptions {
  /// Decides the order of the blocks, and how the threads of each interleave.
  uint64_t seed = 0;
  /// Fail on any two accesses that conflict with no barrier between them. The
  /// blocks then run on one CPU thread.
  bool detectRaces = false;
};

/// Runs the blocks of a launch in a random order on the runtime's threads. In a
/// block, a random thread runs until its next store, atomic or barrier. Device
/// memory is host memory. A launch fails on a misaligned access, on one outside
/// the kernel's buffers, and on a barrier that only some threads reach.
class Simulator final : public Device {
public:
  explicit Simulator(const SimulatorOptions &options) : options(options) {}

  llvm::Expected<void *> allocate(size_t bytes) override;
  llvm::Error deallocate(void *memory) override;
  llvm::Error upload(void *target, const void *source, size_t bytes) override;
  llvm::Error download(void *target, const void *source, size_t bytes) override;
  llvm::Error launch(const KernelLaunch &launch) override;

  /// The name and the number of blocks of each launch so far.
  ArrayRef<std::pair<std::string, uint64_t>> getLaunches() const {
    return launches;
  }

private:
  SimulatorOptions options;
  std::vector<std::pair<std::string, uint64_t>> launches;
};

} // namespace mlir::scatter

#endif // SCATTER_GPU_SIMULATOR_H
