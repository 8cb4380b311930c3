//===- UpstreamOps.cpp - linalg and tensor ops as generics ----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Fuse.h"

#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

/// Clones the body of `op` at `point`, without `skipped`, and returns what
/// `wanted` became.
static Value cloneBody(Emitter &e, linalg::LinalgOp op, ValueRange point,
                       Value wanted, Operation *skipped = nullptr) {
  IRMapping mapping;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument argument = op.getMatchingBlockArgument(operand);
    Value value = operand->get();
    if (argument.use_empty() || (skipped && op.isDpsInit(operand)))
      continue;
    if (isa<TensorType>(value.getType()))
      value = e.read(
          value, *affine::expandAffineMap(
                     e, e.getLoc(), op.getMatchingIndexingMap(operand), point));
    mapping.map(argument,
                castSignedness(e, e.getLoc(), value, argument.getType()));
  }
  op.getBlock()->walk([&](linalg::IndexOp index) {
    mapping.map(index.getResult(), point[index.getDim()]);
  });
  for (Operation &inner : op.getBlock()->without_terminator()) {
    if (&inner == skipped || isa<linalg::IndexOp>(inner))
      continue;
    e.clone(inner, mapping)->walk([&](linalg::IndexOp index) {
      index.replaceAllUsesWith(point[index.getDim()]);
      index.erase();
    });
  }
  return mapping.lookupOrDefault(wanted);
}

/// Converts an op whose body ends in `yield combine(old, value)`.
static GenericOp convertReduction(Emitter &e, linalg::LinalgOp op,
                                  AffineMap outputMap, Value yielded) {
  OpOperand *init = op.getDpsInitOperand(0);
  BlockArgument old = op.getMatchingBlockArgument(init);
  Operation *combine = yielded.getDefiningOp();
  if (!old.hasOneUse() || !yielded.hasOneUse() || *old.user_begin() != combine)
    return nullptr;
  bool isUnsigned = isa<arith::MinUIOp, arith::MaxUIOp>(combine);
  std::optional<Reduction> reduction = matchReduction(combine, isUnsigned);
  if (!reduction || reduction == Reduction::Sub ||
      reduction == Reduction::Div || isNarrowType(old.getType()))
    return nullptr;

  SmallVector<Value> sizes;
  for (unsigned loop : llvm::seq(op.getNumLoops())) {
    Value operand;
    unsigned dim = 0;
    if (failed(op.mapIterationSpaceDimToOperandDim(loop, operand, dim)))
      return nullptr;
    sizes.push_back(e.dim(operand, dim));
  }
  SmallVector<int64_t> binding;
  for (unsigned dim : llvm::seq(outputMap.getNumResults()))
    binding.push_back(outputMap.getDimPosition(dim));
  Value value = combine->getOperand(combine->getOperand(0) == old);
  GenericOp generic =
      e.generic(*reduction, init->get(), sizes, binding, [&](ValueRange point) {
        return SmallVector<Value>{cloneBody(e, op, point, value, combine)};
      });
  generic.setIsUnsigned(isUnsigned);
  return generic;
}

static GenericOp convertLinalg(Emitter &e, linalg::LinalgOp op) {
  bool hasNestedLinalg = false;
  op.getBlock()->walk([&](linalg::LinalgOp) { hasNestedLinalg = true; });
  AffineMap outputMap = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  if (!op.hasPureTensorSemantics() || hasNestedLinalg ||
      !outputMap.isProjectedPermutation())
    return nullptr;
  Value yielded = op.getBlock()->getTerminator()->getOperand(0);
  if (!outputMap.isPermutation())
    return convertReduction(e, op, outputMap, yielded);
  return e.map(op.getDpsInits()[0], [&](ValueRange position) {
    SmallVector<Value> point(position.size());
    for (auto [dim, value] : llvm::enumerate(position))
      point[outputMap.getDimPosition(dim)] = value;
    return cloneBody(e, op, point, yielded);
  });
}

static GenericOp convertGenerate(Emitter &e, tensor::GenerateOp op) {
  Value dest = tensor::EmptyOp::create(e, op.getType(), op.getDynamicExtents());
  return e.map(dest, [&](ValueRange position) {
    Block &body = op.getBody().front();
    IRMapping mapping;
    mapping.map(body.getArguments(), position);
    for (Operation &inner : body.without_terminator())
      e.clone(inner, mapping);
    return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
  });
}

