//===- GradientBuilder.cpp - Shorthand for gradient rules -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "GradientBuilder.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/NamedOps.h"

using namespace mlir;
using namespace mlir::scatter;

MapInput::MapInput(Value tensor)
    : tensor(tensor), loops(llvm::to_vector(llvm::seq(
                          cast<ShapedType>(tensor.getType()).getRank()))) {}

//===----------------------------------------------------------------------===//
// Scalars
//===----------------------------------------------------------------------===//

template <typename FloatOp, typename ComplexOp, typename... Rest>
static Value createForType(GradientBuilder &b, Value first, Rest... rest) {
  if (isa<ComplexType>(first.getType()))
    return ComplexOp::create(b, first, rest...);
  return FloatOp::create(b, first, rest...);
}

Value GradientBuilder::constant(Type type, double number) {
  if (auto complexType = dyn_cast<ComplexType>(type)) {
    Type part = complexType.getElementType();
    return complex::ConstantOp::create(
        *this, type,
        getArrayAttr({getFloatAttr(part, number), getFloatAttr(part, 0)}));
  }
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(*this, getFloatAttr(type, number));
  return arith::ConstantOp::create(
      *this, getIntegerAttr(type, static_cast<int64_t>(number)));
}

Value GradientBuilder::add(Value lhs, Value rhs) {
  return createForType<arith::AddFOp, complex::AddOp>(*this, lhs, rhs);
}

Value GradientBuilder::subtract(Value lhs, Value rhs) {
  return createForType<arith::SubFOp, complex::SubOp>(*this, lhs, rhs);
}

Value GradientBuilder::multiply(Value lhs, Value rhs) {
  return createForType<arith::MulFOp, complex::MulOp>(*this, lhs, rhs);
}

Value GradientBuilder::divide(Value lhs, Value rhs) {
  return createForType<arith::DivFOp, complex::DivOp>(*this, lhs, rhs);
}

Value GradientBuilder::negate(Value value) {
  return createForType<arith::NegFOp, complex::NegOp>(*this, value);
}

Value GradientBuilder::conjugate(Value value) {
  if (!isa<ComplexType>(value.getType()))
    return value;
  return complex::ConjOp::create(*this, value);
}

Value GradientBuilder::equal(Value lhs, Value rhs) {
  if (isa<ComplexType>(lhs.getType()))
    return complex::EqualOp::create(*this, lhs, rhs);
  if (isa<FloatType>(lhs.getType()))
    return arith::CmpFOp::create(*this, arith::CmpFPredicate::OEQ, lhs, rhs);
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, lhs, rhs);
}

Value GradientBuilder::is(Value value, double number) {
  return equal(value, constant(value.getType(), number));
}

Value GradientBuilder::select(Value condition, Value lhs, Value rhs) {
  return arith::SelectOp::create(*this, condition, lhs, rhs);
}

Value GradientBuilder::mask(Value condition, Value value) {
  return select(condition, value, zerosLike(value));
}

//===----------------------------------------------------------------------===//
// Tensors
//===----------------------------------------------------------------------===//

MixedShape GradientBuilder::getShape(Value tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor);
}

Value GradientBuilder::fill(const MixedShape &shape, Type elementType,
                            double number) {
  Value empty = tensor::EmptyOp::create(*this, shape, elementType);
  return linalg::FillOp::create(*this, constant(elementType, number), empty)
      .getResult(0);
}

Value GradientBuilder::zerosLike(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return constant(value.getType(), 0);
  return fill(getShape(value), type.getElementType(), 0);
}

Value GradientBuilder::map(const MixedShape &shape, Type elementType,
                           ArrayRef<MapInput> inputs, ElementFn element) {
  AffineMap identity = getMultiDimIdentityMap(shape.size());
  SmallVector<Value> tensors;
  SmallVector<AffineMap> maps;
  for (const MapInput &input : inputs) {
    tensors.push_back(input.tensor);
    maps.push_back(AffineMap::getMultiDimMapWithTargets(
        shape.size(), llvm::to_vector_of<unsigned>(input.loops), getContext()));
  }
  maps.push_back(identity);
  Value empty = tensor::EmptyOp::create(*this, shape, elementType);
  SmallVector<utils::IteratorType> iterators(shape.size(),
                                             utils::IteratorType::parallel);
  return linalg::GenericOp::create(
             *this, empty.getType(), tensors, empty, maps, iterators,
             [&](OpBuilder &, Location, ValueRange args) {
               linalg::YieldOp::create(*this, element(args.drop_back()));
             })
      .getResult(0);
}

Value GradientBuilder::map(ArrayRef<MapInput> inputs, ElementFn element) {
  Value first = inputs.front().tensor;
  return map(getShape(first), getElementTypeOrSelf(first), inputs, element);
}

Value GradientBuilder::sum(Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  Value zero = fill({}, type.getElementType(), 0);
  return linalg::ReduceOp::create(
             *this, tensor, zero, llvm::to_vector(llvm::seq(type.getRank())),
             [&](OpBuilder &, Location, ValueRange args) {
               linalg::YieldOp::create(*this, add(args[1], args[0]));
             })
      .getResult(0);
}

Value GradientBuilder::castTo(Type type, Value tensor) {
  if (tensor.getType() == type)
    return tensor;
  return tensor::CastOp::create(*this, type, tensor);
}

void GradientBuilder::requireSize(const Twine &what, int64_t dim,
                                  OpFoldResult expected, OpFoldResult actual,
                                  bool orMore) {
  if (isEqualConstantIntOrValue(expected, actual))
    return;
  SmallVector<Value> sizes =
      getValueOrCreateConstantIndexOp(*this, getLoc(), {expected, actual});
  Value holds = createOrFold<arith::CmpIOp>(orMore ? arith::CmpIPredicate::sle
                                                   : arith::CmpIPredicate::eq,
                                            sizes[0], sizes[1]);
  std::string message =
      ("expected " + what + " of size " + (orMore ? "at least " : "") +
       "{} in dimension " + Twine(dim) + ", but got {}")
          .str();
  RequireOp::create(*this, holds, ErrorKind::Shape, message, sizes);
}
