//===- ReferenceElement.cpp - Types for the evaluator ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ReferenceElement.h"

#include "mlir/IR/BuiltinTypes.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;
using reference::Element;

Element scatter::getReferenceElement(Type type) {
  if (isNarrowType(type))
    return Element::U8;
  if (auto complex = dyn_cast<ComplexType>(type))
    return complex.getElementType().isF32() ? Element::ComplexF32
                                            : Element::ComplexF64;
  if (type.isF16() || type.isBF16())
    return type.isF16() ? Element::F16 : Element::BF16;
  if (isa<FloatType>(type))
    return type.isF32() ? Element::F32 : Element::F64;
  bool isUnsigned = type.isUnsignedInteger();
  switch (type.isIndex() ? 64 : type.getIntOrFloatBitWidth()) {
  case 1:
    return Element::Bool;
  case 8:
    return isUnsigned ? Element::U8 : Element::I8;
  case 16:
    return isUnsigned ? Element::U16 : Element::I16;
  case 32:
    return isUnsigned ? Element::U32 : Element::I32;
  default:
    return isUnsigned ? Element::U64 : Element::I64;
  }
}
