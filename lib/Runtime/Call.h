//===- Call.h - The state of one running kernel -----------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_RUNTIME_CALL_H
#define SCATTER_LIB_RUNTIME_CALL_H

#include "scatter/Runtime/Runtime.h"

#include <atomic>
#include <cstddef>
#include <pthread.h>

namespace mlir::scatter::runtime {

struct Block;

constexpr size_t kMessageBytes = 2048;

/// Shared by every thread that works on one `scatter_rt_invoke`.
struct Call {
  /// The first error wins.
  std::atomic<int32_t> status{SCATTER_OK};
  /// The calling thread's buffer.
  char *message = nullptr;
  pthread_mutex_t blocksMutex = PTHREAD_MUTEX_INITIALIZER;
  /// What the call has allocated and not freed.
  Block *blocks = nullptr;
};

/// The call that this thread is working on, or null.
Call *getCurrentCall();

/// Runs a task as part of `call`. An error ends the task and is left in `call`.
void runTask(Call *call, scatter_task task, void *context, int64_t index);

/// Leaves the current call if one of its tasks has failed.
void leaveIfFailed();

/// Makes `data` outlive `call`. Fails if the call does not hold it.
bool releaseFromCall(Call &call, const void *data);

/// Frees all that `call` still holds.
void freeBlocks(Call &call);

} // namespace mlir::scatter::runtime

#endif // SCATTER_LIB_RUNTIME_CALL_H
