//===- Memory.cpp - Arrays that belong to a call --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"
#include "Pages.h"
#include "Processor.h"

#include <alloca.h>
#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <sys/mman.h>

using namespace mlir::scatter;
using namespace mlir::scatter::runtime;

/// `malloc` may return a block to the system at each free from the first size
/// on, and always does from the second.
constexpr size_t kMinPooledBytes = size_t{128} << 10,
                 kMaxHeapBytes = size_t{32} << 20;

/// Sits just before an array.
struct alignas(kAlignment) mlir::scatter::runtime::Block {
  Pages pages;
  /// Frees the start, unless the pages are the pool's.
  void (*release)(void *context, void *start);
  void *context;
  int64_t bytes;
  Call *owner;
  Block *previous;
  Block *next;
};

static std::atomic<int64_t> liveBytes{0};
static std::atomic<int64_t> peakBytes{0};

static void countAllocation(int64_t bytes) {
  int64_t live = liveBytes += bytes;
  int64_t peak = peakBytes;
  while (live > peak && !peakBytes.compare_exchange_weak(peak, live))
    ;
}

/// A block that the pool would not keep is better off in the process's heap.
static bool wantsPages(size_t bytes) {
  return bytes >= kMinPooledBytes &&
         (bytes >= kMaxHeapBytes || bytes <= getPoolLimit());
}

static void askForHugePages(void *start, size_t bytes) {
  if (start && std::align(kHugePageBytes, kHugePageBytes, start, bytes))
    madvise(start, bytes & -kHugePageBytes, MADV_HUGEPAGE);
}

static Block *allocateBlock(int64_t bytes, Call *call) {
  Block header = {};
  Pages &pages = header.pages;
  int64_t padded = 0;
  if (__builtin_add_overflow(bytes, sizeof(Block) + kAlignment, &padded))
    return nullptr;
  if (call && call->host.allocate) {
    pages.start = askHost(*call, call->host.allocate, padded);
    header.release = call->host.release;
    header.context = call->host.context;
  } else if (wantsPages(bytes)) {
    pages = acquirePages(bytes + sizeof(Block));
  } else {
    // `aligned_alloc` bypasses the thread's cache.
    pages.start = malloc(padded);
    askForHugePages(pages.start, padded);
    header.release = [](void *, void *start) { free(start); };
  }
  if (!pages.start)
    return nullptr;

  size_t padding = -reinterpret_cast<uintptr_t>(pages.start) % kAlignment;
  auto *block =
      reinterpret_cast<Block *>(static_cast<char *>(pages.start) + padding);
  header.bytes = bytes;
  *block = header;
  countAllocation(bytes);
  return block;
}

static void attach(Block *block, Call &call) {
  Lock lock(call.mutex);
  block->owner = &call;
  block->next = call.blocks;
  if (call.blocks)
    call.blocks->previous = block;
  call.blocks = block;
}

static void detach(Block *block) {
  Call &call = *block->owner;
  Lock lock(call.mutex);
  (block->previous ? block->previous->next : call.blocks) = block->next;
  if (block->next)
    block->next->previous = block->previous;
  block->owner = nullptr;
}

int64_t runtime::countBytes(int64_t elementBytes, int64_t rank,
                            const int64_t *shape) {
  int64_t bytes = elementBytes;
  bool overflows = false, empty = false, negative = false;
  for (int64_t i = 0; i < rank; ++i) {
    empty |= shape[i] == 0;
    negative |= shape[i] < 0;
    overflows |= __builtin_mul_overflow(bytes, shape[i], &bytes);
  }
  return negative || (overflows && !empty) ? -1 : bytes;
}

void *runtime::allocateArray(int64_t elementBytes, int64_t rank,
                             const int64_t *shape) {
  Call *call = getCurrentCall();
  int64_t bytes = countBytes(elementBytes, rank, shape);
  if (Block *block = bytes >= 0 ? allocateBlock(bytes, call) : nullptr) {
    if (call)
      attach(block, *call);
    return block + 1;
  }

  char sizes[1024] = "";
  for (size_t i = 0, used = 0; i < size_t(rank) && used < sizeof(sizes); ++i)
    used += snprintf(sizes + used, sizeof(sizes) - used, "%s%" PRId64,
                     i ? ", " : "", shape[i]);
  if (bytes < 0)
    scatter_rt_raise(SCATTER_MEMORY_ERROR,
                     "cannot allocate an array of shape [{s}]", sizes);
  scatter_rt_raise(SCATTER_MEMORY_ERROR,
                   "cannot allocate {} bytes for an array of shape [{s}]",
                   bytes, sizes);
}

void *scatter_rt_alloc(int64_t element_bytes, int64_t rank, ...) {
  auto *shape = static_cast<int64_t *>(alloca((rank + 1) * sizeof(int64_t)));
  va_list sizes;
  va_start(sizes, rank);
  for (int64_t i = 0; i < rank; ++i)
    shape[i] = va_arg(sizes, int64_t);
  va_end(sizes);
  return allocateArray(element_bytes, rank, shape);
}

void scatter_rt_free(void *data) {
  if (!data)
    return;
  Block *block = static_cast<Block *>(data) - 1;
  if (block->owner)
    detach(block);
  liveBytes -= block->bytes;
  if (block->pages.bytes)
    releasePages(block->pages);
  else if (block->release)
    block->release(block->context, block->pages.start);
}

bool runtime::releaseFromCall(Call &call, const void *data) {
  for (Block *block = call.blocks; block; block = block->next) {
    if (block + 1 == data) {
      detach(block);
      return true;
    }
  }
  return false;
}

void runtime::freeBlocks(Call &call) {
  while (call.blocks)
    scatter_rt_free(call.blocks + 1);
}

scatter_memory_stats scatter_rt_memory_stats() {
  return {liveBytes, peakBytes, static_cast<int64_t>(getPooledBytes()),
          static_cast<int64_t>(getPoolLimit())};
}

void scatter_rt_reset_peak_memory() { peakBytes = liveBytes.load(); }
