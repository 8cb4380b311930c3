//===- Pipelines.cpp - From named ops to each target ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Pipelines/Pipelines.h"

#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/Conversion/ForeignToScatter/Passes.h"
#include "scatter/Conversion/ScatterToGPU/Passes.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/Conversion/ScatterToLinalg/Passes.h"
#include "scatter/Conversion/ScatterToMPI/Passes.h"
#include "scatter/Conversion/ScatterToReference/Passes.h"
#include "scatter/Conversion/ScatterToSCF/Passes.h"
#include "scatter/Optimize/Passes.h"
#include "scatter/Pipelines/Passes.h"
#include "scatter/Schedule/Passes.h"
#include "scatter/Transforms/Passes.h"
#include "scatter/Vectorize/Passes.h"
#include "scatter/Views/Passes.h"
#include "llvm/Config/llvm-config.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
#define GEN_PASS_REGISTRATION
#include "scatter/Pipelines/Passes.h.inc"

std::optional<Bounds> parseBounds(StringRef name) {
  return name == "keep" ? Bounds::Error : symbolizeBounds(name);
}

/// Unlike the parser of an enum, this keeps the option to one line of help.
struct BoundsParser : llvm::cl::parser<std::string> {
  using parser::parser;

  static bool parse(llvm::cl::Option &option, StringRef, StringRef text,
                    std::string &value) {
    value = text.str();
    return !parseBounds(text) &&
           option.error("expected keep, assume, clamp or drop, but got '" +
                        text + "'");
  }
};

struct LinalgOptions : PipelineOptions {
  Option<std::string, BoundsParser> bounds{
      *this, "bounds",
      llvm::cl::desc("The mode that replaces `error`: keep, assume, clamp or "
                     "drop. All but keep leave no cf.assert"),
      llvm::cl::init("keep")};
};
} // namespace

static void addCleanup(OpPassManager &pm) {
  pm.addPass(createCanonicalizerPass());
  pm.addPass(createCSEPass());
}

static void addFrontEnd(OpPassManager &pm) {
  pm.addPass(createDissolveKernelsPass());
  pm.addPass(createConvertTensorToScatterPass());
  pm.addPass(createCastQuantizedPass());
  buildLowerViewsPipeline(pm);
}

/// Lowers the copies and kernel ops that another path leaves on memrefs.
static void addRemainingLoops(OpPassManager &pm) {
  pm.addPass(createCopiesToMapsPass());
  pm.addPass(createGenericToLoopsPass());
}

void scatter::buildNormalizePipeline(OpPassManager &pm,
                                     const PipelineOptions &options) {
  addFrontEnd(pm);
  // The optimizer builds on promises, so it cannot run before they are tested.
  if (options.optimize && !options.checkPromises)
    buildOptimizePipeline(pm, options.remarks);
  pm.addPass(
      createGeneralizePass({options.checkPromises, options.sequentialLoops}));
  pm.addPass(createDropSignednessPass({/*keepTypes=*/!options.wholeModule}));
}

void scatter::buildKernelPipeline(OpPassManager &pm,
                                  const PipelineOptions &options) {
  buildNormalizePipeline(pm, options);
  pm.addPass(createConvertElementwiseToLinalgPass());
  pm.addPass(createFusePass({options.remarks}));
  buildBufferizePipeline(pm, {/*usesStack=*/options.sequentialLoops,
                              /*keepsUnknownOps=*/!options.wholeModule});
  pm.addPass(createCopiesToMapsPass());
  pm.addPass(createScatterFoldBroadcasts());
  pm.addPass(createCastToStoragePass());
  pm.addPass(createFormKernelsPass());
}

static void buildLinalg(OpPassManager &pm, const LinalgOptions &given) {
  PipelineOptions options;
  options.optimize = given.optimize.getValue();
  options.checkPromises = given.checkPromises.getValue();
  options.remarks = given.remarks.getValue();
  options.wholeModule = given.wholeModule.getValue();
  // Those loops need buffers.
  options.sequentialLoops = false;
  Bounds bounds = parseBounds(given.bounds).value_or(Bounds::Error);
  bool keepsErrors = bounds == Bounds::Error;
  if (!keepsErrors) {
    pm.addPass(createConvertTensorToScatterPass());
    pm.addPass(createReplaceBoundsPass({bounds}));
  }
  buildNormalizePipeline(pm, options);
  buildToLinalgPipeline(pm, /*briefErrors=*/!given.statusErrors);
  if (!keepsErrors || !given.statusErrors) {
    pm.addPass(createRequireToAssertPass({/*assume=*/!keepsErrors}));
    addCleanup(pm);
  }
  pm.addPass(createVerifyLoweredPass());
}

