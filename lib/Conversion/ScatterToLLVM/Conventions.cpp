//===- Conventions.cpp - Where we depart from upstream --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Conversion/ScatterToLLVM/Conventions.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

void scatter::convertBF16ToBits(LLVMTypeConverter &converter) {
  converter.addConversion([](BFloat16Type type) {
    return IntegerType::get(type.getContext(), 16);
  });
  converter.addConversion([&](VectorType type) -> std::optional<Type> {
    if (!type.getElementType().isBF16())
      return std::nullopt;
    return converter.convertType(
        type.clone(converter.convertType(type.getElementType())));
  });
}

void scatter::allowNegativeStrides(Operation *root) {
  root->walk([](Operation *op) {
    if (auto address = dyn_cast<LLVM::GEPOp>(op))
      address.setNoWrapFlags(
          bitEnumClear(address.getNoWrapFlags(), LLVM::GEPNoWrapFlags::nuw));
    else if (auto arithmetic =
                 dyn_cast<LLVM::IntegerOverflowFlagsInterface>(op))
      arithmetic.setOverflowFlags(bitEnumClear(
          arithmetic.getOverflowFlags(), LLVM::IntegerOverflowFlags::nuw));
  });
}
