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
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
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

int scatter::runOptimizerTool(int argc, char **argv) {
  DialectRegistry registry;
  getRegistry().appendTo(registry);
  return asMainReturnCode(
      MlirOptMain(argc, argv, "The scatter optimizer\n", registry));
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

std::string scatter::describeLocation(Location loc) {
  if (auto name = loc->findInstanceOf<NameLoc>())
    return name.getName().str();
  if (auto file = loc->findInstanceOf<FileLineColLoc>())
    return (file.getFilename().strref() + ":" + Twine(file.getLine()) + ":" +
            Twine(file.getColumn()))
        .str();
  return "";
}

static CompileError describeError(Diagnostic &diagnostic) {
  std::string text = diagnostic.str();
  Location loc = diagnostic.getLocation();
  CompileError::Parts parts = {describeLocation(loc), "", text};
  if (auto [op, rest] = StringRef(text).split("' op ");
      !rest.empty() && op.consume_front("'") && !op.contains(' ')) {
    parts.op = op;
    parts.detail = rest;
  }
  if (loc->findInstanceOf<NameLoc>()) {
    std::string name = " (in '" + std::exchange(parts.position, "") + "')";
    text += name;
    parts.detail += name;
  } else if (!parts.position.empty()) {
    text = parts.position + ": " + text;
  }
  return {classify(diagnostic), text, parts};
}

llvm::Error scatter::withModule(StringRef text, bool allowUnregistered,
                                std::vector<Remark> &remarks,
                                function_ref<LogicalResult(ModuleOp)> work) {
  text.consume_front("\xEF\xBB\xBF");
  auto parseAndWork = [&]() -> llvm::Error {
    if (llvm::Error error = checkNesting(text))
      return error;
    std::optional<CompileError> error;
    MLIRContext context(getRegistry(), MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects(allowUnregistered);
    context.printOpOnDiagnostic(false);
    context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
      if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
        remarks.push_back(
            {describeLocation(diagnostic.getLocation()), diagnostic.str(),
             diagnostic.getSeverity() == DiagnosticSeverity::Warning});
      } else if (!error) {
        error = describeError(diagnostic);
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
    return error ? llvm::make_error<CompileError>(*error)
                 : makeError("compilation failed");
  };
  return runIsolated(parseAndWork, /*borrows=*/true);
}
