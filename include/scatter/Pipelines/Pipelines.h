//===- Pipelines.h - From named ops to each target --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_PIPELINES_PIPELINES_H
#define SCATTER_PIPELINES_PIPELINES_H

#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassOptions.h"

namespace mlir::scatter {

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> optimize{*this, "optimize",
                        llvm::cl::desc("Run scatter-optimize first"),
                        llvm::cl::init(true)};
  Option<bool> checkPromises{
      *this, "check-promises",
      llvm::cl::desc("Verify `unique`, `sorted` and `bounds assume`"),
      llvm::cl::init(false)};
  Option<bool> remarks{*this, "remarks",
                       llvm::cl::desc("Explain each decision as a remark"),
                       llvm::cl::init(false)};
  Option<bool> statusErrors{
      *this, "status-errors",
      llvm::cl::desc("Report errors to the runtime instead of by cf.assert"),
      llvm::cl::init(false)};
  Option<bool> wholeModule{
      *this, "whole-module",
      llvm::cl::desc("The module goes on to LLVM, so its integer types may "
                     "lose their signedness"),
      llvm::cl::init(false)};
  Option<bool> sequentialLoops{
      *this, "sequential-loops",
      llvm::cl::desc("Allow plain loops for few updates; off for the GPU"),
      llvm::cl::init(true)};
  Option<bool> deferChecks{
      *this, "defer-checks",
      llvm::cl::desc("On a GPU, raise a bad index at the next wait"),
      llvm::cl::init(false)};
  Option<std::string> gpuArch{
      *this, "gpu-arch",
      llvm::cl::desc("The oldest GPU that runs the PTX in an object"),
      llvm::cl::init("sm_80")};
  Option<unsigned> vectorBits{
      *this, "vector-bits",
      llvm::cl::desc("The width of a vector register; 0 means the host's"),
      llvm::cl::init(0)};
  Option<unsigned> prefetchLevel{
      *this, "prefetch-level",
      llvm::cl::desc("The level of cache that prefetches fill: 1 or 2"),
      llvm::cl::init(2)};
};

/// Named ops to `scatter.generic` and `scatter.check` on tensors.
void buildNormalizePipeline(OpPassManager &pm, const PipelineOptions &options);

/// Named ops to `scatter.kernel` ops and maps on memrefs, where back ends
/// start.
void buildKernelPipeline(OpPassManager &pm, const PipelineOptions &options);

/// Named ops to `gpu.module` and `gpu.launch_func`.
void buildGpuLaunchPipeline(OpPassManager &pm, const PipelineOptions &options);

/// The CPU stages after `scatter-choose-schedules`, to vector loops.
void buildScheduledPipeline(OpPassManager &pm, const PipelineOptions &options);

enum class CpuTarget : uint8_t { Reference, Linalg, Loops, Cpu };

/// Named ops to the LLVM dialect, by way of `target`.
void buildTargetPipeline(OpPassManager &pm, CpuTarget target,
                         const PipelineOptions &options);

void registerPipelines();

} // namespace mlir::scatter

#endif // SCATTER_PIPELINES_PIPELINES_H
