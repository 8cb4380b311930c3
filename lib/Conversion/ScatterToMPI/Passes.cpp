//===- Passes.cpp - Passes toward MPI -------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToMPI/Passes.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ShardToMPI/ShardToMPI.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/Shard/IR/ShardOps.h"
#include "mlir/Dialect/Shard/Transforms/Passes.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Conversion/ScatterToMPI/Passes.h.inc"

/// Upstream's passes refuse any op that cannot be sharded, such as `mpi.init`,
/// so they only see the functions that have annotations.
struct PartitionAnnotated
    : PassWrapper<PartitionAnnotated, OperationPass<func::FuncOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(PartitionAnnotated)

  PartitionAnnotated() {
    // `arith` has no rules for sharding, and `linalg` does.
    stages.addPass(createConvertElementwiseToLinalgPass());
    stages.addPass(shard::createShardingPropagation());
    stages.addPass(shard::createPartition());
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    stages.getDependentDialects(registry);
  }

  void runOnOperation() override {
    if (!getOperation().getOps<shard::ShardOp>().empty() &&
        failed(runPipeline(stages, getOperation())))
      signalPassFailure();
  }

  OpPassManager stages{func::FuncOp::getOperationName()};
};
} // namespace

void scatter::buildToMPIPipeline(OpPassManager &pm) {
  pm.addNestedPass<func::FuncOp>(std::make_unique<PartitionAnnotated>());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCollectivesToMPIPass());
  pm.addPass(createConvertShardToMPIPass());
  pm.addPass(createLowerAffinePass());
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createSymbolDCEPass());
}

void scatter::registerToMPI() { registerScatterToMPIPasses(); }
