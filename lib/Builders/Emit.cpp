//===- Emit.cpp - Loops and arithmetic, tersely ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Emit.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;
using Predicate = arith::CmpIPredicate;

//===----------------------------------------------------------------------===//
// Val
//===----------------------------------------------------------------------===//

template <typename OpTy, typename... Leading>
Val Val::emit(Term rhs, Leading... leading) const {
  Emitter &e = *emitter;
  Value right = rhs.value ? e.broadcastLike(rhs.value, getType())
                          : e.constant(getType(), rhs.literal);
  Value left = e.broadcastLike(*this, right.getType());
  return e(e.createOrFold<OpTy>(leading..., left, right));
}

template <typename IntegerOp, typename FloatOp, typename ComplexOp>
Val Val::emitByType(Term rhs) const {
  Type type = getElementTypeOrSelf(getType());
  if (type.isIntOrIndex())
    return emit<IntegerOp>(rhs);
  return isa<FloatType>(type) ? emit<FloatOp>(rhs) : emit<ComplexOp>(rhs);
}

Val Val::operator+(Term rhs) const {
  return emitByType<arith::AddIOp, arith::AddFOp, complex::AddOp>(rhs);
}
Val Val::operator-(Term rhs) const {
  return emitByType<arith::SubIOp, arith::SubFOp, complex::SubOp>(rhs);
}
Val Val::operator*(Term rhs) const {
  return emitByType<arith::MulIOp, arith::MulFOp, complex::MulOp>(rhs);
}
Val Val::operator/(Term rhs) const {
  return emitByType<arith::DivSIOp, arith::DivFOp, complex::DivOp>(rhs);
}
Val Val::operator%(Term rhs) const { return emit<arith::RemSIOp>(rhs); }
Val Val::operator&(Term rhs) const { return emit<arith::AndIOp>(rhs); }
Val Val::operator|(Term rhs) const { return emit<arith::OrIOp>(rhs); }
Val Val::operator<<(Term rhs) const { return emit<arith::ShLIOp>(rhs); }
Val Val::operator>>(Term rhs) const { return emit<arith::ShRSIOp>(rhs); }
Val Val::operator~() const { return emit<arith::XOrIOp>(-1); }
Val Val::min(Term rhs) const { return emit<arith::MinSIOp>(rhs); }
Val Val::max(Term rhs) const { return emit<arith::MaxSIOp>(rhs); }
Val Val::ceilDiv(Term rhs) const { return (*this + rhs - 1) / rhs; }

Val Val::operator-() const {
  Emitter &e = *emitter;
  if (isa<ComplexType>(getType()))
    return e(complex::NegOp::create(e, *this));
  return getType().isIntOrIndex() ? *this * -1
                                  : e(arith::NegFOp::create(e, *this));
}

Val Val::conj() const {
  Emitter &e = *emitter;
  return isa<ComplexType>(getType()) ? e(complex::ConjOp::create(e, *this))
                                     : *this;
}

Val Val::operator<(Term rhs) const {
  return emit<arith::CmpIOp>(rhs, Predicate::slt);
}
Val Val::operator<=(Term rhs) const {
  return emit<arith::CmpIOp>(rhs, Predicate::sle);
}
Val Val::operator>(Term rhs) const {
  return emit<arith::CmpIOp>(rhs, Predicate::sgt);
}
Val Val::operator>=(Term rhs) const {
  return emit<arith::CmpIOp>(rhs, Predicate::sge);
}
Val Val::eq(Term rhs) const {
  if (isa<ComplexType>(getType()))
    return emit<complex::EqualOp>(rhs);
  if (isa<FloatType>(getElementTypeOrSelf(getType())))
    return emit<arith::CmpFOp>(rhs, arith::CmpFPredicate::OEQ);
  return emit<arith::CmpIOp>(rhs, Predicate::eq);
}
Val Val::ne(Term rhs) const { return emit<arith::CmpIOp>(rhs, Predicate::ne); }
Val Val::below(Term rhs) const {
  return emit<arith::CmpIOp>(rhs, Predicate::ult);
}

