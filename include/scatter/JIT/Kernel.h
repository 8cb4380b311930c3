//===- Kernel.h - Machine code loaded into this process ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_KERNEL_H
#define SCATTER_JIT_KERNEL_H

#include "scatter/JIT/Compiler.h"
#include "scatter/Runtime/Runtime.h"

namespace llvm::orc {
class JITDylib;
} // namespace llvm::orc

namespace mlir::scatter {

class Kernel {
public:
  /// Compiles `text` for this machine, unless `cacheDirectory` has the code. An
  /// empty directory turns the cache off.
  static llvm::Expected<std::unique_ptr<Kernel>>
  create(llvm::StringRef text, const CompileOptions &options,
         llvm::StringRef cacheDirectory = {}, uint64_t cacheBytes = 0);

  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;
  ~Kernel();

  const Signature &getSignature() const { return signature; }
  /// To be run by `scatter_rt_invoke`.
  scatter_entry getEntry() const { return entry; }

private:
  explicit Kernel(Signature signature) : signature(std::move(signature)) {}
  llvm::Error load(llvm::StringRef object, const CompileOptions &options);

  Signature signature;
  llvm::orc::JITDylib *library = nullptr;
  scatter_entry entry = nullptr;
};

} // namespace mlir::scatter

#endif // SCATTER_JIT_KERNEL_H
