//===- Memory.h - How kernels see memory ------------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H
#define SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H

#include "mlir/IR/BuiltinTypes.h"

namespace mlir::scatter {

/// LLVM's address spaces, which NVIDIA and AMD number alike.
inline constexpr unsigned kGlobalAddressSpace = 1, kSharedAddressSpace = 3;

/// The size of an element in memory.
inline int64_t getElementBytes(Type type) {
  if (auto complex = dyn_cast<ComplexType>(type))
    return 2 * getElementBytes(complex.getElementType());
  return type.isIndex() ? 8 : (type.getIntOrFloatBitWidth() + 7) / 8;
}

} // namespace mlir::scatter

#endif // SCATTER_CONVERSION_SCATTERTOGPU_MEMORY_H
