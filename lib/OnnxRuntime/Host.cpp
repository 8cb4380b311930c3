//===- Host.cpp - ONNX Runtime as a kernel's host -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Host.h"

#include "../Runtime/Machine.h"
#include "../Runtime/Processor.h"

#include <cstdlib>
#include <ctime>
#include <new>

using namespace mlir::scatter;
using namespace mlir::scatter::ort;

const OrtApi *ort::api = nullptr;

struct ort::Session {
  /// The C API has no handle of a node's session, but each has its own logger.
  const OrtLogger *logger;
  OrtAllocator *allocator;
  int64_t cpus;
  Session *next;
  int64_t nodes = 0;
  std::atomic<int64_t> threads{1};
  std::atomic<uint64_t> runs{0};
};

static pthread_mutex_t sessionsMutex = PTHREAD_MUTEX_INITIALIZER;
static Session *sessions = nullptr;

OrtStatus *ort::joinSession(const OrtKernelInfo *info, Session *&session) {
  const OrtLogger *logger = nullptr;
  if (OrtStatus *status = api->KernelInfo_GetLogger(info, &logger))
    return status;
  runtime::Lock lock(sessionsMutex);
  for (session = sessions; session && session->logger != logger;)
    session = session->next;
  if (!session) {
    OrtAllocator *allocator = nullptr;
    if (OrtStatus *status =
            api->KernelInfoGetAllocator(info, OrtMemTypeDefault, &allocator))
      return status;
    void *room = malloc(sizeof(Session));
    if (!room) {
      api->ReleaseAllocator(allocator);
      return api->CreateStatus(ORT_FAIL, "mlir-scatter: out of memory");
    }
    session = sessions =
        new (room) Session{logger, allocator, runtime::countCpus(), sessions};
  }
  ++session->nodes;
  return nullptr;
}

void ort::leaveSession(Session *session) {
  runtime::Lock lock(sessionsMutex);
  if (--session->nodes > 0)
    return;
  Session **link = &sessions;
  while (*link != session)
    link = &(*link)->next;
  *link = session->next;
  api->ReleaseAllocator(session->allocator);
  free(session);
}

/// The runtime reports what a failed call leaves undone in its own words.
static bool succeeds(OrtStatus *status) {
  api->ReleaseStatus(status);
  return !status;
}

static int64_t getMicroseconds() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/// The C API does not tell the size of the session's pool. So each task of a
/// loop stays for a moment, and those that are there at once are counted.
static int64_t countThreads(OrtKernelContext *context, int64_t cpus) {
  constexpr int64_t stayMicroseconds = 1000;
  struct Census {
    int64_t cpus, deadline;
    std::atomic<int64_t> arrived{0};
  } census{cpus, getMicroseconds() + stayMicroseconds};
  auto attend = [](void *argument, size_t) {
    Census &census = *static_cast<Census *>(argument);
    if (getMicroseconds() >= census.deadline)
      return;
    ++census.arrived;
    // Asleep, it makes way for a worker that was woken on the same core.
    constexpr timespec nap = {0, 20000};
    while (census.arrived < census.cpus && getMicroseconds() < census.deadline)
      nanosleep(&nap, nullptr);
  };
  succeeds(api->KernelContext_ParallelFor(context, attend, cpus, 0, &census));
  return census.arrived;
}

/// A count misses the workers that are busy, so it is repeated ever more
/// rarely.
static int64_t getThreads(Session &session, OrtKernelContext *context) {
  uint64_t run = ++session.runs;
  int64_t known = session.threads;
  if (known < session.cpus && (run & (run - 1)) == 0) {
    int64_t counted = countThreads(context, session.cpus);
    while (counted > known &&
           !session.threads.compare_exchange_weak(known, counted))
      ;
  }
  return session.threads;
}

static void runTasks(void *run, int64_t count, scatter_task task,
                     void *argument) {
  struct Loop {
    scatter_task task;
    void *argument;
  } loop{task, argument};
  auto step = [](void *loop, size_t index) {
    auto [task, argument] = *static_cast<Loop *>(loop);
    task(argument, static_cast<int64_t>(index));
  };
  // It fails only for a null argument.
  succeeds(api->KernelContext_ParallelFor(static_cast<NodeRun *>(run)->context,
                                          step, count, 0, &loop));
}

static OrtAllocator *getAllocator(void *run) {
  return static_cast<NodeRun *>(run)->session.allocator;
}

static void *allocate(void *run, int64_t bytes) {
  void *data = nullptr;
  succeeds(api->AllocatorAlloc(getAllocator(run), bytes, &data));
  return data;
}

static void release(void *run, void *data) {
  succeeds(api->AllocatorFree(getAllocator(run), data));
}

static void *getOutput(void *argument, int64_t number, const int64_t *shape) {
  NodeRun &run = *static_cast<NodeRun *>(argument);
  OrtValue *value = nullptr;
  void *data = nullptr;
  if (succeeds(api->KernelContext_GetOutput(run.context, number, shape,
                                            run.ranks[number], &value)) &&
      value)
    succeeds(api->GetTensorMutableData(value, &data));
  return data;
}

scatter_host NodeRun::getHost() {
  return {this,     getThreads(session, context),
          runTasks, allocate,
          release,  getOutput,
          nullptr};
}
