//===- Kernel.h - Emitting gpu.launch ---------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_KERNEL_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_KERNEL_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "scatter/Builders/Emit.h"

namespace mlir::scatter::to_gpu {

/// Names the function that a `gpu.launch` becomes. LLVM 21 has no accessor.
inline constexpr StringLiteral kKernelNameAttr = "function";

inline constexpr int64_t kBlockSize = 256;

/// A `gpu.launch` on a line of blocks. The emitter is inside it for as long as
/// this object lives.
class Kernel {
public:
  Kernel(Emitter &e, StringRef name, Value blocks,
         int64_t threads = kBlockSize);

  Val getBlock() { return e(launch.getBlockIds().x); }
  Val getThread() { return e(launch.getThreadIds().x); }
  /// An array in the memory that the threads of a block share.
  Value addShared(ArrayRef<int64_t> shape, Type elementType);
  void barrier() { gpu::BarrierOp::create(e); }

  /// Deals the numbers below `count` to the blocks of the grid.
  void forEachBlock(Value count, function_ref<void(Val)> body) {
    e.loop(getBlock(), count, launch.getGridSizeX(), body);
  }
  /// Deals the numbers below `count` to the threads of the grid.
  void forEachInGrid(Value count, function_ref<void(Val)> body);

private:
  Emitter &e;
  gpu::LaunchOp launch;
  OpBuilder::InsertionGuard guard;
};

/// Launches a kernel that visits each point of a loop nest. Neighbouring
/// threads get neighbours along the last loop.
void launchOverPoints(Emitter &e, StringRef name, ValueRange sizes,
                      function_ref<void(ValueRange)> body);

/// Buffers that are freed, at the insertion point, when this object dies.
class Scratch {
public:
  explicit Scratch(Emitter &e) : e(e) {}
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;
  ~Scratch();

  Value allocate(ValueRange sizes, Type elementType);

private:
  Emitter &e;
  SmallVector<Value> buffers;
};

/// Raises an error unless `count` updates can be numbered by an `i32`.
void requirePositionsFit(Emitter &e, Value count);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_KERNEL_H
