//===- Arrays.h - Positions and elements of arrays --------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_REFERENCE_ARRAYS_H
#define SCATTER_LIB_REFERENCE_ARRAYS_H

#include "scatter/Reference/Evaluator.h"
#include "llvm/ADT/STLFunctionalExtras.h"

#include <complex>

namespace mlir::scatter::reference {

/// Holds every signed and unsigned 64-bit value.
__extension__ using Integer = __int128;

/// Visits the positions in row-major order, up to the first error.
Status forEachPosition(const Dims &shape,
                       llvm::function_ref<Status(const Dims &)> visit);

/// The number of positions of `shape` that come before `position`.
int64_t linearize(const Dims &position, const Dims &shape);
int64_t countElements(const Dims &shape);

/// `dims[begin:end]` and `dims[begin:]`.
Dims slice(const Dims &dims, int64_t begin, int64_t end);
Dims slice(const Dims &dims, int64_t begin);
Dims operator+(Dims lhs, const Dims &rhs);

std::string format(const Dims &dims);
std::string format(Integer value);

/// Reads an element as the type that computes with it: `Integer` for bools and
/// integers, `float` for f16 and bf16, and otherwise its own.
template <typename T>
T load(Element element, const char *address);

/// Writes an element. An integer wraps, and a float is rounded to nearest.
template <typename T>
void store(Element element, char *address, T value);

template <>
Integer load(Element element, const char *address);
template <>
float load(Element element, const char *address);
template <>
void store(Element element, char *address, Integer value);
template <>
void store(Element element, char *address, float value);

template <typename T>
T load(const Array &array, const Dims &position) {
  return load<T>(array.element, array.at(position));
}

} // namespace mlir::scatter::reference

#endif // SCATTER_LIB_REFERENCE_ARRAYS_H
