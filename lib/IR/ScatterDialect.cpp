//===- ScatterDialect.cpp - The scatter dialect and its enums -------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ScatterDialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/Transforms/InliningUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

#include "scatter/IR/ScatterDialect.cpp.inc"
#include "scatter/IR/ScatterEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "scatter/IR/ScatterAttrs.cpp.inc"

namespace {
struct ScatterInliner : DialectInlinerInterface {
  using DialectInlinerInterface::DialectInlinerInterface;
  bool isLegalToInline(Operation *, Region *, bool, IRMapping &) const final {
    return true;
  }
};
} // namespace

void ScatterDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "scatter/IR/ScatterAttrs.cpp.inc"
      >();
  registerNamedOps();
  registerKernelOps();
  registerViewOps();
  addInterfaces<ScatterInliner>();
}

Operation *ScatterDialect::materializeConstant(OpBuilder &builder,
                                               Attribute value, Type type,
                                               Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

void scatter::appendTensorTypes(ValueRange values,
                                SmallVectorImpl<Type> &types) {
  llvm::append_range(types, llvm::make_filter_range(values.getTypes(),
                                                    llvm::IsaPred<TensorType>));
}

LogicalResult scatter::verifyTensorsOrMemRefs(Operation *op) {
  if (llvm::any_of(op->getOperandTypes(), llvm::IsaPred<TensorType>) &&
      llvm::any_of(op->getOperandTypes(), llvm::IsaPred<BaseMemRefType>))
    return op->emitOpError("expected all tensors or all memrefs, but got both");
  return success();
}

LogicalResult scatter::verifyReductionType(Operation *op, Reduction reduction,
                                           Type elementType) {
  using R = Reduction;
  bool undefined =
      elementType.isInteger(1)
          ? llvm::is_contained({R::Sub, R::Div, R::Mean}, reduction)
          : isa<ComplexType>(elementType) &&
                llvm::is_contained({R::Div, R::Min, R::Max, R::Mean},
                                   reduction);
  if (undefined)
    return op->emitOpError()
           << "reduction '" << stringifyReduction(reduction)
           << "' is not defined for element type " << elementType;
  return success();
}
