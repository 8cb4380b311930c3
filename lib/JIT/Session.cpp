//===- Session.cpp - Running the compiler inside another program ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Session.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "scatter/Pipelines/Registration.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

#include <csignal>
#include <pthread.h>

using namespace mlir;
using namespace mlir::scatter;
using Kind = CompileError::Kind;

char CompileError::ID = 0;

/// The parser and many passes recurse. Only the pages they touch cost anything.
constexpr unsigned kStackBytes = 256U << 20;
constexpr size_t kSignalStackBytes = size_t{256} << 10;

llvm::Error scatter::makeError(const Twine &message, Kind kind) {
  return llvm::make_error<CompileError>(kind, message.str());
}

std::unique_lock<std::recursive_mutex> scatter::lockLLVM() {
  static std::recursive_mutex *mutex = [] {
    // A child cannot unlock a recursive mutex: its thread has a new id.
    pthread_atfork([] { mutex->lock(); }, [] { mutex->unlock(); },
                   [] { new (mutex) std::recursive_mutex; });
    return new std::recursive_mutex;
  }();
  return std::unique_lock(*mutex);
}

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

/// A diagnostic has no class, so its wording decides.
static Kind classify(StringRef message) {
  static const std::pair<StringLiteral, Kind> patterns[] = {
      {"(index|window|start).* at position \\[", Kind::Index},
      {"division by zero", Kind::ZeroDivision},
      {"cannot allocate", Kind::Memory},
      {"element type|(operand|result) #[0-9]+ must be|is not defined (for|on) "
       "|has no array type",
       Kind::Type}};
  for (const auto &[pattern, kind] : patterns)
    if (llvm::Regex(pattern).match(message))
      return kind;
  return Kind::Value;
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

/// Lets LLVM's handler run after a stack overflow on this thread.
static void useSignalStack() {
  static char *memory = new char[kSignalStackBytes];
  stack_t stack = {memory, 0, kSignalStackBytes};
  sigaltstack(&stack, nullptr);
  struct sigaction action = {};
  sigaction(SIGSEGV, nullptr, &action);
  action.sa_flags |= SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

/// Upstream's passes may crash on IR that verifies. That leaks the context.
static bool runRecoverably(function_ref<void()> work, std::string &reason) {
  // Without this, a fatal error would be printed and not returned.
  llvm::ScopedFatalErrorHandler handler(
      [](void *reason, const char *text, bool) {
        *static_cast<std::string *>(reason) = std::string(": ") + text;
        if (auto *recovery = llvm::CrashRecoveryContext::GetCurrent())
          recovery->HandleExit(1);
      },
      &reason);
  llvm::CrashRecoveryContext::Enable();
  bool survived = llvm::CrashRecoveryContext().RunSafelyOnThread(
      [&] {
        stack_t saved = {};
        sigaltstack(nullptr, &saved);
        useSignalStack();
        work();
        sigaltstack(&saved, nullptr);
      },
      kStackBytes);
  llvm::CrashRecoveryContext::Disable();
  return survived;
}

llvm::Error scatter::withModule(StringRef text, bool allowUnregistered,
                                std::vector<Remark> &remarks,
                                function_ref<LogicalResult(ModuleOp)> work) {
  auto lock = lockLLVM();
  const DialectRegistry &registry = getRegistry();
  // The lexer needs a terminator.
  std::string source = text.str();
  std::string error, crashReason;
  Kind kind = Kind::Value;
  bool succeeded = false;
  bool survived = runRecoverably(
      [&] {
        MLIRContext context(registry, MLIRContext::Threading::DISABLED);
        context.allowUnregisteredDialects(allowUnregistered);
        context.printOpOnDiagnostic(false);
        context.getDiagEngine().registerHandler([&](Diagnostic &diagnostic) {
          if (diagnostic.getSeverity() != DiagnosticSeverity::Error) {
            remarks.push_back(
                {describe(diagnostic.getLocation()), diagnostic.str()});
          } else if (error.empty()) {
            error = describeError(diagnostic);
            kind = classify(diagnostic.str());
          }
        });
        auto module = parseSourceString<ModuleOp>(source, &context, "input");
        succeeded = module && mlir::succeeded(work(*module));
      },
      crashReason);
  if (!survived && error.empty())
    return makeError("the compiler crashed on this input" + crashReason);
  if (!survived || !succeeded)
    return makeError(error.empty() ? "compilation failed" : error, kind);
  return llvm::Error::success();
}
