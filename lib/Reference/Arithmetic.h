//===- Arithmetic.h - How two values combine --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_REFERENCE_ARITHMETIC_H
#define SCATTER_LIB_REFERENCE_ARITHMETIC_H

#include "Arrays.h"

#include <array>
#include <cmath>

namespace mlir::scatter::reference {

template <typename T>
inline constexpr bool kIsComplex =
    !std::is_same_v<T, Integer> && !std::is_floating_point_v<T>;

/// What `value` becomes when it is stored as `element`. For bools this makes
/// a sum an `or` and a product an `and`.
template <typename T>
T narrow(Element element, T value) {
  std::array<char, sizeof(T)> bytes{};
  store(element, bytes.data(), value);
  return load<T>(element, bytes.data());
}

/// Whether `update` replaces `old` under `min` or `max`. The first of equals
/// stays, a NaN beats every number, and -0 is less than +0.
template <typename T>
bool wins(Reduction reduction, T update, T old) {
  bool isMin = reduction == Reduction::Min;
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(old) || std::isnan(update))
      return !std::isnan(old);
    if (update == old)
      return std::signbit(update) == isMin && std::signbit(old) != isMin;
  }
  if constexpr (kIsComplex<T>)
    return false;
  else
    return isMin ? update < old : update > old;
}

template <typename T>
T multiply(T lhs, T rhs) {
  return lhs * rhs;
}

/// Only the low 64 bits are kept, and the full product could overflow.
inline Integer multiply(Integer lhs, Integer rhs) {
  uint64_t product = static_cast<uint64_t>(lhs) * static_cast<uint64_t>(rhs);
  return product;
}

/// The textbook formula. The standard operator treats infinities specially.
template <typename T>
std::complex<T> multiply(std::complex<T> lhs, std::complex<T> rhs) {
  return {(lhs.real() * rhs.real()) - (lhs.imag() * rhs.imag()),
          (lhs.real() * rhs.imag()) + (lhs.imag() * rhs.real())};
}

template <typename T>
T combine(Reduction reduction, T old, T update) {
  switch (reduction) {
  case Reduction::None:
    break;
  case Reduction::Add:
  case Reduction::Mean:
    return old + update;
  case Reduction::Sub:
    return old - update;
  case Reduction::Mul:
    return multiply(old, update);
  case Reduction::Div:
    return old / update;
  case Reduction::Min:
  case Reduction::Max:
    return wins(reduction, update, old) ? update : old;
  }
  return update;
}

template <typename T>
T average(T sum, int64_t count) {
  if constexpr (std::is_same_v<T, Integer>)
    return (sum / count) - (sum % count < 0 ? 1 : 0);
  else
    return sum / static_cast<T>(count);
}

} // namespace mlir::scatter::reference

#endif // SCATTER_LIB_REFERENCE_ARITHMETIC_H
