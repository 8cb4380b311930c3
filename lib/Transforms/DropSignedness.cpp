//===- DropSignedness.cpp - Make integer types signless -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/ElementTypes.h"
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

static Attribute getSignlessElements(ElementsAttr elements) {
  Type type = getSignless(elements.getElementType());
  if (type == elements.getElementType())
    return elements;
  if (auto dense = dyn_cast<DenseElementsAttr>(elements))
    return dense.bitcast(type);
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return DenseResourceElementsAttr::get(resource.getType().clone(type),
                                          resource.getRawHandle());
  if (auto sparse = dyn_cast<SparseElementsAttr>(elements))
    return SparseElementsAttr::get(sparse.getType().clone(type),
                                   sparse.getIndices(),
                                   sparse.getValues().bitcast(type));
  return elements;
}

/// Whether `op` is known to do the same to signless integers.
static bool ignoresSignedness(Operation *op) {
  if (isNamedOp(op))
    return false;
  static constexpr StringRef dialects[] = {
      "affine", "arith",  "bufferization", "builtin", "cf",    "func",
      "linalg", "memref", "scatter",       "scf",     "tensor"};
  return llvm::is_contained(dialects, op->getName().getDialectNamespace());
}

namespace {
class SignednessDropper {
public:
  SignednessDropper() {
    replacer.addReplacement(
        [](Type type) -> AttrTypeReplacer::ReplaceFnResult<Type> {
          if (isa<FunctionType, RankedTensorType, UnrankedTensorType,
                  BaseMemRefType, VectorType>(type))
            return std::nullopt;
          return std::make_pair(getSignless(type), WalkResult::skip());
        });
    // An attribute such as `axis` keeps the type that its op declares.
    replacer.addReplacement([](Attribute attr) {
      if (auto elements = dyn_cast<ElementsAttr>(attr))
        attr = getSignlessElements(elements);
      return std::make_pair(attr, isa<TypeAttr>(attr) ? WalkResult::advance()
                                                      : WalkResult::skip());
    });
  }

  /// Whether every op under `root` would keep its meaning.
  bool canDrop(Operation *root);
  void drop(Operation *root);

private:
  bool hasSignedness(Operation *op);

  AttrTypeReplacer replacer;
};
} // namespace

bool SignednessDropper::hasSignedness(Operation *op) {
  auto changes = [&](Type type) { return replacer.replace(type) != type; };
  for (Region &region : op->getRegions())
    for (Block &block : region)
      if (llvm::any_of(block.getArgumentTypes(), changes))
        return true;
  return llvm::any_of(op->getOperandTypes(), changes) ||
         llvm::any_of(op->getResultTypes(), changes);
}

bool SignednessDropper::canDrop(Operation *root) {
  // An op that holds a region or names a symbol may depend on the types there.
  auto mayNotice = [&](Operation *op) {
    return hasSignedness(op) || op->getNumRegions() != 0 ||
           op->getAttrDictionary()
               .walk([](SymbolRefAttr) { return WalkResult::interrupt(); })
               .wasInterrupted();
  };
  return !root->walk([&](Operation *op) {
                return ignoresSignedness(op) || !mayNotice(op)
                           ? WalkResult::advance()
                           : WalkResult::interrupt();
              })
              .wasInterrupted();
}

void SignednessDropper::drop(Operation *root) {
  root->walk([&](Operation *op) {
    if (!ignoresSignedness(op))
      return;
    replacer.replaceElementsIn(op, /*replaceAttrs=*/false,
                               /*replaceLocs=*/false, /*replaceTypes=*/true);
    for (StringAttr name : op->getName().getAttributeNames())
      if (Attribute attr = op->getAttr(name))
        if (Attribute signless = replacer.replace(attr); signless != attr)
          op->setAttr(name, signless);
  });
}

/// Whether `op` casts one value, and changes at most its signedness.
static bool isSignednessCast(Operation *op) {
  if (!isa<tensor::BitcastOp, UnrealizedConversionCastOp>(op) ||
      op->getNumOperands() != 1 || op->getNumResults() != 1)
    return false;
  auto strip = [](Type type) -> Type {
    auto shaped = dyn_cast<ShapedType>(type);
    return shaped ? shaped.clone(getSignless(shaped.getElementType()))
                  : getSignless(type);
  };
  return strip(op->getOperand(0).getType()) ==
         strip(op->getResult(0).getType());
}

/// Removes `cast` if it changes nothing. On tensors it otherwise becomes a map,
/// since upstream bufferizes neither kind of cast.
static void lowerCast(Operation *cast) {
  Value value = cast->getOperand(0);
  Type type = cast->getResult(0).getType();
  if (value.getType() != type) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    if (!tensor)
      return;
    ImplicitLocOpBuilder b(cast->getLoc(), cast);
    Type element = tensor.getElementType();
    Value init =
        tensor::EmptyOp::create(b, tensor::getMixedSizes(b, b.getLoc(), value),
                                element, tensor.getEncoding());
    auto convert = [&](OpBuilder &body, Location loc, ValueRange elements) {
      linalg::YieldOp::create(body, loc,
                              castSignedness(body, loc, elements[0], element));
    };
    value = linalg::MapOp::create(b, value, init, convert)->getResult(0);
  }
  cast->getResult(0).replaceAllUsesWith(value);
  cast->erase();
}

namespace {
struct DropSignednessPass
    : scatter::impl::DropSignednessPassBase<DropSignednessPass> {
  using Base::Base;

  void runOnOperation() final {
    Operation *root = getOperation();
    root->walk([](Operation *op) {
      TypeSwitch<Operation *>(op).Case<GenericOp, CheckOp, SortOp>([](auto op) {
        if (getElementTypeOrSelf(op->getOperand(0)).isUnsignedInteger())
          op.setIsUnsigned(true);
      });
    });
    // The callers of a lone function are out of sight.
    SignednessDropper dropper;
    if (!keepTypes && isa<ModuleOp>(root) && dropper.canDrop(root))
      dropper.drop(root);
    root->walk([](Operation *op) {
      if (isSignednessCast(op))
        lowerCast(op);
    });
  }
};
} // namespace
