//===- Problem.cpp - What the sizes and a sample of the keys tell ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Estimates.h"

#include <algorithm>
#include <cmath>

using namespace scatter_rt;

Problem::Problem(const Query &query, const Machine &machine)
    : w(query.workload), traits(query.traits), machine(machine),
      firstKeyDim(w.rank), destBytes(w.elementBytes), runBytes(w.elementBytes),
      isSorted(traits.isSorted) {
  for (int64_t dim = 0; dim < w.rank; ++dim) {
    destBytes *= w.shape[dim];
    runBytes = isKeyDim(dim) ? w.elementBytes : runBytes * w.shape[dim];
    if (!isKeyDim(dim))
      continue;
    keys *= w.shape[dim];
    ++depth;
    firstKeyDim = std::min(firstKeyDim, dim);
  }
  if (w.hasBatchLoops || runBytes == 0)
    runBytes = w.elementBytes;
  // A reduction to one element reads its operands as one long row.
  if (w.rank == 0)
    runBytes *= std::max<int64_t>(w.points, 1);
  auto updateBytes = double(w.points) * double(w.elementBytes);
  runs = updateBytes / double(runBytes);
  footprint =
      (traits.gatheredBytes ? double(traits.gatheredBytes) : updateBytes) +
      double(w.hasBatchLoops ? w.points : w.updates) * double(depth) * 8 +
      double(destBytes) * (w.writesAll ? 2 : 1);
}

void Problem::studyKeys() {
  // Only a hint: the sort tests every key before it relies on their order.
  constexpr int64_t minSamples = 8;
  int64_t count = w.numSamples, pairs = 0, equal = 0;
  isSorted |=
      count >= minSamples && std::is_sorted(w.samples, w.samples + count);
  // The samples lie far apart, so any two of them agree only by chance.
  for (int64_t lag = 1; lag <= 2 && lag < count; ++lag) {
    int64_t distance = isSorted ? count / (lag + 2) : lag;
    pairs += count - distance;
    for (int64_t at = distance; at < count; ++at)
      equal += w.samples[at] == w.samples[at - distance];
  }
  double agree = pairs ? double(equal) / double(pairs) : 0;
  double even = 1 / double(std::max<int64_t>(keys, 1));
  topShare = depth ? std::max(even, std::sqrt(std::max(agree - even, 0.0))) : 1;
  repeats = isSorted ? 1 - std::min(1.0, double(keys) / double(w.updates + 1))
                     : std::max(agree, depth ? even : 0);
}

/// Counts both the rows that a task initializes and the updates that the
/// samples predict for it.
void scatter_rt::balanceOwners(const Problem &p, Choice &choice) {
  const Workload &w = p.w;
  int64_t size = w.shape[p.firstKeyDim], tasks = choice.tasks;
  auto countSamplesBelow = [&](int64_t cut) {
    auto key = static_cast<int32_t>(cut * (p.keys / size));
    return std::count_if(w.samples, w.samples + w.numSamples,
                         [key](int32_t sample) { return sample < key; });
  };
  for (int64_t task = 0; task <= tasks; ++task)
    choice.cuts[task] = size * task / tasks;
  int64_t kept = tasks > 1 && size > 0 ? countSamplesBelow(size) : 0;
  if (kept == 0)
    return;

  // A row is initialized in sequence, at about half the cost of an update.
  double rowWork = w.writesAll ? 0.5 * double(p.keys) : 0;
  double updateShare = double(w.updates) / (double(w.updates) + rowWork);
  auto shareBelow = [&](int64_t cut) {
    return updateShare * double(countSamplesBelow(cut)) / double(kept) +
           (1 - updateShare) * double(cut) / double(size);
  };
  double noise = 1.5 / std::sqrt(double(kept));
  for (int64_t task = 1; task < tasks; ++task) {
    double goal = double(task) / double(tasks);
    int64_t low = choice.cuts[task - 1], high = size;
    if (std::abs(shareBelow(choice.cuts[task]) - goal) <= noise)
      low = high = std::max(low, choice.cuts[task]);
    while (low < high) {
      int64_t middle = (low + high) / 2;
      shareBelow(middle) < goal ? low = middle + 1 : high = middle;
    }
    choice.cuts[task] = low;
  }
}
