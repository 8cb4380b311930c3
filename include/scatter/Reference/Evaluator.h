//===- Evaluator.h - What the named ops mean --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_REFERENCE_EVALUATOR_H
#define SCATTER_REFERENCE_EVALUATOR_H

#include "llvm/ADT/SmallVector.h"

#include <cstdint>
#include <optional>
#include <string>

/// A naive evaluator of the named ops, written to be read. It folds constants
/// and is the oracle of the differential tests, so it shares no code with the
/// dialect or its lowerings.
namespace mlir::scatter::reference {

/// A bool takes one byte, and `index` is `I64`.
enum class Element : uint8_t {
  // clang-format off
  Bool, I8, I16, I32, I64, U8, U16, U32, U64,
  F16, BF16, F32, F64, ComplexF32, ComplexF64
  // clang-format on
};

int64_t getByteSize(Element element);

/// A shape, or a position in an array.
using Dims = llvm::SmallVector<int64_t>;

/// A view of memory that the caller owns.
struct Array {
  /// A view of a buffer in row-major order.
  static Array contiguous(Element element, void *data, Dims shape);

  int64_t getRank() const { return static_cast<int64_t>(shape.size()); }
  int64_t getOffset(const Dims &position) const;
  char *atOffset(int64_t offset) const;
  char *at(const Dims &position) const { return atOffset(getOffset(position)); }

  Element element;
  /// The element at position zero. It need not be aligned.
  void *data;
  Dims shape;
  /// Counted in elements, of any sign.
  Dims strides;
};

// These three are numbered like the dialect's enums of the same names.
enum class Reduction : uint8_t { None, Add, Sub, Mul, Div, Min, Max, Mean };
enum class Bounds : uint8_t { Error, Drop, Clamp, Assume };
enum class ErrorKind : uint8_t {
  Index = 1,
  Shape,
  ZeroDivision,
  Value,
  Memory
};

struct Error {
  ErrorKind kind;
  std::string message;
};

/// Empty on success. After an error, nothing has been written.
using Status = std::optional<Error>;

enum class Form : uint8_t { Nd, Elements, Rows };

/// How indices name places in the data.
struct Indexing {
  Form form = Form::Nd;
  /// For `Elements` and `Rows`. May be negative.
  int64_t axis = 0;
  /// For `Nd`.
  int64_t batchDims = 0;
  /// `Assume` is checked like `Error`.
  Bounds bounds = Bounds::Error;
  bool wrapNegative = true;
};

/// How updates are combined. The reduction must suit the element type.
struct Combining {
  Reduction reduction = Reduction::None;
  bool includeSelf = true;
  bool accumulateF32 = false;
  /// Whether to raise an error if the promise of that name is broken.
  bool checkUnique = false;
  bool checkSorted = false;
};

// Each op writes its destination in place, after it has read all its inputs.

Status scatter(const Array &updates, const Array &indices, const Array &data,
               const Indexing &indexing, const Combining &combining,
               const Array *arg = nullptr);

Status gather(const Array &data, const Array &indices, const Array &result,
              const Indexing &indexing);

Status window(const Array &updates, const Array &starts, const Array &data,
              int64_t axis, bool circular);

int64_t extent(const Array &indices);

} // namespace mlir::scatter::reference

#endif // SCATTER_REFERENCE_EVALUATOR_H
