//===- ChooseSchedules.cpp - A schedule for each kernel -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Checks.h"
#include "Query.h"
#include "Schedules.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Schedule/Legality.h"
#include "scatter/Schedule/Passes.h"
#include "llvm/Support/FormatVariadic.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CHOOSESCHEDULESPASS
#include "scatter/Schedule/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

constexpr int64_t kUpdatesPerSample = 64;

static int64_t getElementBytes(Value buffer) {
  return static_cast<int64_t>(
      DataLayout().getTypeSize(getElementTypeOrSelf(buffer)));
}

/// About how many instructions combine an update with the old value.
static int64_t getCombineCost(GenericOp op) {
  Reduction reduction = op.getReduction();
  Type type = op.getDestType().getElementType();
  if (reduction == Reduction::None)
    return 0;
  if (Region *combiner = op.getCombiner())
    return llvm::range_size(combiner->front().without_terminator());
  bool keepsNaN = isa<FloatType>(type) &&
                  (reduction == Reduction::Min || reduction == Reduction::Max);
  int64_t conversions = type.isBF16() ? 8 : type.isF16() ? 3 : 0;
  return conversions + (keepsNaN || reduction == Reduction::Div ? 5 : 1);
}

namespace {
class Chooser {
public:
  /// Kernels of one block take turns with `sampleStorage`.
  Chooser(KernelOp op, Value &sampleStorage)
      : k(op), e(k.e), main(op.getMainOp()), sampleStorage(sampleStorage) {}

  void run(const ChooseSchedulesPassOptions &options);

private:
  bool isCandidate(Schedule schedule) {
    return llvm::is_contained(candidates, schedule);
  }
  void describe(ChooseOp choice);
  void addKeyFacts(ChooseOp choice);
  void emitCopy(Schedule schedule, ValueRange choice, Value cuts);
  void emitCases(ArrayRef<Schedule> schedules, ValueRange choice, Value cuts);
  void explain(const scatter_rt::Query *query,
               const scatter_rt::Machine &machine, bool isForced);

  Whole k;
  Emitter &e;
  GenericOp main;
  Value &sampleStorage;
  /// The parallel schedules that may be taken.
  SmallVector<Schedule> candidates;
};
} // namespace

void Chooser::describe(ChooseOp choice) {
  choice.setWritesAll(k.init || k.finish);
  choice.setBatched(!k.roles.batchLoops.empty());
  choice.setUnique(main.getUnique());
  choice.setSorted(main.getSorted());
  choice.setCombineCost(getCombineCost(main));

  e.setInsertionPoint(choice);
  int64_t bodyCost = 0;
  Val gathered = e.index(0);
  main.getBody()->walk([&](Operation *op) {
    auto load = dyn_cast<memref::LoadOp>(op);
    bodyCost += !load && op->getNumResults() == 1 &&
                isa<FloatType>(op->getResult(0).getType());
    if (load &&
        !k.op->isAncestor(load.getMemRef().getParentBlock()->getParentOp()) &&
        llvm::any_of(load.getIndices(),
                     [](Value at) { return at.getDefiningOp<KeyOp>(); }))
      gathered = gathered + e.product(e.dims(load.getMemRef())) *
                                getElementBytes(load.getMemRef());
  });
  choice.setBodyCost(bodyCost);
  if (!isZeroInteger(gathered))
    choice.getGathersMutable().assign(gathered);
}

/// Adds what only the call can know: the plan, and a sample of the keys.
void Chooser::addKeyFacts(ChooseOp choice) {
  if (!isLegal(Schedule::Ownership, main, k.roles))
    return;
  e.setInsertionPoint(choice);
  Val hasPlan = k.hasPlan();
  if (!main.getPlan().empty())
    choice.getPlannedMutable().assign(hasPlan);
  if (choice.getForced() && !isCandidate(Schedule::Ownership))
    return;

  if (!sampleStorage)
    sampleStorage = e.stackBuffer(scatter_rt::kMaxSamples, e.getI32Type());
  Val updates = k.getUpdateCount();
  // The keys of an empty loop nest need not be there to read.
  Val count =
      (e.product(k.loopSizes) > 0)
          .select((updates / kUpdatesPerSample).min(scatter_rt::kMaxSamples),
                  0);
  Val step = updates / count.max(1);
  Value samples = k.view(sampleStorage, {{e.index(0), count}});
  k.listKeys(samples, [&](Val sample) { return sample * step; });
  choice.getSamplesMutable().assign(samples);
  if (isCandidate(Schedule::Ownership))
    choice.getCutsMutable().assign(
        e.stackBuffer(scatter_rt::kMaxOwners + 1, e.getIndexType()));
}

/// `choice` has the values of the results of `scatter.choose`.
void Chooser::emitCopy(Schedule schedule, ValueRange choice, Value cuts) {
  auto copy = cast<KernelOp>(e.clone(*k.op));
  copy.setSchedule(schedule);
  const ScheduleEntry *entry = lookupSchedule(schedule);
  if (!entry)
    return;
  SmallVector<Value> values(choice.drop_front());
  values.push_back(cuts);
  constexpr std::array<StringRef, 7> names = {
      "tasks", "dim", "block", "stage", "stream", "ahead", "cuts"};
  for (auto [name, value] : llvm::zip_equal(names, values))
    if (llvm::is_contained(entry->parameters, name) && !copy.getParameter(name))
      copy.addParameter(name, value);
}

