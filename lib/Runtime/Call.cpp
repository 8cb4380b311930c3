//===- Call.cpp - Running a kernel on a host, and leaving it on an error --===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Generated code holds nothing but memory, and the call tracks that. So an
// error can jump straight out, from any depth, and kernels need no error paths.
// Each task has a frame of its own, so the jump never crosses the host's code.

#include "Call.h"
#include "Processor.h"
#include "scatter/Runtime/Boundary.h"
#include "scatter/Runtime/Device.h"

#include <algorithm>
#include <cinttypes>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

using namespace mlir::scatter;
using namespace mlir::scatter::runtime;

/// Where an error on this thread goes.
struct runtime::Frame {
  Call *call;
  /// -1 outside a parallel loop.
  int64_t task;
  jmp_buf exit;
};

static thread_local Frame *currentFrame = nullptr;
static thread_local scatter_error lastError;

Call *runtime::getCurrentCall() {
  return currentFrame ? currentFrame->call : nullptr;
}

Frame *runtime::exchangeFrame(Frame *frame) {
  return std::exchange(currentFrame, frame);
}

/// Runs `work` as part of `call`. An error ends it, and is left in `call`.
template <typename Work>
static void runInFrame(Call &call, int64_t task, Work work) {
  StandardFloatMode floatMode;
  Frame frame;
  frame.call = &call;
  frame.task = task;
  Frame *outer = exchangeFrame(&frame);
  if (setjmp(frame.exit) == 0)
    work();
  exchangeFrame(outer);
  fenceStores();
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

/// Consumes `prefix` if `text` starts with it.
static bool consume(const char *&text, const char *prefix) {
  size_t length = strlen(prefix);
  if (strncmp(text, prefix, length) != 0)
    return false;
  text += length;
  return true;
}

/// `next(T())` gives the next argument, as a `T`.
template <typename Next>
static void describeWith(scatter_error &error, int32_t status,
                         const char *format, Next next) {
  auto takeValue = [&] {
    int64_t value = next(int64_t());
    if (error.num_values < SCATTER_MAX_ERROR_VALUES)
      error.values[error.num_values++] = value;
    return value;
  };
  error.status = status;
  error.num_values = 0;
  *error.message = '\0';
  for (size_t used = 0; *format && used + 1 < sizeof(error.message);) {
    char *end = error.message + used;
    size_t room = sizeof(error.message) - used;
    if (consume(format, "{}"))
      used += snprintf(end, room, "%" PRId64, takeValue());
    else if (consume(format, "{u}"))
      used += snprintf(end, room, "%" PRIu64, uint64_t(takeValue()));
    else if (consume(format, "{s}"))
      used += snprintf(end, room, "%s", next(""));
    else
      used += snprintf(end, room, "%c", *format++);
  }
}

static void describe(scatter_error &error, int32_t status, const char *format,
                     va_list arguments) {
  describeWith(error, status, format,
               [&](auto kind) { return va_arg(arguments, decltype(kind)); });
}

int32_t scatter_rt::fail(int32_t status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  describe(lastError, status, format, arguments);
  va_end(arguments);
  return status;
}

int32_t runtime::takeError(scatter_rt::DeferredError &error) {
  auto status = static_cast<int32_t>(std::exchange(error.status, 0));
  const int64_t *value = error.values;
  if (status != SCATTER_OK)
    describeWith(lastError, status, error.format, [&](auto kind) {
      if constexpr (std::is_pointer_v<decltype(kind)>)
        return kind;
      else
        return *value++;
    });
  return status;
}

void scatter_rt_raise(int32_t status, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  Call *call = getCurrentCall();
  if (!call) {
    describe(lastError, status, format, arguments);
    fprintf(stderr, "%s\n", lastError.message);
    abort();
  }
  if (Lock lock(call->mutex); currentFrame->task < call->failedTask) {
    call->failedTask = currentFrame->task;
    describe(call->error, status, format, arguments);
  }
  va_end(arguments);
  longjmp(currentFrame->exit, 1);
}

const scatter_error *scatter_rt_last_error() { return &lastError; }

const char *scatter_rt_error_message() { return lastError.message; }

bool scatter_rt_should_stop() {
  Call *call = getCurrentCall();
  if (!call || !call->host.should_stop || currentFrame->task >= 0)
    return false;
  if (!call->isStopping)
    call->isStopping = askHost(*call, call->host.should_stop);
  return call->isStopping;
}

void scatter_rt_poll() {
  if (scatter_rt_should_stop())
    scatter_rt_raise(SCATTER_INTERRUPTED, "the call was interrupted");
}

//===----------------------------------------------------------------------===//
// Calls and their tasks
//===----------------------------------------------------------------------===//

int32_t scatter_rt_invoke_on(const scatter_host *host, scatter_entry entry,
                             const int64_t *arguments, int64_t *results,
                             const int32_t *buffers, int32_t num_buffers) {
  static constexpr scatter_host kDefaultHost = {};
  Call call{host ? *host : kDefaultHost, lastError};
  runInFrame(call, -1, [&] { entry(arguments, results); });

  int32_t status = call.failedTask == kNoTask ? SCATTER_OK : lastError.status;
  for (int32_t i = 0; i < num_buffers; ++i) {
    int64_t &word = results[buffers[i]];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (status != SCATTER_OK || !releaseFromCall(call, (const void *)word))
      word = 0;
  }
  freeBlocks(call);
  return status;
}

int32_t scatter_rt_invoke(scatter_entry entry, const int64_t *arguments,
                          int64_t *results, const int32_t *buffers,
                          int32_t num_buffers) {
  return scatter_rt_invoke_on(nullptr, entry, arguments, results, buffers,
                              num_buffers);
}

int64_t scatter_rt_num_threads() {
  Call *call = getCurrentCall();
  if (call && (call->host.parallel_for || call->host.threads > 0))
    return std::clamp<int64_t>(call->host.threads, 1, kMaxThreads);
  return countPoolThreads();
}

void scatter_rt_parallel_for(int64_t count, scatter_task task, void *context) {
  Call *call = getCurrentCall();
  bool isNested = call && currentFrame->task >= 0;
  int64_t threads = count > 1 && !isNested ? scatter_rt_num_threads() : 1;
  if (!call || threads == 1)
    return runOnPool(threads, count, task, context);

  struct Loop {
    Call &call;
    scatter_task task;
    void *context;
  } loop{*call, task, context};
  scatter_task guarded = [](void *argument, int64_t index) {
    Loop &loop = *static_cast<Loop *>(argument);
    if (index < loop.call.failedTask)
      runInFrame(loop.call, index, [&] { loop.task(loop.context, index); });
  };
  if (call->host.parallel_for)
    askHost(*call, call->host.parallel_for, count, guarded, &loop);
  else
    runOnPool(threads, count, guarded, &loop);
  if (call->failedTask != kNoTask)
    longjmp(currentFrame->exit, 1);
}
