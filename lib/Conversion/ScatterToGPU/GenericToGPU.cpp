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
#include "scatter/Builders/Check.h"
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

static void emitKernels(Emitter &e, GenericOp op, ValueRange loopSizes,
                        Val numPoints) {
  LoopRoles roles(op);
  GpuSchedules schedules(e, op, roles, loopSizes);
  Schedule forced = op.getSchedule();
  bool hasKeys = !roles.keyDims.empty();
  bool overwrites = op.getReduction() == Reduction::None;
  bool mayUseAtomics = allowsAtomics(op, roles);
  bool forcesAtomics =
      forced == Schedule::Atomic || forced == Schedule::Privatized;

  if (forced == Schedule::Sequential)
    return schedules.emitSequential();
  if (roles.updateLoops.empty() || op.getUnique())
    return schedules.emitElementwise();
  if (forced == Schedule::Split)
    return schedules.emitSplit();
  if (hasKeys &&
      (forced == Schedule::Segments ||
       (schedules.canUsePlan() && !(forcesAtomics && mayUseAtomics))))
    return schedules.emitSegments();
  if (mayUseAtomics)
    return emitOrderFree(e, op, schedules, numPoints);
  if (!hasKeys)
    return schedules.emitSplit();
  if (overwrites && forcesAtomics)
    return schedules.emitLastWriter();

  Val hasFewUpdates = schedules.getNumUpdates() <= kFewUpdates;
  e.when(
      hasFewUpdates | (schedules.getNumBoundPoints() >= kManyThreads),
      [&] { schedules.emitSplit(); },
      [&] {
        overwrites ? schedules.emitLastWriter() : schedules.emitSegments();
      });
}

static void lowerGeneric(GenericOp op) {
  Emitter e(op);
  SmallVector<Value> loopSizes = op.buildLoopSizes(e);
  Val numPoints = e.product(loopSizes);
  e.when(numPoints > 0, [&] { emitKernels(e, op, loopSizes, numPoints); });
  op.erase();
}

template <typename OpTy>
static SmallVector<OpTy> collect(func::FuncOp function) {
  SmallVector<OpTy> ops;
  function.walk([&](OpTy op) { ops.push_back(op); });
  return ops;
}

static LogicalResult lowerFunction(func::FuncOp function) {
  WalkResult onTensors = function.walk([](Operation *op) {
    if (!isa<GenericOp, CheckOp, SortOp>(op) || op->getNumResults() == 0)
      return WalkResult::advance();
    op->emitOpError("must be bufferized before it is lowered to the GPU");
    return WalkResult::interrupt();
  });
  if (onTensors.wasInterrupted())
    return failure();

  function.walk(dissolve);
  dropIllegalSchedules(function, Backend::Gpu);
  guardKeys(function);
  llvm::for_each(collect<CheckOp>(function), expandCheck);
  for (SortOp sort : collect<SortOp>(function))
    if (!sort.getIfProfitable() || !eraseIfUnneeded(sort))
      lowerSort(sort);
  if (failed(moveAccessesToDevice(function)))
    return failure();
  llvm::for_each(collect<GenericOp>(function), lowerGeneric);
  moveFloatsToDevice(function);
  allocateOnDevice(function);
  expandKeys(function);
  return success();
}

namespace {
struct GenericToGPUPass
    : scatter::impl::GenericToGPUPassBase<GenericToGPUPass> {
  void runOnOperation() final {
    for (auto function : getOperation().getOps<func::FuncOp>())
      if (!function.isExternal() && failed(lowerFunction(function)))
        return signalPassFailure();
  }
};
} // namespace
