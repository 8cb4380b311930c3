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

static bool isNarrow(Type type) {
  return type.isInteger() && type.getIntOrFloatBitWidth() < 8;
}

void scatter::accessWholeBytes(Operation *root) {
  Type byte = IntegerType::get(root->getContext(), 8);
  // A 4-bit value that is only moved keeps the rest of its byte.
  DenseMap<Value, Value> loaded;
  root->walk([&](LLVM::LoadOp load) {
    Type type = load.getType();
    if (!isNarrow(type))
      return;
    ImplicitLocOpBuilder b(load.getLoc(), load->getNextNode());
    load.getResult().setType(byte);
    Operation *narrowed =
        type.isInteger(1)
            ? LLVM::ICmpOp::create(b, LLVM::ICmpPredicate::ne, load,
                                   LLVM::ConstantOp::create(b, byte, 0))
                  .getOperation()
            : LLVM::TruncOp::create(b, type, load).getOperation();
    load.getResult().replaceAllUsesExcept(narrowed->getResult(0), narrowed);
    if (!type.isInteger(1))
      loaded[narrowed->getResult(0)] = load;
  });
  root->walk([&](LLVM::StoreOp store) {
    Value value = store.getValue(), whole = loaded.lookup(value);
    ImplicitLocOpBuilder b(store.getLoc(), store);
    if (isNarrow(value.getType()))
      store.getValueMutable().set(
          whole ? whole : LLVM::ZExtOp::create(b, byte, value).getResult());
  });
}
