//===- DiagnosticKind.h - The class of mistake in an error ------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_IR_DIAGNOSTICKIND_H
#define SCATTER_IR_DIAGNOSTICKIND_H

#include <cstdint>
#include <optional>

namespace mlir {
class Diagnostic;
} // namespace mlir

namespace mlir::scatter {

enum class DiagnosticKind : uint8_t {
  Value,
  Index,
  Type,
  ZeroDivision,
  Memory,
  Interrupted
};

/// Records `kind` in the diagnostic's metadata, and prints nothing.
Diagnostic &operator<<(Diagnostic &diagnostic, DiagnosticKind kind);

std::optional<DiagnosticKind> getKind(Diagnostic &diagnostic);

} // namespace mlir::scatter

#endif // SCATTER_IR_DIAGNOSTICKIND_H
