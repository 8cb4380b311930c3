//===- ViewOps.cpp - Views of strided buffers -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ViewOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "scatter/IR/Addressing.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

#define GET_OP_CLASSES
#include "scatter/IR/ViewOps.cpp.inc"

void ScatterDialect::registerViewOps() {
  addOperations<
#define GET_OP_LIST
#include "scatter/IR/ViewOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// What each op yields
//===----------------------------------------------------------------------===//

template <typename OpTy>
static SmallVector<Quantity> getRequestedShape(OpTy op) {
  auto dynamic = op.getSizes().begin();
  return llvm::map_to_vector(op.getStaticSizes(), [&](int64_t size) {
    return ShapedType::isStatic(size) ? Quantity(size) : Quantity(*dynamic++);
  });
}

static ViewPlan planAlias(LayoutCalculator &calculator, const Layout &source,
                          ArrayRef<Quantity> shape) {
  SmallVector<Quantity> sizes = calculator.resolveShape(source, shape);
  auto [view, exists] = calculator.getView(source, sizes);
  calculator.require(exists,
                     "cannot view shape [] with strides [] as shape []: no "
                     "strides express it; use 'contiguous' first, or 'reshape'",
                     {source.sizes, source.strides, sizes});
  return {1, view};
}

static ViewPlan planAliasOrCopy(LayoutCalculator &calculator,
                                const Layout &view, Quantity exists) {
  Layout copy = calculator.getRowMajor(view.sizes, 0);
  return {exists, calculator.select(exists, view, copy)};
}

ViewPlan scatter::planView(Operation *op, LayoutCalculator &calculator) {
  Layout source =
      calculator.getLayout(cast<TypedValue<MemRefType>>(op->getOperand(0)));
  return TypeSwitch<Operation *, ViewPlan>(op)
      .Case([&](ViewOp view) {
        return planAlias(calculator, source, getRequestedShape(view));
      })
      .Case([&](ViewAsOp view) {
        return planAlias(calculator, source,
                         calculator.getSizes(view.getOther()));
      })
      .Case([&](TransposeOp transpose) {
        ArrayRef<int64_t> order = transpose.getPermutation();
        applyPermutationToVector(source.sizes, order);
        applyPermutationToVector(source.strides, order);
        source.rowMajor &= isIdentityPermutation(order);
        return ViewPlan{1, source};
      })
      .Case([&](ReshapeOp reshape) {
        auto [view, exists] = calculator.getView(
            source,
            calculator.resolveShape(source, getRequestedShape(reshape)));
        return planAliasOrCopy(calculator, view, exists);
      })
      .Case([&](ContiguousOp) {
        Layout dense = calculator.getRowMajor(source.sizes, source.offset);
        return planAliasOrCopy(calculator, dense,
                               calculator.isContiguous(source));
      });
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

/// The type that states all that is known of `layout`.
static MemRefType getPreciseType(const Layout &layout, MemRefType source) {
  auto toStatic = [](ArrayRef<Quantity> quantities) {
    return llvm::map_to_vector(quantities, std::mem_fn(&Quantity::orDynamic));
  };
  MemRefLayoutAttrInterface strided;
  if (!layout.rowMajor || !layout.offset.is(0))
    strided =
        StridedLayoutAttr::get(source.getContext(), layout.offset.orDynamic(),
                               toStatic(layout.strides));
  return MemRefType::get(toStatic(layout.sizes), source.getElementType(),
                         strided, source.getMemorySpace());
}

/// Whether all that `type` states follows from `layout`.
static bool describes(MemRefType type, const Layout &layout) {
  auto follows = [](int64_t stated, Quantity known) {
    return ShapedType::isDynamic(stated) || known.is(stated);
  };
  if (!llvm::equal(type.getShape(), layout.sizes, follows))
    return false;
  if (type.getLayout().isIdentity())
    return layout.offset.is(0) && LayoutCalculator().isContiguous(layout).is(1);
  auto [strides, offset] = type.getStridesAndOffset();
  // No step is taken along a dimension of size 1, so any stride will do.
  for (auto [stated, known, size] :
       llvm::zip_equal(strides, layout.strides, layout.sizes))
    if (!follows(stated, known) && !size.is(1))
      return false;
  return follows(offset, layout.offset);
}

static LogicalResult verifyResult(Operation *op) {
  LayoutCalculator calculator;
  Layout layout = planView(op, calculator).layout;
  if (!calculator.getError().empty())
    return op->emitOpError(calculator.getError());
  auto source = cast<MemRefType>(op->getOperand(0).getType());
  auto result = cast<MemRefType>(op->getResult(0).getType());
  if (describes(result, layout) &&
      result.getMemorySpace() == source.getMemorySpace())
    return success();
  return op->emitOpError() << "expected result type "
                           << getPreciseType(layout, source)
                           << " or a more dynamic one, but got " << result;
}

template <typename OpTy>
static LogicalResult verifyNewShape(OpTy op) {
  ArrayRef<int64_t> shape = op.getStaticSizes();
  if (failed(verifyListOfOperandsOrIntegers(op, "size", shape.size(), shape,
                                            op.getSizes())))
    return failure();
  return verifyResult(op);
}

LogicalResult ViewOp::verify() { return verifyNewShape(*this); }
LogicalResult ReshapeOp::verify() { return verifyNewShape(*this); }
LogicalResult ViewAsOp::verify() { return verifyResult(*this); }
LogicalResult ContiguousOp::verify() { return verifyResult(*this); }

LogicalResult TransposeOp::verify() {
  int64_t rank = getSource().getType().getRank();
  SmallVector<int64_t> sorted(getPermutation());
  llvm::sort(sorted);
  if (!llvm::equal(sorted, llvm::seq(rank)))
    return emitOpError() << "expected a permutation of the " << rank
                         << " dimensions of 'source', but got "
                         << formatShape(getPermutation());
  return verifyResult(*this);
}

//===----------------------------------------------------------------------===//
// Effects and folding
//===----------------------------------------------------------------------===//

static void addViewEffects(Operation *op, EffectList &effects) {
  LayoutCalculator calculator;
  if (!planView(op, calculator).aliases.is(1)) {
    addBufferEffect<MemoryEffects::Read>(effects, op->getOpOperand(0));
    // Not tied to the result, which alias analysis would then take as fresh.
    effects.emplace_back(MemoryEffects::Allocate::get());
  }
  if (calculator.mayFail())
    effects.emplace_back(MemoryEffects::Write::get(), ErrorResource::get());
}

void ViewOp::getEffects(EffectList &effects) { addViewEffects(*this, effects); }
void ViewAsOp::getEffects(EffectList &effects) {
  addViewEffects(*this, effects);
}
void TransposeOp::getEffects(EffectList &) {}
void ReshapeOp::getEffects(EffectList &effects) {
  addViewEffects(*this, effects);
}
void ContiguousOp::getEffects(EffectList &effects) {
  addViewEffects(*this, effects);
}

OpFoldResult IsContiguousOp::fold(FoldAdaptor) {
  if (getSource().getDefiningOp<ContiguousOp>())
    return BoolAttr::get(getContext(), true);
  LayoutCalculator calculator;
  Quantity answer = calculator.isContiguous(calculator.getLayout(getSource()));
  if (answer.constant)
    return BoolAttr::get(getContext(), answer.is(1));
  // The operand of a cast may have a more telling type.
  auto castOp = getSource().getDefiningOp<memref::CastOp>();
  if (!castOp || !memref::CastOp::canFoldIntoConsumerOp(castOp))
    return {};
  getSourceMutable().assign(castOp.getSource());
  return getResult();
}
