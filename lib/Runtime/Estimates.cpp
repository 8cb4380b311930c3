//===- Estimates.cpp - How long each schedule would take ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An estimate is the time of the busiest task: its instructions, plus its bytes
// at the price of the cache level that they come from. If a shape seems to need
// a rule of its own, an estimate lacks a term.

#include "Estimates.h"

#include <algorithm>
#include <cmath>

using namespace scatter_rt;

// Nanoseconds or factors, as scripts/fit_cost_model.py fits them to the forced
// schedules of random problems.

/// Entering any schedule but the sequential one.
constexpr double kStart = 2100;
/// What each doubling of the threads adds to all of a task's time.
constexpr double kCrowded = 0.059;
/// A byte in order, and what it adds if it comes from beyond the core's cache,
/// and from beyond the shared one.
constexpr double kCoreByte = 0.017;
constexpr double kSharedByte = 0.0023;
constexpr double kMemoryByte = 0.018;
/// The same for a line out of order, from beyond the first cache on.
constexpr double kCoreMiss = 0.14;
constexpr double kSharedMiss = 1.5;
constexpr double kMemoryMiss = 8;
/// A run on another page than the last.
constexpr double kPageMiss = 2.6;
/// The parts of the core's cache and of the shared one that a kernel can count
/// on.
constexpr double kCoreShare = 0.56;
constexpr double kCacheShare = 0.23;
/// What is left of a miss that was prefetched, and of one that only a store
/// meets.
constexpr double kPrefetched = 0.39;
constexpr double kStoreMiss = 0.44;
/// The lines of a run that miss before the hardware follows it, and those that
/// it fetches in vain.
constexpr double kMissedLines = 9.5;
constexpr double kOverfetch = 2.8;
/// Following a key, entering a row's loop, and ending it in part of a vector.
constexpr double kKey = 0.29;
constexpr double kRow = 1.3;
constexpr double kTail = 1.8;
/// Loading and storing a vector or an element, and an instruction between.
constexpr double kVector = 0.42;
constexpr double kInstruction = 0.055;
/// Waiting for the previous update: its store, a masked one, an instruction.
constexpr double kForward = 1.9;
constexpr double kMaskedForward = 6.5;
constexpr double kLatency = 0.26;
/// For each key: listing and filtering it, sorting it through buckets or by
/// counting, and finding it sorted.
constexpr double kFilter = 0.74;
constexpr double kSort = 11;
constexpr double kCount = 7;
constexpr double kSorted = 2;
/// Splitting a flat key, or the number of an update, by a division.
constexpr double kDivide = 0.15;
/// Starting a run of unknown length, and each step of it.
constexpr double kSegment = 6;
constexpr double kSegmentStep = 0.079;
/// Entering a block, and the passes over columns that are staged.
constexpr double kBlock = 50;
constexpr double kStaged = 4;

// These are not fitted, since calls back to back on a few cores flatter them.

/// Starting a parallel loop, and each doubling of its threads.
constexpr double kWake = 2000;
/// A line that two cores write by turns.
constexpr double kContended = 3;
/// A byte of scratch memory past an eighth of the shared cache. It is a price
/// more than a time: a large sort must win clearly to be worth the host's
/// memory.
constexpr double kScratchByte = 2;
/// This many threads use all of the memory's bandwidth.
constexpr double kMemoryThreads = 16;

constexpr int64_t kLineBytes = 64, kFirstCacheBytes = 32 << 10,
                  kMappedPages = 32;
/// More tasks than threads let a fast thread make up for a slow one.
constexpr int64_t kTasksPerThread = 4;
constexpr int64_t kJoinedSlices = 4;
/// The vectors of a row that are held in registers at a time.
constexpr int64_t kTileVectors = 8, kVectorBytes = 32;

static int64_t ceilDiv(int64_t a, int64_t b) { return (a + b - 1) / b; }

double scatter_rt::getWakeTime(int64_t threads) {
  return threads > 1 ? kWake * std::log2(double(threads)) : 0;
}

double scatter_rt::getSortTime(int64_t keys) { return kSort * double(keys); }