static void buildLoops(OpPassManager &pm, const PipelineOptions &options) {
  buildKernelPipeline(pm, options);
  pm.addPass(createGenericToLoopsPass());
  addCleanup(pm);
}

void scatter::buildScheduledPipeline(OpPassManager &pm,
                                     const PipelineOptions &options) {
  pm.addPass(createApplySchedulesPass());
  pm.addPass(createVectorizePass({options.vectorBits, options.prefetchLevel}));
  addCleanup(pm);
}

static void buildVector(OpPassManager &pm, const PipelineOptions &options) {
  buildKernelPipeline(pm, options);
  pm.addPass(createChooseSchedulesPass({/*threads=*/0, options.remarks}));
  buildScheduledPipeline(pm, options);
}

void scatter::buildGpuLaunchPipeline(OpPassManager &pm,
                                     const PipelineOptions &given) {
  PipelineOptions options;
  options.copyOptionValuesFrom(given);
  options.sequentialLoops = false;
  buildKernelPipeline(pm, options);
  buildToGPUPipeline(pm, options.deferChecks);
}

void scatter::buildTargetPipeline(OpPassManager &pm, CpuTarget target,
                                  const PipelineOptions &given) {
  PipelineOptions options;
  options.copyOptionValuesFrom(given);
  options.wholeModule = true;
  switch (target) {
  case CpuTarget::Reference:
    addFrontEnd(pm);
    buildToReferencePipeline(pm, options.checkPromises);
    addRemainingLoops(pm);
    break;
  case CpuTarget::Linalg:
    buildNormalizePipeline(pm, options);
    pm.addPass(createGuardKeysPass());
    buildToLinalgPipeline(pm);
    buildUpstreamLoopsPipeline(pm);
    addRemainingLoops(pm);
    break;
  case CpuTarget::Loops:
    buildLoops(pm, options);
    break;
  case CpuTarget::Cpu:
    buildVector(pm, options);
    break;
  }
  buildLowerToLLVMPipeline(pm, options.statusErrors);
}

/// Registers a pipeline that bufferizes, and so works on whole modules.
static void registerOnModules(
    StringRef name, StringRef description,
    std::function<void(OpPassManager &, const PipelineOptions &)> build) {
  PassPipelineRegistration<PipelineOptions>(
      name, description,
      [build = std::move(build)](OpPassManager &pm,
                                 const PipelineOptions &options) {
        OpPassManager stages(ModuleOp::getOperationName());
        // Upstream does not bufferize there.
        stages.nest("gpu.module").addPass(createLowerOpsPass());
        build(stages, options);
        pm.addPass(createInEachModulePass(std::move(stages)));
      });
}

/// Registers a pipeline that stops short of LLVM. Its errors become `cf.assert`
/// unless they are kept for a later lowering to a status.
static void registerPartial(StringRef name, StringRef description,
                            void (*build)(OpPassManager &,
                                          const PipelineOptions &)) {
  registerOnModules(name, description,
                    [build](OpPassManager &pm, const PipelineOptions &options) {
                      build(pm, options);
                      if (!options.statusErrors)
                        buildRequireToAssertPipeline(pm);
                      pm.addPass(createVerifyLoweredPass());
                    });
}

void scatter::registerPipelines() {
  registerScatterPipelinesPasses();
  registerOnModules("scatter-lower-to-kernels",
                    "Lower to scatter.kernel ops on memrefs",
                    buildKernelPipeline);
  PassPipelineRegistration<LinalgOptions>("scatter-lower-to-linalg",
                                          "Lower to upstream ops on tensors",
                                          buildLinalg);
  registerPartial("scatter-lower-to-loops",
                  "Lower to plain SCF loops on memrefs", buildLoops);
  registerPartial("scatter-lower-to-vector",
                  "Lower to scheduled, vectorized loops on memrefs",
                  buildVector);
  registerPartial("scatter-lower-to-gpu",
                  "Lower to gpu.module and gpu.launch_func",
                  buildGpuLaunchPipeline);
  registerOnModules("scatter-lower-to-cpu",
                    "Lower to scheduled, vectorized code in the LLVM dialect",
                    [](OpPassManager &pm, const PipelineOptions &options) {
                      buildTargetPipeline(pm, CpuTarget::Cpu, options);
                      pm.addPass(createVerifyLoweredPass({/*toLLVM=*/true}));
                    });
#if LLVM_VERSION_MAJOR >= 22
  registerOnModules("scatter-lower-to-mpi",
                    "Lower a sharded module to one rank's LLVM dialect code",
                    [](OpPassManager &pm, const PipelineOptions &options) {
                      buildToMPIPipeline(pm);
                      buildTargetPipeline(pm, CpuTarget::Cpu, options);
                      pm.addPass(createVerifyLoweredPass({/*toLLVM=*/true}));
                    });
#endif
}
