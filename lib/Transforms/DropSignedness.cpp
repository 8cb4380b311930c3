//===- DropSignedness.cpp - Make every integer type signless --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Transforms/Passes.h"
#include "llvm/ADT/TypeSwitch.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_DROPSIGNEDNESSPASS
#include "scatter/Transforms/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;

static Type getSignless(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth())
                 : type;
}

static Attribute getSignless(ElementsAttr elements) {
  Type type = getSignless(elements.getElementType());
  if (type == elements.getElementType())
    return elements;
  if (auto dense = dyn_cast<DenseElementsAttr>(elements))
    return dense.bitcast(type);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return DenseResourceElementsAttr::get(resource.getType().clone(type),
                                          resource.getRawHandle());
  return elements;
}

namespace {
struct DropSignednessPass
    : scatter::impl::DropSignednessPassBase<DropSignednessPass> {
  void runOnOperation() final {
    AttrTypeReplacer replacer;
    replacer.addReplacement([](IntegerType type) { return getSignless(type); });
    replacer.addReplacement([](ElementsAttr elements) {
      return std::make_pair(getSignless(elements), WalkResult::skip());
    });
    // An attribute such as `axis` keeps the type that its op declares.
    replacer.addReplacement([](IntegerAttr attr) {
      return std::make_pair(Attribute(attr), WalkResult::skip());
    });

    getOperation()->walk([](Operation *op) {
      TypeSwitch<Operation *>(op).Case<GenericOp, CheckOp, SortOp>([](auto op) {
        if (getElementTypeOrSelf(op->getOperand(0)).isUnsignedInteger())
          op.setIsUnsigned(true);
      });
    });
    replacer.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true,
                                          /*replaceLocs=*/false,
                                          /*replaceTypes=*/true);
    getOperation()->walk([](Operation *op) {
      if (isa<tensor::BitcastOp, UnrealizedConversionCastOp>(op) &&
          llvm::equal(op->getOperandTypes(), op->getResultTypes())) {
        op->replaceAllUsesWith(op->getOperands());
        op->erase();
      }
    });
  }
};
} // namespace
