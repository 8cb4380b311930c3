//===- CostModelTest.cpp - The choice of schedule on made-up machines -----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/CostModel.h"

#include <algorithm>
#include <cmath>
#include <gtest/gtest.h>
#include <random>
#include <vector>

using namespace scatter_rt;

static Machine withThreads(int64_t threads) {
  return {threads, 1 << 20, 32 << 20};
}

namespace {
/// An f32 sum of rows into a fresh destination, with uniform random keys.
struct RowSum : Query {
  RowSum(int64_t updates, int64_t rows, int64_t width)
      : Query(), dims{rows, width}, keys(kMaxSamples) {
    workload.available = 1 << Split | 1 << Ownership | 1 << Segments;
    workload.updates = workload.outerUpdates = updates;
    workload.points = updates * width;
    workload.elementBytes = 4;
    workload.rank = width > 1 ? 2 : 1;
    workload.shape = dims;
    workload.keyDims = 1;
    workload.writesAll = 1;
    std::mt19937 random(0);
    for (int32_t &key : keys)
      key = static_cast<int32_t>(random() % rows);
    workload.numSamples = kMaxSamples;
    workload.samples = keys.data();
    traits.combineCost = 1;
  }
  RowSum(const RowSum &) = delete;

  Choice on(int64_t threads) {
    choose(*this, withThreads(threads));
    return choice;
  }
  double time(Schedule schedule, int64_t threads) const {
    return estimate(schedule, *this, withThreads(threads));
  }

  int64_t dims[2];
  std::vector<int32_t> keys;
};
} // namespace

TEST(CostModel, SmallWorkIsSequential) {
  for (int64_t threads = 1; threads <= 256; ++threads) {
    Choice choice = RowSum(100, 10, 8).on(threads);
    EXPECT_EQ(choice.schedule, Sequential);
    EXPECT_EQ(choice.tasks, 1);
  }
}

TEST(CostModel, TheLeastEstimateWinsOnEveryMachine) {
  for (int64_t threads = 1; threads <= 256; ++threads)
    for (int64_t width : {1, 8, 100, 1024}) {
      RowSum sum(200'000, 20'000, width);
      double chosen = sum.time(Schedule(sum.on(threads).schedule), threads);
      EXPECT_TRUE(std::isfinite(chosen) && chosen > 0);
      for (Schedule other : {Sequential, Split, Ownership, Segments})
        EXPECT_LE(chosen, sum.time(other, threads))
            << threads << " threads, width " << width;
    }
}

