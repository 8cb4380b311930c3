//===- Dispatch.cpp - The choice among schedules --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "scatter/Runtime/CostModel.h"
#include "scatter/Schedule/Legality.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;
using scatter_rt::Choice;
using scatter_rt::Workload;

static_assert(static_cast<int64_t>(Schedule::Privatized) ==
                  scatter_rt::Privatized,
              "the runtime numbers the schedules as the dialect does");

/// A kernel known to have fewer points gets no parallel schedule at all.
constexpr int64_t kSmallKernelPoints = 1 << 13;
constexpr size_t kWord = sizeof(int64_t);

namespace {
class Dispatcher {
public:
  Dispatcher(Kernel &k, Library &library);
  void explain();
  void emit();

private:
  bool isCandidate(Schedule schedule) {
    return llvm::is_contained(candidates, schedule);
  }
  /// The numeric fields of the workload, by their byte offsets.
  SmallVector<std::pair<size_t, Value>> describe();
  Val getAvailable();
  Value askCostModel();
  void emitFrom(ArrayRef<Schedule> schedules, const Decision &decision);

  Kernel &k;
  Emitter &e;
  Library &library;
  GenericOp op;
  /// The parallel schedules that the kernel contains.
  SmallVector<Schedule> candidates;
  Schedule forced = Schedule::Auto;
  Val hasPlan;
};
} // namespace

Dispatcher::Dispatcher(Kernel &k, Library &library)
    : k(k), e(k.e), library(library), op(k.getMain()),
      hasPlan(e.boolean(false)) {
  for (Schedule schedule : {Schedule::Split, Schedule::Ownership,
                            Schedule::Segments, Schedule::Privatized})
    if (isLegal(schedule, op, k.roles))
      candidates.push_back(schedule);

  std::optional<int64_t> points =
      getConstantIntValue(e.product(k.loopSizes) + e.product(k.destSizes));
  if (isCandidate(op.getSchedule())) {
    forced = op.getSchedule();
    candidates = {forced};
  } else if (op.getSchedule() == Schedule::Sequential) {
    forced = Schedule::Sequential;
    candidates.clear();
  } else if ((points && *points < kSmallKernelPoints) ||
             k.destSizes.size() >= 64) {
    candidates.clear();
  }

  if (op.getPlan().empty() || !isCandidate(Schedule::Segments))
    return;
  Value starts = op.getPlan()[0];
  hasPlan = e.choose(
      e.dim(starts, 0).eq(k.getKeyCount() + 1) &
          e.dim(op.getPlan()[1], 0).eq(k.getUpdateCount()),
      [&] { return e.read(starts, e.index(0)).eq(0); },
      [&] { return hasPlan; });
}

Val Dispatcher::getAvailable() {
  // The schedules that list keys keep keys and positions in 32 bits, and assume
  // that each update has a whole row.
  constexpr int64_t limit = std::numeric_limits<int32_t>::max() - 64;
  Val canListKeys = (k.getUpdateCount() < limit) & (k.getKeyCount() < limit) &
                    (e.product(k.loopSizes) > 0) & (k.getKeyCount() > 0);
  for (auto [size, loop] : llvm::zip_equal(k.destSizes, op.getBinding()))
    if (loop != kKeyDim)
      canListKeys = canListKeys & e(size).eq(k.loopSizes[loop]);

  Val available = e.index(0);
  for (Schedule schedule : candidates) {
    Val bit = e.index(int64_t{1} << static_cast<int>(schedule));
    bool listsKeys =
        schedule == Schedule::Ownership || schedule == Schedule::Segments;
    available = available | (listsKeys ? canListKeys.select(bit, 0) : bit);
  }
  return available;
}

SmallVector<std::pair<size_t, Value>> Dispatcher::describe() {
  int64_t keyDims = 0;
  for (unsigned dim : k.roles.keyDims)
    keyDims |= int64_t{1} << dim;
  ArrayRef<unsigned> updateLoops = k.roles.updateLoops;
  bool splitsUpdates = op.getUnique() && !updateLoops.empty();
  return {
      {offsetof(Workload, available), getAvailable()},
      {offsetof(Workload, forced), e.index(static_cast<int64_t>(forced))},
      {offsetof(Workload, updates),
       k.scatter ? k.getUpdateCount() : e.index(0)},
      {offsetof(Workload, outerUpdates),
       updateLoops.empty() ? e.index(1) : k.loopSizes[updateLoops.front()]},
      {offsetof(Workload, points), e.product(k.loopSizes)},
      {offsetof(Workload, elementBytes), e.index(k.dest.elementBytes)},
      {offsetof(Workload, rank),
       e.index(static_cast<int64_t>(k.destSizes.size()))},
      {offsetof(Workload, keyDims), e.index(keyDims)},
      {offsetof(Workload, writesAll), e.index(k.prologue || k.epilogue)},
      {offsetof(Workload, hasBatchLoops), e.index(!k.roles.batchLoops.empty())},
      {offsetof(Workload, hasPlan), hasPlan.toIndex(/*isUnsigned=*/true)},
      {offsetof(Workload, isUnique), e.index(splitsUpdates)}};
}