namespace {
/// How a task goes through its updates.
struct Walk {
  double runs;
  int64_t runBytes;
  /// How much of the destination it returns to, on its own and with the others.
  double ownBytes, allBytes;
  /// The part of all updates that it reads; it skips the rest.
  double density = 1;
  bool prefetches = false;
  /// How many runs lie between two that may wait for each other.
  double chains = 1;
};

class Estimator {
public:
  Estimator(const Problem &p, int64_t threads, Choice &choice)
      : p(p), w(p.w), machine(p.machine), threads(threads), choice(choice) {}

  double sequential();
  double split();
  double ownership();
  double segments();
  double privatized();

private:
  /// The part of a working set of `bytes` that does not fit `cacheBytes`.
  static double spill(double bytes, int64_t cacheBytes) {
    return bytes > double(cacheBytes) ? 1 - double(cacheBytes) / bytes : 0;
  }
  double spillToMemory(double bytes) const {
    return spill(bytes / kCacheShare, machine.sharedCacheBytes);
  }
  /// Halves are combined as floats.
  int64_t countVectors(int64_t bytes) const {
    bool widens = w.elementBytes == 2 && p.traits.combineCost > 1;
    return ceilDiv(bytes * (widens ? 2 : 1), kVectorBytes);
  }
  double getByteTime(double ownBytes, double allBytes) const {
    return kCoreByte + kSharedByte * spill(ownBytes, machine.coreCacheBytes) +
           kMemoryByte * spillToMemory(allBytes) *
               std::max(1.0, double(threads) / kMemoryThreads);
  }
  /// `bytes` of the operands, in order.
  double stream(double bytes) const {
    return bytes * getByteTime(p.footprint / double(threads), p.footprint);
  }
  double jump(double runs, int64_t runBytes, double ownBytes, double allBytes,
              bool prefetches) const;
  double readUpdates(const Walk &walk) const;
  double compute(double runs, int64_t runBytes) const;
  double apply(const Walk &walk) const;
  double readKeys(double count) const {
    return stream(count * double(p.depth) * sizeof(int64_t));
  }
  /// Reading and writing `share` of the destination for the init and the
  /// finish.
  double writeAll(double share) const {
    return w.writesAll ? stream(2 * share * double(p.destBytes)) : 0;
  }
  /// A listed update visits every slice before its key, each on its own page.
  double changePages(double runs) const {
    return runs * kPageMiss * spill(p.runs / double(w.updates), kMappedPages) *
           spill(p.footprint, machine.coreCacheBytes);
  }
  bool canListKeys() const;
  /// Whether the updates reach under one line in `lines`.
  bool isSparse(double lines = 2) const {
    return lines * p.runs * double(std::max(p.runBytes, kLineBytes)) <
           double(p.destBytes);
  }
  /// Whether the result would not stay in the cache anyway.
  bool outgrowsCache() const {
    int64_t written = w.writesAll
                          ? p.destBytes
                          : std::min(p.destBytes, w.points * w.elementBytes);
    // It shares the cache with its source, which for a gather is the table.
    int64_t read = w.updates == 0 && p.traits.gatheredBytes
                       ? std::min(p.traits.gatheredBytes, written)
                       : written;
    return written + read >=
           machine.sharedCacheBytes / (w.hasBatchLoops ? 2 : 1);
  }
  /// Enough rows to hide the latency of the level that holds the operands. A
  /// core with a larger cache keeps more misses in flight.
  int64_t getRowsAhead() const {
    int64_t far = machine.coreCacheBytes >= 1 << 20 ? 128 : 64;
    int64_t lines = spillToMemory(p.footprint) > 0 ? far : 16;
    return std::clamp<int64_t>(
        lines * kLineBytes / std::max(p.runBytes, kLineBytes / 2),
        p.runBytes > 8 * kLineBytes ? 4 : 8, kMaxPrefetchDistance);
  }
  /// Slices that share their keys are updated a few at a time.
  int64_t getSlicesPerBlock(int64_t sliceBytes) const {
    int64_t slices = kFirstCacheBytes / 8 / sliceBytes;
    bool sharesKeys = !w.hasBatchLoops && p.runBytes == w.elementBytes &&
                      kJoinedSlices * sliceBytes <= kFirstCacheBytes;
    return sharesKeys ? std::max(slices & -kJoinedSlices, kJoinedSlices)
                      : slices;
  }
  bool shouldPackColumns() const;
  int64_t pickSplitDim() const;
  int64_t pickColumnLines(int64_t bytesPerLine) const;