TEST(CostModel, TwiceTheThreadsNeverCostMoreNorSaveTooMuch) {
  for (int64_t width : {1, 8, 100, 1024}) {
    RowSum sum(2'000'000, 200'000, width);
    auto getTime = [&](int64_t threads) {
      return sum.time(Schedule(sum.on(threads).schedule), threads);
    };
    for (int64_t threads = 1; threads < 256; threads *= 2) {
      EXPECT_LE(getTime(2 * threads), getTime(threads));
      // More cores bring more cache as well.
      EXPECT_GE(getTime(2 * threads), getTime(threads) / 3);
    }
    EXPECT_LT(getTime(256), getTime(1) / 4) << "width " << width;
  }
}

TEST(CostModel, BytesCostMoreFromFartherAway) {
  RowSum sum(200'000, 20'000, 16);
  auto getTime = [&](int64_t coreBytes, int64_t sharedBytes) {
    return estimate(Sequential, sum, {1, coreBytes, sharedBytes});
  };
  EXPECT_LT(getTime(64 << 20, 64 << 20), getTime(256 << 10, 64 << 20));
  EXPECT_LT(getTime(256 << 10, 64 << 20), getTime(256 << 10, 512 << 10));
}

TEST(CostModel, FewThreadsEachOwnARange) {
  Choice choice = RowSum(200'000, 20'000, 16).on(2);
  ASSERT_EQ(choice.schedule, Ownership);
  EXPECT_EQ(choice.cuts[0], 0);
  EXPECT_NEAR(choice.cuts[1], 10'000, 1'000);
  EXPECT_EQ(choice.cuts[2], 20'000);
}

TEST(CostModel, SkewedKeysMoveTheCuts) {
  RowSum sum(200'000, 20'000, 64);
  sum.workload.forced = Ownership;
  for (int32_t &key : sum.keys)
    key /= 10;
  Choice choice = sum.on(4);
  ASSERT_EQ(choice.schedule, Ownership);
  EXPECT_TRUE(std::is_sorted(choice.cuts, choice.cuts + choice.tasks + 1));
  EXPECT_LT(choice.cuts[choice.tasks - 1], 2'500);
  EXPECT_EQ(choice.cuts[choice.tasks], 20'000);
}

TEST(CostModel, OneFrequentKeyHoldsUpItsTask) {
  RowSum even(2'000'000, 20'000, 64), skewed(2'000'000, 20'000, 64);
  for (size_t at = 0; at < skewed.keys.size(); ++at)
    if (at % 4 != 0)
      skewed.keys[at] = 7;
  EXPECT_GT(skewed.time(Segments, 64), 4 * even.time(Segments, 64));
}

TEST(CostModel, ManyThreadsDoNotEachScanEveryKey) {
  for (int64_t width : {1, 8, 64}) {
    Choice choice = RowSum(2'000'000, 200'000, width).on(64);
    EXPECT_EQ(choice.schedule, Segments) << "width " << width;
    EXPECT_GE(choice.tasks, 64) << "width " << width;
  }
}

TEST(CostModel, GroupedKeysMakeSegmentsCheaper) {
  RowSum plain(200'000, 20'000, 64), promised(200'000, 20'000, 64),
      seen(200'000, 20'000, 64), planned(200'000, 20'000, 64);
  promised.traits.isSorted = 1;
  promised.workload.numSamples = 0;
  std::sort(seen.keys.begin(), seen.keys.end());
  planned.workload.hasPlan = 1;
  for (RowSum *grouped : {&promised, &seen, &planned}) {
    EXPECT_LT(grouped->time(Segments, 2), plain.time(Segments, 2));
    EXPECT_EQ(grouped->on(16).schedule, Segments);
  }
}

TEST(CostModel, FewBinsArePrivatizedOnlyIfTheOrderIsFree) {
  RowSum histogram(4'000'000, 256, 1);
  EXPECT_NE(histogram.on(4).schedule, Privatized);
  histogram.workload.available |= 1 << Privatized;
  EXPECT_EQ(histogram.on(4).schedule, Privatized);
}

TEST(CostModel, ColumnBlocksLeaveASmallCacheRatherThanBeOneLineWide) {
  auto getBlock = [](int64_t rows, int64_t coreCacheBytes) {
    RowSum elements(rows, rows, 512);
    elements.workload.available = 1 << Split;
    elements.workload.forced = Split;
    elements.workload.hasBatchLoops = 1;
    return choose(elements.workload, {2, coreCacheBytes, 32 << 20}).block;
  };
  EXPECT_EQ(getBlock(4096, 1 << 20), 32);
  EXPECT_EQ(getBlock(4096, 512 << 10), 64);
  EXPECT_EQ(getBlock(400'000, 512 << 10), 16);
}

TEST(CostModel, ColumnsArePackedOnlyIfThatBringsThemIntoTheCache) {
  auto packs = [](int64_t rows, int64_t edgesPerRow) {
    RowSum sum(rows * edgesPerRow, rows, 256);
    sum.workload.forced = Segments;
    sum.traits.isSorted = 1;
    sum.traits.gatheredBytes = rows * 256 * 4;
    return sum.on(2).stage != 0;
  };
  EXPECT_TRUE(packs(20'000, 20));
  EXPECT_FALSE(packs(2'000, 20));
  EXPECT_FALSE(packs(2'000'000, 20));
  EXPECT_FALSE(packs(20'000, 2));
}

TEST(CostModel, ForcedScheduleWinsOnlyIfItIsAvailable) {
  RowSum sum(100, 10, 8);
  sum.workload.forced = Segments;
  EXPECT_EQ(sum.on(2).schedule, Segments);
  sum.workload.forced = Privatized;
  EXPECT_EQ(sum.on(2).schedule, Sequential);
}

TEST(CostModel, KeysPast32BitsAreNeverListed) {
  RowSum sum(int64_t{1} << 31, 20'000, 8);
  EXPECT_FALSE(std::isfinite(sum.time(Ownership, 4)));
  EXPECT_FALSE(std::isfinite(sum.time(Segments, 4)));
}

TEST(CostModel, NeverChoosesWhatIsNotAvailable) {
  for (int64_t available = 0; available < 1 << NumSchedules; ++available)
    for (int64_t threads : {1, 2, 7, 64, 256})
      for (int64_t width : {1, 64, 1024}) {
        RowSum sum(200'000, 2'000, width);
        sum.workload.available = available;
        Choice choice = sum.on(threads);
        EXPECT_TRUE(choice.schedule == Sequential ||
                    (available >> choice.schedule & 1));
        EXPECT_GE(choice.tasks, 1);
      }
}
