//===- CostModelTest.cpp - The choice of schedule on made-up machines -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/CostModel.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>
#include <vector>

using namespace scatter_rt;

namespace {
/// An f32 sum of rows into a fresh destination, with uniform random keys.
struct RowSum : Workload {
  RowSum(int64_t numUpdates, int64_t rows, int64_t width)
      : Workload(), dims{rows, width}, keys(kMaxSamples) {
    available = 1 << Split | 1 << Ownership | 1 << Segments;
    updates = outerUpdates = numUpdates;
    points = numUpdates * width;
    elementBytes = 4;
    rank = 2;
    shape = dims;
    keyDims = 1;
    writesAll = 1;
    std::mt19937 random(0);
    for (int32_t &key : keys)
      key = static_cast<int32_t>(random() % rows);
    numSamples = kMaxSamples;
    samples = keys.data();
  }
  RowSum(const RowSum &) = delete;

  Choice on(int64_t threads) const {
    return choose(*this, {threads, 1 << 20, 32 << 20});
  }

  int64_t dims[2];
  std::vector<int32_t> keys;
};
} // namespace

TEST(CostModel, SmallWorkIsSequential) {
  Choice choice = RowSum(100, 10, 8).on(64);
  EXPECT_EQ(choice.schedule, Sequential);
  EXPECT_EQ(choice.tasks, 1);
}

TEST(CostModel, FewThreadsEachOwnARange) {
  Choice choice = RowSum(200'000, 20'000, 64).on(2);
  ASSERT_EQ(choice.schedule, Ownership);
  EXPECT_EQ(choice.cuts[0], 0);
  EXPECT_NEAR(choice.cuts[1], 10'000, 1'000);
  EXPECT_EQ(choice.cuts[2], 20'000);
}

TEST(CostModel, SingleElementsInTheCacheNeedManyThreadsToGain) {
  RowSum cached(1'000'000, 20'000, 1), large(1'000'000, 4'000'000, 1);
  cached.rank = large.rank = 1;
  EXPECT_EQ(cached.on(2).schedule, Sequential);
  EXPECT_EQ(cached.on(8).schedule, Ownership);
  EXPECT_EQ(large.on(2).schedule, Ownership);
}

TEST(CostModel, TwoOwnersWithSmallCachesShareTheFetchOfLargeUpdates) {
  RowSum large(200'000, 20'000, 64), cached(50'000, 5'000, 64);
  EXPECT_TRUE(choose(large, {2, 512 << 10, 32 << 20}).sharesFetch);
  EXPECT_FALSE(choose(cached, {2, 512 << 10, 32 << 20}).sharesFetch);
  EXPECT_FALSE(choose(large, {4, 512 << 10, 32 << 20}).sharesFetch);
  EXPECT_FALSE(large.on(2).sharesFetch);
}

TEST(CostModel, SkewedKeysMoveTheCuts) {
  RowSum sum(200'000, 20'000, 64);
  for (int32_t &key : sum.keys)
    key /= 10;
  Choice choice = sum.on(4);
  ASSERT_EQ(choice.schedule, Ownership);
  EXPECT_TRUE(std::is_sorted(choice.cuts, choice.cuts + choice.tasks + 1));
  EXPECT_LT(choice.cuts[choice.tasks - 1], 2'500);
  EXPECT_EQ(choice.cuts[choice.tasks], 20'000);
}

TEST(CostModel, ManyThreadsDoNotEachScanEveryKey) {
  for (int64_t width : {1, 8, 64, 1024}) {
    Choice choice = RowSum(2'000'000, 200'000, width).on(64);
    EXPECT_EQ(choice.schedule, Segments) << "width " << width;
    EXPECT_GE(choice.tasks, 64) << "width " << width;
  }
}

TEST(CostModel, GroupedKeysTakeSegments) {
  RowSum sorted(200'000, 20'000, 64);
  std::sort(sorted.keys.begin(), sorted.keys.end());
  EXPECT_EQ(sorted.on(2).schedule, Segments);

  RowSum planned(200'000, 20'000, 64);
  planned.hasPlan = 1;
  EXPECT_EQ(planned.on(2).schedule, Segments);
}

TEST(CostModel, FewBinsArePrivatizedOnlyIfTheOrderIsFree) {
  RowSum histogram(4'000'000, 256, 1);
  EXPECT_NE(histogram.on(4).schedule, Privatized);
  histogram.available |= 1 << Privatized;
  EXPECT_EQ(histogram.on(4).schedule, Privatized);
}

TEST(CostModel, ColumnBlocksLeaveASmallCacheRatherThanBeOneLineWide) {
  auto getBlock = [](int64_t rows, int64_t coreCacheBytes) {
    RowSum elements(rows, rows, 512);
    elements.available = 1 << Split;
    elements.hasBatchLoops = 1;
    return choose(elements, {2, coreCacheBytes, 32 << 20}).block;
  };
  EXPECT_EQ(getBlock(4096, 1 << 20), 32);
  EXPECT_EQ(getBlock(4096, 512 << 10), 64);
  EXPECT_EQ(getBlock(400'000, 512 << 10), 16);
}

TEST(CostModel, ForcedScheduleWinsOnlyIfItIsAvailable) {
  RowSum sum(100, 10, 8);
  sum.forced = Segments;
  EXPECT_EQ(sum.on(2).schedule, Segments);
  sum.forced = Privatized;
  EXPECT_EQ(sum.on(2).schedule, Sequential);
}

TEST(CostModel, NeverChoosesWhatIsNotAvailable) {
  for (int64_t available = 0; available < 1 << NumSchedules; ++available)
    for (int64_t threads : {1, 2, 7, 64})
      for (int64_t width : {1, 64, 1024}) {
        RowSum sum(200'000, 2'000, width);
        sum.available = available;
        Choice choice = sum.on(threads);
        EXPECT_TRUE(choice.schedule == Sequential ||
                    (available >> choice.schedule & 1));
        EXPECT_GE(choice.tasks, 1);
      }
}
