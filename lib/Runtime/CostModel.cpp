//===- CostModel.cpp - Which schedule a scatter takes ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/CostModel.h"

#include "Estimates.h"
#include "scatter/Runtime/Runtime.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <unistd.h>

using namespace scatter_rt;

/// Tries the machine's threads, half as many and so on, and keeps in `best` the
/// parameters of the least time if that is below `limit`.
static double tryThreads(Schedule schedule, const Problem &problem,
                         double limit, Choice &best) {
  for (int64_t threads = problem.machine.threads; threads > 0; threads /= 2) {
    Choice choice;
    if (double time = estimateOn(schedule, problem, threads, choice);
        time < limit) {
      limit = time;
      best = choice;
    }
  }
  return limit;
}

/// Whether all of the work takes less than two threads would save.
static bool isSmall(const Problem &problem, Choice &choice) {
  return estimateOn(Sequential, problem, 1, choice) < 2 * getWakeTime(2);
}

bool scatter_rt::isSmall(const Query &query) {
  Choice unused;
  return ::isSmall(Problem(query, getMachine()), unused);
}

double scatter_rt::estimate(Schedule schedule, const Query &query,
                            const Machine &machine) {
  Problem problem(query, machine);
  problem.studyKeys();
  Choice unused;
  return tryThreads(schedule, problem, INFINITY, unused);
}

void scatter_rt::choose(Query &query, const Machine &machine) {
  const Workload &w = query.workload;
  Choice &choice = query.choice;
  Problem problem(query, machine);
  auto isAvailable = [&](int64_t schedule) {
    return schedule > Sequential && schedule < NumSchedules &&
           (w.available >> schedule & 1);
  };
  if (isAvailable(w.forced) &&
      std::isfinite(
          estimateOn(Schedule(w.forced), problem, machine.threads, choice))) {
    choice.reason = "the schedule attribute forces it";
  } else if (::isSmall(problem, choice)) {
    choice.reason = "the work is too small for threads";
  } else {
    problem.studyKeys();
    double least = estimateOn(Sequential, problem, 1, choice);
    for (int64_t schedule = 0; schedule < NumSchedules; ++schedule)
      if (isAvailable(schedule))
        least = tryThreads(Schedule(schedule), problem, least, choice);
  }
  if (choice.schedule == Ownership)
    balanceOwners(problem, choice);
}

Choice scatter_rt::choose(const Workload &workload, const Machine &machine) {
  Query query = {workload, {}, {}};
  query.traits.combineCost = 1;
  choose(query, machine);
  return query.choice;
}

/// Asks once, since the query can trap to a hypervisor.
static int64_t getCacheBytes(std::atomic<int64_t> &known, int name,
                             int64_t typical) {
  int64_t bytes = known.load(std::memory_order_relaxed);
  if (bytes == 0) {
    bytes = sysconf(name);
    bytes = bytes > 0 ? bytes : typical;
    known.store(bytes, std::memory_order_relaxed);
  }
  return bytes;
}

static std::atomic<int64_t> coreCacheBytes, sharedCacheBytes;
static std::atomic<int64_t> timesChosen[NumSchedules];

Machine scatter_rt::getMachine() {
  // A chip of several dies reports the sum of caches that no core can use
  // alone.
  constexpr int64_t maxSharedBytes = 32 << 20;
  return {scatter_rt_num_threads(),
          getCacheBytes(coreCacheBytes, _SC_LEVEL2_CACHE_SIZE, 1 << 20),
          std::min(maxSharedBytes,
                   getCacheBytes(sharedCacheBytes, _SC_LEVEL3_CACHE_SIZE,
                                 maxSharedBytes))};
}

int64_t scatter_rt_choose(Query *query) {
  choose(*query, getMachine());
  if (query->workload.keyDims)
    timesChosen[query->choice.schedule].fetch_add(1, std::memory_order_relaxed);
  return query->choice.schedule;
}

void scatter_rt_choose_schedule(const Workload *workload, Choice *choice) {
  *choice = choose(*workload, getMachine());
}

int64_t scatter_rt_sort_tasks(int64_t updates) {
  // Each task must repay the sort's four parallel loops, a few times over.
  return std::clamp<int64_t>(
      int64_t(getSortTime(updates) / (16 * getWakeTime(2))), 1,
      scatter_rt_num_threads());
}

int64_t scatter_rt_should_share_sort(int64_t updates) {
  return scatter_rt_sort_tasks(updates) > kMaxOwners;
}

int64_t scatter_rt_times_chosen(int64_t schedule) {
  return schedule >= 0 && schedule < NumSchedules ? timesChosen[schedule].load()
                                                  : 0;
}
