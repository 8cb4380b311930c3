//===- Linker.h - Shared libraries, with no linker installed ----*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_LINKER_LINKER_H
#define SCATTER_LIB_LINKER_LINKER_H

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace mlir::scatter {

/// Runs `ld.lld`, and returns its messages if it fails. It installs signal
/// handlers and resets LLVM's options, so call it in a process of its own.
std::string runLinker(const std::vector<std::string> &arguments);

/// An object file that defines `scatter_library_entries`, the addresses of
/// `entries`, and `scatter_library_description`, aligned to 8 bytes.
llvm::Expected<std::string>
emitLibraryTable(const std::string &triple,
                 const std::vector<std::string> &entries,
                 const std::string &description);

} // namespace mlir::scatter

#endif // SCATTER_LIB_LINKER_LINKER_H
