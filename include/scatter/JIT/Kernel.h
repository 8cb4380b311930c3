//===- Kernel.h - Machine code loaded into this process ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_KERNEL_H
#define SCATTER_JIT_KERNEL_H

#include "scatter/JIT/Compiler.h"
#include "scatter/Runtime/Runtime.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/StringMap.h"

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

  /// Links an object that was compiled for this machine with `options`.
  static llvm::Expected<std::unique_ptr<Kernel>>
  load(Artifact artifact, const CompileOptions &options);

  Kernel(const Kernel &) = delete;
  Kernel &operator=(const Kernel &) = delete;
  ~Kernel();

  const Signature &getSignature() const { return signature; }
  /// To be run by `scatter_rt_invoke`.
  scatter_entry getEntry() const { return entry; }
  /// The words of the results that hold an array's allocation.
  llvm::ArrayRef<int32_t> getBuffers() const { return buffers; }

  /// `scatter_rt_invoke_on` for this kernel. A null `host` is the default one.
  int32_t invoke(const int64_t *arguments, int64_t *results,
                 const scatter_host *host = nullptr) const {
    return scatter_rt_invoke_on(host, entry, arguments, results, buffers.data(),
                                static_cast<int32_t>(buffers.size()));
  }

private:
  explicit Kernel(Signature signature);
  llvm::Error link(llvm::StringRef object, const CompileOptions &options);

  /// Compiles a schedule that this kernel has chosen, if that is the first
  /// time.
  llvm::Expected<scatter_entry> getDeferred(llvm::StringRef text,
                                            int64_t rowWidth);
  static int64_t callDeferred(const int64_t *words);

  Signature signature;
  /// How the deferred schedules are compiled and cached, and those that are.
  CompileOptions options;
  std::string cacheDirectory;
  uint64_t cacheBytes = 0;
  llvm::StringMap<llvm::DenseMap<int64_t, std::unique_ptr<Kernel>>> deferred;
  llvm::SmallVector<int32_t> buffers;
  llvm::orc::JITDylib *library = nullptr;
  scatter_entry entry = nullptr;
};

} // namespace mlir::scatter

#endif // SCATTER_JIT_KERNEL_H
