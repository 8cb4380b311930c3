//===- AtomicSchedules.cpp - Kernels for reductions that are free of order ===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Atomics.h"
#include "Schedules.h"

#include "scatter/Builders/Combine.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// Small enough that shared memory does not limit the blocks that run at once.
constexpr int64_t kPrivateBytes = 16384;
/// Enough to fill a GPU. More would only add partial results to merge.
constexpr int64_t kMergingBlocks = 1024;
/// The least work that makes a partial result worth an atomic of its own.
constexpr int64_t kUpdatesPerPartial = 8;

Reduction GpuSchedules::getMerge() {
  return op.getReduction() == Reduction::Sub ? Reduction::Add
                                             : op.getReduction();
}

void GpuSchedules::mergeAtomically(Value partial, Value identity,
                                   ValueRange position) {
  Val bits = emitBits(e, partial);
  e.when(bits.ne(emitBits(e, identity)), [&] {
    emitAtomicCombine(e, getMerge(), op.getIsUnsigned(),
                      emitAddress(e, op.getDest(), position), partial);
  });
}

void GpuSchedules::emitAtomic() {
  launchOverPoints(e, "atomic", loopSizes, [&](ValueRange point) {
    unlessDropped(point, [&](BodyCloner &body, ValueRange position) {
      Value update = body.getUpdate(e);
      emitAtomicCombine(e, op.getReduction(), op.getIsUnsigned(),
                        emitAddress(e, op.getDest(), position), update);
    });
  });
}

void GpuSchedules::emitPartialSums() {
  Val numUpdates = getNumUpdates(), numElements = getNumBoundPoints();
  Val parts =
      numUpdates.ceilDiv(kUpdatesPerPartial)
          .min(e.index(kMergingBlocks * kBlockSize).ceilDiv(numElements));
  Value identity = emitIdentity(e, getMerge(), op.getIsUnsigned(),
                                op.getDestType().getElementType());
  // Neighbouring threads go along the last loop, as the inputs most likely do.
  bool partsInner = roles.updateLoops.back() == allLoops.back();
  SmallVector<Value> sizes = {parts, numElements};
  if (partsInner)
    std::swap(sizes[0], sizes[1]);
  launchOverPoints(e, "reduce", sizes, [&](ValueRange at) {
    Point point = makePoint();
    place(point, boundLoops, at[!partsInner]);
    SmallVector<Value> position = BodyCloner(op, point).getPosition(e);
    SmallVector<Value> partial = e.fold(
        at[partsInner], numUpdates, parts, identity,
        [&](Val number, ValueRange old) -> SmallVector<Value> {
          place(point, roles.updateLoops, number);
          return {emitCombine(e, op.getReduction(), op.getIsUnsigned(),
                              old.front(), BodyCloner(op, point).getUpdate(e))};
        });
    mergeAtomically(partial.front(), identity, position);
  });
}

int64_t GpuSchedules::getNumPrivateBins() {
  return kPrivateBytes / getElementBytes(op.getDestType().getElementType());
}

void GpuSchedules::emitPrivatized() {
  Type type = op.getDestType().getElementType();
  SmallVector<Value> shape = e.dims(op.getDest());
  Val numBins = e.product(shape), numPoints = e.product(loopSizes);
  Value identity = emitIdentity(e, getMerge(), op.getIsUnsigned(), type);

  Kernel kernel(e, "privatized",
                numPoints.ceilDiv(numBins.max(kBlockSize) * kUpdatesPerPartial)
                    .min(kMergingBlocks));
  Value bins = kernel.addShared(getNumPrivateBins(), type);
  e.loop(kernel.getThread(), numBins, kBlockSize,
         [&](Value bin) { e.store(identity, bins, bin); });
  kernel.barrier();
  kernel.forEachInGrid(numPoints, [&](Val flat) {
    unlessDropped(e.delinearize(flat, loopSizes),
                  [&](BodyCloner &body, ValueRange position) {
                    Value bin = e.linearize(position, shape);
                    Value update = body.getUpdate(e);
                    emitAtomicCombine(e, op.getReduction(), op.getIsUnsigned(),
                                      emitAddress(e, bins, bin), update);
                  });
  });
  kernel.barrier();
  e.loop(kernel.getThread(), numBins, kBlockSize, [&](Value bin) {
    Value partial = e.read(bins, bin);
    mergeAtomically(partial, identity, e.delinearize(bin, shape));
  });
}
