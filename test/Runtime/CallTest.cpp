//===- CallTest.cpp - Errors and memory in the runtime --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Runtime.h"

#include <cstring>
#include <gtest/gtest.h>

constexpr int64_t kMiB = int64_t{1} << 20;

static void *allocateBytes(int64_t bytes) {
  return scatter_rt_alloc(1, 1, bytes);
}

static int32_t invoke(scatter_entry entry) {
  return scatter_rt_invoke(entry, nullptr, nullptr, nullptr, 0);
}

TEST(Call, FormatsTheMessage) {
  EXPECT_EQ(invoke([](const int64_t *, int64_t *) {
              scatter_rt_raise(SCATTER_INDEX_ERROR, "{} {u} {s} {x}",
                               int64_t{-1}, int64_t{-1}, "{}");
            }),
            SCATTER_INDEX_ERROR);
  EXPECT_STREQ(scatter_rt_error_message(), "-1 18446744073709551615 {} {x}");
}

TEST(Call, CutsALongMessage) {
  static const std::string text(100000, 'x');
  invoke([](const int64_t *, int64_t *) {
    scatter_rt_raise(SCATTER_VALUE_ERROR, "{s}{s}", text.c_str(), text.c_str());
  });
  EXPECT_EQ(strlen(scatter_rt_error_message()), 2047U);
}

TEST(Call, FreesItsMemoryOnAnError) {
  invoke([](const int64_t *, int64_t *) {
    allocateBytes(10);
    scatter_rt_free(allocateBytes(20));
    allocateBytes(kMiB);
    scatter_rt_raise(SCATTER_VALUE_ERROR, "stop");
  });
  EXPECT_EQ(scatter_rt_memory_stats().live_bytes, 0);
}

TEST(Call, GivesAwayEachOfItsOwnResultsOnce) {
  int64_t results[3] = {};
  const int32_t buffers[] = {0, 1, 2};
  auto entry = [](const int64_t *, int64_t *out) {
    allocateBytes(1000);
    out[0] = out[1] = reinterpret_cast<int64_t>(allocateBytes(8));
    out[2] = reinterpret_cast<int64_t>(out);
  };
  ASSERT_EQ(scatter_rt_invoke(entry, nullptr, results, buffers, 3), SCATTER_OK);
  EXPECT_EQ(results[1], 0);
  EXPECT_EQ(results[2], 0);
  EXPECT_EQ(scatter_rt_memory_stats().live_bytes, 8);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  scatter_rt_free(reinterpret_cast<void *>(results[0]));
}

TEST(Memory, NamesASizeThatCannotBeHad) {
  EXPECT_EQ(invoke([](const int64_t *, int64_t *) {
              scatter_rt_alloc(4, 2, int64_t{1} << 50, int64_t{2});
            }),
            SCATTER_MEMORY_ERROR);
  EXPECT_STREQ(scatter_rt_error_message(),
               "cannot allocate 9007199254740992 bytes for an array of shape "
               "[1125899906842624, 2]");
}

TEST(Memory, RefusesAProductThatWrapsToZero) {
  EXPECT_EQ(invoke([](const int64_t *, int64_t *) {
              scatter_rt_alloc(4, 2, int64_t{1} << 32, int64_t{1} << 32);
            }),
            SCATTER_MEMORY_ERROR);
}

TEST(Memory, AlignsEverySize) {
  for (int64_t bytes = 0; bytes < 8 * kMiB; bytes = 3 * bytes + 1) {
    void *data = allocateBytes(bytes);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % 64, 0U);
    memset(data, 1, bytes);
    scatter_rt_free(data);
  }
}

TEST(Memory, ReusesBlocksUpToTheLimit) {
  scatter_rt_empty_pool();
  scatter_rt_set_pool_limit(10 * kMiB);
  void *blocks[] = {allocateBytes(4 * kMiB), allocateBytes(4 * kMiB),
                    allocateBytes(4 * kMiB)};
  for (void *block : blocks)
    scatter_rt_free(block);
  EXPECT_EQ(scatter_rt_memory_stats().pooled_bytes / kMiB, 8);

  void *again = allocateBytes(4 * kMiB - 100);
  EXPECT_EQ(again, blocks[2]);
  scatter_rt_free(again);
  scatter_rt_empty_pool();
  EXPECT_EQ(scatter_rt_memory_stats().pooled_bytes, 0);
  scatter_rt_set_pool_limit(-1);
}
