//===- CostModel.cpp - Which schedule a scatter takes ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/CostModel.h"

#include "scatter/Runtime/Runtime.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <unistd.h>

using namespace scatter_rt;

constexpr int64_t kLineBytes = 64;
/// A task must move about this much to repay waking a thread.
constexpr int64_t kMinTaskBytes = 128 << 10;
/// What one key costs to load, test and follow, in bytes moved.
constexpr int64_t kKeyCostBytes = 16;
/// More tasks than threads let a fast thread make up for a slow one.
constexpr int64_t kTasksPerThread = 4;
/// From this width on, sorting a row's key is cheap beside moving the row.
constexpr int64_t kWideRowBytes = 1 << 10;

static int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

namespace {
class Chooser {
public:
  Chooser(const Workload &workload, const Machine &machine);
  Choice run();

private:
  bool isKeyDim(int64_t dim) const { return (w.keyDims >> dim) & 1; }
  bool has(Schedule schedule) const { return (w.available >> schedule) & 1; }
  /// Whether the updates leave most cache lines of the destination alone.
  bool isSparse() const {
    int64_t runs = w.hasBatchLoops ? w.points
                                   : w.points * w.elementBytes /
                                         std::max<int64_t>(runBytes, 1);
    return 2 * runs * std::max(runBytes, kLineBytes) < destBytes;
  }
  /// Whether every dimension has a key, so that an update is one element.
  bool updatesElements() const {
    return w.keyDims && uint64_t(w.keyDims) + 1 == uint64_t{1} << w.rank;
  }
  bool looksSorted() const;
  int64_t pickSplitDim() const;
  int64_t countSamplesBelow(int64_t cut) const;
  void balanceOwners();
  bool shouldShareFetch() const;
  int64_t pickColumnLines(int64_t bytesPerLine) const;
  void planSplit();
  Choice take(int64_t schedule, const char *reason);

  const Workload &w;
  const Machine &machine;
  int64_t keys = 1, rowBytes, destBytes, firstKeyDim, threads;
  /// The contiguous part of a row: all that follows the last keyed dimension.
  int64_t runBytes;
  bool isSmall;
  Choice choice = {};
};
} // namespace

Chooser::Chooser(const Workload &workload, const Machine &machine)
    : w(workload), machine(machine), rowBytes(w.elementBytes),
      firstKeyDim(w.rank), runBytes(w.elementBytes) {
  for (int64_t dim = 0; dim < w.rank; ++dim) {
    (isKeyDim(dim) ? keys : rowBytes) *= w.shape[dim];
    runBytes = isKeyDim(dim) ? w.elementBytes : runBytes * w.shape[dim];
    if (isKeyDim(dim))
      firstKeyDim = std::min(firstKeyDim, dim);
  }
  destBytes = keys * rowBytes;
  int64_t keysRead = w.hasBatchLoops ? w.points : w.keyDims ? w.updates : 0;
  int64_t bytes = w.points * w.elementBytes + keysRead * kKeyCostBytes +
                  (w.writesAll ? destBytes : 0);
  threads = std::clamp<int64_t>(bytes / kMinTaskBytes, 1, machine.threads);
  isSmall = bytes < 2 * kMinTaskBytes;

  int64_t written =
      w.writesAll ? destBytes : std::min(destBytes, w.points * w.elementBytes);
  choice.stream =
      written >= machine.sharedCacheBytes / (w.hasBatchLoops ? 4 : 2);
  // Enough to hide the latency of memory, and a small part of the core's cache.
  int64_t prefetchBytes =
      std::min<int64_t>(machine.coreCacheBytes / 96, 12 << 10);
  choice.ahead =
      std::clamp<int64_t>(prefetchBytes / std::max(runBytes, kLineBytes / 2), 4,
                          kMaxPrefetchDistance);
}

/// Only a hint: the sort tests every key before it relies on their order.
bool Chooser::looksSorted() const {
  constexpr int64_t minSamples = 16;
  return w.numSamples >= minSamples &&
         std::is_sorted(w.samples, w.samples + w.numSamples);
}

/// The outermost dimension that can occupy every thread, or else the longest.
int64_t Chooser::pickSplitDim() const {
  int64_t longest = -1;
  for (int64_t dim = 0; dim < w.rank; ++dim) {
    if (isKeyDim(dim))
      continue;
    if (w.shape[dim] >= kTasksPerThread * threads ||
        (w.shape[dim] > 1 && w.shape[dim] % threads == 0))
      return dim;
    if (longest < 0 || w.shape[dim] > w.shape[longest])
      longest = dim;
  }
  return longest;
}

