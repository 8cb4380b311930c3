//===- Machine.h - What this process may use --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_MACHINE_H
#define SCATTER_LIB_RUNTIME_MACHINE_H

#include <cstddef>
#include <cstdint>

namespace mlir::scatter::runtime {

/// The CPUs in this thread's affinity mask, or fewer under a container's quota.
int64_t countCpus();

/// Memory and swap. No more can ever be touched, though `mmap` may promise it.
size_t countMemoryBytes();

} // namespace mlir::scatter::runtime

#endif // SCATTER_LIB_RUNTIME_MACHINE_H
