//===- Linker.cpp - Shared libraries, with no linker installed ------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Linker.h"

#include "../JIT/Codegen.h"
#include "lld/Common/Driver.h"
#include "scatter/JIT/Session.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"

LLD_HAS_DRIVER(elf)

using namespace llvm;

std::string
mlir::scatter::runLinker(const std::vector<std::string> &arguments) {
  SmallVector<const char *> words = {"ld.lld"};
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());
  std::string messages;
  llvm::raw_string_ostream stream(messages);
  lld::Result result =
      lld::lldMain(words, stream, stream, {{lld::Gnu, &lld::elf::link}});
  return result.retCode ? messages : "";
}

static void define(Module &module, StringRef name, Constant *value) {
  auto *global =
      cast<GlobalVariable>(module.getOrInsertGlobal(name, value->getType()));
  global->setInitializer(value);
  global->setConstant(true);
  global->setAlignment(Align(8));
}

static std::string emitTable(TargetMachine &machine,
                             ArrayRef<std::string> entries,
                             StringRef description) {
  LLVMContext context;
  Module module("table", context);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  SmallVector<Constant *> addresses;
  for (const std::string &name : entries)
    addresses.push_back(cast<Constant>(
        module.getOrInsertFunction(name, Type::getVoidTy(context))
            .getCallee()));
  auto *type = ArrayType::get(PointerType::get(context, 0), addresses.size());
  define(module, "scatter_library_entries",
         ConstantArray::get(type, addresses));
  define(module, "scatter_library_description",
         ConstantDataArray::getString(context, description));

  SmallString<0> code;
  raw_svector_ostream stream(code);
  legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr,
                              CodeGenFileType::ObjectFile);
  passes.run(module);
  return std::string(code);
}

Expected<std::string>
mlir::scatter::emitLibraryTable(const std::string &triple,
                                const std::vector<std::string> &entries,
                                const std::string &description) {
  return isolate<std::string>([=]() -> Expected<std::string> {
    CompileOptions options;
    options.triple = triple;
    std::string code;
    std::vector<Remark> remarks;
    auto work = [&](ModuleOp module) {
      auto machine = createTargetMachine(module.getContext(), options);
      if (machine)
        code = emitTable(*machine, entries, description);
      return success(machine != nullptr);
    };
    if (Error error = withModule("", false, remarks, work))
      return error;
    return code;
  });
}
