//===- Emit.cpp - Turns expressions back into ops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Sweep.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Analysis/IndexStructure.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// Builds scalars at one insertion point. Integer arithmetic is done on
/// `index`, where no expression overflows.
class ScalarEmitter {
public:
  ScalarEmitter(OpBuilder &builder, Location loc)
      : builder(builder), loc(loc) {}

  void bind(const Atom *atom, Value value) { values[atom] = value; }

  Value emit(const Expr &expr, Type type) {
    if (const Atom *atom = expr.getAtom(); atom && atom->getType() == type)
      return emitAtom(*atom);
    Value index = emitIndex(expr);
    if (type.isIndex())
      return index;
    return retype(create<arith::IndexCastOp>(getSignless(type), index), type);
  }

  Value emitIndex(const Expr &expr) {
    Value sum = constant(expr.getOffset());
    for (auto [atom, factor] : expr.getTerms()) {
      Value term = create<arith::MulIOp>(
          toIndex(emitAtom(*atom)), constant(factor < 0 ? -factor : factor));
      sum = factor < 0 ? create<arith::SubIOp>(sum, term)
                       : create<arith::AddIOp>(term, sum);
    }
    return sum;
  }

private:
  template <typename OpTy, typename... Args>
  Value create(Args &&...args) {
    return builder.createOrFold<OpTy>(loc, std::forward<Args>(args)...);
  }

  Value constant(WideInt value) {
    return arith::ConstantIndexOp::create(builder, loc,
                                          static_cast<int64_t>(value));
  }

  Value retype(Value value, Type type) {
    return castSignedness(builder, loc, value, type);
  }

  Value toIndex(Value value) {
    Type type = value.getType(), index = builder.getIndexType();
    if (type == index)
      return value;
    value = retype(value, getSignless(type));
    return Interval::of(type).lo == 0
               ? create<arith::IndexCastUIOp>(index, value)
               : create<arith::IndexCastOp>(index, value);
  }

  Value emitAtom(const Atom &atom) {
    if (Value cached = values.lookup(&atom))
      return cached;
    Value value = buildAtom(atom);
    return values[&atom] = value;
  }

  Value buildAtom(const Atom &atom) {
    if (atom.kind == Atom::Computed) {
      Operation *model = atom.value.getDefiningOp();
      SmallVector<Value> operands;
      for (auto [operand, type] :
           llvm::zip_equal(atom.operands, model->getOperandTypes()))
        operands.push_back(emit(operand, type));
      Operation *copy = builder.clone(*model);
      copy->setOperands(operands);
      return copy->getResult(0);
    }

    SmallVector<Value> operands = llvm::map_to_vector(
        atom.operands, [&](const Expr &operand) { return emitIndex(operand); });
    switch (atom.kind) {
    case Atom::Scalar:
      return atom.value;
    case Atom::Size:
      return linalg::createOrFoldDimOp(builder, loc, atom.value, atom.number);
    case Atom::Element:
      return create<tensor::ExtractOp>(atom.value, operands);
    case Atom::Literal:
      return arith::ConstantOp::create(builder, loc,
                                       cast<TypedAttr>(atom.literal));
    case Atom::Min:
      return create<arith::MinSIOp>(operands[0], operands[1]);
    case Atom::Max:
      return create<arith::MaxSIOp>(operands[0], operands[1]);
    case Atom::Product:
      return llvm::accumulate(operands, constant(1), [&](Value lhs, Value rhs) {
        return create<arith::MulIOp>(lhs, rhs);
      });
    case Atom::FloorDiv:
    case Atom::Mod:
      return buildDivision(atom, operands[0], operands[1]);
    default:
      llvm_unreachable("a loop counter is bound before it is used");
    }
  }

  Value buildDivision(const Atom &atom, Value dividend, Value divisor) {
    // The divisor may be the size of an empty tensor, whose body never ran.
    if (!proveAtMost(1, atom.operands[1]))
      divisor = create<arith::MaxSIOp>(divisor, constant(1));
    Value quotient = proveAtMost(0, atom.operands[0])
                         ? create<arith::DivSIOp>(dividend, divisor)
                         : create<arith::FloorDivSIOp>(dividend, divisor);
    if (atom.kind == Atom::FloorDiv)
      return quotient;
    return create<arith::SubIOp>(dividend,
                                 create<arith::MulIOp>(quotient, divisor));
  }

  OpBuilder &builder;
  Location loc;
  DenseMap<const Atom *, Value> values;
};
} // namespace

Value Sweep::emitValue(const Expr &expr) {
  return ScalarEmitter(builder, loc).emitIndex(expr);
}

