//===- Elements.cpp - Evaluates the elements of tensors -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "scatter/Analysis/SymbolicEvaluator.h"
#include "scatter/IR/NamedOps.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// One iteration of the body of a linalg op or of `tensor.generate`.
struct SymbolicEvaluator::Body {
  Block *block;
  SmallVector<Expr> counters;
  DenseMap<Value, Expr> values;
};

Expr SymbolicEvaluator::evaluateInBody(Value value, Body &body) {
  if (value.getParentBlock() != body.block)
    return getScalar(value);
  if (auto cached = body.values.find(value); cached != body.values.end())
    return cached->second;
  Descent descent(depth);
  if (descent.isTooDeep())
    return Expr::unknown();

  Operation *op = value.getDefiningOp();
  auto linalgOp = dyn_cast<linalg::LinalgOp>(body.block->getParentOp());
  auto isLocalTensor = [&](Value operand) {
    return isa<ShapedType>(operand.getType()) &&
           operand.getParentBlock() == body.block;
  };
  Expr result = Expr::unknown();
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op)) {
    result = body.counters[index.getDim()];
  } else if (op) {
    if (llvm::none_of(op->getOperands(), isLocalTensor))
      result = evaluateScalarOp(
          op, [&](Value operand) { return evaluateInBody(operand, body); });
  } else if (unsigned number = cast<BlockArgument>(value).getArgNumber();
             !linalgOp) {
    result = body.counters[number];
  } else if (OpOperand &operand = linalgOp->getOpOperand(number);
             linalgOp.isScalar(&operand)) {
    result = getScalar(operand.get());
  } else {
    result =
        getElement(operand.get(),
                   llvm::map_to_vector(
                       linalgOp.getMatchingIndexingMap(&operand).getResults(),
                       [&](AffineExpr expr) {
                         return evaluateAffine(expr, body.counters);
                       }));
  }
  return body.values[value] = result;
}

Expr SymbolicEvaluator::evaluateLinalgOp(OpResult tensor,
                                         ArrayRef<Expr> position) {
  auto op = cast<linalg::LinalgOp>(tensor.getOwner());
  AffineMap map = op.getIndexingMapMatchingResult(tensor);
  if (!op.hasPureTensorSemantics() || !map.isPermutation())
    return Expr::unknown();
  Body body{op.getBlock(),
            applyPermutationMap(inversePermutation(map), position),
            DenseMap<Value, Expr>()};
  return evaluateInBody(
      body.block->getTerminator()->getOperand(tensor.getResultNumber()), body);
}

/// The position of `offset` in `sizes`, which hold `count` elements.
SmallVector<Expr> SymbolicEvaluator::unflatten(const Expr &offset,
                                               const Expr &count,
                                               ArrayRef<Expr> sizes) {
  const Atom *loop = offset.getAtom();
  SmallVector<Expr> shape =
      llvm::filter_to_vector(sizes, [](const Expr &size) { return size != 1; });
  if (loop && loop->kind == Atom::Loop && loop->operands[0] == count &&
      shape.size() > hints[loop->number].shape.size())
    hints[loop->number].shape = shape;
  return delinearize(offset, sizes);
}

Expr SymbolicEvaluator::evaluateReshape(OpResult tensor,
                                        ArrayRef<Expr> position) {
  Value source = tensor.getOwner()->getOperand(0);
  if (!isa<RankedTensorType>(source.getType()))
    return Expr::unknown();
  SmallVector<Expr> from = getSizes(source), to = getSizes(tensor), result;
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(tensor.getOwner())) {
    for (const ReassociationIndices &group : expand.getReassociationIndices())
      result.push_back(
          linearize(position.slice(group.front(), group.size()),
                    ArrayRef(to).slice(group.front(), group.size())));
  } else if (auto collapse =
                 dyn_cast<tensor::CollapseShapeOp>(tensor.getOwner());
             collapse && !to.empty()) {
    for (auto [dim, group] :
         llvm::enumerate(collapse.getReassociationIndices()))
      result.append(
          unflatten(position[dim], to[dim],
                    ArrayRef(from).slice(group.front(), group.size())));
  } else {
    result = unflatten(linearize(position, to), product(to), from);
  }
  return getElement(source, result);
}