Val Val::select(Term onTrue, Term onFalse) const {
  Emitter &e = *emitter;
  Val first = onTrue.value
                  ? e(onTrue.value)
                  : e.constant(onFalse.value.getType(), onTrue.literal);
  return e.broadcastLike(first, getType())
      .emit<arith::SelectOp>(onFalse, Value(*this));
}

Val Val::to(Type elementType, bool isUnsigned) const {
  Emitter &e = *emitter;
  Type source = getElementTypeOrSelf(getType());
  if (source == elementType)
    return *this;
  auto vector = dyn_cast<VectorType>(getType());
  Type target = vector ? vector.clone(elementType) : elementType;
  Value value = *this;
  if (source.isIndex() || elementType.isIndex())
    return e(isUnsigned ? e.createOrFold<arith::IndexCastUIOp>(target, value)
                        : e.createOrFold<arith::IndexCastOp>(target, value));
  if (elementType.getIntOrFloatBitWidth() < source.getIntOrFloatBitWidth())
    return e(e.createOrFold<arith::TruncIOp>(target, value));
  return e(isUnsigned ? e.createOrFold<arith::ExtUIOp>(target, value)
                      : e.createOrFold<arith::ExtSIOp>(target, value));
}

Val Val::toIndex(bool isUnsigned) const {
  return to(emitter->getIndexType(), isUnsigned);
}

//===----------------------------------------------------------------------===//
// Values and memory
//===----------------------------------------------------------------------===//

Val Emitter::constant(Type type, int64_t value) {
  Type element = getElementTypeOrSelf(type);
  auto real = static_cast<double>(value);
  if (auto pair = dyn_cast<ComplexType>(type)) {
    Type part = pair.getElementType();
    return {*this,
            complex::ConstantOp::create(*this, type,
                                        getArrayAttr({getFloatAttr(part, real),
                                                      getFloatAttr(part, 0)}))};
  }
  unsigned width = element.isIndex() ? IndexType::kInternalStorageBitWidth
                                     : element.getIntOrFloatBitWidth();
  TypedAttr attr =
      isa<FloatType>(element)
          ? TypedAttr(getFloatAttr(element, real))
          : getIntegerAttr(element, APInt(width, value, /*isSigned=*/true,
                                          /*implicitTrunc=*/true));
  if (auto vector = dyn_cast<VectorType>(type))
    attr = DenseElementsAttr::get(vector, attr);
  return {*this, arith::ConstantOp::create(*this, attr)};
}

Value Emitter::zerosLike(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  if (!type)
    return constant(value.getType(), 0);
  return buildFill(*this, getMixedShape(*this, value),
                   constant(type.getElementType(), 0));
}

Val Emitter::size(OpFoldResult size) {
  return {*this, getValueOrCreateConstantIndexOp(*this, getLoc(), size)};
}

Val Emitter::broadcastLike(Value value, Type like) {
  auto vector = dyn_cast<VectorType>(like);
  if (!vector || isa<VectorType>(value.getType()))
    return {*this, value};
  return {*this, createOrFold<vector::BroadcastOp>(
                     vector.clone(value.getType()), value)};
}

Val Emitter::dim(Value shaped, int64_t dim) {
  // Upstream folds the size of a subview, but not of this.
  if (auto view = shaped.getDefiningOp<memref::ReinterpretCastOp>();
      view && view.isDynamicSize(dim))
    return (*this)(view.getDynamicSize(dim));
  return {*this, linalg::createOrFoldDimOp(*this, getLoc(), shaped, dim)};
}

SmallVector<Value> Emitter::dims(Value shaped) {
  SmallVector<Value> sizes;
  for (int64_t i : llvm::seq(cast<ShapedType>(shaped.getType()).getRank()))
    sizes.push_back(dim(shaped, i));
  return sizes;
}

Val Emitter::product(ValueRange factors) {
  Val result = index(1);
  for (Value factor : factors)
    result = result * factor;
  return result;
}

