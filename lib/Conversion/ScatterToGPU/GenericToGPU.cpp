//===- GenericToGPU.cpp - Choose the kernels of each op -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "HostCode.h"
#include "RadixSort.h"
#include "Schedules.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Conversion/ScatterToGPU/Passes.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Legality.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOGPUPASS
#include "scatter/Conversion/ScatterToGPU/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// One thread walks this many updates in less time than a few launches take.
constexpr int64_t kFewUpdates = 16;
/// With this many threads, `split` keeps a GPU busy.
constexpr int64_t kManyThreads = 1 << 16;
/// From this many updates for each element, global atomics queue up.
constexpr int64_t kCrowdedBin = 64;

static bool allowsAtomics(GenericOp op, const LoopRoles &roles) {
  return op.isOrderFree() &&
         findObstacle(Schedule::Atomic, op, roles, Backend::Gpu).empty();
}

/// Erases an optional sort if the scatters that share it can all use atomics.
static bool eraseIfUnneeded(SortOp sort) {
  SmallVector<GenericOp> scatters;
  for (Value buffer : {sort.getStarts(), sort.getOrder()}) {
    for (Operation *user : buffer.getUsers()) {
      auto generic = dyn_cast<GenericOp>(user);
      if (generic && allowsAtomics(generic, LoopRoles(generic)))
        scatters.push_back(generic);
      else if (user != sort && !isa<memref::DeallocOp>(user))
        return false;
    }
  }
  for (GenericOp generic : scatters)
    generic.getPlanMutable().clear();
  sort.erase();
  return true;
}

static void emitOrderFree(Emitter &e, GenericOp op, GpuSchedules &schedules,
                          Val numPoints) {
  if (op.getYield().getKeys().empty())
    return schedules.emitPartialSums();
  if (op.getSchedule() == Schedule::Atomic)
    return schedules.emitAtomic();
  Val numBins = e.product(e.dims(op.getDest()));
  Val privatizes = numBins <= schedules.getNumPrivateBins();
  if (op.getSchedule() != Schedule::Privatized)
    privatizes = privatizes & (numPoints >= numBins * kCrowdedBin);
  e.when(
      privatizes, [&] { schedules.emitPrivatized(); },
      [&] { schedules.emitAtomic(); });
}

static void emitGeneric(Emitter &e, GenericOp op, const Checks &checks = {},
                        GenericOp init = nullptr);

/// `prepare` runs `checks` and `init`. Only `segments` does without it.
static void emitKernels(Emitter &e, GenericOp op, ValueRange loopSizes,
                        const Checks &checks, GenericOp init,
                        function_ref<void()> prepare) {
  LoopRoles roles(op);
  GpuSchedules schedules(e, op, roles, loopSizes);
  Schedule forced = op.getSchedule();
  bool hasKeys = !roles.keyDims.empty();
  bool overwrites = op.getReduction() == Reduction::None;
  bool mayUseAtomics = allowsAtomics(op, roles);
  bool forcesAtomics =
      forced == Schedule::Atomic || forced == Schedule::Privatized;

  auto emitSegments = [&] {
    schedules.emitSegments(checks, init, [&] { emitGeneric(e, init); });
  };
  auto emitOther = [&](void (GpuSchedules::*schedule)()) {
    prepare();
    (schedules.*schedule)();
  };

  if (forced == Schedule::Sequential)
    return emitOther(&GpuSchedules::emitSequential);
  if (roles.updateLoops.empty() || op.getUnique())
    return emitOther(&GpuSchedules::emitElementwise);
  if (forced == Schedule::Split)
    return emitOther(&GpuSchedules::emitSplit);
  if (hasKeys &&
      (forced == Schedule::Segments ||
       (schedules.canUsePlan() && !(forcesAtomics && mayUseAtomics))))
    return emitSegments();
  if (mayUseAtomics) {
    prepare();
    return emitOrderFree(e, op, schedules, e.product(loopSizes));
  }
  if (!hasKeys)
    return emitOther(&GpuSchedules::emitSplit);
  if (overwrites && forcesAtomics)
    return emitOther(&GpuSchedules::emitLastWriter);

  Val hasFewUpdates = schedules.getNumUpdates() <= kFewUpdates;
  e.when(
      hasFewUpdates | (schedules.getNumBoundPoints() >= kManyThreads),
      [&] { emitOther(&GpuSchedules::emitSplit); },
      [&] {
        overwrites ? emitOther(&GpuSchedules::emitLastWriter) : emitSegments();
      });
}

