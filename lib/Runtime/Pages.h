//===- Pages.h - Mapped memory, and the pool of it --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_PAGES_H
#define SCATTER_LIB_RUNTIME_PAGES_H

#include <cstddef>

namespace mlir::scatter::runtime {

constexpr size_t kHugePageBytes = size_t{2} << 20;

struct Pages {
  void *start = nullptr;
  size_t bytes = 0;
};

/// At least `bytes` of memory, reused if possible. Null if there is none.
Pages acquirePages(size_t bytes);

/// Keeps the pages for reuse, and unmaps the oldest ones beyond the limit.
void releasePages(Pages pages);

size_t getPooledBytes();
size_t getPoolLimit();

} // namespace mlir::scatter::runtime

#endif // SCATTER_LIB_RUNTIME_PAGES_H