Val Emitter::linearize(ValueRange position, ValueRange sizes) {
  if (position.empty())
    return index(0);
  Val flat(*this, position.front());
  for (auto [at, size] : llvm::drop_begin(llvm::zip_equal(position, sizes)))
    flat = flat * size + at;
  return flat;
}

SmallVector<Value> Emitter::delinearize(Value flat, ValueRange sizes) {
  SmallVector<Value> position(sizes.size(), flat);
  for (size_t dim = sizes.size(); dim > 1; --dim) {
    Val rest(*this, position[dim - 1]);
    position[dim - 1] = rest % sizes[dim - 1];
    position[dim - 2] = rest / sizes[dim - 1];
  }
  return position;
}

Val Emitter::read(Value shaped, ValueRange position) {
  Value element =
      isa<TensorType>(shaped.getType())
          ? Value(tensor::ExtractOp::create(*this, shaped, position))
          : memref::LoadOp::create(*this, shaped, position);
  return {*this, castSignedness(*this, getLoc(), element,
                                getSignless(element.getType()))};
}

/// `value` with the signedness of the elements of `shaped`.
static Value asElementOf(Emitter &e, Value value, Value shaped) {
  return castSignedness(e, e.getLoc(), value, getElementTypeOrSelf(shaped));
}

void Emitter::store(Value value, Value buffer, ValueRange position) {
  memref::StoreOp::create(*this, asElementOf(*this, value, buffer), buffer,
                          position);
}

Value Emitter::write(Value value, Value tensor, ValueRange position) {
  return tensor::InsertOp::create(*this, asElementOf(*this, value, tensor),
                                  tensor, position);
}

Block *scatter::getStackBlock(Block *block) {
  // A sequential loop has the trait, but its lowering does not free the stack.
  auto isScope = [](Operation *op) {
    return op->hasTrait<OpTrait::IsIsolatedFromAbove>() ||
           (op->hasTrait<OpTrait::AutomaticAllocationScope>() &&
            !isa<scf::ForOp, affine::AffineForOp>(op));
  };
  Region *region = block->getParent();
  while (!isScope(region->getParentOp()) && region->getParentRegion())
    region = region->getParentRegion();
  return &region->front();
}

Value Emitter::stackBuffer(ArrayRef<int64_t> shape, Type elementType) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(getStackBlock(getInsertionBlock()));
  return memref::AllocaOp::create(*this, MemRefType::get(shape, elementType));
}

//===----------------------------------------------------------------------===//
// Control flow
//===----------------------------------------------------------------------===//

void Emitter::loop(Term begin, Term end, function_ref<void(Val)> body) {
  loop(begin, end, 1, body);
}

void Emitter::loop(Term begin, Term end, Term step,
                   function_ref<void(Val)> body) {
  fold(begin, end, step, {}, [&](Val iv, ValueRange) {
    body(iv);
    return SmallVector<Value>();
  });
}

SmallVector<Value>
Emitter::fold(Term begin, Term end, Term step, ValueRange initial,
              function_ref<SmallVector<Value>(Val, ValueRange)> body) {
  Value lower = materialize(begin), upper = materialize(end);
  auto loop =
      scf::ForOp::create(*this, lower, upper, materialize(step), initial,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  SmallVector<Value> carried =
      body({*this, loop.getInductionVar()}, loop.getRegionIterArgs());
  scf::YieldOp::create(*this, carried);
  return loop.getResults();
}

void Emitter::loopNest(ValueRange sizes, function_ref<void(ValueRange)> body) {
  InsertionGuard guard(*this);
  SmallVector<Value> position;
  for (Value size : sizes) {
    Value zero = index(0);
    auto loop = scf::ForOp::create(*this, zero, size, index(1));
    position.push_back(loop.getInductionVar());
    setInsertionPointToStart(loop.getBody());
  }
  body(position);
}

SmallVector<Value> Emitter::foldNest(
    ValueRange sizes, ValueRange initial,
    function_ref<SmallVector<Value>(ValueRange, ValueRange)> body) {
  if (sizes.empty())
    return body({}, initial);
  return fold(0, sizes.front(), 1, initial, [&](Val at, ValueRange outer) {
    return foldNest(sizes.drop_front(), outer,
                    [&](ValueRange rest, ValueRange carried) {
                      SmallVector<Value> position = {at};
                      llvm::append_range(position, rest);
                      return body(position, carried);
                    });
  });
}

SmallVector<Value>
Emitter::updateIf(Value condition, ValueRange values,
                  function_ref<SmallVector<Value>()> update) {
  if (matchPattern(condition, m_One()))
    return update();
  return scf::IfOp::create(
             *this, condition,
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, update());
             },
             [&](OpBuilder &, Location) {
               scf::YieldOp::create(*this, values);
             })
      .getResults();
}

