//===- Compile.cpp - From named ops to what runs on a GPU -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "DeviceCode.h"
#include "Manifest.h"
#include "RuntimeCalls.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/Conversion/ScatterToGPU/Passes.h"
#include "scatter/Conversion/ScatterToLLVM/Passes.h"
#include "scatter/JIT/Isolation.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// `scatter-lower-to-gpu`. A module that launches kernels already, such as that
/// pipeline's output, only has its `gpu.launch` ops outlined.
struct LowerToLaunches : PassWrapper<LowerToLaunches, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerToLaunches)

  explicit LowerToLaunches(const PipelineOptions &options) {
    buildGpuLaunchPipeline(lowering, options);
    outlining.addPass(createOutlineKernelsPass());
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    lowering.getDependentDialects(registry);
  }

  void runOnOperation() override {
    WalkResult search = getOperation().walk([](Operation *op) {
      return isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op) ? WalkResult::interrupt()
                                                       : WalkResult::advance();
    });
    if (failed(runPipeline(search.wasInterrupted() ? outlining : lowering,
                           getOperation())))
      signalPassFailure();
  }

  OpPassManager lowering{ModuleOp::getOperationName()};
  OpPassManager outlining{ModuleOp::getOperationName()};
};
} // namespace

void scatter::buildGpuTargetPipeline(OpPassManager &pm, GpuTarget target,
                                     const PipelineOptions &options) {
  pm.addPass(std::make_unique<LowerToLaunches>(options));
  buildDevicePipeline(pm, GpuVendor::Nvidia);
  pm.addPass(createGpuToRuntimeCallsPass(target, options.gpuArch));
  buildLowerToLLVMPipeline(pm, /*statusErrors=*/true);
}

static FailureOr<func::FuncOp> findEntry(ModuleOp module, StringRef name) {
  if (auto named =
          module.lookupSymbol<func::FuncOp>(name.empty() ? "main" : name))
    return named;
  if (!name.empty())
    return emitError(module.getLoc(), "there is no function named '")
           << name << "'";
  auto exported = llvm::filter_to_vector(
      module.getOps<func::FuncOp>(),
      [](func::FuncOp function) { return function.isPublic(); });
  if (exported.size() != 1)
    return emitError(module.getLoc(), "expected a function named 'main' or one "
                                      "public function, but there are ")
           << exported.size();
  return exported.front();
}

/// Leaves the host code as a manifest needs it, and the kernels in LLVM.
static LogicalResult lowerAheadOfTime(ModuleOp module, GpuVendor vendor,
                                      StringRef arch) {
  DialectRegistry registry;
  registerDeviceTranslations(registry);
  module.getContext()->appendDialectRegistry(registry);

  PassManager pm(module.getContext());
  PipelineOptions options;
  options.wholeModule = true;
  pm.addPass(std::make_unique<LowerToLaunches>(options));
  OpPassManager &host = pm.nest<func::FuncOp>();
  host.addPass(createExpandBuffersAndVectorsPass());
  host.addPass(createLowerAffinePass());
  host.addPass(createCanonicalizerPass());
  host.addPass(createCSEPass());
  buildDevicePipeline(pm, vendor, arch);
  return success(succeeded(pm.run(module)) && checkpoint());
}

static FailureOr<GpuBinary>
compileWith(ModuleOp module, GpuVendor vendor, StringRef arch, StringRef entry,
            function_ref<FailureOr<std::string>(gpu::GPUModuleOp)> serialize) {
  FailureOr<func::FuncOp> function = findEntry(module, entry);
  if (failed(function))
    return failure();
  function->setPublic();
  std::string name = function->getName().str();
  if (failed(lowerAheadOfTime(module, vendor, arch)))
    return failure();

  auto modules = llvm::to_vector(module.getOps<gpu::GPUModuleOp>());
  if (modules.size() > 1)
    return emitError(modules.front().getLoc(),
                     "all kernels must be in one gpu.module to make one file");
  if (modules.empty()) {
    OpBuilder builder(module.getContext());
    modules.push_back(
        gpu::GPUModuleOp::create(builder, module.getLoc(), "kernels"));
    SymbolTable(module).insert(modules.front());
  }

  FailureOr<llvm::json::Object> manifest =
      buildManifest(module.lookupSymbol<func::FuncOp>(name));
  if (failed(manifest))
    return failure();
  (*manifest)["arch"] = arch.str();
  FailureOr<std::string> image = serialize(modules.front());
  if (failed(image))
    return failure();
  return GpuBinary{
      std::move(*image),
      llvm::formatv("{0}", llvm::json::Value(std::move(*manifest)))};
}

LogicalResult scatter::checkArch(Location loc, GpuVendor vendor,
                                 StringRef arch) {
  if (isKnownArch(vendor, arch))
    return success();
  return emitError(loc, "expected ")
         << (vendor == GpuVendor::Amd
                 ? "an AMD architecture such as gfx942"
                 : "an architecture from sm_80 on, such as sm_90")
         << ", but got '" << arch << "'";
}

FailureOr<GpuBinary> scatter::compileForGpu(ModuleOp module,
                                            KernelFormat format, StringRef arch,
                                            StringRef entry) {
  GpuVendor vendor =
      format == KernelFormat::AmdIsa ? GpuVendor::Amd : GpuVendor::Nvidia;
  if (failed(checkArch(module.getLoc(), vendor, arch)))
    return failure();
  return compileWith(module, vendor, arch, entry,
                     [&](gpu::GPUModuleOp kernels) {
                       return serializeKernels(kernels, format, arch);
                     });
}

FailureOr<GpuBinary> scatter::compileForSimulator(ModuleOp module,
                                                  StringRef entry) {
  return compileWith(module, GpuVendor::Nvidia, "simulator", entry,
                     serializeForSimulator);
}
