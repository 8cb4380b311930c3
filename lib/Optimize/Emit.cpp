//===- Emit.cpp - Turns expressions back into ops -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Builders/Emit.h"
#include "Sweep.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Analysis/IndexStructure.h"
#include "scatter/IR/ElementTypes.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// The values of expressions at one insertion point. Integer arithmetic is done
/// on `index`, where no expression overflows.
class ExprValues {
public:
  explicit ExprValues(Emitter &e) : e(e) {}

  void bind(const Atom *atom, Value value) { values[atom] = value; }

  Value get(const Expr &expr, Type type) {
    if (const Atom *atom = expr.getAtom(); atom && atom->getType() == type)
      return getAtom(*atom);
    return castSignedness(e, e.getLoc(), getIndex(expr).to(getSignless(type)),
                          type);
  }

  Val getIndex(const Expr &expr) {
    Val sum = e.index(static_cast<int64_t>(expr.getOffset()));
    for (auto [atom, factor] : expr.getTerms()) {
      Value value = getAtom(*atom);
      Type type = value.getType();
      Val term = e(castSignedness(e, e.getLoc(), value, getSignless(type)))
                     .toIndex(/*isUnsigned=*/Interval::of(type).lo == 0) *
                 static_cast<int64_t>(factor < 0 ? -factor : factor);
      sum = factor < 0 ? sum - term : term + sum;
    }
    return sum;
  }

private:
  Value getAtom(const Atom &atom) {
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
        operands.push_back(get(operand, type));
      Operation *copy = e.clone(*model);
      copy->setOperands(operands);
      return copy->getResult(0);
    }

    SmallVector<Value> operands =
        llvm::map_to_vector(atom.operands, [&](const Expr &each) -> Value {
          return getIndex(each);
        });
    switch (atom.kind) {
    case Atom::Scalar:
      return atom.value;
    case Atom::Size:
      return e.dim(atom.value, atom.number);
    case Atom::Element:
      return e.createOrFold<tensor::ExtractOp>(atom.value, operands);
    case Atom::Literal:
      return arith::ConstantOp::create(e, cast<TypedAttr>(atom.literal));
    case Atom::Min:
      return e(operands[0]).min(operands[1]);
    case Atom::Max:
      return e(operands[0]).max(operands[1]);
    case Atom::Product:
      return e.product(operands);
    case Atom::FloorDiv:
    case Atom::Mod:
      return buildDivision(atom, e(operands[0]), e(operands[1]));
    default:
      llvm_unreachable("a loop counter is bound before it is used");
    }
  }

  Value buildDivision(const Atom &atom, Val dividend, Val divisor) {
    // The divisor may be the size of an empty tensor, whose body never ran.
    if (!proveAtMost(1, atom.operands[1]))
      divisor = divisor.max(1);
    Val quotient =
        proveAtMost(0, atom.operands[0])
            ? dividend / divisor
            : e(e.createOrFold<arith::FloorDivSIOp>(dividend, divisor));
    return atom.kind == Atom::FloorDiv ? quotient
                                       : dividend - quotient * divisor;
  }

  Emitter &e;
  DenseMap<const Atom *, Value> values;
};
} // namespace

Value Sweep::emitValue(const Expr &expr) {
  Emitter e(loc, builder);
  return ExprValues(e).getIndex(expr);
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
    // Upstream may drop an earlier unit dimension instead, and swap two
    // strides.
    if (!stripe->loop && shape.size() >= 2)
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
  Emitter e(loc, builder);
  Value computed = buildElementwise(e, {}, init, [&](ValueRange) {
    ExprValues values(e);
    for (auto [dim, counter] : llvm::enumerate(counters))
      values.bind(counter.getAtom(), linalg::IndexOp::create(e, dim));
    return values.get(element, elementType);
  });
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
