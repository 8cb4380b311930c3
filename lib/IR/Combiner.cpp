//===- Combiner.cpp - Combiners that a region gives -----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/Combiner.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/KernelOps.h"

using namespace mlir;
using namespace mlir::scatter;

LogicalResult scatter::verifyCombiner(Operation *op, Region &combiner,
                                      ValueRange dests) {
  auto results = llvm::map_to_vector(dests, [](Value dest) {
    return getSignless(getElementTypeOrSelf(dest));
  });
  SmallVector<Type> arguments(results);
  arguments.append(results);
  Block &block = combiner.front();
  if (!llvm::equal(block.getArgumentTypes(), arguments))
    return op->emitOpError()
           << "expected a combiner that takes (" << TypeRange(arguments)
           << "), but got (" << TypeRange(block.getArguments()) << ")";
  if (block.empty() || !isa<ReturnOp>(block.back()) ||
      !llvm::equal(block.back().getOperandTypes(), results))
    return op->emitOpError()
           << "expected the combiner to end in 'scatter.return' of ("
           << TypeRange(results) << ")";

  WalkResult result = block.walk([](Operation *inner) -> WalkResult {
    if (isMemoryEffectFree(inner) &&
        llvm::none_of(inner->getOperandTypes(), llvm::IsaPred<ShapedType>) &&
        llvm::none_of(inner->getResultTypes(), llvm::IsaPred<ShapedType>))
      return success();
    return inner->emitOpError(
        "in a combiner must work on scalars and have no side effects");
  });
  return failure(result.wasInterrupted());
}

std::optional<Reduction> scatter::matchReduction(Operation *op,
                                                 bool isUnsigned) {
  using namespace arith;
  if (op->getNumResults() == 1 && op->getResult(0).getType().isInteger(1)) {
    if (isa<OrIOp, MaxUIOp>(op))
      return Reduction::Add;
    return isa<AndIOp, MulIOp, MinUIOp>(op) ? std::optional(Reduction::Mul)
                                            : std::nullopt;
  }
  if (isa<AddFOp, AddIOp, complex::AddOp>(op))
    return Reduction::Add;
  if (isa<SubFOp, SubIOp, complex::SubOp>(op))
    return Reduction::Sub;
  if (isa<MulFOp, MulIOp, complex::MulOp>(op))
    return Reduction::Mul;
  if (isa<DivFOp>(op))
    return Reduction::Div;
  if (isUnsigned ? isa<MinUIOp>(op) : isa<MinimumFOp, MinSIOp>(op))
    return Reduction::Min;
  if (isUnsigned ? isa<MaxUIOp>(op) : isa<MaximumFOp, MaxSIOp>(op))
    return Reduction::Max;
  return std::nullopt;
}

SmallVector<Value> scatter::applyCombiner(OpBuilder &builder, Region &combiner,
                                          ValueRange arguments) {
  Location loc = combiner.front().back().getLoc();
  IRMapping mapping;
  for (auto [parameter, argument] :
       llvm::zip_equal(combiner.getArguments(), arguments))
    mapping.map(parameter, castSignedness(builder, loc, argument,
                                          getSignless(argument.getType())));
  auto lanes = dyn_cast<VectorType>(arguments.front().getType());
  auto inLanes = [&](Value value) -> Value {
    if (!lanes || isa<VectorType>(value.getType()))
      return value;
    return vector::BroadcastOp::create(builder, loc,
                                       lanes.clone(value.getType()), value);
  };

  for (Operation &op : combiner.front().without_terminator()) {
    Operation *copy = builder.clone(op, mapping);
    if (llvm::none_of(copy->getOperandTypes(), llvm::IsaPred<VectorType>))
      continue;
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPoint(copy);
    copy->setOperands(llvm::map_to_vector(copy->getOperands(), inLanes));
    for (Value result : copy->getResults())
      result.setType(lanes.clone(result.getType()));
  }
  return llvm::map_to_vector(
      combiner.front().back().getOperands(),
      [&](Value result) { return inLanes(mapping.lookupOrDefault(result)); });
}