OpFoldResult Sweep::emit(const Expr &expr) {
  if (std::optional<int64_t> constant = expr.getConstant())
    return builder.getIndexAttr(*constant);
  return emitValue(expr);
}

SmallVector<OpFoldResult> Sweep::emitAll(ArrayRef<Expr> exprs) {
  return llvm::map_to_vector(exprs,
                             [&](const Expr &expr) { return emit(expr); });
}

static Expr getLoopSize(const Expr &counter) {
  return counter.getAtom()->operands[0];
}

/// The elements as a slice of their tensor, or null if they do not form one.
Value Sweep::emitSlice(const Atom &element, ArrayRef<Expr> counters) {
  SmallVector<Expr> offsets, sizes, strides;
  SmallVector<int64_t> shape;
  bool isWhole = counters.size() == element.operands.size();
  for (auto [dim, position] : llvm::enumerate(element.operands)) {
    std::optional<Stripe> stripe = matchStripe(position);
    if (!stripe || stripe->stride < 1 ||
        (stripe->loop && (counters.empty() ||
                          counters[0].getLoops() != loopBit(*stripe->loop))))
      return {};
    offsets.push_back(stripe->offset);
    strides.emplace_back(stripe->stride);
    sizes.push_back(stripe->loop ? getLoopSize(counters.consume_front()) : 1);
    if (stripe->loop)
      shape.push_back(
          sizes.back().getConstant().value_or(ShapedType::kDynamic));
    isWhole &= stripe->offset == 0 && stripe->stride == 1 &&
               sizes.back() ==
                   evaluator.getSize(element.value, static_cast<int64_t>(dim));
  }
  if (!counters.empty())
    return {};
  auto type = RankedTensorType::get(shape, element.getType());
  if (isWhole && type == element.value.getType())
    return element.value;
  return tensor::ExtractSliceOp::create(builder, loc, type, element.value,
                                        emitAll(offsets), emitAll(sizes),
                                        emitAll(strides));
}

Value Sweep::emitTensor(const Expr &element, ArrayRef<Expr> counters,
                        Type elementType, Value isUnused) {
  if (const Atom *atom = element.getAtom(); !isUnused && atom &&
                                            atom->kind == Atom::Element &&
                                            atom->getType() == elementType)
    if (Value slice = emitSlice(*atom, counters))
      return slice;

  SmallVector<OpFoldResult> sizes =
      emitAll(llvm::map_to_vector(counters, getLoopSize));
  Value whole = tensor::EmptyOp::create(builder, loc, sizes, elementType),
        init = whole;
  if (isUnused) {
    sizes[0] = builder.createOrFold<arith::SelectOp>(
        loc, isUnused, emitValue(0), emitValue(getLoopSize(counters[0])));
    init = buildCorner(builder, loc, whole, sizes);
  }
  auto buildBody = [&](OpBuilder &body, Location, ValueRange) {
    ScalarEmitter emitter(body, loc);
    for (auto [dim, counter] : llvm::enumerate(counters))
      emitter.bind(counter.getAtom(), linalg::IndexOp::create(body, loc, dim));
    linalg::YieldOp::create(body, loc, emitter.emit(element, elementType));
  };
  SmallVector<utils::IteratorType> iterators(counters.size(),
                                             utils::IteratorType::parallel);
  Value computed =
      linalg::GenericOp::create(
          builder, loc, init.getType(), ValueRange(), init,
          builder.getMultiDimIdentityMap(counters.size()), iterators, buildBody)
          .getResult(0);
  if (!isUnused)
    return computed;
  return tensor::InsertSliceOp::create(
      builder, loc, computed, whole,
      emitAll(SmallVector<Expr>(sizes.size(), 0)), sizes,
      emitAll(SmallVector<Expr>(sizes.size(), 1)));
}

SmallVector<int64_t> scatter::getShape(ArrayRef<Expr> sizes) {
  return llvm::map_to_vector(sizes, [](const Expr &size) {
    return size.getConstant().value_or(ShapedType::kDynamic);
  });
}

Value scatter::buildElementwise(
    OpBuilder &builder, Location loc, Value input, Value init,
    function_ref<Value(OpBuilder &, ValueRange)> buildElement) {
  int64_t rank = cast<ShapedType>(init.getType()).getRank();
  SmallVector<AffineMap> maps(2, builder.getMultiDimIdentityMap(rank));
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  auto buildBody = [&](OpBuilder &body, Location, ValueRange elements) {
    linalg::YieldOp::create(body, loc, buildElement(body, elements));
  };
  return linalg::GenericOp::create(builder, loc, init.getType(), input, init,
                                   maps, iterators, buildBody)
      .getResult(0);
}
