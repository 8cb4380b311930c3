//===- DiskCache.h - Compiled kernels that outlive the process --*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_JIT_DISKCACHE_H
#define SCATTER_LIB_JIT_DISKCACHE_H

#include "scatter/JIT/Compiler.h"

namespace mlir::scatter {

/// The file for one compilation. Any trouble with the disk is only a miss. Use
/// it in isolated work, which `fork` waits for.
class CacheEntry {
public:
  /// The file's name covers the text, the options, this build, this CPU and
  /// the target's environment.
  CacheEntry(llvm::StringRef directory, llvm::StringRef text,
             const CompileOptions &options);

  std::optional<Artifact> read() const;

  /// Writes atomically, then drops the least recently used beyond `maxBytes`.
  void write(const Artifact &artifact, uint64_t maxBytes) const;

private:
  std::string directory;
  /// Empty if the cache is off.
  std::string path;
};

} // namespace mlir::scatter

#endif // SCATTER_LIB_JIT_DISKCACHE_H
