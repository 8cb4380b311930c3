//===- Compiler.h - From MLIR text to machine code --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_COMPILER_H
#define SCATTER_JIT_COMPILER_H

#include "scatter/IR/DiagnosticKind.h"
#include "scatter/JIT/Signature.h"
#include "llvm/Support/Error.h"

#include <map>
#include <variant>

namespace mlir::scatter {

/// The first error in a program, with the class of mistake that it reports.
class CompileError : public llvm::ErrorInfo<CompileError> {
public:
  using Kind = DiagnosticKind;
  static char ID; // NOLINT(readability-identifier-naming)

  /// The pieces of the text. The first two are empty where there is none.
  struct Parts {
    /// "input:line:column", and the name of the op that is at fault.
    std::string position, op;
    std::string detail;
  };

  CompileError(Kind kind, const std::string &text)
      : CompileError(kind, text, {"", "", text}) {}
  CompileError(Kind kind, std::string text, Parts parts)
      : kind(kind), text(std::move(text)), parts(std::move(parts)) {}
  void log(llvm::raw_ostream &os) const override { os << text; }
  std::error_code convertToErrorCode() const override {
    return llvm::inconvertibleErrorCode();
  }
  Kind getKind() const { return kind; }
  const Parts &getParts() const { return parts; }

private:
  Kind kind;
  std::string text;
  Parts parts;
};

struct CompileOptions {
  std::string target = "cpu";
  /// Empty for `main`, or else the only public function.
  std::string entry;
  /// Fields of `PipelineOptions`, such as "check-promises=true optimize=false".
  std::string pipelineOptions;
  /// The `ValueType::strides` of each tensor argument, which then has a dynamic
  /// offset. Arguments past the end are contiguous.
  std::vector<std::vector<int64_t>> layouts;
  /// With both empty, the code is for this machine.
  std::string triple, cpu;
  /// The name that the `scatter_entry` gets.
  std::string symbol = "scatter_kernel";
  bool emitLLVM = false;
  /// Runs the verifier after every pass, which adds half to the time.
  bool verifyEach = false;
};

struct Artifact {
  Signature signature;
  /// An object file, or LLVM IR as text.
  std::string code;
};

/// Any number of threads may compile at once, from inside a running call too.
/// A fatal error in LLVM is returned like any other.
llvm::Expected<Artifact> compile(llvm::StringRef text,
                                 const CompileOptions &options);

struct RunPassesOptions {
  bool allowUnregistered = false;
  bool printGeneric = false;
  bool printLocations = false;
};

struct Remark {
  /// The name in the location if it has one, else "file:line:column".
  std::string location;
  std::string message;
  bool isWarning = false;
};

struct PassResult {
  std::string text;
  std::vector<Remark> remarks;
};

/// Runs a pipeline as `scatter-opt` would. `builtin.module(...)` is optional.
llvm::Expected<PassResult> runPasses(llvm::StringRef text,
                                     llvm::StringRef pipeline,
                                     const RunPassesOptions &options);

/// One op of a text, for tools that have no parser of their own.
struct OpSummary {
  std::string name;
  /// As in a `Remark` about it.
  std::string location;
  unsigned line = 0;
  /// The names in the text of the arguments of its first block.
  std::vector<std::string> arguments;
  /// Its strings, reductions and arrays of integers.
  std::map<std::string, std::variant<std::string, std::vector<int64_t>>>
      attributes;
};

/// The ops that `text` spells, in its order.
llvm::Expected<std::vector<OpSummary>> describeOps(llvm::StringRef text);

} // namespace mlir::scatter

#endif // SCATTER_JIT_COMPILER_H
