//===- Isolation.cpp - Keeping LLVM from harming the process --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Work runs on a thread of its own, for the large stack, and so that the caller
// can walk away from it. Where the process has no thread or address space to
// spare, the caller does the work itself.

#include "scatter/JIT/Isolation.h"

#include "scatter/Runtime/Boundary.h"

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <pthread.h>
#include <sys/resource.h>

using namespace mlir::scatter;
using Kind = CompileError::Kind;

/// The parser and many passes recurse. Only the pages they touch cost anything.
constexpr size_t kStackBytes = size_t{256} << 20;
/// With less than this left, work gives up while it can still free its memory.
constexpr size_t kSpareBytes = size_t{16} << 20;
/// Checkpoints come every few microseconds, too often for a system call.
constexpr unsigned kCheckpointsPerProbe = 64;
constexpr const char *kOutOfMemory = "cannot allocate memory for the compiler";
constexpr const char *kInterrupted = "the compilation was interrupted";

namespace {
struct Job {
  /// Keeps the first failure, and allocates nothing.
  void fail(Kind newKind, const char *what, const char *detail = "") {
    if (!std::exchange(kind, kind.value_or(newKind)))
      snprintf(message, sizeof(message), "%s%s", what, detail);
  }

  llvm::unique_function<llvm::Error()> work;
  std::atomic<bool> isCancelled = false;
  bool isOnCaller = false, hasMemoryLimit = false;
  unsigned checkpoints = 0;
  jmp_buf exit;
  /// What `work` returned, which counts only if there is no `kind`.
  std::optional<llvm::Error> result;
  std::optional<Kind> kind;
  char message[512];
};

/// Work holds this for reading, so a writer finds none of LLVM's locks held.
struct Gate {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  std::atomic<int> writers = 0;
};
} // namespace

static thread_local Job *currentJob = nullptr;
static Gate gate;
static std::recursive_mutex linkerMutex;
static std::atomic<bool> isExiting = false;

__attribute__((constructor)) static void handleForks() {
  pthread_atfork(
      [] {
        linkerMutex.lock();
        ++gate.writers;
        pthread_rwlock_wrlock(&gate.lock);
      },
      [] {
        --gate.writers;
        pthread_rwlock_unlock(&gate.lock);
        linkerMutex.unlock();
      },
      [] {
        // A child cannot unlock these: its thread has a new id.
        new (&gate) Gate;
        new (&linkerMutex) std::recursive_mutex;
      });
}

llvm::Error mlir::scatter::makeError(const llvm::Twine &message, Kind kind) {
  return llvm::make_error<CompileError>(kind, message.str());
}

std::unique_lock<std::recursive_mutex> mlir::scatter::lockLLVM() {
  return std::unique_lock(linkerMutex);
}

static timespec getDeadline(long milliseconds) {
  timespec time = {};
  clock_gettime(CLOCK_REALTIME, &time);
  long nanoseconds = time.tv_nsec + milliseconds * 1'000'000;
  return {time.tv_sec + nanoseconds / 1'000'000'000,
          nanoseconds % 1'000'000'000};
}

void mlir::scatter::endIsolatedWork() {
  if (isExiting.exchange(true))
    return;
  // Work that is further from a checkpoint is deep in a function's own data.
  timespec deadline = getDeadline(1000);
  if (pthread_rwlock_timedwrlock(&gate.lock, &deadline) == 0)
    pthread_rwlock_unlock(&gate.lock);
}

/// Leaves this thread's work, if it has any, and leaks what that holds.
static void abandon(Kind kind, const char *what, const char *detail = "") {
  if (!currentJob)
    return;
  currentJob->fail(kind, what, detail);
  longjmp(currentJob->exit, 1);
}

static void handleFatalErrors() {
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    abandon(Kind::Value, "the compiler crashed on this input: ", reason);
    fprintf(stderr, "LLVM ERROR: %s\n", reason);
  });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    abandon(Kind::Memory, kOutOfMemory);
    throw std::bad_alloc();
  });
}

