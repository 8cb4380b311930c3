//===- FootprintTest.cpp - Overlap, against a list of every byte ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Boundary.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>
#include <set>

namespace {
struct RandomArray : scatter_rt::Footprint {
  explicit RandomArray(std::mt19937 &random) : Footprint() {
    auto below = [&](int64_t end) { return int64_t(random() % end); };
    first = 1000 + below(60);
    elementBytes = int64_t{1} << below(3);
    unit = 1;
    rank = 2;
    for (size_t d = 0; d < rank; ++d) {
      shape[d] = below(5);
      steps[d] = below(41) - 20;
    }
    sizes = shape;
    strides = steps;
    for (int64_t i = 0; i < shape[0]; ++i)
      for (int64_t j = 0; j < shape[1]; ++j)
        for (int64_t byte = 0; byte < elementBytes; ++byte)
          repeats |=
              !bytes.insert(first + i * steps[0] + j * steps[1] + byte).second;
  }
  RandomArray(const RandomArray &) = delete;

  int64_t shape[2] = {}, steps[2] = {};
  std::set<uintptr_t> bytes;
  bool repeats = false;
};
} // namespace

TEST(Footprint, OverlapOfSmallArraysIsExact) {
  std::mt19937 random(0);
  for (int round = 0; round < 20'000; ++round) {
    RandomArray a(random), b(random);
    bool shares = std::any_of(a.bytes.begin(), a.bytes.end(),
                              [&](uintptr_t at) { return b.bytes.count(at); });
    ASSERT_EQ(a.mayOverlap(b), shares) << "round " << round;
    ASSERT_TRUE(a.mayOverlapItself() || !a.repeats) << "round " << round;
  }
}
