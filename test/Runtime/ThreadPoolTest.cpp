//===- ThreadPoolTest.cpp - Parallel loops in the runtime -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Runtime.h"

#include <atomic>
#include <chrono>
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <thread>

template <typename Body>
static void parallelFor(int64_t count, Body body) {
  scatter_rt_parallel_for(
      count,
      [](void *context, int64_t index) {
        (*static_cast<Body *>(context))(index);
      },
      &body);
}

/// The counters are plain, so that ThreadSanitizer checks the join.
static bool runsEachTaskOnce(int64_t count) {
  std::vector<int> runs(count);
  parallelFor(count, [&](int64_t index) { ++runs[index]; });
  return runs == std::vector<int>(count, 1);
}

/// Returns only if `count` threads are in the loop at once.
static void meet(int64_t count) {
  std::atomic<int64_t> arrived{0};
  parallelFor(count, [&](int64_t) {
    ++arrived;
    while (arrived < count)
      std::this_thread::yield();
  });
}

TEST(ThreadPool, RunsEachTaskOnceAsThePoolGrowsAndShrinks) {
  for (int64_t threads : {2, 7, 1, 3}) {
    scatter_rt_set_num_threads(threads);
    for (int64_t count = 0; count < 200; ++count)
      ASSERT_TRUE(runsEachTaskOnce(count));
  }
}

TEST(ThreadPool, WakesSleepingWorkers) {
  scatter_rt_set_num_threads(4);
  for (int round = 0; round < 5; ++round) {
    meet(4);
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  EXPECT_EQ(scatter_rt_num_threads(), 4);
}

TEST(ThreadPool, ServesSeveralCallers) {
  scatter_rt_set_num_threads(3);
  std::vector<std::thread> callers(8);
  for (std::thread &caller : callers)
    caller = std::thread([] {
      for (int round = 0; round < 300; ++round) {
        EXPECT_TRUE(runsEachTaskOnce(17));
        scatter_rt_set_num_threads(2 + round % 3);
        scatter_rt_free(scatter_rt_alloc(1, 1, int64_t{200'000}));
      }
    });
  for (std::thread &caller : callers)
    caller.join();
}

TEST(ThreadPool, RunsALoopInsideALoop) {
  scatter_rt_set_num_threads(3);
  parallelFor(5, [](int64_t) { EXPECT_TRUE(runsEachTaskOnce(9)); });
}

TEST(ThreadPool, CarriesAnErrorFromAWorker) {
  scatter_rt_set_num_threads(4);
  auto entry = [](const int64_t *, int64_t *reached) {
    parallelFor(64, [](int64_t index) {
      scatter_rt_alloc(8, 1, index);
      if (index % 16 == 9)
        scatter_rt_raise(SCATTER_VALUE_ERROR, "task {}", index % 16);
    });
    *reached = 1;
  };
  for (int round = 0; round < 50; ++round) {
    int64_t reached = 0;
    ASSERT_EQ(scatter_rt_invoke(entry, nullptr, &reached, nullptr, 0),
              SCATTER_VALUE_ERROR);
    EXPECT_STREQ(scatter_rt_error_message(), "task 9");
    EXPECT_EQ(reached, 0);
    EXPECT_EQ(scatter_rt_memory_stats().live_bytes, 0);
  }
}

TEST(ThreadPool, GoesOnInAForkedChild) {
  scatter_rt_set_num_threads(3);
  meet(3);
  pid_t child = fork();
  if (child == 0)
    _exit(runsEachTaskOnce(100) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(ThreadPool, CountsTheCpusInTheAffinityMask) {
  unsetenv("MLIR_SCATTER_NUM_THREADS");
  std::thread([] {
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(sched_getcpu(), &mask);
    ASSERT_EQ(sched_setaffinity(0, sizeof(mask), &mask), 0);
    scatter_rt_set_num_threads(0);
    EXPECT_EQ(scatter_rt_num_threads(), 1);
  }).join();
}
