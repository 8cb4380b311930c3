//===- Codegen.cpp - From the LLVM dialect to an object file --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Codegen.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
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
    "instcombine<no-verify-fixpoint>,"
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

static size_t countWords(ArrayRef<ValueType> types) {
  size_t words = 0;
  for (const ValueType &type : types)
    words += type.getNumWords();
  return words;
}

/// Fails if the passes have changed the function's type.
static LogicalResult buildEntry(llvm::Function &callee,
                                const Signature &signature, StringRef symbol) {
  llvm::Module &module = *callee.getParent();
  llvm::IRBuilder<> b(module.getContext());
  auto *entry = llvm::Function::Create(
      llvm::FunctionType::get(b.getVoidTy(), {b.getPtrTy(), b.getPtrTy()},
                              /*isVarArg=*/false),
      llvm::GlobalValue::ExternalLinkage, symbol, module);
  b.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", entry));

  size_t word = 0;
  auto takeWords = [&](llvm::Value *base, llvm::Type *type) {
    llvm::Value *address = b.CreateConstGEP1_64(b.getInt64Ty(), base, word);
    word += llvm::divideCeil(module.getDataLayout().getTypeAllocSize(type), 8);
    return address;
  };
  auto getStored = [&](llvm::Type *type) {
    bool isNarrow = type->isIntegerTy() && type->getIntegerBitWidth() < 8;
    return isNarrow ? b.getInt8Ty() : type;
  };
  SmallVector<llvm::Value *> operands;
  for (llvm::Type *type : callee.getFunctionType()->params()) {
    llvm::Value *value =
        b.CreateLoad(getStored(type), takeWords(entry->getArg(0), type));
    operands.push_back(type->isIntegerTy(1) ? b.CreateIsNotNull(value)
                                            : b.CreateTrunc(value, type));
  }
  if (word != countWords(signature.arguments))
    return failure();
  llvm::Value *returned = b.CreateCall(&callee, operands);

  word = 0;
  unsigned numResults = signature.results.size();
  for (unsigned i = 0; i < numResults; ++i) {
    llvm::Value *result =
        numResults == 1 ? returned : b.CreateExtractValue(returned, i);
    result = b.CreateZExt(result, getStored(result->getType()));
    b.CreateStore(result, takeWords(entry->getArg(1), result->getType()));
  }
  b.CreateRetVoid();
  return success(word == countWords(signature.results) &&
                 entry->getName() == symbol);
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
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);
  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, kCleanupPipeline));
  passes.run(module, modules);
}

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
  llvm::LLVMContext context;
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
  if (!callee || failed(buildEntry(*callee, signature, options.symbol)))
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
