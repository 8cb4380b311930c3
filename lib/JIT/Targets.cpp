//===- Targets.cpp - The back ends that the JIT knows ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Targets.h"

#include "Deferred.h"
#include "RowWidth.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/Pipelines/Pipelines.h"
#include "scatter/Reference/EntryPoints.h"
#include "scatter/Schedule/Passes.h"

using namespace mlir;
using namespace mlir::scatter;

static Target makeCpuTarget(CpuTarget kind) {
  Target target;
  target.buildPipeline = [kind](OpPassManager &pm,
                                const PipelineOptions &options) {
    buildTargetPipeline(pm, kind, options);
  };
  if (kind == CpuTarget::Reference)
    for (const auto &symbol : reference::getSymbols())
      target.symbols[symbol.name] = symbol.address;
  return target;
}

static void buildScheduled(OpPassManager &pm, const PipelineOptions &options) {
  buildScheduledPipeline(pm, options);
  buildLowerToLLVMPipeline(pm, options.statusErrors);
}

static void buildDeferring(OpPassManager &pm, const PipelineOptions &options) {
  buildKernelPipeline(pm, options);
  pm.addPass(createChooseSchedulesPass());
  pm.addPass(createDeferSchedulesPass());
  buildScheduled(pm, options);
}

static void buildDeferred(OpPassManager &pm, const PipelineOptions &options) {
  pm.addPass(createFixRowWidthPass());
  buildScheduled(pm, options);
}

static llvm::StringMap<Target> &getTargets() {
  // Never destroyed: another thread may still be compiling at exit.
  static auto *targets = new llvm::StringMap<Target>{
      {"reference", makeCpuTarget(CpuTarget::Reference)},
      {"linalg", makeCpuTarget(CpuTarget::Linalg)},
      {"loops", makeCpuTarget(CpuTarget::Loops)},
      {"cpu", makeCpuTarget(CpuTarget::Cpu)},
      {kDeferringTarget, Target{buildDeferring, {}}},
      {kDeferredTarget, Target{buildDeferred, {}}}};
  return *targets;
}

void scatter::registerTarget(StringRef name, Target target) {
  getTargets()[name] = std::move(target);
}

const Target *scatter::lookupTarget(StringRef name) {
  auto found = getTargets().find(name);
  return found == getTargets().end() ? nullptr : &found->second;
}
