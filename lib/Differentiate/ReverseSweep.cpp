//===- ReverseSweep.cpp - Reverse-mode differentiation of a block ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReverseSweep.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/NamedOps.h"

using namespace mlir;
using namespace mlir::scatter;

bool scatter::isDifferentiable(Type type) {
  return isa<FloatType, ComplexType>(getElementTypeOrSelf(type));
}

void scatter::requireSize(Emitter &e, const Twine &what, int64_t dim,
                          OpFoldResult expected, OpFoldResult actual,
                          bool orMore) {
  if (isEqualConstantIntOrValue(expected, actual))
    return;
  Val wanted = e.size(expected), given = e.size(actual);
  e.require(orMore ? wanted <= given : wanted.eq(given), ErrorKind::Shape,
            "expected " + what + " of size " + (orMore ? "at least " : "") +
                "{} in dimension " + Twine(dim) + ", but got {}",
            {wanted, given});
}

LogicalResult scatter::refuseToDifferentiate(Operation *op,
                                             const Twine &reason) {
  return op->emitError() << "cannot differentiate '" << op->getName()
                         << "': " << reason;
}

ReverseSweep::ReverseSweep(Emitter &emitter, ArrayRef<Operation *> forward,
                           ValueRange sources)
    : e(emitter), forward(forward), active(llvm::from_range, sources) {
  for (Operation *op : forward)
    if (!op->hasAttr("scatter.detach") && usesActiveValue(op))
      for (Value result : op->getResults())
        if (isDifferentiable(result.getType()))
          active.insert(result);
}

bool ReverseSweep::usesActiveValue(Operation *op) const {
  return op
      ->walk([&](Operation *nested) {
        bool uses = llvm::any_of(nested->getOperands(),
                                 [&](Value value) { return isActive(value); });
        return uses ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

void ReverseSweep::accumulate(Value value, function_ref<Value()> build) {
  if (!isActive(value))
    return;
  Value term = build();
  if (!term)
    return;
  Value total = getCotangent(value);
  if (!isa<TensorType>(value.getType())) {
    cotangents[value] = total ? e(total) + term : term;
    return;
  }
  if (total)
    term = buildElementwise(e, {total, term},
                            [&](ValueRange x) { return e(x[0]) + x[1]; });
  cotangents[value] = castTo(e, e.getLoc(), term, value.getType());
}

template <typename... Types>
static bool involves(Operation *op) {
  return llvm::any_of(op->getOperandTypes(), llvm::IsaPred<Types...>) ||
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<Types...>);
}

LogicalResult ReverseSweep::differentiate(Operation *op) {
  if (involves<UnrankedTensorType>(op))
    return refuseToDifferentiate(
        op, "a tensor is unranked; run scatter-infer-shapes first");
  if (isa<IndexedOpInterface, WindowOp>(op)) {
    if (isNarrowType(getElementTypeOrSelf(op->getResult(0))))
      return refuseToDifferentiate(
          op, "floats of 8 bits or fewer can only be moved, not summed");
    return differentiateIndexedOp(op, *this);
  }
  if (isa<linalg::LinalgOp>(op))
    return differentiateLinalgOp(op, *this);
  if (involves<ShapedType>(op))
    return differentiateTensorOp(op, *this);
  return differentiateScalarOp(op, *this);
}

LogicalResult ReverseSweep::run() {
  for (Operation *op : llvm::reverse(forward)) {
    // A value that passed through memory would lose its gradient unnoticed.
    auto touchesMemory = [](Operation *nested) {
      return involves<BaseMemRefType>(nested) ? WalkResult::interrupt()
                                              : WalkResult::advance();
    };
    if (usesActiveValue(op) && op->walk(touchesMemory).wasInterrupted())
      return refuseToDifferentiate(op, "gradients do not pass through memrefs");

    if (llvm::none_of(op->getResults(), [&](Value result) {
          return cotangents.contains(result);
        }))
      continue;
    e.setLoc(op->getLoc());
    if (failed(differentiate(op)))
      return failure();
  }
  return success();
}
