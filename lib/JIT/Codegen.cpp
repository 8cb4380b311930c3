//===- Codegen.cpp - From the LLVM dialect to an object file --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Codegen.h"

#include "Wrapper.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "scatter/JIT/Isolation.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/TargetParser/Host.h"

using namespace mlir;
using namespace mlir::scatter;

/// Loops arrive vectorized and unrolled. This removes the descriptors and
/// hoists addresses, in a fraction of the time of `-O2`.
constexpr StringLiteral kCleanupPipeline =
    "always-inline,globaldce,"
    "function(lower-expect,sroa,early-cse,simplifycfg,"
    "instcombine<no-verify-fixpoint>,jump-threading,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,simplifycfg,adce)";

static std::string getHostFeatures() {
  SmallVector<std::string> features;
  for (const auto &feature : llvm::sys::getHostCPUFeatures())
    features.push_back(((feature.second ? "+" : "-") + feature.first()).str());
  llvm::sort(features);
  return llvm::join(features, ",");
}

std::string scatter::describeHost() {
  return llvm::sys::getHostCPUName().str() + " " + getHostFeatures();
}

std::unique_ptr<llvm::TargetMachine>
scatter::createTargetMachine(MLIRContext *context,
                             const CompileOptions &options) {
  Location loc = UnknownLoc::get(context);
  llvm::Triple triple(options.triple.empty()
                          ? llvm::sys::getProcessTriple()
                          : llvm::Triple::normalize(options.triple));
  std::string problem;
  const llvm::Target *target =
      llvm::TargetRegistry::lookupTarget(triple, problem);
  if (!target || !(triple.isX86() || triple.isAArch64()) ||
      !triple.isArch64Bit() || !triple.isLittleEndian()) {
    emitError(loc) << "expected an x86_64 or aarch64 triple, but got '"
                   << triple.str() << "'";
    return nullptr;
  }

  std::string cpu = options.cpu, features;
  if (cpu.empty() && options.triple.empty()) {
    cpu = llvm::sys::getHostCPUName();
    features = getHostFeatures();
  } else if (cpu.empty()) {
    cpu = triple.isX86() ? "x86-64" : "generic";
  }
  std::unique_ptr<llvm::MCSubtargetInfo> known(
      target->createMCSubtargetInfo(triple, "", ""));
  if (!known->isCPUStringValid(cpu)) {
    emitError(loc) << "unknown CPU '" << cpu << "' for " << triple.str();
    return nullptr;
  }

  llvm::TargetOptions targetOptions;
  targetOptions.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, cpu, features, targetOptions, llvm::Reloc::PIC_,
      llvm::CodeModel::Small, llvm::CodeGenOptLevel::Default));
}

unsigned scatter::getVectorBits(const llvm::TargetMachine &machine) {
  if (!machine.getTargetTriple().isX86())
    return 128;
  const llvm::MCSubtargetInfo *info = machine.getMCSubtargetInfo();
  if (info->checkFeatures("+avx512bw"))
    return 512;
  return info->checkFeatures("+avx2") ? 256 : 128;
}

/// Most first caches have too few slots for misses in flight. That of a recent
/// Zen has enough, and rows from its second cache take a third longer.
unsigned scatter::getPrefetchLevel(const llvm::TargetMachine &machine) {
  bool isRecentZen = machine.getTargetCPU().starts_with("znver") &&
                     getVectorBits(machine) == 512;
  return isRecentZen ? 1 : 2;
}

/// A user's function may be called `memcpy`, which LLVM itself calls.
static void hideDefinitions(llvm::Module &module) {
  for (llvm::GlobalValue &value : module.global_values()) {
    if (value.isDeclaration() || value.hasAppendingLinkage())
      continue;
    value.setLinkage(llvm::GlobalValue::InternalLinkage);
    value.setName("scatter." + value.getName().str());
  }
}

static void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PassInstrumentationCallbacks callbacks;
  callbacks.registerShouldRunOptionalPassCallback(
      [](StringRef, const llvm::Any &) { return checkpoint(); });
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine, {}, std::nullopt, &callbacks);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kCleanupPipeline));
  passes.run(module, modules);
}

namespace {
/// Skips the code generator's optional passes once its result is not wanted.
struct Checkpoints : llvm::OptPassGate {
  bool isEnabled() const override { return !checkpoint(); }
  bool shouldRunPass(StringRef, StringRef) const override { return false; }
};
} // namespace

/// LLVM's own handler would exit the process on an error.
static void recordError(const llvm::DiagnosticInfo *info, void *errors) {
  if (info->getSeverity() != llvm::DS_Error)
    return;
  llvm::raw_string_ostream stream(*static_cast<std::string *>(errors));
  llvm::DiagnosticPrinterRawOStream printer(stream);
  info->print(printer);
}

FailureOr<std::string> scatter::emitCode(ModuleOp source,
                                         const Signature &signature,
                                         llvm::TargetMachine &machine,
                                         const CompileOptions &options) {
  std::string errors;
  Checkpoints checkpoints;
  llvm::LLVMContext context;
  context.setOptPassGate(checkpoints);
  context.setDiagnosticHandlerCallBack(recordError, &errors);
  std::unique_ptr<llvm::Module> module =
      translateModuleToLLVMIR(source, context);
  if (!module)
    return failure();
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  module->setPICLevel(llvm::PICLevel::BigPIC);

  llvm::Function *callee = module->getFunction(signature.name);
  hideDefinitions(*module);
  if (!callee || failed(buildWrapper(*callee, signature, options.symbol)))
    return source.emitError() << "cannot export '" << signature.name << "' as '"
                              << options.symbol << "'";
  for (llvm::Function &function : *module) {
    function.setDoesNotThrow();
    if (function.isDeclaration())
      continue;
    function.addFnAttr("target-cpu", machine.getTargetCPU());
    function.addFnAttr("target-features", machine.getTargetFeatureString());
  }
  optimize(*module, machine);
  if (!checkpoint())
    return failure();
  allocateResultsOnHost(*callee, signature);

  SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (options.emitLLVM) {
    stream << *module;
  } else {
    llvm::legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, stream, nullptr,
                                llvm::CodeGenFileType::ObjectFile);
    passes.run(*module);
  }
  if (!errors.empty())
    return source.emitError(errors);
  return std::string(code);
}
