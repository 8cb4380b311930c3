//===- Session.cpp - Running the compiler inside another program ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Session.h"

#include "Nesting.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "scatter/Pipelines/Registration.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

using namespace mlir;
using namespace mlir::scatter;
using Kind = CompileError::Kind;

char CompileError::ID = 0;

static const DialectRegistry &getRegistry() {
  static const DialectRegistry *registry = [] {
    llvm::InitializeAllTargetInfos();
    llvm::InitializeAllTargets();
    llvm::InitializeAllTargetMCs();
    llvm::InitializeAllAsmPrinters();
    llvm::InitializeAllAsmParsers();
    registerAllPasses();
    registerScatterPasses();
    auto *all = new DialectRegistry;
    registerAllDialects(*all);
    registerAllExtensions(*all);
    registerAllToLLVMIRTranslations(*all);
    registerScatterDialect(*all);
    return all;
  }();
  return *registry;
}

static Kind classify(Diagnostic &diagnostic) {
  if (std::optional<Kind> kind = getKind(diagnostic))
    return *kind;
  // The type constraints that TableGen writes cannot be given a kind.
  return llvm::Regex("element type|(operand|result) #[0-9]+ must be")
                 .match(diagnostic.str())
             ? Kind::Type
             : Kind::Value;
}

static std::string describe(Location loc) {
  if (auto name = loc->findInstanceOf<NameLoc>())
    return name.getName().str();
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    return (file.getFilename().strref() + ":" + Twine(file.getLine()) + ":" +
            Twine(file.getColumn()))
        .str();
  return "";
}

static std::string describeError(Diagnostic &diagnostic) {
  std::string message = diagnostic.str();
  Location loc = diagnostic.getLocation();
  std::string place = describe(loc);
  if (loc->findInstanceOf<NameLoc>())
    return message + " (in '" + place + "')";
  return place.empty() ? message : place + ": " + message;
}

llvm::Error scatter::withModule(StringRef text, bool allowUnregistered,
                                std::vector<Remark> &remarks,
                                function_ref<LogicalResult(ModuleOp)> work) {
  text.consume_front("\xEF\xBB\xBF");
  auto parseAndWork = [&]() -> llvm::Error {
    if (llvm::Error error = checkNesting(text))
      return error;
    std::string error;
    Kind kind = Kind::Value;
    MLIRContext context(getRegistry(), MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects(allowUnregistered);
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
        remarks.push_back(
            {describe(diagnostic.getLocation()), diagnostic.str()});
      } else if (error.empty()) {
        error = describeError(diagnostic);
        kind = classify(diagnostic);
      }
    });
    // A pass that has begun may count on its patterns, so it gets to finish.
    context.registerActionHandler(
        [](function_ref<void()> act, const tracing::Action &action) {
          if (checkpoint() || !isa<PassExecutionAction>(action))
            act();
        });
    // The lexer needs a terminator.
    auto module = parseSourceString<ModuleOp>(text.str(), &context, "input");
    if (module && succeeded(work(*module)))
      return llvm::Error::success();
    return makeError(error.empty() ? "compilation failed" : error, kind);
  };
  return runIsolated(parseAndWork, /*borrows=*/true);
}
