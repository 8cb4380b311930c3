//===- Compiler.cpp - From MLIR text to machine code ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Compiler.h"

#include "Codegen.h"
#include "EntryFunction.h"
#include "Polls.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/Passes.h"
#include "scatter/JIT/Session.h"
#include "scatter/JIT/Targets.h"
#include "scatter/Pipelines/Passes.h"
#include "scatter/Pipelines/Pipelines.h"

using namespace mlir;
using namespace mlir::scatter;

/// A splat is spelled out in the object file, so a short text could use up the
/// machine's memory.
constexpr int64_t kMaxSplatElements = int64_t{1} << 26;

static InFlightDiagnostic emitUsageError(ModuleOp module) {
  return emitError(UnknownLoc::get(module.getContext()));
}

/// Names the first op that no pass could lower. A cast is only a symptom.
static LogicalResult checkLowered(ModuleOp module) {
  for (auto global : module.getOps<LLVM::GlobalOp>()) {
    auto value = dyn_cast_or_null<SplatElementsAttr>(global.getValueOrNull());
    if (value && value.getNumElements() > kMaxSplatElements)
      return emitError(global.getLoc())
             << DiagnosticKind::Memory << "cannot allocate a constant of "
             << value.getNumElements() << " elements";
  }
  Operation *op = findNonLLVMOp(module);
  if (op && !isa<UnrealizedConversionCastOp>(op))
    return op->emitOpError("cannot be compiled for this target");
  return success();
}

static LogicalResult lower(ModuleOp module, StringRef entry,
                           const CompileOptions &options,
                           const llvm::TargetMachine &machine) {
  const Target *target = lookupTarget(options.target);
  if (!target)
    return emitUsageError(module)
           << "unknown target '" << options.target << "'";
  PipelineOptions pipelineOptions;
  pipelineOptions.vectorBits = getVectorBits(machine);
  pipelineOptions.prefetchLevel = getPrefetchLevel(machine);
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  if (failed(pipelineOptions.parseFromString(options.pipelineOptions, stream)))
    return emitUsageError(module)
           << "bad options '" << options.pipelineOptions << "'";
  pipelineOptions.statusErrors = true;
  pipelineOptions.wholeModule = true;

  if (auto function = module.lookupSymbol<func::FuncOp>(entry))
    insertPolls(function, target->isDevice);
  auto pm = PassManager::on<ModuleOp>(module.getContext());
  pm.enableVerifier(options.verifyEach);
  pm.addPass(createSymbolDCEPass());
  target->buildPipeline(pm, pipelineOptions);
  return success(succeeded(pm.run(module)) && checkpoint() &&
                 succeeded(checkLowered(module)) && succeeded(verify(module)));
}

static llvm::Expected<Artifact> compileHere(StringRef text,
                                            const CompileOptions &options) {
  Artifact artifact;
  std::vector<Remark> remarks;
  auto work = [&](ModuleOp module) {
    auto machine = createTargetMachine(module.getContext(), options);
    if (!machine)
      return failure();
    FailureOr<Signature> signature = prepareEntry(module, options);
    if (failed(signature) ||
        failed(lower(module, signature->name, options, *machine)))
      return failure();
    FailureOr<std::string> code =
        emitCode(module, *signature, *machine, options);
    if (failed(code))
      return failure();
    artifact = {std::move(*signature), std::move(*code)};
    return success();
  };
  if (llvm::Error error =
          withModule(text, /*allowUnregistered=*/false, remarks, work))
    return error;
  for (const Remark &remark : remarks)
    if (remark.isWarning)
      artifact.signature.warnings.push_back(
          llvm::json::fixUTF8(remark.message));
  return artifact;
}

llvm::Expected<Artifact> scatter::compile(StringRef text,
                                          const CompileOptions &options) {
  return isolate<Artifact>(
      [text = text.str(), options] { return compileHere(text, options); });
}

static llvm::Expected<PassResult>
runPassesHere(StringRef text, StringRef pipeline,
              const RunPassesOptions &options) {
  pipeline = pipeline.trim();
  if (pipeline.ends_with(")") && pipeline.consume_front("builtin.module("))
    pipeline = pipeline.drop_back();

  PassResult result;
  auto work = [&](ModuleOp module) -> LogicalResult {
    auto pm = PassManager::on<ModuleOp>(module.getContext(),
                                        PassManager::Nesting::Implicit);
    std::string problem;
    llvm::raw_string_ostream problemStream(problem);
    if (failed(parsePassPipeline(pipeline, pm, problemStream)))
      return emitUsageError(module) << StringRef(problem).trim();
    if (failed(pm.run(module)) || !checkpoint())
      return failure();
    llvm::raw_string_ostream stream(result.text);
    module.print(stream, OpPrintingFlags()
                             .printGenericOpForm(options.printGeneric)
                             .enableDebugInfo(options.printLocations));
    return success();
  };
  if (llvm::Error error =
          withModule(text, options.allowUnregistered, result.remarks, work))
    return error;
  return result;
}

llvm::Expected<PassResult> scatter::runPasses(StringRef text,
                                              StringRef pipeline,
                                              const RunPassesOptions &options) {
  return isolate<PassResult>(
      [text = text.str(), pipeline = pipeline.str(), options] {
        return runPassesHere(text, pipeline, options);
      });
}