void Emitter::when(Value condition, function_ref<void()> onTrue,
                   function_ref<void()> onFalse) {
  if (matchPattern(condition, m_One()))
    return onTrue();
  if (matchPattern(condition, m_Zero()))
    return onFalse ? onFalse() : void();
  auto branch = scf::IfOp::create(*this, condition, bool(onFalse));
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  onTrue();
  if (!onFalse)
    return;
  setInsertionPointToStart(branch.elseBlock());
  onFalse();
}

Val Emitter::choose(Value condition, function_ref<Value()> onTrue,
                    function_ref<Value()> onFalse) {
  auto yielding = [this](function_ref<Value()> body) {
    return [this, body](OpBuilder &, Location) {
      scf::YieldOp::create(*this, body());
    };
  };
  return {*this, scf::IfOp::create(*this, condition, yielding(onTrue),
                                   yielding(onFalse))
                     .getResult(0)};
}

//===----------------------------------------------------------------------===//
// Scatter ops
//===----------------------------------------------------------------------===//

void Emitter::require(Value condition, ErrorKind kind, const Twine &message,
                      ValueRange args) {
  if (!matchPattern(condition, m_One()))
    RequireOp::create(*this, condition, kind, message.str(), args);
}

GenericOp Emitter::map(Value dest, function_ref<Value(ValueRange)> element) {
  return GenericOp::create(*this, dest,
                           [&](OpBuilder &, Location, ValueRange position) {
                             return asElementOf(*this, element(position), dest);
                           });
}

GenericOp Emitter::generic(Reduction reduction, Value dest, ValueRange sizes,
                           ArrayRef<int64_t> binding,
                           function_ref<SmallVector<Value>(ValueRange)> update,
                           Region *combiner) {
  return GenericOp::create(
      *this, reduction, dest, sizes, binding,
      [&](OpBuilder &, Location, ValueRange point) {
        SmallVector<Value> values = update(point);
        YieldOp::create(*this, asElementOf(*this, values.front(), dest),
                        ValueRange(values).drop_front(), combiner);
      });
}

Val Emitter::reduce(Reduction reduction, Value initial, ValueRange sizes,
                    function_ref<Value(ValueRange)> element, bool onBuffer) {
  // Not every compiler of linalg takes a tensor of `index`.
  Type type = initial.getType(),
       stored = type.isIndex() && !onBuffer ? getI64Type() : type;
  Value cell;
  if (onBuffer) {
    cell = stackBuffer({}, type);
    store(initial, cell);
  } else {
    cell = map(tensor::EmptyOp::create(*this, ArrayRef<int64_t>(), stored),
               [&](ValueRange) { return (*this)(initial).to(stored); })
               .getResult(0);
  }
  GenericOp op = generic(reduction, cell, sizes, {}, [&](ValueRange point) {
    return SmallVector<Value>{(*this)(element(point)).to(stored)};
  });
  return read(onBuffer ? cell : op.getResult(0)).to(type);
}

std::string scatter::formatPlaceholders(size_t count) {
  return "[" + llvm::join(SmallVector<StringRef>(count, "{}"), ", ") + "]";
}
