//===- DiskCache.cpp - Compiled kernels that outlive the process ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// An entry is a checksum, a line of JSON with the signature, and the object.

#include "DiskCache.h"

#include "Codegen.h"
#include "scatter/JIT/Targets.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/BLAKE3.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <mutex>
#include <sys/stat.h>
#include <unistd.h>

using namespace mlir;
using namespace mlir::scatter;
namespace fs = llvm::sys::fs;

/// Pruning touches no other file.
constexpr StringLiteral kPrefix = "scatter-kernel-";
constexpr size_t kDigestBytes = 20;

static std::string digest(ArrayRef<StringRef> parts) {
  llvm::BLAKE3 hash;
  for (StringRef part : parts) {
    hash.update(std::to_string(part.size()) + ":");
    hash.update(part);
  }
  return llvm::toHex(hash.final<kDigestBytes>(), /*LowerCase=*/true);
}

/// The file, size and time of the library that holds `address`.
static std::string describeLibrary(const void *address) {
  Dl_info library = {};
  struct stat status = {};
  if (!dladdr(address, &library) || stat(library.dli_fname, &status) != 0)
    return "";
  return (Twine(library.dli_fname) + " " + Twine(status.st_size) + " " +
          Twine(status.st_mtim.tv_sec) + "." + Twine(status.st_mtim.tv_nsec))
      .str();
}

/// Read as the library loads, since a rebuild may replace its file later.
static const std::string &kOwnBuild =
    *new std::string(describeLibrary(&CompileError::ID));

static StringRef describeMachine() {
  static const std::string &description = *new std::string(
      describeLibrary(reinterpret_cast<const void *>(&llvm_blake3_version)) +
      describeLibrary(TypeID::get<ModuleOp>().getAsOpaquePointer()) +
      describeHost());
  return description;
}

CacheEntry::CacheEntry(StringRef directory, StringRef text,
                       const CompileOptions &options)
    : directory(directory) {
  if (directory.empty() || kOwnBuild.empty())
    return;
  const Target *target = lookupTarget(options.target);
  std::string layouts, environment;
  if (target && target->describeEnvironment)
    environment = target->describeEnvironment();
  llvm::raw_string_ostream(layouts) << llvm::json::Value(options.layouts);
  path =
      (directory + "/" + kPrefix +
       digest({kOwnBuild, describeMachine(), environment, text, options.target,
               options.entry, options.pipelineOptions, layouts, options.triple,
               options.cpu, options.symbol, options.emitLLVM ? "llvm" : "",
               options.verifyEach ? "verified" : ""}))
          .str();
}

std::optional<Artifact> CacheEntry::read() const {
  // An entry is code that we will run, so it must be this user's.
  struct stat status = {};
  if (path.empty() || stat(path.c_str(), &status) != 0 ||
      !S_ISREG(status.st_mode) || status.st_uid != geteuid())
    return std::nullopt;
  auto file = llvm::MemoryBuffer::getFile(path, /*IsText=*/false,
                                          /*RequiresNullTerminator=*/false,
                                          /*IsVolatile=*/true);
  if (!file)
    return std::nullopt;
  auto [checksum, rest] = (*file)->getBuffer().split('\n');
  auto [json, code] = rest.split('\n');
  if (checksum != digest({llvm::sys::path::filename(path), json, code}))
    return std::nullopt;
  std::optional<Signature> signature =
      llvm::expectedToOptional(llvm::json::parse<Signature>(json));
  if (!signature)
    return std::nullopt;
  // Marks the entry as used: many file systems keep no access time.
  utimensat(AT_FDCWD, path.c_str(), nullptr, 0);
  return Artifact{std::move(*signature), code.str()};
}

/// `llvm::pruneCache` will not do: it exits the
/// process if it cannot read the directory's disk.
static void prune(StringRef directory, uint64_t maxBytes) {
  std::vector<std::tuple<llvm::sys::TimePoint<>, uint64_t, std::string>> files;
  uint64_t bytes = 0;
  std::error_code error;
  for (fs::directory_iterator file(directory, error), end;
       file != end && !error; file.increment(error)) {
    auto status = file->status();
    if (!status ||
        !llvm::sys::path::filename(file->path()).starts_with(kPrefix))
      continue;
    files.emplace_back(status->getLastModificationTime(), status->getSize(),
                       file->path());
    bytes += status->getSize();
  }
  llvm::sort(files);
  for (const auto &[time, size, path] : files) {
    if (bytes <= maxBytes)
      break;
    unlink(path.c_str());
    bytes -= size;
  }
}

/// Listing a full cache takes longer than a compilation. So each listing leaves
/// room, and the next is due when this process has used that.
static void countWrite(StringRef directory, uint64_t bytes, uint64_t maxBytes) {
  static auto &written = *new llvm::StringMap<uint64_t>;
  static std::mutex mutex;
  std::scoped_lock lock(mutex);
  uint64_t room = maxBytes / 16;
  auto [entry, isFirst] = written.try_emplace(directory, 0);
  entry->second += bytes;
  if (isFirst || entry->second > room) {
    prune(directory, maxBytes - room);
    entry->second = 0;
  }
}

void CacheEntry::write(const Artifact &artifact, uint64_t maxBytes) const {
  if (path.empty() || artifact.code.size() > maxBytes / 2 ||
      fs::create_directories(directory, /*IgnoreExisting=*/true, fs::owner_all))
    return;
  // `fs::TempFile` would install signal handlers in the host program.
  std::string temporary = path + ".XXXXXX";
  int descriptor = mkostemp(temporary.data(), O_CLOEXEC);
  if (descriptor < 0)
    return;

  std::string json;
  llvm::raw_string_ostream(json) << toJSON(artifact.signature);
  llvm::raw_fd_ostream stream(descriptor, /*shouldClose=*/true);
  stream << digest({llvm::sys::path::filename(path), json, artifact.code})
         << '\n'
         << json << '\n'
         << artifact.code;
  stream.close();
  if (stream.has_error() || fs::rename(temporary, path))
    unlink(temporary.c_str());
  stream.clear_error();
  countWrite(directory, stream.tell(), maxBytes);
}
