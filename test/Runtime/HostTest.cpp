//===- HostTest.cpp - Calls on the threads and the memory of a host -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Boundary.h"
#include "scatter/Runtime/Runtime.h"

#include <cstdlib>
#include <gtest/gtest.h>
#include <vector>

namespace {
/// Runs tasks last to first on one thread, and hands out odd addresses.
struct Host : scatter_host {
  Host() : scatter_host() {
    context = this;
    threads = 5;
    parallel_for = [](void *self, int64_t count, scatter_task task,
                      void *argument) {
      while (count-- > 0)
        task(argument, count);
      ++static_cast<Host *>(self)->finishedLoops;
    };
    allocate = [](void *self, int64_t bytes) -> void * {
      ++static_cast<Host *>(self)->liveBlocks;
      auto *block = static_cast<char *>(malloc(bytes + 1));
      return block + 1;
    };
    release = [](void *self, void *data) {
      --static_cast<Host *>(self)->liveBlocks;
      free(static_cast<char *>(data) - 1);
    };
  }
  Host(const Host &) = delete;

  int32_t run(scatter_entry entry) {
    const int32_t buffers[] = {0};
    return scatter_rt_invoke_on(this, entry, nullptr, words, buffers, 1);
  }

  int64_t words[2] = {};
  int finishedLoops = 0, liveBlocks = 0;
};
} // namespace

TEST(Host, RunsTheTasks) {
  static std::vector<int64_t> order;
  Host host;
  EXPECT_EQ(host.run([](const int64_t *, int64_t *) {
    scatter_rt_parallel_for(
        scatter_rt_num_threads(),
        [](void *, int64_t index) { order.push_back(index); }, nullptr);
  }),
            SCATTER_OK);
  EXPECT_EQ(order, (std::vector<int64_t>{4, 3, 2, 1, 0}));
}

TEST(Host, IsNotUnwoundByTheErrorOfATask) {
  Host host;
  EXPECT_EQ(host.run([](const int64_t *, int64_t *) {
    scatter_rt_parallel_for(
        5,
        [](void *, int64_t index) {
          scatter_rt_alloc(1, 1, int64_t{100});
          if (index >= 2)
            scatter_rt_raise(SCATTER_INDEX_ERROR, "{} of {}", index,
                             int64_t{5});
        },
        nullptr);
  }),
            SCATTER_INDEX_ERROR);
  EXPECT_EQ(host.finishedLoops, 1);
  EXPECT_EQ(host.liveBlocks, 0);
  const scatter_error &error = *scatter_rt_last_error();
  EXPECT_EQ(error.status, SCATTER_INDEX_ERROR);
  EXPECT_EQ(std::vector<int64_t>(error.values, error.values + error.num_values),
            (std::vector<int64_t>{2, 5}));
}

TEST(Host, GivesTheMemoryAndGetsItBack) {
  Host host;
  ASSERT_EQ(host.run([](const int64_t *, int64_t *results) {
    scatter_rt_alloc(1, 1, int64_t{1} << 20);
    results[0] = reinterpret_cast<int64_t>(scatter_rt_alloc(4, 1, int64_t{9}));
  }),
            SCATTER_OK);
  EXPECT_EQ(host.words[0] % 64, 0);
  EXPECT_EQ(host.liveBlocks, 1);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  scatter_rt_free(reinterpret_cast<void *>(host.words[0]));
  EXPECT_EQ(host.liveBlocks, 0);
}

TEST(Host, MayHaveNoMemory) {
  Host host;
  host.allocate = [](void *, int64_t) -> void * { return nullptr; };
  EXPECT_EQ(host.run([](const int64_t *, int64_t *) {
    scatter_rt_alloc(1, 1, int64_t{1});
  }),
            SCATTER_MEMORY_ERROR);
}

TEST(Host, CanStopACall) {
  Host host;
  host.should_stop = [](void *self) -> int32_t {
    return static_cast<Host *>(self)->liveBlocks == 3;
  };
  EXPECT_EQ(host.run([](const int64_t *, int64_t *results) {
    for (; results[1] < 100; ++results[1]) {
      scatter_rt_alloc(1, 1, int64_t{1});
      scatter_rt_poll();
    }
  }),
            SCATTER_INTERRUPTED);
  EXPECT_EQ(host.words[1], 2);
  EXPECT_EQ(host.liveBlocks, 0);
}
