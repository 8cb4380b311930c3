//===- Vectorize.cpp - Sequential kernels to vector loops -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"
#include "Lists.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "scatter/Builders/Body.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Vectorize/Passes.h"
#include "llvm/TargetParser/Host.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_VECTORIZEPASS
#define GEN_PASS_REGISTRATION
#include "scatter/Vectorize/Passes.h.inc"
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

static void vectorize(KernelOp op, int64_t vectorBits, unsigned prefetchLevel) {
  if (op.getDest().getType().getMemorySpace())
    return dissolve(op);
  Kernel k(op, vectorBits, prefetchLevel);
  if (k.roles.keyDims.empty() && !k.roles.updateLoops.empty()) {
    emitInRegisters(k);
  } else {
    if (k.init)
      emitMap(k, k.init);
    if (k.updates)
      emitUpdates(k);
    if (k.finish)
      emitMap(k, k.finish);
  }
  op.erase();
}

namespace {
struct VectorizePass : scatter::impl::VectorizePassBase<VectorizePass> {
  using Base::Base;

  void runOnOperation() final {
    ModuleOp module = getOperation();
    int64_t bits = vectorBits ? vectorBits : getHostVectorBits();
    if (!llvm::isPowerOf2_64(bits) || bits < 64 || bits > 512) {
      module.emitError()
          << "expected vector-bits of 64, 128, 256 or 512, but got " << bits;
      return signalPassFailure();
    }
    if (prefetchLevel != 1 && prefetchLevel != 2) {
      module.emitError() << "expected a prefetch-level of 1 or 2, but got "
                         << prefetchLevel.getValue();
      return signalPassFailure();
    }
    if (failed(verifyKernelForm(module)))
      return signalPassFailure();

    for (KernelOp op : wrapInKernels(module))
      vectorize(op, bits, prefetchLevel);
    ListLowering lists(module, bits);
    module.walk([&](CompactOp op) { lists.lower(op); });
    module.walk([&](SortOp op) { lists.lower(op); });
    module.walk(expandChoose);
    // A check that has not become a kernel runs only on the way to an error.
    module.walk(expandCheck);
    module.walk(lowerToLoops);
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

void scatter::registerVectorize() { registerScatterVectorizePasses(); }
