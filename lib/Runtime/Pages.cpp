//===- Pages.cpp - Mapped memory, and the pool of it ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Faulting in a large result costs more than computing it. So large blocks ask
// for huge pages, and freed ones are kept for the next call.

#include "Pages.h"
#include "Machine.h"
#include "Processor.h"
#include "scatter/Runtime/Runtime.h"

#include <algorithm>
#include <sys/mman.h>

using namespace mlir::scatter;
using namespace mlir::scatter::runtime;

/// A multiple of every base page size.
constexpr size_t kGranuleBytes = size_t{64} << 10;
constexpr size_t kMaxDefaultLimit = size_t{2} << 30;
constexpr size_t kMaxPooledBlocks = 64;

namespace {
struct Pool {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  /// The oldest first.
  Pages blocks[kMaxPooledBlocks];
  size_t count = 0;
  size_t bytes = 0;
  size_t limit = 0;

  Pages take(size_t position) {
    Pages pages = blocks[position];
    std::copy(blocks + position + 1, blocks + count, blocks + position);
    --count;
    bytes -= pages.bytes;
    return pages;
  }

  void shrink(size_t maxBytes, size_t maxCount = kMaxPooledBlocks) {
    while (bytes > maxBytes || count > maxCount) {
      Pages oldest = take(0);
      munmap(oldest.start, oldest.bytes);
    }
  }
};
} // namespace

static Pool pool;
static size_t machineBytes = SIZE_MAX;

static size_t roundUp(size_t value, size_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

static size_t getDefaultLimit() {
  return std::min(machineBytes / 8, kMaxDefaultLimit);
}

__attribute__((constructor)) static void initializePool() {
  machineBytes = countMemoryBytes();
  pool.limit = getDefaultLimit();
  auto unlock = [] { pthread_mutex_unlock(&pool.mutex); };
  pthread_atfork([] { pthread_mutex_lock(&pool.mutex); }, unlock, unlock);
}

static Pages mapPages(size_t bytes) {
  size_t slack = bytes >= kHugePageBytes ? kHugePageBytes : 0;
  void *mapped = mmap(nullptr, bytes + slack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    return {};
  if (!slack)
    return {mapped, bytes};

  auto address = reinterpret_cast<uintptr_t>(mapped);
  size_t before = roundUp(address, kHugePageBytes) - address;
  char *start = static_cast<char *>(mapped) + before;
  if (before)
    munmap(mapped, before);
  munmap(start + bytes, slack - before);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {start, bytes};
}

/// The smallest block that fits without wasting a third of itself. Of equals,
/// the newest, which is the likeliest to be in the cache.
static Pages takeFromPool(size_t bytes) {
  Lock lock(pool.mutex);
  size_t best = pool.count;
  size_t bestBytes = bytes + bytes / 2;
  for (size_t i = 0; i < pool.count; ++i) {
    if (pool.blocks[i].bytes >= bytes && pool.blocks[i].bytes <= bestBytes) {
      best = i;
      bestBytes = pool.blocks[i].bytes;
    }
  }
  return best == pool.count ? Pages() : pool.take(best);
}

Pages runtime::acquirePages(size_t bytes) {
  if (bytes > machineBytes)
    return {};
  // A partial huge page is faulted in small ones, which is slow if it is large.
  bool fillsHugePage = bytes % kHugePageBytes > kHugePageBytes / 2;
  bytes = roundUp(bytes, fillsHugePage ? kHugePageBytes : kGranuleBytes);
  Pages pages = takeFromPool(bytes);
  if (!pages.start)
    pages = mapPages(bytes);
  if (!pages.start) {
    scatter_rt_empty_pool();
    pages = mapPages(bytes);
  }
  return pages;
}

void runtime::releasePages(Pages pages) {
  Lock lock(pool.mutex);
  if (pages.bytes > pool.limit) {
    munmap(pages.start, pages.bytes);
    return;
  }
  pool.shrink(pool.limit - pages.bytes, kMaxPooledBlocks - 1);
  pool.blocks[pool.count++] = pages;
  pool.bytes += pages.bytes;
}

size_t runtime::getPooledBytes() {
  Lock lock(pool.mutex);
  return pool.bytes;
}

size_t runtime::getPoolLimit() {
  Lock lock(pool.mutex);
  return pool.limit;
}

void scatter_rt_set_pool_limit(int64_t bytes) {
  Lock lock(pool.mutex);
  pool.limit = bytes < 0 ? getDefaultLimit() : static_cast<size_t>(bytes);
  pool.shrink(pool.limit);
}

void scatter_rt_empty_pool() {
  Lock lock(pool.mutex);
  pool.shrink(0);
}
