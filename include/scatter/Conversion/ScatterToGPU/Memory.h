//===- Memory.h - How kernels see memory ------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H
#define SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::scatter {

/// LLVM's address spaces, which NVIDIA and AMD number alike.
inline constexpr unsigned kGlobalAddressSpace = 1, kSharedAddressSpace = 3;

/// Marks a `gpu.alloc` that only ever holds the constant that is copied to it.
inline constexpr StringLiteral kConstantAttr = "scatter.constant";
/// Marks a `gpu.launch_func` whose kernel finds its buffers through a table.
inline constexpr StringLiteral kPackedAttr = "scatter.packed";
/// The external global that stands for the stream's `DeferredError`.
inline constexpr StringLiteral kStatusGlobal = "scatter_gpu_error";

/// The size of an element in memory.
inline int64_t getElementBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  return type.isIndex() ? 8 : (type.getIntOrFloatBitWidth() + 7) / 8;
}

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H
