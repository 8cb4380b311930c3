//===- Codegen.h - From the LLVM dialect to an object file ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_CODEGEN_H
#define SCATTER_LIB_JIT_CODEGEN_H

#include "mlir/IR/BuiltinOps.h"
#include "scatter/JIT/Compiler.h"
#include "llvm/Target/TargetMachine.h"

namespace mlir::scatter {

/// This machine's CPU and features, as text.
std::string describeHost();

/// Null, after a diagnostic, if LLVM does not know the triple or the CPU.
std::unique_ptr<llvm::TargetMachine>
createTargetMachine(MLIRContext *context, const CompileOptions &options);

unsigned getVectorBits(const llvm::TargetMachine &machine);
unsigned getPrefetchLevel(const llvm::TargetMachine &machine);

/// Wraps the function with this signature in a `scatter_entry`, which is all
/// that the code exports.
FailureOr<std::string> emitCode(ModuleOp module, const Signature &signature,
                                llvm::TargetMachine &machine,
                                const CompileOptions &options);

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_CODEGEN_H
