//===- NoPolly.cpp - A stand-in for an optimizer that we never run --------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "llvm/Plugins/PassPlugin.h"

/// Debian's static LLVM refers to Polly from link-time optimization, which our
/// linker is never given the bitcode for.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder &) {}};
}
