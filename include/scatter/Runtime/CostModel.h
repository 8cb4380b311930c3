//===- CostModel.h - Which schedule a scatter takes -------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_RUNTIME_COSTMODEL_H
#define SCATTER_RUNTIME_COSTMODEL_H

#include <cstdint>

// Each schedule that a kernel can run gets an estimate of its time, and the
// least wins. No choice changes a result. Generated code, that of earlier
// releases too, fills and reads these structs as arrays of 64-bit words.

namespace scatter_rt {

/// The values of `mlir::scatter::Schedule`.
enum Schedule : int64_t { // NOLINT(performance-enum-size): a word of Choice.
  Auto,
  Sequential,
  Split,
  Ownership,
  Segments,
  Privatized,
  NumSchedules
};

/// With more owners than this, the scan that each makes of all keys dominates.
inline constexpr int64_t kMaxOwners = 8;
inline constexpr int64_t kMaxSamples = 1024;
inline constexpr int64_t kMaxPrefetchDistance = 128;
inline constexpr int64_t kPackedRowBytes = 128;
/// A sort counts the keys in one pass if it then writes at no more than this
/// many places at a time, and if `tasks * (tasks - 1)` counters for each key
/// come to no more than this many for each update.
inline constexpr int64_t kMaxCountedKeys = 1 << 18, kMaxCountersPerUpdate = 4;

struct Workload {
  /// Bit `s` is set if the kernel can run schedule `s`.
  int64_t available;
  int64_t forced;
  /// The points of the update loops, and of the outermost one alone.
  int64_t updates, outerUpdates;
  /// The points of all loops.
  int64_t points;
  int64_t elementBytes;
  /// The shape of the destination. Bit `d` of `keyDims` marks a keyed
  /// dimension.
  int64_t rank;
  const int64_t *shape;
  int64_t keyDims;
  /// Flags: the kernel writes all of the destination; each element of a row has
  /// its own key; the keys are already grouped; no two updates meet.
  int64_t writesAll, hasBatchLoops, hasPlan, isUnique;
  /// Row-major keys of evenly spaced updates.
  int64_t numSamples;
  const int32_t *samples;
};

struct Choice {
  int64_t schedule;
  int64_t tasks;
  /// Split: the dimension that is cut, or -1 for the updates, and the length of
  /// a block of it.
  int64_t splitDim, block;
  /// Split: each block is built in a packed tile and then written once.
  /// Segments: a gathered table is packed, `kPackedRowBytes` of each row at a
  /// time.
  int64_t stage;
  /// Results bypass the cache.
  int64_t stream;
  /// How many updates ahead to prefetch.
  int64_t ahead;
  /// Always 0.
  int64_t sharesFetch;
  const char *reason;
  /// Ownership: task `t` owns `[cuts[t], cuts[t + 1])` of the first keyed
  /// dimension.
  int64_t cuts[kMaxOwners + 1];
};

/// What the body of a kernel is like.
struct Traits {
  /// Whether the keys are promised to be sorted.
  int64_t isSorted;
  /// The instructions that compute an update, and those that combine it with
  /// the old value. An overwrite has none of the latter.
  int64_t bodyCost, combineCost;
  /// The size of the tables that the updates are gathered from, or 0.
  int64_t gatheredBytes;
};

/// A question, with room for its answer.
struct Query {
  Workload workload;
  Traits traits;
  Choice choice;
};

struct Machine {
  int64_t threads;
  /// The private cache of a core, and the last level.
  int64_t coreCacheBytes, sharedCacheBytes;
};

Machine getMachine();

/// The time of `schedule` in nanoseconds, on as many of the machine's threads
/// as suits it, or infinity if the sizes rule it out.
double estimate(Schedule schedule, const Query &query, const Machine &machine);
/// Whether the work is too small for threads, however many there are.
bool isSmall(const Query &query);
void choose(Query &query, const Machine &machine);
/// For a plain sum.
Choice choose(const Workload &workload, const Machine &machine);

} // namespace scatter_rt

extern "C" {
/// Answers `query` for this machine, and returns the schedule.
int64_t scatter_rt_choose(scatter_rt::Query *query);
void scatter_rt_choose_schedule(const scatter_rt::Workload *workload,
                                scatter_rt::Choice *choice);

/// How many tasks should sort this many keys.
int64_t scatter_rt_sort_tasks(int64_t updates);

/// Whether scatters of this many updates are likely to take the segments
/// schedule, so that those on one index gain from sorting once.
int64_t scatter_rt_should_share_sort(int64_t updates);

/// How often this process has chosen `schedule` for an op with keys.
int64_t scatter_rt_times_chosen(int64_t schedule);
}

#endif // SCATTER_RUNTIME_COSTMODEL_H