/// How many cache lines wide a block of columns is. It should fit the core's
/// cache, but a single line of each row streams so badly that a wider block in
/// the shared cache is faster.
int64_t Chooser::pickColumnLines(int64_t bytesPerLine) const {
  if (int64_t lines = machine.coreCacheBytes / 2 / bytesPerLine; lines >= 2)
    return lines;
  return std::clamp<int64_t>(
      machine.sharedCacheBytes / (3 * threads) / bytesPerLine, 1, 4);
}

void Chooser::planSplit() {
  int64_t dim = choice.splitDim = pickSplitDim();
  if (w.isUnique && w.updates > 1 && (dim < 0 || dim > firstKeyDim) &&
      !w.hasBatchLoops) {
    choice.splitDim = -1;
    choice.tasks = std::min(threads, w.outerUpdates);
    return;
  }
  int64_t size = std::max<int64_t>(w.shape[dim], 1);
  int64_t sliceBytes = std::max<int64_t>(destBytes / size, 1);
  int64_t stepBytes = w.elementBytes;
  for (int64_t inner = dim + 1; inner < w.rank; ++inner)
    stepBytes *= w.shape[inner];

  // Blocks are cut at whole cache lines. Contiguous ones stay small enough for
  // the first cache.
  bool cutsColumns = dim > firstKeyDim;
  int64_t unit = ceilDiv(kLineBytes, std::max<int64_t>(stepBytes, 1));
  int64_t block = ceilDiv(size, threads * (cutsColumns ? 1 : kTasksPerThread));
  // A sparse scatter does better to stream out a large block, and then patch
  // it.
  bool patches = choice.stream && isSparse() && !cutsColumns;
  if (w.updates > 0 && (w.writesAll || cutsColumns) && !patches)
    block = std::min(block, cutsColumns
                                ? pickColumnLines(unit * sliceBytes) * unit
                                : machine.coreCacheBytes / 256 / sliceBytes);
  choice.block =
      std::min(size, ceilDiv(std::max<int64_t>(block, 1), unit) * unit);
  choice.tasks = std::min(ceilDiv(size, choice.block),
                          threads == 1 ? 1 : threads * kTasksPerThread);
  // Packing columns pays as long as the tiles stay in some cache.
  int64_t maxTileBytes =
      cutsColumns ? std::max(machine.coreCacheBytes,
                             machine.sharedCacheBytes / (2 * threads))
                  : machine.coreCacheBytes / 16;
  choice.stage = w.keyDims && w.writesAll && !patches &&
                 (cutsColumns || choice.stream) &&
                 choice.block * sliceBytes <= maxTileBytes;
  choice.stream = choice.stream && (choice.stage || patches || w.updates == 0);
}

int64_t Chooser::countSamplesBelow(int64_t cut) const {
  auto key = static_cast<int32_t>(cut * (keys / w.shape[firstKeyDim]));
  return std::count_if(w.samples, w.samples + w.numSamples,
                       [key](int32_t sample) { return sample < key; });
}