bool mlir::scatter::checkpoint() {
  Job *job = currentJob;
  if (!job)
    return true;
  bool probes = job->checkpoints++ % kCheckpointsPerProbe == 0;
  bool asksHost = probes && job->isOnCaller;
  if (gate.writers > 0 || asksHost) {
    currentJob = nullptr;
    pthread_rwlock_unlock(&gate.lock);
    if (asksHost && scatter_rt_should_stop())
      job->isCancelled = true;
    pthread_rwlock_rdlock(&gate.lock);
    currentJob = job;
  }
  if (isExiting)
    abandon(Kind::Interrupted, "the process is exiting");
  if (job->isCancelled)
    job->fail(Kind::Interrupted, kInterrupted);
  if (probes && job->hasMemoryLimit && !scatter_rt::canMap(kSpareBytes))
    job->fail(Kind::Memory, kOutOfMemory);
  return !job->kind;
}

static void run(Job &job) {
  pthread_rwlock_rdlock(&gate.lock);
  static std::once_flag once;
  std::call_once(once, handleFatalErrors);
  currentJob = &job;
  try {
    if (setjmp(job.exit) == 0)
      if (checkpoint())
        job.result = job.work();
  } catch (const std::bad_alloc &) {
    job.fail(Kind::Memory, kOutOfMemory);
  }
  if (job.result && (job.kind || job.isCancelled))
    llvm::consumeError(std::move(*job.result));
  currentJob = nullptr;
  pthread_rwlock_unlock(&gate.lock);
}

static bool startThread(pthread_t &thread, const std::shared_ptr<Job> &job) {
  // The thread's heap needs room as well.
  if (!scatter_rt::canMap(2 * kStackBytes))
    return false;
  auto *shared = new std::shared_ptr(job);
  auto start = [](void *argument) -> void * {
    std::unique_ptr<std::shared_ptr<Job>> owned(
        static_cast<std::shared_ptr<Job> *>(argument));
    run(**owned);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  // The thread inherits the mask, and leaves signals to the program's own.
  sigset_t blocked, saved;
  sigfillset(&blocked);
  for (int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &saved);
  bool started = pthread_create(&thread, &attributes, start, shared) == 0;
  pthread_sigmask(SIG_SETMASK, &saved, nullptr);
  pthread_attr_destroy(&attributes);
  if (!started)
    delete shared;
  return started;
}

/// Returns false if the host gave up first.
static bool join(pthread_t thread) {
  for (;;) {
    timespec deadline = getDeadline(20);
    if (pthread_timedjoin_np(thread, nullptr, &deadline) != ETIMEDOUT)
      return true;
    if (scatter_rt_should_stop())
      return false;
  }
}

llvm::Error
mlir::scatter::runIsolated(llvm::unique_function<llvm::Error()> work,
                           bool borrows) {
  if (Job *outer = currentJob) {
    llvm::Error error = work();
    if (!outer->kind)
      return error;
    llvm::consumeError(std::move(error));
    return makeError(outer->message, *outer->kind);
  }

  auto job = std::make_shared<Job>();
  job->work = std::move(work);
  for (auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    job->hasMemoryLimit |= limit.rlim_cur != RLIM_INFINITY;
  }
  if (pthread_t thread = {}; !startThread(thread, job)) {
    job->isOnCaller = true;
    run(*job);
  } else if (!join(thread)) {
    job->isCancelled = true;
    if (borrows)
      pthread_join(thread, nullptr);
    else if (pthread_detach(thread) == 0)
      std::atexit(endIsolatedWork);
    return makeError(kInterrupted, Kind::Interrupted);
  }
  if (job->kind)
    return makeError(job->message, *job->kind);
  // Only the child of a signal handler's fork finds no result.
  return job->result ? std::move(*job->result)
                     : makeError(kInterrupted, Kind::Interrupted);
}

void mlir::scatter::withHost(const scatter_host &host,
                             llvm::function_ref<void()> work) {
  // The runtime's frames cannot be unwound.
  std::exception_ptr thrown;
  auto guarded = [&] {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
  };
  scatter_entry entry = [](const int64_t *, int64_t *context) {
    (*reinterpret_cast<decltype(guarded) *>(context))();
  };
  scatter_rt_invoke_on(&host, entry, nullptr,
                       reinterpret_cast<int64_t *>(&guarded), nullptr, 0);
  if (thrown)
    std::rethrow_exception(thrown);
}
