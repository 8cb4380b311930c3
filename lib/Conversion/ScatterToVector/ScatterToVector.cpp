//===- ScatterToVector.cpp - The vector lowering --------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "scatter/Conversion/Common/Check.h"
#include "scatter/Conversion/Common/Combine.h"
#include "scatter/Conversion/Common/Sort.h"
#include "scatter/Conversion/ScatterToSCF/ScatterToSCF.h"
#include "scatter/Conversion/ScatterToVector/Passes.h"
#include "llvm/TargetParser/Host.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOVECTORPASS
#include "scatter/Conversion/ScatterToVector/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

static int64_t getHostVectorBits() {
  static const int64_t bits = [] {
    llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
    return features.lookup("avx512bw") ? 512
           : features.lookup("avx2")   ? 256
                                       : 128;
  }();
  return bits;
}

/// Replaces `op` by a map that computes its keys, and a call of the sort.
static void lowerSort(SortOp op, Library &library) {
  auto isPlain = [](Value buffer) {
    auto type = cast<MemRefType>(buffer.getType());
    return type.getLayout().isIdentity() && !type.getMemorySpace();
  };
  if (!isPlain(op.getStarts()) || !isPlain(op.getOrder()))
    return expandSort(op);

  Emitter e(op);
  Type i32 = e.getI32Type();
  Val count = e.dim(op.getIndices(), 0), size = e.dim(op.getStarts(), 0) - 1;
  auto sort = [&] {
    withScratch(e, count, i32, [&](Value keys) {
      e.map(keys, [&](ValueRange at) {
        Val key = e(KeyOp::create(e, e.read(op.getIndices(), at), size,
                                  op.getIsUnsigned(), /*wrap=*/true));
        return key.below(size).select(key, size).to(i32);
      });
      library.callSort(e, keys, op.getStarts(), op.getOrder());
    });
  };
  Val isWanted = e.boolean(true);
  if (op.getIfProfitable())
    isWanted =
        library.callRuntime(e, "scatter_rt_should_share_sort", count).ne(0) &
        (count.max(size) < std::numeric_limits<int32_t>::max());
  e.when(isWanted, sort,
         [&] { e.store(e.constant(i32, -1), op.getStarts(), e.index(0)); });
  op.erase();
}

/// Runs the deferred check if the kernel met a bad key, or did not meet them
/// all.
static void emitDeferredCheck(Kernel &k) {
  Emitter &e = k.e;
  Val isNeeded = e.read(k.badKeyFlag).ne(0) | e.product(k.loopSizes).eq(0);
  auto key = k.scatter.getYield().getKeys().front().getDefiningOp<KeyOp>();
  auto load = key.getIndex().getDefiningOp<memref::LoadOp>();
  for (auto [size, loop] :
       llvm::zip(emitCheckLoopSizes(e, k.check), load.getIndices()))
    isNeeded =
        isNeeded |
        e(size).ne(k.loopSizes[cast<BlockArgument>(loop).getArgNumber()]);
  for (auto [size, dim] : llvm::zip_equal(k.check.getSizes(), k.roles.keyDims))
    isNeeded = isNeeded | e(size).ne(k.destSizes[dim]);
  // It runs only on the way to an error, so scalar code will do.
  auto branch = scf::IfOp::create(e, isNeeded);
  k.check->moveBefore(branch.thenYield());
  expandCheck(k.check);
  branch.walk(lowerToLoops);
}

namespace {
struct GenericToVectorPass
    : scatter::impl::GenericToVectorPassBase<GenericToVectorPass> {
  using Base::Base;

  void lowerGroup(const Group &group, Library &library, int64_t bits) {
    SmallVector<GenericOp> ops = group.getGenerics();
    if (cast<MemRefType>(ops.front().getDestType()).getMemorySpace()) {
      llvm::for_each(ops, lowerToLoops);
      return;
    }
    Emitter e(ops.front());
    e.setLoc(group.getMain().getLoc());
    Kernel k(e, group, bits);
    emitScheduled(k, library, remarks);
    if (k.check)
      emitDeferredCheck(k);
    for (GenericOp op : ops)
      op.erase();
  }

  void runOnOperation() final {
    ModuleOp module = getOperation();
    int64_t bits = vectorBits ? vectorBits : getHostVectorBits();
    if (!llvm::isPowerOf2_64(bits) || bits < 64 || bits > 512) {
      module.emitError()
          << "expected vector-bits of 64, 128, 256 or 512, but got " << bits;
      return signalPassFailure();
    }
    if (failed(verifyKernelForm(module)))
      return signalPassFailure();

    Library library(module, bits);
    auto lowerGroups = [&] {
      for (const Group &group : formGroups(module))
        lowerGroup(group, library, bits);
    };
    lowerGroups();
    // The checks that no kernel absorbed, and the sorts, bring more generics.
    module.walk(expandCheck);
    module.walk([&](SortOp op) { lowerSort(op, library); });
    lowerGroups();
    expandKeys(module);
    if (bits == 512)
      return;
    module.walk(splitMaskedStore);
    // AVX2 has masked loads, though only of 32 and 64-bit lanes.
    module.walk([&](vector::MaskedLoadOp op) {
      if (bits < 256 || DataLayout().getTypeSizeInBits(
                            op.getVectorType().getElementType()) < 32)
        widenMaskedLoad(op);
    });
  }
};
} // namespace
