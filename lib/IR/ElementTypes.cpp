//===- ElementTypes.cpp - Signedness and narrow elements ------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ElementTypes.h"

#include "mlir/Dialect/Quant/IR/QuantTypes.h"
#include "mlir/IR/BuiltinOps.h"
#include "scatter/IR/KernelOps.h"

using namespace mlir;

bool scatter::isNarrowType(Type type) {
  if (auto real = dyn_cast<FloatType>(type))
    return real.getWidth() <= 8;
  return type.isInteger(2) || type.isInteger(4);
}

bool scatter::isPackedType(Type type) {
  return type.isSignlessInteger() && type.getIntOrFloatBitWidth() > 64 &&
         llvm::isPowerOf2_32(type.getIntOrFloatBitWidth());
}

Type scatter::getQuantizedStorage(Type type) {
  auto quantized = dyn_cast<quant::UniformQuantizedType>(type);
  return quantized && isValueType(quantized.getStorageType())
             ? quantized.getStorageType()
             : nullptr;
}

Type scatter::getSignless(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth())
                 : type;
}

Value scatter::skipSignednessCasts(Value value) {
  while (auto cast = value.getDefiningOp<UnrealizedConversionCastOp>()) {
    if (cast.getNumOperands() != 1 || cast.getNumResults() != 1 ||
        getSignless(cast.getOperand(0).getType()) !=
            getSignless(value.getType()))
      break;
    value = cast.getOperand(0);
  }
  return value;
}

Value scatter::castSignedness(OpBuilder &builder, Location loc, Value value,
                              Type type) {
  if (value.getType() == type)
    return value;
  value = skipSignednessCasts(value);
  if (value.getType() == type)
    return value;
  return UnrealizedConversionCastOp::create(builder, loc, type, value)
      .getResult(0);
}
