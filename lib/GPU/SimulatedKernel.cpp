//===- SimulatedKernel.cpp - Compile NVVM bitcode for this CPU ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "SimulatedKernel.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SHA256.h"
#include "llvm/Support/TargetSelect.h"

#include <map>
#include <mutex>

using namespace llvm;
using namespace mlir::scatter;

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
/// Many modules hold the same kernels (fills, copies, the sort), so each is
/// compiled once, under a name made from its contents.
class KernelCache {
public:
  Expected<const SimulatedKernel *> get(const KernelImage &image,
                                        StringRef name);

private:
  Error createJit();
  Expected<SimulatedKernel> compile(StringRef bitcode, StringRef name);

  std::mutex mutex;
  std::unique_ptr<orc::LLJIT> jit;
  std::map<std::pair<uint64_t, std::string>, SimulatedKernel> kernels;
  StringSet<> symbols;
};
} // namespace

Error KernelCache::createJit() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto machine = orc::JITTargetMachineBuilder::detectHost();
  if (!machine)
    return machine.takeError();
  // Scheduling and checking take the time, whatever the code is like.
  machine->setCodeGenOptLevel(CodeGenOptLevel::None);
  return orc::LLJITBuilder()
      .setJITTargetMachineBuilder(std::move(*machine))
      .create()
      .moveInto(jit);
}

Expected<SimulatedKernel> KernelCache::compile(StringRef bitcode,
                                               StringRef name) {
  auto context = std::make_unique<LLVMContext>();
  std::unique_ptr<Module> module;
  if (Error error = readKernel(bitcode, name, *context).moveInto(module))
    return std::move(error);
  module->setDataLayout(jit->getDataLayout());
  module->setTargetTriple(jit->getTargetTriple());

  Function &kernel = *module->getFunction(name);
  SimulatedKernel info;
  info.buffers = getBuffers(kernel);
  if (Error error = simplify(kernel))
    return std::move(error);
  Function *step = nullptr;
  if (Error error = makeResumable(kernel, info).moveInto(step))
    return std::move(error);
  internalize(*module, *step);

  std::string text;
  raw_string_ostream(text) << *module;
  std::string symbol =
      "step" + toHex(SHA256::hash(arrayRefFromStringRef(text)));
  step->setName(symbol);
  if (symbols.insert(symbol).second)
    if (Error error = jit->addIRModule({std::move(module), std::move(context)}))
      return std::move(error);
  Expected<orc::ExecutorAddr> address = jit->lookup(symbol);
  if (!address)
    return address.takeError();
  info.step = address->toPtr<decltype(info.step)>();
  return info;
}

Expected<const SimulatedKernel *> KernelCache::get(const KernelImage &image,
                                                   StringRef name) {
  std::scoped_lock lock(mutex);
  if (!jit)
    if (Error error = createJit())
      return std::move(error);
  SimulatedKernel &kernel = kernels[{image.hash, name.str()}];
  if (!kernel.step)
    if (Error error = compile(image.bytes, name).moveInto(kernel))
      return std::move(error);
  return &kernel;
}

Expected<const SimulatedKernel *>
mlir::scatter::getSimulatedKernel(const KernelImage &image, StringRef name) {
  static auto *cache = new KernelCache;
  return cache->get(image, name);
}
