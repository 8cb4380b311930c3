//===- SimulatedKernel.h - A kernel that can be paused ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_GPU_SIMULATEDKERNEL_H
#define SCATTER_LIB_GPU_SIMULATEDKERNEL_H

#include "scatter/GPU/Device.h"
#include "llvm/ADT/SmallVector.h"

namespace llvm {
class Function;
} // namespace llvm

namespace mlir::scatter {

enum class AccessKind : uint8_t { Read, Write, Atomic };

/// Why a thread stopped.
enum class Pause : uint8_t { Finished, Preempted, Barrier };

/// What a simulated kernel knows of the thread that runs it.
struct SimulatedThread {
  std::array<uint32_t, 3> threadId, blockSize, blockId, gridSize;
  /// Where to continue: 0 at first, and then a different number for each pause.
  uint32_t resumeAt;
  const uint64_t *parameters;
  /// The block's shared memory, and the values that this thread keeps.
  char *shared, *frame;
  /// Called before each access. Returns the address to use.
  void *(*access)(SimulatedThread *, void *address, uint32_t bytes,
                  uint32_t alignment, uint32_t kind);
  /// `atom.global.add.f32`, which flushes subnormal numbers to zero.
  float (*addFlushing)(float *address, float value);
};

/// Shared memory and frames are aligned to this.
inline constexpr size_t kSimulatedAlignment = 64;

/// An attribute of each kernel in the simulator's bitcode. It lists the fields
/// of each `BufferParameter`, with spaces between them.
inline constexpr StringLiteral kBuffersAttribute = "scatter-buffers";

/// A memref among the parameters of a kernel. Elements of no bytes stand for
/// all memory, in a kernel that finds its buffers through a table.
struct BufferParameter {
  unsigned firstWord, rank, elementBytes;
};

struct SimulatedKernel {
  /// Runs a thread until it pauses.
  Pause (*step)(SimulatedThread *) = nullptr;
  size_t sharedBytes = 0, frameBytes = 0;
  size_t numParameters = 0;
  SmallVector<BufferParameter> buffers;
};

/// Replaces an NVVM kernel by a function of the type of `SimulatedKernel::step`
/// and fills in the rest of `info`.
llvm::Expected<llvm::Function *> makeResumable(llvm::Function &kernel,
                                               SimulatedKernel &info);

/// Compiles a kernel for this CPU on its first use.
llvm::Expected<const SimulatedKernel *>
getSimulatedKernel(const KernelImage &image, StringRef name);

} // namespace mlir::scatter

#endif // SCATTER_LIB_GPU_SIMULATEDKERNEL_H
