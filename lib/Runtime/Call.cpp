//===- Call.cpp - Running a kernel, and leaving it on an error ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Generated code holds nothing but memory, and the call tracks that. So an
// error can jump straight out, from any depth, and kernels need no error paths.

#include "Call.h"
#include "Processor.h"

#include <cinttypes>
#include <csetjmp>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>

using namespace mlir::scatter::runtime;

namespace {
/// Where an error on this thread goes.
struct Frame {
  Call *call;
  Frame *outer;
  jmp_buf exit;
};

struct Invocation {
  scatter_entry entry;
  const int64_t *arguments;
  int64_t *results;
};
} // namespace

static thread_local Frame *currentFrame = nullptr;
static thread_local char lastMessage[kMessageBytes];

/// Consumes `prefix` if `text` starts with it.
static bool consume(const char *&text, const char *prefix) {
  size_t length = strlen(prefix);
  if (strncmp(text, prefix, length) != 0)
    return false;
  text += length;
  return true;
}

static void formatMessage(char *out, const char *format, va_list arguments) {
  size_t used = 0;
  *out = '\0';
  while (*format && used + 1 < kMessageBytes) {
    char *end = out + used;
    size_t room = kMessageBytes - used;
    if (consume(format, "{}"))
      used += snprintf(end, room, "%" PRId64, va_arg(arguments, int64_t));
    else if (consume(format, "{u}"))
      used += snprintf(end, room, "%" PRIu64, va_arg(arguments, uint64_t));
    else if (consume(format, "{s}"))
      used += snprintf(end, room, "%s", va_arg(arguments, const char *));
    else
      used += snprintf(end, room, "%c", *format++);
  }
}

Call *mlir::scatter::runtime::getCurrentCall() {
  return currentFrame ? currentFrame->call : nullptr;
}

void mlir::scatter::runtime::runTask(Call *call, scatter_task task,
                                     void *context, int64_t index) {
  Frame frame;
  frame.call = call;
  frame.outer = currentFrame;
  currentFrame = &frame;
  if (setjmp(frame.exit) == 0)
    task(context, index);
  currentFrame = frame.outer;
}

void mlir::scatter::runtime::leaveIfFailed() {
  Call *call = getCurrentCall();
  if (call && call->status != SCATTER_OK)
    longjmp(currentFrame->exit, 1);
}

void scatter_rt_raise(int32_t status, const char *format, ...) {
  Call *call = getCurrentCall();
  int32_t noError = SCATTER_OK;
  if (!call || call->status.compare_exchange_strong(noError, status)) {
    va_list arguments;
    va_start(arguments, format);
    formatMessage(call ? call->message : lastMessage, format, arguments);
    va_end(arguments);
  }
  if (call)
    longjmp(currentFrame->exit, 1);
  fprintf(stderr, "%s\n", lastMessage);
  abort();
}

const char *scatter_rt_error_message() { return lastMessage; }

int32_t scatter_rt_invoke(scatter_entry entry, const int64_t *arguments,
                          int64_t *results, const int32_t *buffers,
                          int32_t num_buffers) {
  StandardFloatMode floatMode;
  Call call;
  call.message = lastMessage;
  Invocation invocation{entry, arguments, results};
  runTask(
      &call,
      [](void *context, int64_t) {
        auto *invocation = static_cast<Invocation *>(context);
        invocation->entry(invocation->arguments, invocation->results);
      },
      &invocation, 0);
  fenceStores();

  int32_t status = call.status;
  for (int32_t i = 0; i < num_buffers; ++i) {
    int64_t &word = results[buffers[i]];
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    if (status != SCATTER_OK || !releaseFromCall(call, (const void *)word))
      word = 0;
  }
  freeBlocks(call);
  return status;
}
