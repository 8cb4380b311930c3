//===- SimulatedKernel.cpp - Compile NVVM bitcode for this CPU ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SimulatedKernel.h"

#include "scatter/JIT/Isolation.h"
#include "scatter/JIT/Kernel.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SHA256.h"
#include "llvm/Support/TargetSelect.h"

#include <map>
#include <mutex>

using namespace llvm;
using namespace mlir::scatter;

constexpr StringLiteral kStep = "step";

/// Reads one kernel of `bitcode`, and none of the others.
static Expected<std::unique_ptr<Module>>
readKernel(StringRef bitcode, StringRef name, LLVMContext &context) {
  Expected<std::unique_ptr<Module>> module =
      getLazyBitcodeModule(MemoryBufferRef(bitcode, "kernels"), context);
  if (!module)
    return module;
  for (Function &function : **module)
    if (function.hasFnAttribute(kBuffersAttribute) &&
        function.getName() != name)
      function.deleteBody();
  if (Error error = (*module)->materializeAll())
    return std::move(error);
  if (!(*module)->getFunction(name))
    return createStringError("there is no kernel named " + name);
  return module;
}

static SmallVector<BufferParameter> getBuffers(const Function &kernel) {
  SmallVector<StringRef> fields;
  SplitString(kernel.getFnAttribute(kBuffersAttribute).getValueAsString(),
              fields);
  SmallVector<BufferParameter> buffers(fields.size() / 3);
  for (auto [number, buffer] : enumerate(buffers)) {
    to_integer(fields[3 * number], buffer.firstWord);
    to_integer(fields[3 * number + 1], buffer.rank);
    to_integer(fields[3 * number + 2], buffer.elementBytes);
  }
  return buffers;
}

/// Removes the memref descriptors, which would otherwise fill the frames.
static Error simplify(Function &kernel) {
  PassBuilder builder;
  FunctionAnalysisManager analyses;
  ModuleAnalysisManager moduleAnalyses;
  builder.registerFunctionAnalyses(analyses);
  analyses.registerPass(
      [&] { return ModuleAnalysisManagerFunctionProxy(moduleAnalyses); });
  FunctionPassManager passes;
  if (Error error = builder.parsePassPipeline(passes, "instsimplify,adce"))
    return error;
  passes.run(kernel, analyses);
  return Error::success();
}

/// Leaves `step` as the one symbol, with the C library in place of libdevice.
static void internalize(Module &module, Function &step) {
  for (Function &function : make_early_inc_range(module)) {
    StringRef name = function.getName();
    if (&function == &step)
      continue;
    if (function.use_empty())
      function.eraseFromParent();
    else if (!function.isDeclaration())
      function.setLinkage(GlobalValue::InternalLinkage);
    else if (name.consume_front("__nv_"))
      function.setName(name.str());
  }
  for (GlobalVariable &global : module.globals())
    global.setLinkage(GlobalValue::InternalLinkage);
}

namespace {
struct Compiled {
  SimulatedKernel info;
  /// Lives as long as the process.
  StringRef object;
};
} // namespace

static Expected<std::unique_ptr<TargetMachine>> createMachine() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeNativeTarget();
    InitializeNativeTargetAsmPrinter();
  });
  auto builder = orc::JITTargetMachineBuilder::detectHost();
  if (!builder)
    return builder.takeError();
  // Scheduling and checking take the time, whatever the code is like.
  return builder->setCodeGenOptLevel(CodeGenOptLevel::None)
      .setRelocationModel(Reloc::PIC_)
      .setCodeModel(CodeModel::Small)
      .createTargetMachine();
}

/// Many modules hold the same kernels (fills, copies, the sort), so each is
/// compiled once.
static Expected<StringRef> getObject(Module &module, TargetMachine &machine) {
  static std::mutex mutex;
  static auto &objects =
      *new std::map<std::array<uint8_t, 32>, std::unique_ptr<MemoryBuffer>>;
  std::string text;
  raw_string_ostream(text) << module;
  auto key = SHA256::hash(arrayRefFromStringRef(text));
  if (std::scoped_lock lock(mutex); objects.count(key))
    return objects[key]->getBuffer();
  auto object = orc::SimpleCompiler(machine)(module);
  if (!object)
    return object.takeError();
  std::scoped_lock lock(mutex);
  return objects.try_emplace(key, std::move(*object))
      .first->second->getBuffer();
}

static Expected<Compiled> compileKernel(StringRef bitcode, StringRef name) {
  LLVMContext context;
  std::unique_ptr<Module> module;
  std::unique_ptr<TargetMachine> machine;
  if (Error error = createMachine().moveInto(machine))
    return std::move(error);
  if (Error error = readKernel(bitcode, name, context).moveInto(module))
    return std::move(error);
  module->setDataLayout(machine->createDataLayout());
  module->setTargetTriple(machine->getTargetTriple());

  Function &kernel = *module->getFunction(name);
  Compiled compiled;
  compiled.info.buffers = getBuffers(kernel);
  if (Error error = simplify(kernel))
    return std::move(error);
  Function *step = nullptr;
  if (Error error = makeResumable(kernel, compiled.info).moveInto(step))
    return std::move(error);
  internalize(*module, *step);
  step->setName(kStep);
  if (Error error = getObject(*module, *machine).moveInto(compiled.object))
    return std::move(error);
  return compiled;
}

Expected<const SimulatedKernel *>
mlir::scatter::getSimulatedKernel(const KernelImage &image, StringRef name) {
  auto lock = lockLLVM();
  static auto &kernels =
      *new std::map<std::pair<uint64_t, std::string>, SimulatedKernel>;
  static auto &linked = *new std::map<const char *, std::unique_ptr<Kernel>>;
  SimulatedKernel &kernel = kernels[{image.hash, name.str()}];
  if (kernel.step)
    return &kernel;

  lock.unlock();
  auto compiled =
      isolate<Compiled>([bitcode = image.bytes.str(), name = name.str()] {
        return compileKernel(bitcode, name);
      });
  if (!compiled)
    return compiled.takeError();
  lock.lock();
  std::unique_ptr<Kernel> &code = linked[compiled->object.data()];
  CompileOptions options;
  options.symbol = kStep;
  if (!code)
    if (Error error =
            Kernel::load({{}, compiled->object.str()}, options).moveInto(code))
      return std::move(error);
  compiled->info.step = bit_cast<decltype(kernel.step)>(code->getEntry());
  if (!kernel.step)
    kernel = compiled->info;
  return &kernel;
}
