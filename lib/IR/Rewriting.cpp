//===- Rewriting.cpp - What rewrites of named ops share -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/Rewriting.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace mlir::scatter;

Form scatter::getForm(IndexedOpInterface op) {
  if (isa<NdOp, GatherNdOp>(op))
    return Form::Nd;
  return isa<RowsOp, GatherRowsOp>(op) ? Form::Rows : Form::Elements;
}

bool scatter::isRewritable(IndexedOpInterface op) {
  if (!llvm::all_of(op->getOperandTypes(), llvm::IsaPred<RankedTensorType>))
    return false;
  FailureOr<Addressing> addressing = op.getAddressing();
  if (failed(addressing) ||
      (!addressing->scalarValues &&
       op.getValues().getType().getRank() != addressing->numLoops) ||
      (addressing->tuples &&
       op.getIndices().getType().getShape().back() != addressing->depth))
    return false;
  auto mayHold = [&](DimConstraint constraint) {
    return evaluateConstraint(op, constraint) != false;
  };
  return llvm::all_of(addressing->getIndicesConstraints(), mayHold) &&
         llvm::all_of(addressing->getValuesConstraints(), mayHold);
}

bool scatter::mayDivideByZero(IndexedOpInterface op) {
  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  return scatter && scatter.getReduction() == Reduction::Div &&
         op.getData().getType().getElementType().isIntOrIndex();
}

bool scatter::hasArg(IndexedOpInterface op) {
  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  return scatter && scatter.getArg();
}

Value scatter::stripChecks(Value indices) {
  while (auto check = indices.getDefiningOp<CheckOp>())
    indices = check.getIndices();
  return indices;
}

bool scatter::haveSameIndices(IndexedOpInterface lhs, IndexedOpInterface rhs) {
  return stripChecks(lhs.getIndices()) == stripChecks(rhs.getIndices()) &&
         lhs.getWrapNegative() == rhs.getWrapNegative() &&
         getCheckedBounds(lhs) == getCheckedBounds(rhs);
}

bool scatter::reachSamePlaces(IndexedOpInterface lhs, IndexedOpInterface rhs) {
  return getForm(lhs) == getForm(rhs) && haveSameIndices(lhs, rhs) &&
         isRewritable(lhs) && isRewritable(rhs) &&
         lhs.getAddressing()->binding == rhs.getAddressing()->binding;
}

Value scatter::hoistChecks(OpBuilder &builder, IndexedOpInterface op,
                           SizeFn getSize) {
  builder.setInsertionPoint(op);
  buildShapeChecks(builder, op, getSize);
  return buildIndexCheck(builder, op);
}

template <typename ScatterTy, typename GatherTy>
static Operation *createOneOf(OpBuilder &builder, IndexedOpInterface op,
                              Value updates, Value indices, Value data,
                              int64_t axis, Bounds bounds) {
  auto like = dyn_cast<ScatterOpInterface>(*op);
  if (!like)
    return GatherTy::create(builder, op.getLoc(), data, indices, axis, bounds,
                            op.getWrapNegative());
  return ScatterTy::create(
      builder, op.getLoc(), updates, indices, data, like.getArg(), axis,
      like.getReduction(), bounds, op.getWrapNegative(), like.getIncludeSelf(),
      like.getUnique(), like.getSorted(), like.getReassoc(),
      like.getAccumulateF32(), like.getSchedule());
}

IndexedOpInterface scatter::createLike(OpBuilder &builder,
                                       IndexedOpInterface op, Form form,
                                       Value updates, Value indices, Value data,
                                       int64_t axis, Bounds bounds) {
  auto *create = createOneOf<RowsOp, GatherRowsOp>;
  if (form != Form::Rows)
    create = form == Form::Nd ? createOneOf<NdOp, GatherNdOp>
                              : createOneOf<ElementsOp, GatherElementsOp>;
  Operation *created =
      create(builder, op, updates, indices, data, axis, bounds);
  created->setDiscardableAttrs(op->getDiscardableAttrDictionary());
  return cast<IndexedOpInterface>(created);
}

ScatterOpInterface scatter::createScatter(OpBuilder &builder, Location loc,
                                          Form form, ValueRange operands,
                                          int64_t axis, Reduction reduction) {
  // Without inference, which would abort on operands that do not fit.
  SmallVector<Type> types;
  appendTensorTypes(operands.back(), types);
  auto create = [&](auto op) -> ScatterOpInterface {
    return decltype(op)::create(builder, loc, types, operands[0], operands[1],
                                operands[2], /*arg=*/Value(), axis, reduction);
  };
  if (form == Form::Nd)
    return create(NdOp());
  return form == Form::Rows ? create(RowsOp()) : create(ElementsOp());
}

Attribute scatter::getFillValue(Value tensor) {
  if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)))
    return splat.getSplatValue<Attribute>();
  auto fill = tensor.getDefiningOp<linalg::FillOp>();
  TypedAttr value;
  if (fill && matchPattern(fill.value(), m_Constant(&value)) &&
      value.getType() == getElementTypeOrSelf(tensor))
    return value;
  return {};
}

DenseElementsAttr scatter::getConstantTensor(Value tensor) {
  if (DenseElementsAttr constant; matchPattern(tensor, m_Constant(&constant)))
    return constant;
  auto type = cast<ShapedType>(tensor.getType());
  Attribute value = getFillValue(tensor);
  return value && type.hasStaticShape() ? DenseElementsAttr::get(type, value)
                                        : nullptr;
}

static bool isIdentity(Reduction reduction, const APFloat &update) {
  switch (reduction) {
  case Reduction::Add:
    return update.isNegZero();
  case Reduction::Sub:
    return update.isPosZero();
  case Reduction::Mul:
  case Reduction::Div:
    return update.isExactlyValue(1.0);
  case Reduction::Min:
    return update.isPosInfinity();
  case Reduction::Max:
    return update.isNegInfinity();
  default:
    return false;
  }
}

static bool isIdentity(Reduction reduction, const APInt &update,
                       bool isUnsigned) {
  switch (reduction) {
  case Reduction::Add:
  case Reduction::Sub:
    return update.isZero();
  case Reduction::Mul:
  case Reduction::Div:
    return update.isOne();
  case Reduction::Min:
    return isUnsigned ? update.isMaxValue() : update.isMaxSignedValue();
  case Reduction::Max:
    return isUnsigned ? update.isZero() : update.isMinSignedValue();
  default:
    return false;
  }
}

bool scatter::isIdentityUpdate(Reduction reduction, Attribute update) {
  if (auto real = dyn_cast_if_present<FloatAttr>(update))
    return isIdentity(reduction, real.getValue());
  auto integer = dyn_cast_if_present<IntegerAttr>(update);
  return integer && isIdentity(reduction, integer.getValue(),
                               integer.getType().isUnsignedInteger() ||
                                   integer.getType().isInteger(1));
}
