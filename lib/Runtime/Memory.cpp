//===- Memory.cpp - Arrays that belong to a call --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Call.h"
#include "Pages.h"
#include "Processor.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

using namespace mlir::scatter;
using namespace mlir::scatter::runtime;

constexpr size_t kAlignment = 64;
/// From here on, `malloc` would return the memory to the system at each free.
constexpr int64_t kMinMappedBytes = int64_t{128} << 10;

/// Sits just before an array.
struct alignas(kAlignment) mlir::scatter::runtime::Block {
  /// With a size of 0, the start came from `malloc`.
  Pages pages;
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

static Block *allocateBlock(int64_t bytes) {
  Pages pages;
  size_t total = static_cast<size_t>(bytes) + sizeof(Block);
  if (bytes >= kMinMappedBytes)
    pages = acquirePages(total);
  else // `aligned_alloc` bypasses the thread's cache.
    pages.start = malloc(total + kAlignment);
  if (!pages.start)
    return nullptr;

  size_t padding = -reinterpret_cast<uintptr_t>(pages.start) % kAlignment;
  auto *block =
      reinterpret_cast<Block *>(static_cast<char *>(pages.start) + padding);
  *block = {pages, bytes, nullptr, nullptr, nullptr};
  countAllocation(bytes);
  return block;
}

static void attach(Block *block, Call &call) {
  Lock lock(call.blocksMutex);
  block->owner = &call;
  block->next = call.blocks;
  if (call.blocks)
    call.blocks->previous = block;
  call.blocks = block;
}

static void detach(Block *block) {
  Call &call = *block->owner;
  Lock lock(call.blocksMutex);
  (block->previous ? block->previous->next : call.blocks) = block->next;
  if (block->next)
    block->next->previous = block->previous;
  block->owner = nullptr;
}

/// -1 if a size is negative or the product overflows.
static int64_t countBytes(int64_t elementBytes, int64_t rank, va_list sizes) {
  int64_t bytes = elementBytes;
  bool overflows = false, empty = false, negative = false;
  for (int64_t i = 0; i < rank; ++i) {
    int64_t size = va_arg(sizes, int64_t);
    empty |= size == 0;
    negative |= size < 0;
    overflows |= __builtin_mul_overflow(bytes, size, &bytes);
  }
  return negative || (overflows && !empty) ? -1 : bytes;
}

static void printShape(char *out, size_t room, int64_t rank, va_list sizes) {
  size_t used = 0;
  for (int64_t i = 0; i < rank && used < room; ++i)
    used += snprintf(out + used, room - used, "%s%" PRId64, i ? ", " : "",
                     va_arg(sizes, int64_t));
}

void *scatter_rt_alloc(int64_t element_bytes, int64_t rank, ...) {
  va_list sizes;
  va_start(sizes, rank);
  int64_t bytes = countBytes(element_bytes, rank, sizes);
  va_end(sizes);

  if (Block *block = bytes >= 0 ? allocateBlock(bytes) : nullptr) {
    if (Call *call = getCurrentCall())
      attach(block, *call);
    return block + 1;
  }

  char shape[kMessageBytes / 2] = "";
  va_start(sizes, rank);
  printShape(shape, sizeof(shape), rank, sizes);
  va_end(sizes);
  if (bytes < 0)
    scatter_rt_raise(SCATTER_MEMORY_ERROR,
                     "cannot allocate an array of shape [{s}]", shape);
  scatter_rt_raise(SCATTER_MEMORY_ERROR,
                   "cannot allocate {} bytes for an array of shape [{s}]",
                   bytes, shape);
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
  else
    free(block->pages.start);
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