/// A splat constant would otherwise be stored in full in the binary.
static GenericOp convertSplatConstant(Emitter &e, arith::ConstantOp op) {
  constexpr int64_t minElements = 16;
  auto splat = dyn_cast<SplatElementsAttr>(op.getValue());
  if (!splat || splat.size() < minElements ||
      !splat.getElementType().isIntOrIndexOrFloat())
    return nullptr;
  if (Type type = getSignless(splat.getElementType());
      type != splat.getElementType())
    splat = cast<SplatElementsAttr>(splat.bitcast(type));
  return e.map(tensor::EmptyOp::create(e, op.getType(), ValueRange()),
               [&](ValueRange) {
                 return arith::ConstantOp::create(
                     e, cast<TypedAttr>(splat.getSplatValue<Attribute>()));
               });
}

/// `op` with only its result `number`. It reads the other destinations.
static linalg::GenericOp keepOneResult(linalg::GenericOp op, unsigned number) {
  OpBuilder b(op);
  OpOperand *own = op.getDpsInitOperand(number);
  SmallVector<OpOperand *> order;
  for (OpOperand &operand : op->getOpOperands())
    if (&operand != own)
      order.push_back(&operand);
  order.push_back(own);
  auto operands = llvm::map_to_vector(order, std::mem_fn(&OpOperand::get));
  auto maps = llvm::map_to_vector(order, [&](OpOperand *operand) {
    return op.getMatchingIndexingMap(operand);
  });
  auto single = linalg::GenericOp::create(
      b, op.getLoc(), own->get().getType(), ArrayRef(operands).drop_back(),
      own->get(), maps, op.getIteratorTypesArray(),
      [&](OpBuilder &inner, Location loc, ValueRange arguments) {
        IRMapping mapping;
        for (auto [operand, argument] : llvm::zip_equal(order, arguments))
          mapping.map(op.getMatchingBlockArgument(operand), argument);
        for (Operation &each : op.getBody()->without_terminator())
          inner.clone(each, mapping);
        linalg::YieldOp::create(
            inner, loc,
            mapping.lookupOrDefault(op.getMatchingYieldValue(own)->get()));
      });
  for (Operation &each :
       llvm::make_early_inc_range(llvm::reverse(*single.getBody())))
    if (isOpTriviallyDead(&each))
      each.erase();
  return single;
}

/// Gives each result an op of its own, which can be fused and scheduled. That
/// fails if a reduction reads what another has reached so far.
static void separateResults(linalg::GenericOp op) {
  if (!op.hasPureTensorSemantics() || !isMemoryEffectFree(op))
    return;
  SmallVector<linalg::GenericOp> singles;
  bool areCoupled = false;
  for (unsigned number : llvm::seq(op.getNumResults())) {
    linalg::GenericOp single = singles.emplace_back(keepOneResult(op, number));
    for (OpOperand *input :
         llvm::drop_begin(single.getDpsInputOperands(), op.getNumDpsInputs()))
      areCoupled |= single.payloadUsesValueFromOperand(input) &&
                    !single.getMatchingIndexingMap(input).isPermutation();
  }
  for (auto [result, single] : llvm::zip_equal(op.getResults(), singles)) {
    if (areCoupled) {
      single.erase();
      continue;
    }
    result.replaceAllUsesWith(single.getResult(0));
    convertToGeneric(single);
  }
  if (!areCoupled)
    op.erase();
}

void scatter::convertToGeneric(Operation *op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(op);
      generic && op->getNumResults() > 1)
    return separateResults(generic);
  if (op->getNumResults() != 1)
    return;
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (!type || type.getEncoding() || !isValueType(type.getElementType()) ||
      !isMemoryEffectFree(op))
    return;

  Emitter e(op);
  GenericOp generic =
      TypeSwitch<Operation *, GenericOp>(op)
          .Case([&](linalg::LinalgOp op) { return convertLinalg(e, op); })
          .Case([&](tensor::GenerateOp op) { return convertGenerate(e, op); })
          .Case(
              [&](arith::ConstantOp op) { return convertSplatConstant(e, op); })
          .Case([&](tensor::SplatOp op) {
            return e.map(tensor::EmptyOp::create(e, type, op.getDynamicSizes()),
                         [&](ValueRange) { return op.getInput(); });
          })
          .Default([](Operation *) { return nullptr; });
  if (!generic)
    return;
  op->replaceAllUsesWith(generic);
  op->erase();
}
