//===- Signature.h - What a compiled function takes and gives ---*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_JIT_SIGNATURE_H
#define SCATTER_JIT_SIGNATURE_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/Support/JSON.h"

namespace mlir::scatter {

enum class ElementType : uint8_t {
  Bool,
  Int8,
  Int16,
  Int32,
  Int64,
  UInt8,
  UInt16,
  UInt32,
  UInt64,
  Float16,
  BFloat16,
  Float32,
  Float64,
  Complex64,
  Complex128,
  // As `ml_dtypes` stores them: each element takes one byte.
  Float8E3M4,
  Float8E4M3,
  Float8E4M3B11FNUZ,
  Float8E4M3FN,
  Float8E4M3FNUZ,
  Float8E5M2,
  Float8E5M2FNUZ,
  Float8E8M0FNU,
  Float4E2M1FN,
  Int4,
  UInt4
};
constexpr unsigned kNumElementTypes = 26;

/// NumPy's name for the type.
llvm::StringRef getName(ElementType type);
/// MLIR's name for the type.
llvm::StringRef getMLIRName(ElementType type);
int64_t getByteWidth(ElementType type);

/// The first type that `matches`.
std::optional<ElementType>
findElementType(llvm::function_ref<bool(ElementType)> matches);

/// NumPy's limit.
constexpr size_t kMaxRank = 64;

/// A size, stride or offset that is known only at run time, as in MLIR.
constexpr int64_t kDynamic = INT64_MIN;

/// An argument or a result.
///
/// In the words of a `scatter_entry`, a scalar is its own bytes, and an array
/// is its allocation, its address, an offset, its sizes and its strides.
struct ValueType {
  enum class Kind : uint8_t { Scalar, Tensor, MemRef };

  Kind kind = Kind::Scalar;
  ElementType element = ElementType::Bool;
  std::vector<int64_t> shape;
  /// In elements. Empty for the identity layout.
  std::vector<int64_t> strides;
  int64_t offset = 0;
  /// The function may write to it.
  bool written = false;
  /// The function assumes that nothing it writes overlaps this.
  bool noalias = false;
  /// No op reads it after one has written anything, so a copy will do even if
  /// it overlaps a destination.
  bool readFirst = false;
  /// The `onnx.name` attribute, if there is one.
  std::string name;

  size_t getNumWords() const;
};

struct Signature {
  std::string name;
  std::vector<ValueType> arguments;
  std::vector<ValueType> results;
  /// What the compiler warned of. A cached kernel says it again.
  std::vector<std::string> warnings = {};
};

llvm::json::Value toJSON(const ValueType &type);
llvm::json::Value toJSON(const Signature &signature);
bool fromJSON(const llvm::json::Value &value, ValueType &type,
              llvm::json::Path path);
bool fromJSON(const llvm::json::Value &value, Signature &signature,
              llvm::json::Path path);

} // namespace mlir::scatter

#endif // SCATTER_JIT_SIGNATURE_H