Expr SymbolicEvaluator::evaluateProducer(OpResult tensor,
                                         ArrayRef<Expr> position) {
  if (DenseElementsAttr table; matchPattern(Value(tensor), m_Constant(&table)))
    return evaluateTable(tensor, table, position);
  return TypeSwitch<Operation *, Expr>(tensor.getOwner())
      .Case(
          [&](linalg::LinalgOp) { return evaluateLinalgOp(tensor, position); })
      .Case<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::ReshapeOp>(
          [&](Operation *) { return evaluateReshape(tensor, position); })
      .Case<tensor::CastOp, CheckOp>([&](Operation *op) {
        return getElement(op->getOperand(0), position);
      })
      .Case([&](tensor::SplatOp op) { return getScalar(Value(op.getInput())); })
      .Case([&](tensor::GenerateOp op) {
        Body body{&op.getBody().front(), llvm::to_vector(position),
                  DenseMap<Value, Expr>()};
        return evaluateInBody(body.block->getTerminator()->getOperand(0), body);
      })
      .Case([&](tensor::FromElementsOp op) {
        std::optional<int64_t> offset =
            linearize(position, getSizes(op)).getConstant();
        if (!offset || *offset < 0 || *offset >= op->getNumOperands())
          return Expr::unknown();
        return getScalar(op->getOperand(*offset));
      })
      .Case([&](tensor::ExtractSliceOp op) {
        SmallVector<Expr> source;
        llvm::SmallBitVector dropped = op.getDroppedDims();
        for (auto [dim, offset, stride] :
             llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides()))
          source.push_back(getScalar(offset) +
                           (dropped[dim] ? 0
                                         : product({position.consume_front(),
                                                    getScalar(stride)})));
        return getElement(op.getSource(), source);
      })
      .Case([&](tensor::ConcatOp op) {
        SmallVector<Expr> source(position);
        Expr &along = source[op.getDim()];
        for (Value input : op.getInputs()) {
          Expr size = getSize(input, static_cast<int64_t>(op.getDim()));
          if (proveLess(along, size))
            return getElement(input, source);
          if (!proveAtMost(size, along))
            break;
          along = along - size;
        }
        return Expr::unknown();
      })
      .Default([](Operation *) { return Expr::unknown(); });
}

Expr SymbolicEvaluator::getElement(Value tensor, ArrayRef<Expr> position) {
  auto type = dyn_cast<RankedTensorType>(tensor.getType());
  if (!type || llvm::any_of(position, std::mem_fn(&Expr::isUnknown)))
    return Expr::unknown();
  Atom element(Atom::Element, position, tensor);
  element.range = Interval::of(type.getElementType());
  LoopSet loops = 0;
  for (auto [index, size] :
       llvm::zip_equal(element.operands, type.getShape())) {
    if (size == 1)
      index = 0;
    loops |= index.getLoops();
  }

  llvm::FoldingSetNodeID key;
  element.Profile(key);
  if (auto cached = elements.find(key); cached != elements.end())
    return cached->second;
  Descent descent(depth);
  Expr computed = Expr::unknown();
  if (isa<OpResult>(tensor) && !descent.isTooDeep())
    computed = evaluateProducer(cast<OpResult>(tensor), element.operands);
  if (computed.isUnknown())
    return elements[key] = intern(element);

  // What reads a checked index must go on using the result of the check.
  auto check = tensor.getDefiningOp<CheckOp>();
  bool onlyMoves =
      computed.getAtom() && computed.getAtom()->kind == Atom::Element;
  if ((computed.isAffine() && computed.isShapeArithmetic()) ||
      (!check && (onlyMoves || computed.getLoops() != loops)))
    return elements[key] = computed;

  element.definition = computed;
  element.range = {std::max(element.range.lo, computed.getRange().lo),
                   std::min(element.range.hi, computed.getRange().hi)};
  if (check && !check.getClamp() && !check.getTuples()) {
    Expr size = getScalar(Value(check.getSizes().front()));
    bool isUnsigned =
        check.getIsUnsigned() || type.getElementType().isUnsignedInteger();
    if (isUnsigned == type.getElementType().isUnsignedInteger()) {
      element.lowest = check.getWrapNegative() && !isUnsigned ? size * -1 : 0;
      element.highest = size - 1;
    }
  }
  return elements[key] = intern(element);
}

SmallVector<Expr> SymbolicEvaluator::startLoops(ArrayRef<Expr> sizes) {
  elements.clear();
  hints.clear();
  SmallVector<Expr> counters;
  for (auto [number, size] : llvm::enumerate(sizes))
    counters.push_back(number < kMaxLoops
                           ? loop(static_cast<int64_t>(number), size)
                           : Expr::unknown());
  return counters;
}

Attribute SymbolicEvaluator::getSplatValue(Value tensor) {
  Expr element = getElement(tensor, startLoops(getSizes(tensor)));
  if (const Atom *atom = element.getAtom())
    return atom->literal;
  Type type = cast<ShapedType>(tensor.getType()).getElementType();
  std::optional<int64_t> constant = element.getConstant();
  return constant ? IntegerAttr::get(type, *constant) : nullptr;
}
