//===- Call.h - The state of one running kernel -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_CALL_H
#define SCATTER_LIB_RUNTIME_CALL_H

#include "scatter/Runtime/Device.h"

#include <atomic>
#include <cstddef>
#include <pthread.h>

namespace mlir::scatter::runtime {

struct Block;
struct Frame;
struct HostResult;

constexpr size_t kAlignment = 64;
constexpr int64_t kMaxThreads = 1024;
constexpr int64_t kNoTask = INT64_MAX;

/// Shared by every thread that works on one `scatter_rt_invoke_on`.
struct Call {
  const scatter_host &host;
  /// The calling thread's.
  scatter_error &error;
  /// The lowest task that has failed, or -1 for the call's own frame. Its error
  /// is kept, so the order in which tasks run does not show.
  std::atomic<int64_t> failedTask{kNoTask};
  /// Guards the error and the blocks.
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  /// What the call has allocated and not freed.
  Block *blocks = nullptr;
  HostResult *results = nullptr;
  bool isStopping = false;
};

/// The call that this thread is working on, or null.
Call *getCurrentCall();

/// Returns the frame that errors on this thread went to until now.
Frame *exchangeFrame(Frame *frame);

/// The host's code runs outside the call, so that no error jumps over it.
template <typename Result, typename... Parameters, typename... Arguments>
Result askHost(Call &call, Result (*function)(void *, Parameters...),
               Arguments... arguments) {
  struct Outside {
    ~Outside() { exchangeFrame(frame); }
    Frame *frame;
  } outside{exchangeFrame(nullptr)};
  return function(call.host.context, arguments...);
}

/// Makes `error` this thread's last one, clears it, and returns its status.
int32_t takeError(scatter_rt::DeferredError &error);

/// The default host's thread count and parallel loop.
int64_t countPoolThreads();
void runOnPool(int64_t threads, int64_t count, scatter_task task,
               void *context);

/// -1 if a size is negative or the product overflows.
int64_t countBytes(int64_t elementBytes, int64_t rank, const int64_t *shape);

/// `scatter_rt_alloc`, with the sizes in an array.
void *allocateArray(int64_t elementBytes, int64_t rank, const int64_t *shape);

/// Makes `data` outlive `call`. Fails if the call does not hold it.
bool releaseFromCall(Call &call, const void *data);

/// Frees all that `call` still holds.
void freeBlocks(Call &call);

} // namespace mlir::scatter::runtime

#endif // SCATTER_LIB_RUNTIME_CALL_H