/// Runs `checks`, then the map `init` if there is one, then `op`.
static void emitGeneric(Emitter &e, GenericOp op, const Checks &checks,
                        GenericOp init) {
  auto prepare = [&] {
    checks.emit(e);
    if (init)
      emitGeneric(e, init);
  };
  SmallVector<Value> loopSizes = op.buildLoopSizes(e);
  e.when(
      e.product(loopSizes) > 0,
      [&] { emitKernels(e, op, loopSizes, checks, init, prepare); }, prepare);
}

template <typename OpTy>
static SmallVector<OpTy> collect(func::FuncOp function) {
  SmallVector<OpTy> ops;
  function.walk([&](OpTy op) { ops.push_back(op); });
  return ops;
}

static LogicalResult lowerFunction(func::FuncOp function, bool defers) {
  WalkResult onTensors = function.walk([](Operation *op) {
    if (!isa<GenericOp, CheckOp, SortOp>(op) || op->getNumResults() == 0)
      return WalkResult::advance();
    op->emitOpError("must be bufferized before it is lowered to the GPU");
    return WalkResult::interrupt();
  });
  if (onTensors.wasInterrupted())
    return failure();

  DenseSet<Operation *> initialized;
  function.walk([&](KernelOp kernel) {
    // The search for dropped updates would come between the two.
    if (kernel.getInitOp() && kernel.getUpdatesOp() &&
        !kernel.getParameter("dropped"))
      initialized.insert(kernel.getUpdatesOp());
    dissolve(kernel);
  });
  dropIllegalSchedules(function, Backend::Gpu);
  guardKeys(function);
  for (SortOp sort : collect<SortOp>(function)) {
    if (sort.getIfProfitable() && eraseIfUnneeded(sort))
      continue;
    Checks checks = Checks::findBefore(sort, defers);
    lowerSort(sort, checks);
    checks.erase();
  }
  // From the end, so that a scatter takes its `init` with it.
  for (auto ops = collect<GenericOp>(function); !ops.empty();) {
    GenericOp op = ops.pop_back_val();
    GenericOp init = initialized.contains(op) ? ops.pop_back_val() : nullptr;
    Checks checks = Checks::findBefore(init ? init : op, defers);
    Emitter e(op);
    emitGeneric(e, op, checks, init);
    checks.erase();
    op.erase();
    if (init)
      init.erase();
  }
  for (CheckOp check : collect<CheckOp>(function)) {
    Emitter e(check);
    Checks(check, defers).emit(e);
    check.erase();
  }
  if (failed(moveAccessesToDevice(function)))
    return failure();
  moveFloatsToDevice(function);
  recordErrorsOnDevice(function);
  allocateOnDevice(function);
  expandKeys(function);
  return success();
}

namespace {
struct GenericToGPUPass
    : scatter::impl::GenericToGPUPassBase<GenericToGPUPass> {
  using Base::Base;

  void runOnOperation() final {
    // A failure stops only the kernels of its own function.
    WalkResult calls = getOperation().walk(
        [](func::CallOp) { return WalkResult::interrupt(); });
    bool defers = deferChecks && !calls.wasInterrupted();
    for (auto function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (!function.isExternal() && failed(lowerFunction(function, defers)))
        return signalPassFailure();
  }
};
} // namespace
