//===- OutlineKernels.cpp - From gpu.launch to one gpu.module -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"
#include "Parameters.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Utils/GPUUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/OperationSupport.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"
#include "scatter/Conversion/ScatterToGPU/Passes.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_OUTLINEKERNELSPASS
#include "scatter/Conversion/ScatterToGPU/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static bool shouldSink(Value value) {
  Operation *op = value.getDefiningOp();
  return op && op->getNumRegions() == 0 && isMemoryEffectFree(op) &&
         (op->hasTrait<OpTrait::ConstantLike>() ||
          isa<FloatType, ComplexType, VectorType>(value.getType()));
}

static SetVector<Value> getCaptures(Region &body) {
  SetVector<Value> captures;
  getUsedValuesDefinedAbove(body, captures);
  return captures;
}

/// Leaves only memrefs and real numbers for the kernel's parameters.
static void simplifyCaptures(gpu::LaunchOp launch) {
  Region &body = launch.getBody();
  OpBuilder builder(launch);
  while (true) {
    SmallVector<Value> sunk =
        llvm::filter_to_vector(getCaptures(body), shouldSink);
    if (sunk.empty())
      break;
    for (Value value : sunk) {
      builder.setInsertionPointToStart(&body.front());
      Operation *copy = builder.clone(*value.getDefiningOp());
      replaceAllUsesInRegionWith(
          value, copy->getResult(cast<OpResult>(value).getResultNumber()),
          body);
    }
  }

  for (Value value : getCaptures(body)) {
    if (!isa<ComplexType>(value.getType()))
      continue;
    Location loc = value.getLoc();
    builder.setInsertionPoint(launch);
    Value re = complex::ReOp::create(builder, loc, value);
    Value im = complex::ImOp::create(builder, loc, value);
    builder.setInsertionPointToStart(&body.front());
    replaceAllUsesInRegionWith(
        value, complex::CreateOp::create(builder, loc, value.getType(), re, im),
        body);
  }
}

static bool areEqual(gpu::GPUFuncOp lhs, gpu::GPUFuncOp rhs) {
  return lhs.getFunctionType() == rhs.getFunctionType() &&
         lhs.getKnownGridSizeAttr() == rhs.getKnownGridSizeAttr() &&
         lhs.getKnownBlockSizeAttr() == rhs.getKnownBlockSizeAttr() &&
         OperationEquivalence::isRegionEquivalentTo(
             &lhs.getBody(), &rhs.getBody(),
             OperationEquivalence::IgnoreLocations);
}

static void outline(gpu::LaunchOp launch, SymbolTable &symbols) {
  simplifyCaptures(launch);
  SmallVector<Value> operands;
  auto name = launch->getAttrOfType<FlatSymbolRefAttr>(to_gpu::kKernelNameAttr);
  gpu::GPUFuncOp kernel =
      outlineKernelFunc(launch, name ? name.getValue() : "kernel", operands);

  auto known = cast<gpu::GPUModuleOp>(symbols.getOp()).getOps<gpu::GPUFuncOp>();
  auto twin = llvm::find_if(
      known, [&](gpu::GPUFuncOp other) { return areEqual(kernel, other); });
  if (twin == known.end()) {
    symbols.insert(kernel);
  } else {
    kernel.erase();
    kernel = *twin;
  }

  OpBuilder builder(launch);
  Value token = launch.getAsyncToken();
  auto call = gpu::LaunchFuncOp::create(
      builder, launch.getLoc(), kernel, launch.getGridSizeOperandValues(),
      launch.getBlockSizeOperandValues(), launch.getDynamicSharedMemorySize(),
      operands, token ? token.getType() : Type(), launch.getAsyncDependencies(),
      launch.getClusterSizeOperandValues());
  if (launch->hasAttr(kPackedAttr))
    call->setAttr(kPackedAttr, builder.getUnitAttr());
  launch->replaceAllUsesWith(call);
  launch.erase();
}

namespace {
struct OutlineKernelsPass
    : scatter::impl::OutlineKernelsPassBase<OutlineKernelsPass> {
  void runOnOperation() final {
    ModuleOp module = getOperation();
    module.walk([](gpu::LaunchOp launch) {
      simplifyCaptures(launch);
      to_gpu::fitParameters(launch);
    });
    SmallVector<gpu::LaunchOp> launches;
    module.walk([&](gpu::LaunchOp launch) { launches.push_back(launch); });
    if (launches.empty())
      return;

    OpBuilder builder(&getContext());
    auto kernels =
        gpu::GPUModuleOp::create(builder, module.getLoc(), "kernels");
    SymbolTable(module).insert(kernels);
    module->setAttr(gpu::GPUDialect::getContainerModuleAttrName(),
                    builder.getUnitAttr());
    SymbolTable symbols(kernels);
    for (gpu::LaunchOp launch : launches)
      outline(launch, symbols);
  }
};
} // namespace
