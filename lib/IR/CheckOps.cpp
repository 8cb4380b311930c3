//===- CheckOps.cpp - scatter.extent, scatter.check and scatter.require ---===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Destinations.h"
#include "Patterns.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"
#include "scatter/IR/NamedOps.h"

using namespace mlir;
using namespace mlir::scatter;

void ExtentOp::getEffects(EffectList &effects) {
  addBufferEffect<MemoryEffects::Read>(effects, getIndicesMutable());
}

Speculation::Speculatability ExtentOp::getSpeculatability() {
  return speculateIf(isMemoryEffectFree(*this));
}

OpFoldResult ExtentOp::fold(FoldAdaptor adaptor) {
  auto indices =
      dyn_cast_if_present<DenseIntElementsAttr>(adaptor.getIndices());
  if (!indices)
    return {};
  constexpr uint64_t kLargest = std::numeric_limits<int64_t>::max() - 1;
  bool isUnsigned = indices.getElementType().isUnsignedInteger();
  int64_t extent = 0;
  for (const APInt &index : indices) {
    if (isUnsigned || index.isNonNegative())
      extent = std::max(
          extent, static_cast<int64_t>(index.getLimitedValue(kLargest)) + 1);
    if (indices.isSplat())
      break;
  }
  return IntegerAttr::get(getType(), extent);
}

LogicalResult CheckOp::inferReturnTypes(MLIRContext *, std::optional<Location>,
                                        Adaptor adaptor,
                                        SmallVectorImpl<Type> &types) {
  appendTensorTypes(adaptor.getOperands().take_front(), types);
  return success();
}

LogicalResult CheckOp::verify() {
  ShapedType indices = getIndices().getType();
  if (!indices.hasRank() || (getTuples() && indices.getRank() == 0))
    return emitOpError() << "expected ranked 'indices', with a last dimension "
                            "for tuples, but got "
                         << indices;
  int64_t expected = getTuples() ? indices.getShape().back() : 1;
  int64_t actual = static_cast<int64_t>(getSizes().size());
  if (ShapedType::isStatic(expected) && actual != expected)
    return emitOpError() << "expected " << expected << " sizes, but got "
                         << actual;
  std::optional<AffineMap> position = getPosition();
  if (position && (position->getNumDims() != indices.getRank() ||
                   position->getNumSymbols() != 0))
    return emitOpError() << "expected a 'position' of " << indices.getRank()
                         << " dimensions and no symbols, but got "
                         << getPositionAttr();
  return success();
}

SmallVector<Value> CheckOp::buildReportedPosition(OpBuilder &builder,
                                                  ValueRange actual) {
  if (!getPosition())
    return actual;
  return llvm::map_to_vector(getPosition()->getResults(), [&](AffineExpr expr) {
    return affine::expandAffineExpr(builder, getLoc(), expr, actual, {});
  });
}

LogicalResult CheckOp::canonicalize(CheckOp op, PatternRewriter &rewriter) {
  if (!llvm::is_contained(op.getIndices().getType().getShape(), 0))
    return patterns::reuseEqualOp(op, rewriter);
  rewriter.replaceOp(op, op->getOperands().take_front(op->getNumResults()));
  return success();
}

void CheckOp::getEffects(EffectList &effects) {
  addBufferEffect<MemoryEffects::Read>(effects, getIndicesMutable());
  effects.emplace_back(MemoryEffects::Write::get(), ErrorResource::get());
}

LogicalResult RequireOp::verify() {
  size_t expected = getMessage().count("{}") + getMessage().count("{u}");
  if (getArgs().size() != expected)
    return emitOpError() << "expected " << expected
                         << " arguments for the message, but got "
                         << getArgs().size();
  return success();
}

void RequireOp::getEffects(EffectList &effects) {
  effects.emplace_back(MemoryEffects::Write::get(), ErrorResource::get());
}

LogicalResult RequireOp::canonicalize(RequireOp op, PatternRewriter &rewriter) {
  if (!matchPattern(op.getCondition(), m_One()))
    return rewriter.notifyMatchFailure(op, "the condition may be false");
  rewriter.eraseOp(op);
  return success();
}
