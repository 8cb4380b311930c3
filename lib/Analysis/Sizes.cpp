//===- Sizes.cpp - Evaluates the sizes of tensors -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Analysis/SymbolicEvaluator.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// An operand of the producer of `shaped` with the same shape, or null.
static Value getShapeSource(Value shaped) {
  Operation *op = shaped.getDefiningOp();
  Value source;
  if (auto destinationOp =
          dyn_cast_if_present<DestinationStyleOpInterface>(op)) {
    if (isa<TensorType>(shaped.getType()))
      source = destinationOp.getTiedOpOperand(cast<OpResult>(shaped))->get();
  } else if (isa_and_present<CheckOp, PlannedOp, tensor::CastOp,
                             tensor::BitcastOp>(op)) {
    source = op->getOperand(0);
  }
  return source && isa<RankedTensorType>(source.getType()) ? source : nullptr;
}

std::optional<Expr> SymbolicEvaluator::evaluateSize(Value shaped, int64_t dim) {
  Descent descent(depth);
  if (!shaped.getDefiningOp() || descent.isTooDeep())
    return std::nullopt;
  unsigned dynamicIndex =
      cast<ShapedType>(shaped.getType()).getDynamicDimIndex(dim);
  return TypeSwitch<Operation *, std::optional<Expr>>(shaped.getDefiningOp())
      .Case<tensor::EmptyOp, tensor::SplatOp>([&](auto op) {
        return getScalar(Value(op.getDynamicSizes()[dynamicIndex]));
      })
      .Case([&](tensor::GenerateOp op) {
        return getScalar(Value(op.getDynamicExtents()[dynamicIndex]));
      })
      .Case([&](tensor::ExtractSliceOp op) {
        llvm::SmallBitVector kept = op.getDroppedDims().flip();
        return getScalar(
            op.getMixedSizes()[*std::next(kept.set_bits_begin(), dim)]);
      })
      .Case([&](tensor::ExpandShapeOp op) {
        return getScalar(op.getMixedOutputShape()[dim]);
      })
      .Case([&](tensor::CollapseShapeOp op) {
        return product(llvm::map_to_vector(
            op.getReassociationIndices()[dim],
            [&](int64_t part) { return getSize(op.getSrc(), part); }));
      })
      .Case([&](tensor::ReshapeOp op) {
        return getElement(op.getShape(), Expr(dim));
      })
      .Case([&](tensor::ConcatOp op) {
        if (static_cast<int64_t>(op.getDim()) != dim)
          return getSize(op.getInputs().front(), dim);
        Expr total = 0;
        for (Value input : op.getInputs())
          total = total + getSize(input, dim);
        return total;
      })
      .Default([](Operation *) { return std::nullopt; });
}

Expr SymbolicEvaluator::getSize(Value shaped, int64_t dim) {
  // A chain of updates may be very long, so this is a loop, and the whole
  // chain learns the answer.
  SmallVector<Value> chain;
  std::optional<Expr> size;
  while (!size) {
    if (auto type = cast<ShapedType>(shaped.getType());
        !type.isDynamicDim(dim)) {
      size = type.getDimSize(dim);
    } else if (auto cached = sizes.find({shaped, dim}); cached != sizes.end()) {
      size = cached->second;
    } else if (chain.push_back(shaped); Value source = getShapeSource(shaped)) {
      shaped = source;
    } else if (size = evaluateSize(shaped, dim);
               !size || !size->isShapeArithmetic() || size->getRange().hi < 0) {
      Atom atom(Atom::Size, {}, shaped, dim);
      atom.range = {0, kMaxDimSize};
      size = intern(atom);
    }
  }
  for (Value link : chain)
    sizes[{link, dim}] = *size;
  return *size;
}

SmallVector<Expr> SymbolicEvaluator::getSizes(Value shaped) {
  return llvm::map_to_vector(
      llvm::seq(cast<ShapedType>(shaped.getType()).getRank()),
      [&](int64_t dim) { return getSize(shaped, dim); });
}

void SymbolicEvaluator::assume(Value condition) {
  Descent descent(depth);
  if (auto both = condition.getDefiningOp<arith::AndIOp>();
      both && !descent.isTooDeep())
    for (Value part : both.getOperands())
      if (getScalar(part) != 1)
        assume(part);
  scalars[condition] = 1;

  auto equality = condition.getDefiningOp<arith::CmpIOp>();
  if (!equality || equality.getPredicate() != arith::CmpIPredicate::eq)
    return;
  auto substitute = [&](Value unknown, Value known) {
    const Atom *size = getScalar(unknown).getAtom();
    Expr value = getScalar(known);
    if (!size || size->kind != Atom::Size || !proveAtMost(0, value))
      return false;
    scalars[unknown] = sizes[{size->value, size->number}] = value;
    return true;
  };
  if (!substitute(equality.getRhs(), equality.getLhs()))
    substitute(equality.getLhs(), equality.getRhs());
}
