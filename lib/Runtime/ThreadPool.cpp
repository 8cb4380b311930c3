//===- ThreadPool.cpp - The default host's threads ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// One job runs at a time. A thread claims a task by decrementing `unclaimed`,
// and reads the job only then, when the job cannot end without it. So the
// caller never waits for a worker that woke too late to claim anything.

#include "Call.h"
#include "Machine.h"
#include "Processor.h"
#include "scatter/Runtime/Boundary.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ctime>
#include <new>
#include <sched.h>

using namespace mlir::scatter;
using namespace mlir::scatter::runtime;

/// Longer than the gap between two loops of one kernel, or two calls in a row.
constexpr int64_t kSpinNanoseconds = 200'000;
constexpr size_t kStackBytes = size_t{8} << 20;
/// The address space that workers leave to the program, and what `malloc` may
/// later take for each of them.
constexpr size_t kSpareBytes = size_t{128} << 20, kHeapBytes = size_t{64} << 20;

static int64_t getNanoseconds() {
  timespec time = {};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

namespace {
/// Waits for a condition on atomics: by spinning at first, then asleep.
class Event {
public:
  /// With more threads than CPUs, the one that we wait for may need this CPU.
  /// Otherwise a yield would only lose it to another program.
  template <typename Condition>
  void wait(bool isCrowded, Condition isReady) {
    for (int64_t end = getNanoseconds() + kSpinNanoseconds;
         getNanoseconds() < end;) {
      for (int spin = 0; spin < 128; ++spin) {
        if (isReady())
          return;
        relax();
      }
      if (isCrowded)
        sched_yield();
    }
    Lock lock(mutex);
    ++sleepers;
    while (!isReady())
      pthread_cond_wait(&changed, &mutex);
    --sleepers;
  }

  bool hasSleepers() const { return sleepers > 0; }

  void notify() {
    if (!hasSleepers())
      return;
    {
      Lock lock(mutex);
    }
    pthread_cond_broadcast(&changed);
  }

private:
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
  std::atomic<int> sleepers{0};
};

struct Job {
  int64_t count = 0;
  scatter_task task = nullptr;
  void *context = nullptr;
};

class ThreadPool;

/// Linux tends to wake a thread on the waker's CPU, above all in a virtual
/// machine, and then the two take turns while another CPU idles. So a worker is
/// barred from the caller's CPU for as long as it takes to start running.
class Worker {
public:
  ThreadPool *pool = nullptr;
  pthread_t thread = {};

  /// Called by the thread that posts a job.
  void steerAwayFrom(int callerCpu, bool mayBeAsleep) {
    bool isElsewhere = !mayBeAsleep && cpu != 0 && cpu != callerCpu + 1;
    if (isElsewhere || steered || callerCpu < 0 ||
        pthread_getaffinity_np(thread, sizeof(mask), &mask) != 0)
      return;
    cpu_set_t others = mask;
    CPU_CLR(callerCpu, &others);
    if (CPU_COUNT(&others) > 0 && !CPU_EQUAL(&others, &mask))
      steered = pthread_setaffinity_np(thread, sizeof(others), &others) == 0;
  }

  /// Called by the worker itself.
  void settle() {
    cpu = sched_getcpu() + 1;
    if (!steered)
      return;
    sched_setaffinity(0, sizeof(mask), &mask);
    steered = false;
  }

  bool isSteered() const { return steered; }

private:
  /// One more than where it last ran, or 0.
  std::atomic<int> cpu{0};
  std::atomic<bool> steered{false};
  /// The worker's own mask, while it is steered.
  cpu_set_t mask = {};
};

class ThreadPool {
public:
  /// Fails, and runs nothing, if the pool has a job already.
  bool tryRun(const Job &newJob, int64_t threads) {
    if (pthread_mutex_trylock(&jobMutex) != 0)
      return false;
    if (numWorkers >= threads)
      stopWorkers();
    startWorkers(std::min(threads, newJob.count) - 1);
    int cpu = sched_getcpu();
    for (int64_t i = 0; i < numWorkers; ++i)
      workers[i].steerAwayFrom(cpu, posted.hasSleepers());

    job = newJob;
    unfinished = job.count;
    unclaimed = job.count;
    posted.notify();
    work();
    finished.wait(crowded, [&] { return unfinished == 0; });
    pthread_mutex_unlock(&jobMutex);
    return true;
  }

private:
  void work() {
    for (int64_t left = unclaimed; left > 0;) {
      if (!unclaimed.compare_exchange_weak(left, left - 1))
        continue;
      job.task(job.context, job.count - left);
      fenceStores();
      if (--unfinished == 0)
        finished.notify();
      left = unclaimed;
    }
  }

  static void *runWorker(void *self) {
    auto &worker = *static_cast<Worker *>(self);
    ThreadPool &pool = *worker.pool;
    StandardFloatMode floatMode;
    while (!pool.stopping) {
      worker.settle();
      pool.work();
      pool.posted.wait(pool.crowded, [&] {
        return pool.unclaimed > 0 || pool.stopping || worker.isSteered();
      });
    }
    return nullptr;
  }

  /// Where the system refuses a thread, the others do its share.
  void startWorkers(int64_t count) {
    if (numWorkers >= count)
      return;
    int64_t before = numWorkers;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    // Workers inherit the mask, and leave signals to the program's own threads.
    sigset_t blocked, saved;
    sigfillset(&blocked);
    for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
      sigdelset(&blocked, fault);
    pthread_sigmask(SIG_SETMASK, &blocked, &saved);
    for (; numWorkers < count; ++numWorkers) {
      Worker *worker = new (&workers[numWorkers]) Worker;
      worker->pool = this;
      if (!scatter_rt::canMap(kStackBytes + kSpareBytes +
                              kHeapBytes * (numWorkers + 1)) ||
          pthread_create(&worker->thread, &attributes, runWorker, worker) != 0)
        break;
      pthread_setname_np(worker->thread, "mlir-scatter");
    }
    pthread_sigmask(SIG_SETMASK, &saved, nullptr);
    pthread_attr_destroy(&attributes);
    if (numWorkers > before)
      crowded = numWorkers >= countCpus();
  }

  void stopWorkers() {
    stopping = true;
    posted.notify();
    while (numWorkers > 0)
      pthread_join(workers[--numWorkers].thread, nullptr);
    stopping = false;
  }

  /// Held by the thread whose job is running; it alone starts and stops
  /// workers.
  pthread_mutex_t jobMutex = PTHREAD_MUTEX_INITIALIZER;
  /// Static, so that a fork need not clear them.
  static inline Worker workers[kMaxThreads];
  int64_t numWorkers = 0;
  Event posted, finished;
  Job job;
  alignas(64) std::atomic<int64_t> unclaimed{0};
  std::atomic<bool> stopping{false}, crowded{false};
  alignas(64) std::atomic<int64_t> unfinished{0};
};
} // namespace

static ThreadPool pool;
/// Each is 0 until it is known.
static std::atomic<int64_t> chosenThreads{0}, defaultThreads{0};

__attribute__((constructor)) static void handleForks() {
  // The child has none of the workers, and may get its own affinity mask.
  pthread_atfork(nullptr, nullptr, [] {
    new (&pool) ThreadPool();
    defaultThreads = 0;
  });
}

static int64_t findDefaultThreads() {
  if (const char *text = getenv("MLIR_SCATTER_NUM_THREADS"))
    if (int64_t count = strtoll(text, nullptr, 10); count > 0)
      return count;
  return countCpus();
}

int64_t runtime::countPoolThreads() {
  if (int64_t count = chosenThreads)
    return count;
  int64_t count = defaultThreads;
  if (count == 0)
    defaultThreads = count =
        std::clamp<int64_t>(findDefaultThreads(), 1, kMaxThreads);
  return count;
}

void scatter_rt_set_num_threads(int64_t count) {
  chosenThreads = std::clamp<int64_t>(count, 0, kMaxThreads);
  defaultThreads = 0;
}

void runtime::runOnPool(int64_t threads, int64_t count, scatter_task task,
                        void *context) {
  if (threads > 1 && pool.tryRun({count, task, context}, threads))
    return;
  for (int64_t index = 0; index < count; ++index)
    task(context, index);
  fenceStores();
}
