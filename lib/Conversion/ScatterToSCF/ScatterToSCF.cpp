//===- ScatterToSCF.cpp - Scalar loop nests -------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToSCF/ScatterToSCF.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Check.h"
#include "scatter/Builders/Combine.h"
#include "scatter/Builders/Sort.h"
#include "scatter/Conversion/ScatterToSCF/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_GENERICTOLOOPSPASS
#include "scatter/Conversion/ScatterToSCF/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

namespace {
struct GenericToLoopsPass
    : scatter::impl::GenericToLoopsPassBase<GenericToLoopsPass> {
  void runOnOperation() final {
    Operation *root = getOperation();
    if (failed(verifyKernelForm(root)))
      return signalPassFailure();
    root->walk(dissolve);
    guardKeys(root);
    root->walk(expandChoose);
    root->walk([](CompactOp op) { expandCompact(op); });
    root->walk(expandCheck);
    root->walk(expandSort);
    root->walk(lowerToLoops);
    expandKeys(root);
  }
};
} // namespace