  const Problem &p;
  const Workload &w;
  const Machine &machine;
  int64_t threads;
  Choice &choice;
};
} // namespace

/// Runs at random places: a miss for each of the first lines, and the rest in
/// order.
double Estimator::jump(double runs, int64_t runBytes, double ownBytes,
                       double allBytes, bool prefetches) const {
  double miss =
      kCoreMiss * spill(ownBytes, kFirstCacheBytes) +
      kSharedMiss * spill(ownBytes / kCoreShare, machine.coreCacheBytes) +
      kMemoryMiss * spillToMemory(allBytes);
  double lines = 1 + double(runBytes - w.elementBytes) / kLineBytes;
  return runs * (miss * std::min(lines, kMissedLines) *
                     (prefetches ? kPrefetched : 1) +
                 double(runBytes) * spill(ownBytes, kFirstCacheBytes) *
                     getByteTime(ownBytes, allBytes));
}

double Estimator::readUpdates(const Walk &walk) const {
  if (auto table = double(p.traits.gatheredBytes); table > 0)
    return jump(walk.runs, walk.runBytes, table, table, walk.prefetches);
  // Skipping saves only whole lines.
  double bytes = walk.runs * double(walk.runBytes);
  return stream(std::min(bytes / walk.density,
                         bytes + walk.runs * kOverfetch * kLineBytes));
}

double Estimator::compute(double runs, int64_t runBytes) const {
  return runs * double(countVectors(runBytes)) *
         (kVector +
          kInstruction * double(p.traits.bodyCost + p.traits.combineCost));
}

/// Updates that are combined in memory.
double Estimator::apply(const Walk &walk) const {
  bool isRow = walk.runBytes > w.elementBytes;
  double entry = kKey * double(p.depth) + (isRow ? kRow : 0);
  if (isRow && walk.runBytes % kVectorBytes)
    entry += kTail;
  double wait = 0;
  if (p.traits.combineCost > 0)
    wait = (isRow && walk.runBytes % kVectorBytes ? kMaskedForward : kForward) +
           kLatency * double(p.traits.combineCost);
  double busy = std::max(walk.runs * entry + compute(walk.runs, walk.runBytes),
                         walk.runs / walk.chains * p.repeats * wait);
  // Sorted keys visit each row once.
  double visits = walk.runs * (p.isSorted ? 1 - p.repeats : 1);
  return busy + readUpdates(walk) +
         (p.traits.combineCost > 0 ? 1 : kStoreMiss) *
             jump(visits, walk.runBytes, walk.ownBytes, walk.allBytes,
                  walk.prefetches || p.isSorted);
}

double Estimator::sequential() {
  if (threads > 1)
    return INFINITY;
  // Slices before the first keyed dimension are visited one at a time.
  auto slice = double(p.destBytes);
  for (int64_t dim = 0; dim < p.firstKeyDim; ++dim)
    slice /= double(std::max<int64_t>(w.shape[dim], 1));
  return writeAll(1) + readKeys(p.runs) +
         apply({p.runs, p.runBytes, slice, slice});
}