/// Returns the `Choice`, as a buffer of words.
Value Dispatcher::askCostModel() {
  auto makeWords = [&](size_t bytes) {
    return e.stackBuffer(static_cast<int64_t>(bytes / kWord), e.getIndexType());
  };
  auto getAddress = [&](Value buffer) -> Value {
    return memref::ExtractAlignedPointerAsIndexOp::create(e, buffer);
  };
  Value workload = makeWords(sizeof(Workload)),
        choice = makeWords(sizeof(Choice));
  auto set = [&](size_t offset, Value value) {
    e.store(value, workload, e.index(static_cast<int64_t>(offset / kWord)));
  };
  SmallVector<std::pair<size_t, Value>> fields = describe();
  for (auto [offset, value] : fields)
    set(offset, value);

  Value shape = makeWords(k.destSizes.size() * kWord);
  for (auto [dim, size] : llvm::enumerate(k.destSizes))
    e.store(size, shape, e.index(static_cast<int64_t>(dim)));
  set(offsetof(Workload, shape), getAddress(shape));

  Val numSamples = e.index(0);
  if (isCandidate(Schedule::Ownership)) {
    constexpr int64_t updatesPerSample = 64;
    Val updates = k.getUpdateCount();
    Val canOwn =
        (e(fields.front().second) & (1 << scatter_rt::Ownership)).ne(0);
    numSamples =
        (canOwn & ~hasPlan)
            .select((updates / updatesPerSample).min(scatter_rt::kMaxSamples),
                    0);
    Value samples = e.stackBuffer(scatter_rt::kMaxSamples, e.getI32Type());
    Val step = updates / numSamples.max(1);
    e.loop(0, numSamples, [&](Val sample) {
      Point point = k.atUpdate(sample * step);
      e.store(k.getFlatKey(point), samples, sample);
    });
    set(offsetof(Workload, samples), getAddress(samples));
  } else {
    set(offsetof(Workload, samples), numSamples);
  }
  set(offsetof(Workload, numSamples), numSamples);
  library.callRuntime(e, "scatter_rt_choose_schedule",
                      {getAddress(workload), getAddress(choice)},
                      /*hasResult=*/false);
  return choice;
}

void Dispatcher::emitFrom(ArrayRef<Schedule> schedules,
                          const Decision &decision) {
  if (schedules.empty())
    return isCandidate(Schedule::Split) ? emitSplit(k, decision)
                                        : emitSequential(k);
  Schedule schedule = schedules.front();
  auto emitRest = [&] { emitFrom(schedules.drop_front(), decision); };
  Val isChosen = decision.schedule.eq(static_cast<int64_t>(schedule));
  // Blocks of the destination share their code with the sequential schedule.
  if (schedule == Schedule::Split)
    isChosen = op.getUnique() && !k.roles.updateLoops.empty()
                   ? decision.splitDim < 0
                   : e.boolean(false);
  auto emitChosen = [&] {
    if (schedule == Schedule::Ownership)
      emitOwnership(k, decision, library);
    else if (schedule == Schedule::Segments)
      emitSegments(k, decision, library);
    else
      emitUpdateParts(k, decision, schedule == Schedule::Privatized);
  };
  e.when(isChosen, emitChosen, emitRest);
}

void Dispatcher::emit() {
  if (candidates.empty())
    return emitSequential(k);
  Value choice = askCostModel();
  auto get = [&](size_t offset, Term element = 0) {
    return e.read(choice,
                  e.index(static_cast<int64_t>(offset / kWord)) + element);
  };
  auto getCut = [&](Value task) { return get(offsetof(Choice, cuts), task); };
  emitFrom(candidates,
           {get(offsetof(Choice, schedule)), get(offsetof(Choice, tasks)),
            get(offsetof(Choice, splitDim)), get(offsetof(Choice, block)),
            get(offsetof(Choice, stage)).ne(0),
            get(offsetof(Choice, stream)).ne(0), get(offsetof(Choice, ahead)),
            get(offsetof(Choice, sharesFetch)).ne(0), hasPlan, getCut});
}

void Dispatcher::explain() {
  InFlightDiagnostic remark = emitRemark(op.getLoc(), "schedule: ");
  if (op.getSchedule() != Schedule::Auto && forced == Schedule::Auto)
    remark << "(" << stringifySchedule(op.getSchedule())
           << " is not legal here) ";
  if (forced != Schedule::Auto) {
    remark << stringifySchedule(forced)
           << ", as the schedule attribute forces it";
    return;
  }
  if (candidates.empty()) {
    remark << "sequential, as "
           << (getConstantIntValue(e.product(k.loopSizes))
                   ? "the work is too small for threads or must stay in order"
                   : "no parallel schedule keeps the order");
    return;
  }

  // With static sizes, the cost model can be asked now, for this machine.
  std::optional<SmallVector<int64_t>> shape =
      getConstantIntValues(getAsOpFoldResult(k.destSizes));
  Workload workload = {};
  bool isStatic = shape.has_value();
  for (auto [offset, value] : describe()) {
    std::optional<int64_t> known = getConstantIntValue(value);
    isStatic &= known || offset == offsetof(Workload, hasPlan);
    int64_t word = known.value_or(0);
    std::memcpy(reinterpret_cast<char *>(&workload) + offset, &word, kWord);
  }
  if (!isStatic || !shape) {
    remark << "chosen at run time, by size, from sequential";
    for (Schedule schedule : candidates)
      remark << ", " << stringifySchedule(schedule);
    return;
  }
  workload.shape = shape->data();
  scatter_rt::Machine machine = scatter_rt::getMachine();
  Choice choice = scatter_rt::choose(workload, machine);
  remark << stringifySchedule(static_cast<Schedule>(choice.schedule))
         << " with " << machine.threads << " threads, as " << choice.reason;
  if (choice.schedule == scatter_rt::Ownership)
    remark << " (wide rows take segments if the indices turn out sorted)";
}

void cpu::emitScheduled(Kernel &k, Library &library, bool remarks) {
  Dispatcher dispatcher(k, library);
  if (remarks && !k.roles.keyDims.empty())
    dispatcher.explain();
  dispatcher.emit();
}
