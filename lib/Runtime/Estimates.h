//===- Estimates.h - How long each schedule would take ----------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_RUNTIME_ESTIMATES_H
#define SCATTER_RUNTIME_ESTIMATES_H

#include "scatter/Runtime/CostModel.h"

namespace scatter_rt {

/// What the estimates need to know of a query. Times are in nanoseconds.
struct Problem {
  Problem(const Query &query, const Machine &machine);

  bool isKeyDim(int64_t dim) const { return (w.keyDims >> dim) & 1; }
  /// Reads the sample, which is worth it only for a large problem.
  void studyKeys();

  const Workload &w;
  const Traits &traits;
  const Machine &machine;
  int64_t keys = 1, depth = 0, firstKeyDim, destBytes;
  /// A run is what one key moves in one piece: all that follows the last keyed
  /// dimension, or one element if each has its own key.
  int64_t runBytes;
  double runs;
  /// Everything that the kernel reads and writes.
  double footprint;
  bool isSorted;
  /// The chance that an update has the key of the one before it, and the share
  /// of the most frequent key.
  double repeats = 0, topShare = 0;
};

/// The time of a schedule on `threads` threads, or infinity if the sizes rule
/// it out. Sets the parameters in `choice`.
double estimateOn(Schedule schedule, const Problem &problem, int64_t threads,
                  Choice &choice);
/// What it costs to hand out tasks to other threads and wait for them.
double getWakeTime(int64_t threads);
/// The time to sort keys that are out of order, on one thread.
double getSortTime(int64_t keys);

/// Moves the even cuts in `choice` so that owners have equal work.
void balanceOwners(const Problem &problem, Choice &choice);

} // namespace scatter_rt

#endif // SCATTER_RUNTIME_ESTIMATES_H