/// Cuts the keys into ranges of equal work, counting both the rows that a task
/// initializes and the updates that the samples predict for it.
void Chooser::balanceOwners() {
  int64_t size = w.shape[firstKeyDim], tasks = choice.tasks;
  for (int64_t task = 0; task <= tasks; ++task)
    choice.cuts[task] = size * task / tasks;
  int64_t kept = tasks > 1 && size > 0 ? countSamplesBelow(size) : 0;
  if (kept == 0)
    return;

  // A row is initialized in sequence, at about half the cost of an update.
  double rowWork = w.writesAll ? 0.5 * double(keys) : 0;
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

/// Older cores, which we know by their small caches, fetch the rows between an
/// owner's rows too. Each of two owners would then read all of the updates.
bool Chooser::shouldShareFetch() const {
  return choice.tasks == 2 && machine.coreCacheBytes <= 512 << 10 &&
         runBytes > kLineBytes && runBytes < kWideRowBytes &&
         w.points * w.elementBytes > machine.sharedCacheBytes;
}

Choice Chooser::take(int64_t schedule, const char *reason) {
  choice.schedule = schedule;
  choice.reason = reason;
  choice.tasks = 1;
  choice.splitDim = w.rank;
  switch (schedule) {
  case Split:
    planSplit();
    break;
  case Ownership:
    choice.tasks = std::min(threads, kMaxOwners);
    choice.stream = choice.stream && isSparse();
    choice.sharesFetch = shouldShareFetch();
    // The rows are already on their way, so a short look ahead will do.
    if (choice.sharesFetch)
      choice.ahead = std::min<int64_t>(choice.ahead, 8);
    balanceOwners();
    break;
  case Segments:
    choice.tasks = threads == 1 ? 1 : threads * kTasksPerThread;
    choice.stream = choice.stream && runBytes >= kWideRowBytes;
    break;
  case Privatized:
    // The copies together stay within the size of the updates.
    choice.tasks = std::clamp<int64_t>(
        1 + w.points * w.elementBytes / std::max<int64_t>(destBytes, 1), 1,
        std::min(threads, std::max<int64_t>(w.outerUpdates, 1)));
    break;
  default:
    choice.stream = false;
    break;
  }
  return choice;
}

Choice Chooser::run() {
  if (w.forced != Auto && has(Schedule(w.forced))) {
    threads = machine.threads;
    return take(w.forced, "the schedule attribute forces it");
  }
  bool fitsCache = destBytes <= machine.coreCacheBytes;
  if (isSmall)
    return take(Sequential, "the work is too small for threads");
  // Outside the cache, even one thread gains from the other schedules'
  // prefetch.
  if (threads == 1 && fitsCache)
    return take(Sequential, "there is one thread");

  int64_t splitDim = pickSplitDim();
  bool splitsOutside =
      splitDim >= 0 && splitDim < firstKeyDim && w.shape[splitDim] >= threads;
  if (has(Split) && splitsOutside)
    return take(Split, "slices of the destination are independent");
  if (has(Segments) && w.hasPlan)
    return take(Segments, "the indices come with a plan");
  // Beyond the first cache, a few owners gain more by prefetching their rows.
  bool ownersWin = has(Ownership) && threads <= kMaxOwners / 2 &&
                   runBytes > w.elementBytes &&
                   destBytes > machine.coreCacheBytes / 16;
  if (has(Privatized) && fitsCache && !ownersWin &&
      2 * threads * destBytes <= w.points * w.elementBytes &&
      w.outerUpdates >= threads)
    return take(Privatized, "the order is free and the bins are few");

  // A run of equal keys is the exception, as each update waits for the last.
  if (updatesElements() && fitsCache && threads <= kMaxOwners / 2 &&
      !looksSorted())
    return take(Sequential,
                "single elements in the cache cost less than sharing them out");

  // Sorting costs a word for each row of the destination, touched or not.
  bool sortIsCheap = w.writesAll || keys <= 16 * w.updates;
  if (has(Segments) && sortIsCheap) {
    if (runBytes >= kLineBytes && looksSorted())
      return take(Segments, "the indices look sorted");
    if (runBytes >= kWideRowBytes)
      return take(Segments, "rows are wide, so each is best written once");
    if (!w.isUnique && (threads > kMaxOwners || w.shape[firstKeyDim] < threads))
      return take(Segments, "the threads are too many to each own a range");
  }
  if (has(Split) && w.isUnique && threads > kMaxOwners)
    return take(Split, "the indices are unique");
  if (has(Ownership))
    return take(Ownership, "the indices are unsorted and the threads are few");
  if (has(Split))
    return take(Split, "columns of the destination are independent");
  return take(Sequential, "no parallel schedule keeps the order");
}

Choice scatter_rt::choose(const Workload &workload, const Machine &machine) {
  return Chooser(workload, machine).run();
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

void scatter_rt_choose_schedule(const Workload *workload, Choice *choice) {
  *choice = choose(*workload, getMachine());
  if (workload->keyDims)
    timesChosen[choice->schedule].fetch_add(1, std::memory_order_relaxed);
}

int64_t scatter_rt_sort_tasks(int64_t updates) {
  return std::clamp<int64_t>(updates * kKeyCostBytes / kMinTaskBytes, 1,
                             scatter_rt_num_threads());
}

int64_t scatter_rt_should_share_sort(int64_t updates) {
  return scatter_rt_sort_tasks(updates) > kMaxOwners;
}

int64_t scatter_rt_times_chosen(int64_t schedule) {
  return schedule >= 0 && schedule < NumSchedules ? timesChosen[schedule].load()
                                                  : 0;
}
