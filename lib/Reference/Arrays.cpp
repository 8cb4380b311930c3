//===- Arrays.cpp - Positions and elements of arrays ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Arrays.h"

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"

#include <cstring>

namespace mlir::scatter::reference {

int64_t getByteSize(Element element) {
  switch (element) {
  case Element::Bool:
  case Element::I8:
  case Element::U8:
    return 1;
  case Element::I16:
  case Element::U16:
  case Element::F16:
  case Element::BF16:
    return 2;
  case Element::I32:
  case Element::U32:
  case Element::F32:
    return 4;
  case Element::I64:
  case Element::U64:
  case Element::F64:
  case Element::ComplexF32:
    return 8;
  case Element::ComplexF64:
    return 16;
  }
  llvm_unreachable("unknown element type");
}

Array Array::contiguous(Element element, void *data, Dims shape) {
  Dims strides;
  for (int64_t dim : llvm::seq<int64_t>(static_cast<int64_t>(shape.size())))
    strides.push_back(countElements(slice(shape, dim + 1)));
  return {element, data, std::move(shape), std::move(strides)};
}

int64_t Array::getOffset(const Dims &position) const {
  int64_t offset = 0;
  for (auto [coordinate, stride] : llvm::zip_equal(position, strides))
    offset += coordinate * stride;
  return offset;
}

char *Array::atOffset(int64_t offset) const {
  return static_cast<char *>(data) + (offset * getByteSize(element));
}

Status forEachPosition(const Dims &shape,
                       llvm::function_ref<Status(const Dims &)> visit) {
  Dims position(shape.size());
  for (int64_t left = countElements(shape); left > 0; --left) {
    if (Status error = visit(position))
      return error;
    for (size_t dim : llvm::reverse(llvm::seq(shape.size()))) {
      if (++position[dim] < shape[dim])
        break;
      position[dim] = 0;
    }
  }
  return {};
}

int64_t linearize(const Dims &position, const Dims &shape) {
  int64_t result = 0;
  for (auto [coordinate, size] : llvm::zip_equal(position, shape))
    result = (result * size) + coordinate;
  return result;
}

int64_t countElements(const Dims &shape) {
  // Unsigned, since the other sizes of an empty array may overflow.
  uint64_t count = 1;
  for (int64_t size : shape)
    count *= size;
  return static_cast<int64_t>(count);
}

Dims slice(const Dims &dims, int64_t begin, int64_t end) {
  return Dims(dims.begin() + begin, dims.begin() + end);
}

Dims slice(const Dims &dims, int64_t begin) {
  return Dims(dims.begin() + begin, dims.end());
}

Dims operator+(Dims lhs, const Dims &rhs) {
  llvm::append_range(lhs, rhs);
  return lhs;
}

std::string format(const Dims &dims) {
  std::string text;
  for (int64_t dim : dims)
    text += (text.empty() ? "" : ", ") + std::to_string(dim);
  return "[" + text + "]";
}

std::string format(Integer value) {
  return value < 0 ? std::to_string(static_cast<int64_t>(value))
                   : std::to_string(static_cast<uint64_t>(value));
}

template <typename T>
static T read(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

template <typename T>
static void write(char *address, T value) {
  std::memcpy(address, &value, sizeof(T));
}

template <typename T>
T load(Element, const char *address) {
  return read<T>(address);
}

template <typename T>
void store(Element, char *address, T value) {
  write(address, value);
}

template double load(Element, const char *);
template std::complex<float> load(Element, const char *);
template std::complex<double> load(Element, const char *);
template void store(Element, char *, double);
template void store(Element, char *, std::complex<float>);
template void store(Element, char *, std::complex<double>);

template <>
Integer load(Element element, const char *address) {
  switch (element) {
  case Element::Bool:
    return *address != 0;
  case Element::I8:
    return read<int8_t>(address);
  case Element::I16:
    return read<int16_t>(address);
  case Element::I32:
    return read<int32_t>(address);
  case Element::I64:
    return read<int64_t>(address);
  case Element::U8:
    return read<uint8_t>(address);
  case Element::U16:
    return read<uint16_t>(address);
  case Element::U32:
    return read<uint32_t>(address);
  case Element::U64:
    return read<uint64_t>(address);
  default:
    llvm_unreachable("not an integer type");
  }
}

template <>
void store(Element element, char *address, Integer value) {
  if (element == Element::Bool)
    value = value != 0;
  switch (getByteSize(element)) {
  case 1:
    return write(address, static_cast<uint8_t>(value));
  case 2:
    return write(address, static_cast<uint16_t>(value));
  case 4:
    return write(address, static_cast<uint32_t>(value));
  default:
    return write(address, static_cast<uint64_t>(value));
  }
}

static const llvm::fltSemantics &getHalfSemantics(Element element) {
  return element == Element::F16 ? llvm::APFloat::IEEEhalf()
                                 : llvm::APFloat::BFloat();
}

template <>
float load(Element element, const char *address) {
  if (element == Element::F32)
    return read<float>(address);
  llvm::APInt bits(16, read<uint16_t>(address));
  return llvm::APFloat(getHalfSemantics(element), bits).convertToFloat();
}

template <>
void store(Element element, char *address, float value) {
  if (element == Element::F32)
    return write(address, value);
  llvm::APFloat half(value);
  bool inexact = false;
  half.convert(getHalfSemantics(element), llvm::APFloat::rmNearestTiesToEven,
               &inexact);
  write(address, static_cast<uint16_t>(half.bitcastToAPInt().getZExtValue()));
}

} // namespace mlir::scatter::reference
