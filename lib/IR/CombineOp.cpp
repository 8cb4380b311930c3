//===- CombineOp.cpp - scatter.combine ------------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Destinations.h"
#include "Patterns.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/Overlap.h"

using namespace mlir;
using namespace mlir::scatter;

static OperandTypes getPartTypes(CombineOp op, unsigned number) {
  return {cast<ShapedType>(op.getData()[number].getType()),
          op.getIndices().getType(),
          cast<ShapedType>(op.getUpdates()[number].getType())};
}

static FailureOr<Addressing> getAddressing(CombineOp op, unsigned number,
                                           Addressing::ErrorFn emitError = {}) {
  return Addressing::forForm(op.getForm(), getPartTypes(op, number),
                             op.getAxis(), /*isScatter=*/true, emitError);
}

static LogicalResult verifyPart(CombineOp op, unsigned number) {
  OperandTypes types = getPartTypes(op, number);
  Type element = types.data.getElementType();
  if (types.values.getElementType() != element)
    return op.emitOpError()
           << "expected updates of " << element << ", but got " << types.values;
  if (failed(verifyCompatibleShape(types.data, getPartTypes(op, 0).data)))
    return op.emitOpError() << "expected destinations of one shape, but got "
                            << TypeRange(op.getData());
  auto emitError = [&] { return op.emitOpError(); };
  FailureOr<Addressing> addressing = getAddressing(op, number, emitError);
  if (failed(addressing) ||
      failed(verifyReductionType(op, Reduction::Custom, element)))
    return failure();
  if (addressing->depth != getAddressing(op, 0)->depth)
    return op.emitOpError("expected updates of one rank");
  return addressing->verify(types, "updates", emitError);
}

LogicalResult CombineOp::verify() {
  if (getNumOperands() < 3 || getNumOperands() % 2 == 0)
    return emitOpError("expected one or more destinations, each with updates");
  for (Type type : getOperandTypes())
    if (!cast<ShapedType>(type).hasRank())
      return emitOpError() << "expected ranked operands, but got " << type;
  if (ShapedType indices = getIndices().getType();
      getForm() == Form::Rows && indices.getRank() != 1)
    return emitOpError() << "expected 'indices' of rank 1, but got shape "
                         << formatShape(indices.getShape());
  for (unsigned number : llvm::seq<unsigned>(getData().size()))
    if (failed(verifyPart(*this, number)))
      return failure();
  return success(succeeded(verifyTensorsOrMemRefs(*this)) &&
                 succeeded(verifyDestinations(*this)));
}

LogicalResult CombineOp::verifyRegions() {
  return verifyCombiner(*this, getCombiner(), getData());
}

LogicalResult CombineOp::inferReturnTypes(MLIRContext *,
                                          std::optional<Location>,
                                          Adaptor adaptor,
                                          SmallVectorImpl<Type> &types) {
  ValueRange operands = adaptor.getOperands();
  appendTensorTypes(operands.take_back(operands.size() / 2), types);
  return success();
}

LogicalResult
CombineOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  return reifyInitShapes(*this, builder, shapes);
}

void CombineOp::getEffects(EffectList &effects) {
  auto mayRaise = [&](unsigned number) {
    OperandTypes types = getPartTypes(*this, number);
    FailureOr<Addressing> addressing = getAddressing(*this, number);
    return failed(addressing) || !addressing->isProvenBy(types) ||
           addressing->mayRaiseIndexError(types.data, getBounds()) ||
           (getData().size() > 1 && !types.data.hasStaticShape());
  };
  addEffects(*this, /*readsInits=*/true,
             llvm::any_of(llvm::seq<unsigned>(getData().size()), mayRaise),
             effects);
}

Speculation::Speculatability CombineOp::getSpeculatability() {
  bool promises = getBounds() == Bounds::Assume || getUnique() || getSorted();
  return promises || !isMemoryEffectFree(*this)
             ? Speculation::NotSpeculatable
             : Speculation::RecursivelySpeculatable;
}

ScatterOpInterface CombineOp::buildPart(OpBuilder &builder, unsigned number,
                                        Reduction reduction) {
  ScatterOpInterface part =
      createScatter(builder, getLoc(), getForm(),
                    {getUpdates()[number], getIndices(), getData()[number]},
                    getAxis(), reduction);
  if (getBounds() != part.getBounds())
    part.setBounds(getBounds());
  if (getWrapNegative() != part.getWrapNegative())
    part.setWrapNegative(getWrapNegative());
  part.setUnique(getUnique());
  part.setSorted(getSorted());
  part.setSchedule(getSchedule());
  return part;
}

void CombineOp::buildSameShapeChecks(OpBuilder &builder) {
  for (Value other : getData().drop_front())
    buildSameShapeCheck(builder, getLoc(), getData().front(), other, "data");
}

/// The reduction that result `number` is of its own two arguments.
static std::optional<Reduction> findReduction(CombineOp op, unsigned number) {
  Block *body = op.getBody();
  Value old = body->getArgument(number),
        update = body->getArgument(op.getData().size() + number),
        result = body->back().getOperand(number);
  if (result == update)
    return Reduction::None;
  Operation *step = result.getDefiningOp();
  if (!step)
    return std::nullopt;
  std::optional<Reduction> reduction = matchReduction(
      step, getElementTypeOrSelf(op.getData()[number]).isUnsignedInteger());
  auto takes = [&](Value lhs, Value rhs) {
    return llvm::equal(step->getOperands(), std::array{lhs, rhs});
  };
  bool commutes = reduction != Reduction::Sub && reduction != Reduction::Div;
  return takes(old, update) || (commutes && takes(update, old)) ? reduction
                                                                : std::nullopt;
}

FailureOr<SmallVector<Value>> scatter::buildKnownReductions(OpBuilder &builder,
                                                            CombineOp op) {
  SmallVector<Reduction> reductions;
  for (unsigned number : llvm::seq<unsigned>(op.getData().size())) {
    std::optional<Reduction> reduction = findReduction(op, number);
    if (!reduction)
      return failure();
    reductions.push_back(*reduction);
  }
  op.buildSameShapeChecks(builder);
  SmallVector<Value> results;
  for (auto [number, reduction] : llvm::enumerate(reductions))
    llvm::append_range(results,
                       op.buildPart(builder, number, reduction)->getResults());
  return results;
}

static LogicalResult useKnownReductions(CombineOp op,
                                        PatternRewriter &rewriter) {
  // On memrefs, one scatter could write what the next reads, or fails on.
  if (op.getNumResults() == 0 && op.getData().size() > 1)
    return rewriter.notifyMatchFailure(op, "it writes several buffers");
  FailureOr<SmallVector<Value>> results = buildKnownReductions(rewriter, op);
  if (failed(results))
    return rewriter.notifyMatchFailure(op, "a result is no known reduction");
  rewriter.replaceOp(op, *results);
  return success();
}

void CombineOp::getCanonicalizationPatterns(RewritePatternSet &set,
                                            MLIRContext *) {
  set.add(useKnownReductions).add(patterns::reuseEqual<CombineOp>);
}
