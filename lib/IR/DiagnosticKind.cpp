//===- DiagnosticKind.cpp - The class of mistake in an error --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/DiagnosticKind.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/Diagnostics.h"

using namespace mlir;
using namespace mlir::scatter;

constexpr StringLiteral kKey = "scatter.kind";

Diagnostic &scatter::operator<<(Diagnostic &diagnostic, DiagnosticKind kind) {
  Builder b(diagnostic.getLocation().getContext());
  diagnostic.getMetadata().emplace_back(b.getDictionaryAttr(
      NamedAttribute(kKey, b.getI32IntegerAttr(static_cast<int>(kind)))));
  return diagnostic;
}

std::optional<DiagnosticKind> scatter::getKind(Diagnostic &diagnostic) {
  for (const DiagnosticArgument &item : diagnostic.getMetadata())
    if (item.getKind() == DiagnosticArgument::DiagnosticArgumentKind::Attribute)
      if (auto entries = dyn_cast<DictionaryAttr>(item.getAsAttribute()))
        if (auto kind = entries.getAs<IntegerAttr>(kKey))
          return static_cast<DiagnosticKind>(kind.getInt());
  return std::nullopt;
}
