//===- LinalgRules.cpp - Derivatives of element-wise ops and sums ---------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "ReverseSweep.h"

#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace mlir::scatter;

/// Whether the body adds to `init`, and uses it for nothing else.
static bool isSummedInto(linalg::LinalgOp op, OpOperand &init) {
  BlockArgument old = op.getMatchingBlockArgument(&init);
  Operation *combiner = op.getMatchingYieldValue(&init)->get().getDefiningOp();
  return isa_and_present<arith::AddFOp, complex::AddOp>(combiner) &&
         combiner->hasOneUse() && old.hasOneUse() &&
         *old.user_begin() == combiner;
}

/// Whether each point of the loops has its own element of `operand`.
static bool isOneToOne(linalg::LinalgOp op, OpOperand &operand) {
  return op.getMatchingIndexingMap(&operand).isPermutation();
}

static LogicalResult checkSupported(linalg::LinalgOp op, ReverseSweep &sweep) {
  SetVector<Value> captured;
  getUsedValuesDefinedAbove(op->getRegions(), captured);
  if (llvm::any_of(captured, [&](Value v) { return sweep.isActive(v); }))
    return refuseToDifferentiate(
        op, "its body uses a value that needs a gradient and is no operand");
  for (OpOperand &init : op.getDpsInitsMutable())
    if (!isOneToOne(op, init) && !isSummedInto(op, init))
      return refuseToDifferentiate(op, "it has a reduction that is no sum");
  for (OpOperand &operand : op->getOpOperands())
    if ((sweep.isActive(operand.get()) || op.isDpsInit(&operand)) &&
        !op.getMatchingIndexingMap(&operand).isProjectedPermutation(
            /*allowZeroInResults=*/!op.isDpsInit(&operand)))
      return refuseToDifferentiate(
          op, "an indexing map does more than permute and broadcast");
  return success();
}

/// Replays the body of `op` on `elements`, one for each operand, and returns
/// the cotangent of the element of `operand`, given those of the results.
static FailureOr<Value> differentiateBody(Emitter &e, linalg::LinalgOp op,
                                          OpOperand &operand,
                                          ValueRange elements,
                                          ValueRange cotangents) {
  IRMapping mapping;
  mapping.map(op.getBlock()->getArguments(), elements);
  SmallVector<Operation *> replay;
  for (Operation &bodyOp : op.getBlock()->without_terminator())
    replay.push_back(e.clone(bodyOp, mapping));

  Value source = elements[operand.getOperandNumber()];
  ReverseSweep sweep(e, replay, source);
  for (auto [yielded, cotangent] : llvm::zip_equal(
           op.getBlock()->getTerminator()->getOperands(), cotangents))
    sweep.accumulate(mapping.lookupOrDefault(yielded),
                     [g = cotangent] { return g; });
  if (failed(sweep.run()))
    return failure();
  Value result = sweep.getCotangent(source);
  return result ? result : e.zerosLike(source);
}

/// Runs the loops of `op` again, summing over those that `operand` lacks.
static FailureOr<Value> buildGradient(Emitter &e, linalg::LinalgOp op,
                                      OpOperand &operand,
                                      ValueRange cotangents) {
  SmallVector<Value> inputs(op->getOperands());
  llvm::append_range(inputs, cotangents);
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (OpOperand &init : op.getDpsInitsMutable())
    maps.push_back(op.getMatchingIndexingMap(&init));
  AffineMap own = op.getMatchingIndexingMap(&operand);
  maps.push_back(own);
  auto iterators =
      llvm::map_to_vector(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
        return own.isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                         : utils::IteratorType::reduction;
      });

  bool isScalar = op.isScalar(&operand), sums = !own.isPermutation();
  MixedShape shape = isScalar ? MixedShape() : getMixedShape(e, operand.get());
  Type type = getElementTypeOrSelf(operand.get());
  Value init = sums ? buildFill(e, shape, e.constant(type, 0))
                    : tensor::EmptyOp::create(e, shape, type).getResult();
  FailureOr<Value> term;
  auto buildBody = [&](OpBuilder &, Location, ValueRange args) {
    term =
        differentiateBody(e, op, operand, args.take_front(op->getNumOperands()),
                          args.drop_front(op->getNumOperands()).drop_back());
    if (succeeded(term))
      linalg::YieldOp::create(e, sums ? e(args.back()) + *term : *term);
  };
  Value gradient = linalg::GenericOp::create(e, init.getType(), inputs, init,
                                             maps, iterators, buildBody)
                       .getResult(0);
  if (failed(term))
    return failure();
  if (isScalar)
    return tensor::ExtractOp::create(e, gradient, ValueRange()).getResult();
  return gradient;
}

LogicalResult scatter::differentiateLinalgOp(Operation *operation,
                                             ReverseSweep &sweep) {
  auto op = cast<linalg::LinalgOp>(operation);
  if (failed(checkSupported(op, sweep)))
    return failure();
  Emitter &e = sweep.e;
  SmallVector<Value> cotangents;
  for (Value result : op->getResults()) {
    Value g = sweep.getCotangent(result);
    cotangents.push_back(g ? g : e.zerosLike(result));
  }

  for (OpOperand &operand : op->getOpOperands()) {
    if (!sweep.isActive(operand.get()) ||
        !op.payloadUsesValueFromOperand(&operand))
      continue;
    FailureOr<Value> gradient;
    if (op.isDpsInit(&operand) && isSummedInto(op, operand))
      gradient = cotangents[op.getTiedOpResult(&operand).getResultNumber()];
    else
      gradient = buildGradient(e, op, operand, cotangents);
    if (failed(gradient))
      return failure();
    sweep.accumulate(operand.get(), [&] { return *gradient; });
  }
  return success();
}
