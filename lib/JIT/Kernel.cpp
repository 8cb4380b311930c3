//===- Kernel.cpp - Machine code loaded into this process -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/JIT/Kernel.h"

#include "Deferred.h"
#include "DiskCache.h"
#include "RowWidth.h"
#include "scatter/JIT/Session.h"
#include "scatter/JIT/Targets.h"
#include "scatter/Runtime/Boundary.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/ExecutionUtils.h"
#include "llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h"
#include "llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h"

#include <dlfcn.h>

using namespace mlir;
using namespace mlir::scatter;
namespace orc = llvm::orc;

constexpr size_t kLinkerBytes = size_t{4} << 20;
/// Further widths share one version of a schedule.
constexpr size_t kMaxRowWidths = 8;

namespace {
/// Links objects and nothing else, so a cached kernel needs no code generator.
struct Linker {
  Linker()
      : session(llvm::cantFail(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        layer(session) {
    session.setErrorReporter([this](llvm::Error error) {
      lastError = llvm::toString(std::move(error));
    });
  }

  orc::ExecutionSession session;
  orc::ObjectLinkingLayer layer;
  std::string lastError;
  uint64_t numLibraries = 0;
};
} // namespace

static Linker &getLinker() {
  // Never destroyed: a kernel may still be running at exit.
  static auto *linker = new Linker;
  return *linker;
}

/// The library that holds the runtime. Searching it also searches libc and
/// libm.
static llvm::sys::DynamicLibrary getOwnLibrary() {
  static void *handle = [] {
    Dl_info library = {};
    dladdr(reinterpret_cast<const void *>(&scatter_rt_invoke), &library);
    void *shared = dlopen(library.dli_fname, RTLD_NOW | RTLD_NOLOAD);
    return shared ? shared : dlopen(nullptr, RTLD_NOW);
  }();
  return llvm::sys::DynamicLibrary(handle);
}

Kernel::Kernel(Signature signature) : signature(std::move(signature)) {
  size_t word = 0;
  for (const ValueType &type : this->signature.results) {
    if (type.kind != ValueType::Kind::Scalar)
      buffers.push_back(static_cast<int32_t>(word));
    word += type.getNumWords();
  }
}

llvm::Error Kernel::link(StringRef object, const CompileOptions &options) {
  // The linker could not recover from a failed allocation.
  if (!scatter_rt::canMap(kLinkerBytes + 8 * object.size()))
    return makeError("cannot allocate memory to link the kernel",
                     CompileError::Kind::Memory);
  auto lock = lockLLVM();
  Linker &linker = getLinker();
  library =
      &linker.session.createBareJITDylib(std::to_string(linker.numLibraries++));
  library->addGenerator(std::make_unique<orc::DynamicLibrarySearchGenerator>(
      getOwnLibrary(), /*GlobalPrefix=*/'\0'));

  orc::SymbolMap symbols;
  auto define = [&](StringRef name, auto *address) {
    symbols[linker.session.intern(name)] = {orc::ExecutorAddr::fromPtr(address),
                                            llvm::JITSymbolFlags::Exported};
  };
  for (const auto &symbol : lookupTarget(options.target)->symbols)
    define(symbol.first(), symbol.second);
  define(kOwnerSymbol, this);
  define(kCallSymbol, &callDeferred);
  if (llvm::Error error = library->define(orc::absoluteSymbols(symbols)))
    return error;
  if (llvm::Error error = linker.layer.add(
          *library, llvm::MemoryBuffer::getMemBufferCopy(object)))
    return error;

  auto address = linker.session.lookup({library}, options.symbol);
  if (!address) {
    llvm::consumeError(address.takeError());
    return makeError("cannot link the kernel: " + linker.lastError);
  }
  entry = address->toPtr<scatter_entry>();
  return llvm::Error::success();
}

Kernel::~Kernel() {
  auto lock = lockLLVM();
  if (library)
    llvm::consumeError(getLinker().session.removeJITDylib(*library));
}

llvm::Expected<std::unique_ptr<Kernel>>
Kernel::create(StringRef text, const CompileOptions &given,
               StringRef cacheDirectory, uint64_t cacheBytes) {
  CompileOptions options = given;
  if (options.target == "cpu")
    options.target = kDeferringTarget;
  auto artifact = isolate<Artifact>([text = text.str(), options,
                                     directory = cacheDirectory.str(),
                                     cacheBytes]() -> llvm::Expected<Artifact> {
    CacheEntry cached(directory, text, options);
    if (std::optional<Artifact> found = cached.read())
      return std::move(*found);
    llvm::Expected<Artifact> compiled = compile(text, options);
    if (compiled)
      cached.write(*compiled, cacheBytes);
    return compiled;
  });
  if (!artifact)
    return artifact.takeError();
  auto kernel = load(std::move(*artifact), options);
  if (kernel) {
    (*kernel)->options = options;
    (*kernel)->cacheDirectory = cacheDirectory;
    (*kernel)->cacheBytes = cacheBytes;
  }
  return kernel;
}

llvm::Expected<scatter_entry> Kernel::getDeferred(StringRef text,
                                                  int64_t rowWidth) {
  auto lock = lockLLVM();
  auto &versions = deferred[text];
  if (versions.size() - versions.count(0) >= kMaxRowWidths &&
      !versions.contains(rowWidth))
    rowWidth = 0;
  if (auto found = versions.find(rowWidth); found != versions.end())
    return found->second->entry;
  lock.unlock();
  CompileOptions own = options;
  own.target = kDeferredTarget;
  own.entry.clear();
  own.layouts.clear();
  auto kernel =
      create(withRowWidth(text, rowWidth), own, cacheDirectory, cacheBytes);
  if (!kernel)
    return kernel.takeError();
  lock.lock();
  return versions.try_emplace(rowWidth, std::move(*kernel))
      .first->second->entry;
}

int64_t Kernel::callDeferred(const int64_t *words) {
  // An error leaves by a jump, so nothing that needs destroying may be live.
  DeferredCall call = {};
  memcpy(&call, words, sizeof(call));
  scatter_entry entry = nullptr;
  int32_t status = SCATTER_MEMORY_ERROR;
  char message[512] = "cannot allocate memory for the compiler";
  try {
    auto *owner = static_cast<Kernel *>(call.owner);
    llvm::handleAllErrors(
        owner->getDeferred({call.text, call.textBytes}, call.rowWidth)
            .moveInto(entry),
        [&](const llvm::ErrorInfoBase &error) {
          snprintf(message, sizeof(message), "%s", error.message().c_str());
          if (!error.isA<CompileError>() ||
              static_cast<const CompileError &>(error).getKind() !=
                  CompileError::Kind::Memory)
            status = SCATTER_VALUE_ERROR;
        });
  } catch (const std::bad_alloc &) {
    entry = nullptr;
  }
  if (!entry) {
    scatter_rt_poll();
    scatter_rt_raise(status, "{s}", message);
  }
  entry(words + sizeof(call) / sizeof(int64_t), nullptr);
  return 0;
}

llvm::Expected<std::unique_ptr<Kernel>>
Kernel::load(Artifact artifact, const CompileOptions &options) {
  std::unique_ptr<Kernel> kernel(new Kernel(std::move(artifact.signature)));
  if (llvm::Error error = kernel->link(artifact.code, options))
    return error;
  return kernel;
}