void Chooser::emitCases(ArrayRef<Schedule> schedules, ValueRange choice,
                        Value cuts) {
  // One block of a split map is the sequential one, so the two share code.
  if (schedules.empty() || !k.updates)
    return emitCopy(schedules.empty() ? Schedule::Sequential : Schedule::Split,
                    choice, cuts);
  e.when(
      e(choice.front()).eq(static_cast<int64_t>(schedules.back())),
      [&] { emitCopy(schedules.back(), choice, cuts); },
      [&] { emitCases(schedules.drop_back(), choice, cuts); });
}

void Chooser::explain(const scatter_rt::Query *query,
                      const scatter_rt::Machine &machine, bool isForced) {
  InFlightDiagnostic remark = emitRemark(main.getLoc(), "schedule: ");
  if (isForced) {
    remark << (candidates.empty() ? "sequential"
                                  : stringifySchedule(candidates.front()))
           << ", as the schedule attribute forces it";
  } else if (candidates.empty()) {
    remark << "sequential, as no parallel schedule keeps the order";
  } else if (!query) {
    remark << "chosen at run time, by size, from sequential";
    for (Schedule schedule : candidates)
      remark << ", " << stringifySchedule(schedule);
  } else {
    remark << stringifySchedule(static_cast<Schedule>(query->choice.schedule))
           << " with " << machine.threads << " threads, as "
           << query->choice.reason << "; estimated ms:";
    StringRef separator = " ";
    SmallVector<Schedule> all = {Schedule::Sequential};
    all.append(candidates);
    for (Schedule schedule : all) {
      double time = scatter_rt::estimate(
          static_cast<scatter_rt::Schedule>(schedule), *query, machine);
      if (std::isfinite(time))
        remark << std::exchange(separator, ", ") << stringifySchedule(schedule)
               << llvm::formatv(" {0:f4}", time * 1e-6).str();
    }
  }
}

void Chooser::run(const ChooseSchedulesPassOptions &options) {
  Schedule forced = main.getSchedule();
  main.setSchedule(Schedule::Auto);
  // Upstream's verifier takes any view of an empty type to be out of bounds.
  bool canCut = k.destSizes.size() < 64 && canCallFrom(k.op) &&
                !llvm::is_contained(k.op.getDest().getType().getShape(), 0);
  for (const ScheduleEntry &entry : getSchedules())
    if ((forced == Schedule::Auto || forced == entry.schedule) && canCut &&
        findObstacle(entry.schedule, main, k.roles, Backend::Cpu).empty())
      candidates.push_back(entry.schedule);
  scatter_rt::Machine machine = scatter_rt::getMachine();
  if (options.threads)
    machine.threads = options.threads;
  bool isForced = forced != Schedule::Auto;
  bool explains = options.remarks && !k.roles.keyDims.empty();
  if (candidates.empty()) {
    if (explains)
      explain(nullptr, machine, isForced);
    guardKeys(k.op);
    return k.op.setSchedule(Schedule::Sequential);
  }

  ChooseOp::Properties properties = {};
  properties.setCandidates(e.getArrayAttr(
      llvm::map_to_vector(candidates, [&](Schedule schedule) -> Attribute {
        return ScheduleAttr::get(e.getContext(), schedule);
      })));
  properties.setBinding(main.getBindingAttr());
  properties.setElementBytes(
      e.getI64IntegerAttr(getElementBytes(k.op.getDest())));
  auto choice = ChooseOp::create(e, ValueRange(), properties);
  choice.getSizesMutable().assign(k.loopSizes);
  choice.getShapeMutable().assign(k.destSizes);
  choice.setForced(isForced);
  describe(choice);
  guardKeys(k.op);
  choice->moveBefore(k.op);

  SmallVector<int64_t> shape;
  std::optional<scatter_rt::Query> query = getStaticQuery(choice, shape);
  if (query)
    scatter_rt::choose(*query, machine);
  if (explains)
    explain(query ? &*query : nullptr, machine, isForced);
  bool isSettled = query && ((options.threads && main.getPlan().empty()) ||
                             (!isForced && scatter_rt::isSmall(*query)));
  if (!isSettled) {
    addKeyFacts(choice);
    e.setInsertionPoint(k.op);
    emitCases(candidates, choice.getResults(), choice.getCuts());
  } else {
    const scatter_rt::Choice &c = query->choice;
    e.setInsertionPoint(k.op);
    choice.erase();
    auto schedule = static_cast<Schedule>(c.schedule);
    if (schedule == Schedule::Sequential)
      return k.op.setSchedule(schedule);
    emitCopy(schedule,
             {e.index(c.schedule), e.index(c.tasks), e.index(c.splitDim),
              e.index(c.block), e.boolean(c.stage), e.boolean(c.stream),
              e.index(c.ahead)},
             nullptr);
  }
  k.op.erase();
}

namespace {
struct ChooseSchedulesPass
    : scatter::impl::ChooseSchedulesPassBase<ChooseSchedulesPass> {
  using Base::Base;

  void runOnOperation() final {
    Operation *root = getOperation();
    if (failed(verifyKernelForm(root)))
      return signalPassFailure();
    dropIllegalSchedules(root, Backend::Cpu);
    formKernels(root);
    prepareChecksAndSorts(root);
    DenseMap<Block *, Value> sampleStorage;
    for (KernelOp op : wrapInKernels(root))
      if (op.getSchedule() == Schedule::Auto)
        Chooser(op, sampleStorage[op->getBlock()]).run({threads, remarks});
  }
};
} // namespace