/// The outermost dimension that can occupy every thread, or else the longest.
int64_t Estimator::pickSplitDim() const {
  int64_t longest = -1;
  for (int64_t dim = 0; dim < w.rank; ++dim) {
    if (p.isKeyDim(dim))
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
int64_t Estimator::pickColumnLines(int64_t bytesPerLine) const {
  if (int64_t lines = machine.coreCacheBytes / 2 / bytesPerLine; lines >= 2)
    return lines;
  return std::clamp<int64_t>(
      machine.sharedCacheBytes / (3 * threads) / bytesPerLine, 1, 4);
}

double Estimator::split() {
  int64_t dim = choice.splitDim = pickSplitDim();
  auto destBytes = double(p.destBytes);
  if (dim < 0 || (w.isUnique && dim > p.firstKeyDim && !w.hasBatchLoops)) {
    if (!w.isUnique)
      return INFINITY;
    choice.splitDim = -1;
    choice.tasks = std::clamp<int64_t>(w.outerUpdates, 1, threads);
    double share = 1 / double(choice.tasks);
    return getWakeTime(threads) * (w.writesAll ? 2 : 1) + writeAll(share) +
           readKeys(p.runs * share) +
           apply({p.runs * share, p.runBytes, destBytes, destBytes});
  }

  int64_t size = std::max<int64_t>(w.shape[dim], 1);
  int64_t sliceBytes = std::max<int64_t>(p.destBytes / size, 1);
  int64_t stepBytes = w.elementBytes;
  for (int64_t inner = dim + 1; inner < w.rank; ++inner)
    stepBytes *= w.shape[inner];

  // Blocks are cut at whole cache lines. Contiguous ones stay small enough for
  // the first cache.
  bool cutsColumns = dim > p.firstKeyDim, streams = outgrowsCache();
  int64_t unit = ceilDiv(kLineBytes, std::max<int64_t>(stepBytes, 1));
  // Columns within one line can still be built apart, in packed tiles.
  bool cutsLines = cutsColumns && w.hasBatchLoops && w.writesAll &&
                   size <= unit && p.destBytes <= machine.sharedCacheBytes / 2;
  if (cutsLines)
    unit = ceilDiv(size, threads);
  int64_t block = ceilDiv(size, threads * (cutsColumns ? 1 : kTasksPerThread));
  // A sparse scatter does better to stream out a large block, and then patch
  // it.
  bool patches = streams && isSparse() && !cutsColumns;
  if (w.updates > 0 && (w.writesAll || cutsColumns) && !patches)
    block =
        std::min(block, cutsColumns ? pickColumnLines(unit * sliceBytes) * unit
                                    : getSlicesPerBlock(sliceBytes));
  block = std::min(size, ceilDiv(std::max<int64_t>(block, 1), unit) * unit);
  int64_t blocks = ceilDiv(size, block);
  choice.block = block;
  choice.tasks = std::min(blocks, threads == 1 ? 1 : threads * kTasksPerThread);
  // A short block ends before the hardware has caught up with its streams.
  bool fetchesNext =
      w.hasBatchLoops && !cutsColumns && dim == w.rank - 2 &&
      spillToMemory(p.footprint) > 0 &&
      p.footprint / double(blocks) <= double(machine.coreCacheBytes) / 8;
  // Packing columns pays as long as the tiles stay in some cache.
  int64_t maxTileBytes =
      cutsColumns ? std::max(machine.coreCacheBytes,
                             machine.sharedCacheBytes / (2 * threads))
                  : 2 * kFirstCacheBytes;
  bool buildsInPlace =
      patches || (fetchesNext && p.destBytes < machine.sharedCacheBytes);
  choice.stage = w.keyDims && w.writesAll && !buildsInPlace && blocks > 1 &&
                 (cutsColumns || streams) && block * sliceBytes <= maxTileBytes;
  choice.stream = streams && (choice.stage || patches || w.updates == 0);
  bool skips = cutsColumns && blocks > 1 && !cutsLines;
  choice.ahead = skips ? 16 : fetchesNext ? block : 0;

  auto ownBlocks = double(ceilDiv(blocks, threads));
  // The last block may be short.
  int64_t whole = size / block;
  double share = double(std::max(ceilDiv(whole, threads) * block,
                                 whole / threads * block + size % block)) /
                 double(size);
  double blockBytes = double(block) * double(sliceBytes);
  Walk walk = {p.runs * share, p.runBytes,
               cutsColumns ? blockBytes : double(sliceBytes),
               blockBytes * double(threads)};
  double time = getWakeTime(std::min(threads, blocks)) + ownBlocks * kBlock +
                writeAll(share) * (choice.stage && cutsColumns ? kStaged : 1);
  // Each block enters every row, and writes the lines that the others do.
  if (cutsLines)
    time += stream(p.footprint * (1 - share)) + double(w.updates) * kRow +
            double(p.keys) * kContended * double(threads) * kStaged;
  if (skips) {
    // Each block jumps from row to row, in the operands and the destination.
    int64_t pieceBytes = block * stepBytes;
    double pieces =
        double(w.points * w.elementBytes) * share / double(pieceBytes);
    double rows = destBytes * share / double(pieceBytes);
    if (!w.hasBatchLoops)
      walk = {pieces, pieceBytes, walk.ownBytes, walk.allBytes};
    time += jump(pieces + rows, kLineBytes, p.footprint, p.footprint,
                 w.hasBatchLoops);
    // Unless it is staged, it shares a line of each row with its neighbour.
    if (!choice.stage && threads > 1)
      time +=
          pieces * kContended * (1 - spill(destBytes, machine.coreCacheBytes));
  }
  return time + readKeys(walk.runs) + apply(walk);
}

/// The lists hold keys and positions in 32 bits, and each update is a whole
/// row.
bool Estimator::canListKeys() const {
  constexpr int64_t limit = INT32_MAX - 64;
  return w.updates < limit && p.keys < limit && w.points > 0 && p.keys > 0 &&
         w.points * w.elementBytes / w.updates == p.destBytes / p.keys;
}

double Estimator::ownership() {
  if (!canListKeys())
    return INFINITY;
  choice.tasks = std::min(threads, kMaxOwners);
  // What has bypassed the cache must be fetched again to be updated.
  choice.stream = outgrowsCache() &&
                  isSparse(p.destBytes < machine.sharedCacheBytes ? 8 : 2);
  choice.ahead = getRowsAhead();
  int64_t size = w.shape[p.firstKeyDim];
  double even = double(ceilDiv(size, choice.tasks)) / double(size);
  double share = std::max(even, p.topShare), updates = double(w.updates);
  Walk walk = {p.runs * share,
               p.runBytes,
               double(p.destBytes) * even,
               double(p.destBytes),
               p.isSorted ? 1 : share,
               /*prefetches=*/true};
  double divisions = double(p.depth - 1) * updates * share +
                     (w.updates == w.outerUpdates ? 0 : updates * (1 + share));
  // Only the start of a row is prefetched, and what lies before its key is far.
  double slices = p.runs / updates, time = changePages(walk.runs);
  walk.prefetches = slices <= 1;
  walk.chains = slices;
  // In each slice, neighbouring owners share the line at their cut.
  if (choice.tasks > 1 && !p.isSorted)
    time += walk.runs * kContended *
            std::min(1.0, kLineBytes * slices / walk.ownBytes);
  return time + getWakeTime(choice.tasks) + writeAll(even) + readKeys(updates) +
         updates * kFilter * double(p.depth) + divisions * kDivide +
         updates * share * kKey + apply(walk);
}

/// That pays if the rows of a gathered table are read many times, and only the
/// packed blocks stay in the shared cache.
bool Estimator::shouldPackColumns() const {
  constexpr int64_t minReads = 8;
  int64_t table = p.traits.gatheredBytes, blocks = p.runBytes / kPackedRowBytes;
  return p.traits.isSorted && p.runBytes % kPackedRowBytes == 0 && blocks > 1 &&
         blocks % threads == 0 && table > machine.sharedCacheBytes / 2 &&
         table / blocks * threads <= machine.sharedCacheBytes / 4 &&
         w.points * w.elementBytes >= minReads * table;
}

double Estimator::segments() {
  if (!canListKeys())
    return INFINITY;
  choice.tasks = threads == 1 ? 1 : threads * kTasksPerThread;
  // A shorter row would leave most of its lines written in part.
  choice.stream = outgrowsCache() && p.runBytes >= 16 * kLineBytes;
  choice.stage = shouldPackColumns();
  choice.ahead = choice.stage ? 16 : getRowsAhead();
  auto updates = double(w.updates), keys = double(p.keys);
  // A task takes whole runs, so few keys or a frequent one share out unevenly.
  double even = 1 / double(threads);
  double share =
      std::clamp(std::max(even + p.topShare / 2, std::ceil(keys * even) / keys),
                 p.topShare, 1.0);
  double time = getWakeTime(threads);
  // The sort takes a pass to list the keys, one to test them, and up to three.
  bool counts =
      std::min(p.keys, w.updates) <= kMaxCountedKeys &&
      threads * (threads - 1) * p.keys <= w.updates * kMaxCountersPerUpdate;
  double sort = counts ? kCount : kSort;
  if (!w.hasPlan)
    time += getWakeTime(threads) * (p.isSorted ? 3 : 5) +
            even * (readKeys(updates) + keys * kSorted +
                    updates * (p.isSorted ? kSorted : sort));

  if (double scratch = 8 * updates; !w.hasPlan && !p.isSorted)
    time += even * kScratchByte * scratch *
            spill(scratch, machine.sharedCacheBytes / 8);

  // A run is walked for each whole tile of a row, and for each vector left
  // over.
  int64_t vectors = countVectors(p.runBytes), tiles = vectors / kTileVectors;
  double passes =
      double(vectors - tiles * (kTileVectors - 1)) * p.runs / updates;
  // An overwrite reads only the last update of a run.
  double used =
      share * (p.traits.combineCost > 0 ? 1 : std::min(1.0, keys / updates));
  double runs = p.runs * used, steps = updates * used * passes;
  // Only the first pass over a run is surprised by its length.
  time += even * (w.writesAll ? keys : std::min(keys, updates)) *
              (kSegment * p.runs / updates + kSegmentStep * passes) +
          even * keys * double(p.depth - 1) * kDivide +
          (w.updates == w.outerUpdates ? 0 : steps * kDivide) + writeAll(even) +
          changePages(runs) +
          std::max(steps * kSegmentStep + compute(runs, p.runBytes),
                   steps * kLatency * double(p.traits.combineCost));
  if (p.isSorted || p.traits.gatheredBytes)
    return time + readUpdates({runs, p.runBytes, 0, 0, 1, true});
  auto all = double(w.points * w.elementBytes);
  return time + jump(runs, p.runBytes, all, p.footprint, /*prefetches=*/true);
}

double Estimator::privatized() {
  // The copies together stay within the size of the updates.
  choice.tasks = std::clamp<int64_t>(
      1 + w.points * w.elementBytes / std::max<int64_t>(p.destBytes, 1), 1,
      std::clamp<int64_t>(w.outerUpdates, 1, threads));
  choice.ahead = getRowsAhead();
  auto tasks = double(choice.tasks), destBytes = double(p.destBytes);
  // Each task fills its copy, and one reads them all.
  return getWakeTime(choice.tasks) + kBlock + writeAll(1) +
         stream(destBytes * (1 + tasks)) + compute(tasks, p.destBytes) +
         readKeys(p.runs / tasks) +
         apply({p.runs / tasks, p.runBytes, destBytes, destBytes * tasks});
}

namespace {
struct Entry {
  double (Estimator::*estimate)();
  const char *reason;
};
} // namespace

/// In the order of `Schedule`.
constexpr Entry kEstimates[NumSchedules] = {
    {},
    {&Estimator::sequential,
     "sharing the work out would cost more than it saves"},
    {&Estimator::split, "parts of the destination are independent"},
    {&Estimator::ownership, "each thread can pick out the rows that it owns"},
    {&Estimator::segments, "each row is best built from its run of updates"},
    {&Estimator::privatized, "the order is free and the bins are few"}};

double scatter_rt::estimateOn(Schedule schedule, const Problem &problem,
                              int64_t threads, Choice &choice) {
  choice = {};
  choice.schedule = schedule;
  choice.tasks = 1;
  choice.splitDim = problem.w.rank;
  choice.reason = kEstimates[schedule].reason;
  Estimator estimator(problem, threads, choice);
  return (schedule == Sequential ? 0 : kStart) +
         (estimator.*kEstimates[schedule].estimate)() *
             (1 + kCrowded * std::log2(double(threads)));
}
