//===- Walk.cpp - The loop nest of a scatter or gather --------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Generalize.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/Checks.h"

using namespace mlir;
using namespace mlir::scatter;

bool scatter::hasUnsignedElements(Value tensor) {
  return getElementTypeOrSelf(tensor).isUnsignedInteger();
}

Walk::Walk(Emitter &e, IndexedOpInterface op, bool checkPromises)
    : e(e), op(op), addressing(*op.getAddressing()),
      dataSizes(e.dims(op.getData())), indices(op.getIndices()) {
  for (int64_t loop : llvm::seq(addressing.numLoops)) {
    DimRef size = addressing.getLoopSize(loop);
    loopSizes.push_back(e.dim(getOperand(op, size.operand), size.dim));
  }
  buildShapeChecks(e, op);

  if (mayRaiseIndexError(op) ||
      (checkPromises && op.getBounds() == Bounds::Assume))
    indices = CheckOp::create(e, indices,
                              ValueRange(dataSizes).slice(
                                  addressing.firstKeyDim, addressing.depth),
                              addressing.firstKeyDim, addressing.tuples,
                              op.getBounds() == Bounds::Clamp,
                              hasUnsignedElements(op.getIndices()),
                              op.getWrapNegative())
                  .getResult();
}

SmallVector<Value> Walk::getKeys(ValueRange point) {
  bool isUnsigned = hasUnsignedElements(op.getIndices());
  SmallVector<Value> keys;
  for (int64_t component : llvm::seq(addressing.depth)) {
    SmallVector<Value> at = pick(point, addressing.indexLoops);
    if (addressing.tuples)
      at.push_back(e.index(component));
    keys.push_back(KeyOp::create(
        e, e.read(indices, at), dataSizes[addressing.firstKeyDim + component],
        isUnsigned, op.getWrapNegative() && !isUnsigned,
        op.getBounds() == Bounds::Clamp));
  }
  return keys;
}

SmallVector<Value> Walk::getPosition(ValueRange point) {
  SmallVector<Value> keys = getKeys(point), position;
  for (auto [dim, loop] : llvm::enumerate(addressing.binding))
    position.push_back(loop == kKeyDim ? keys[dim - addressing.firstKeyDim]
                                       : point[loop]);
  return position;
}

Val Walk::isKept(ValueRange point) {
  Val kept = e.boolean(true);
  if (op.getBounds() == Bounds::Drop)
    for (auto [component, key] : llvm::enumerate(getKeys(point)))
      kept = kept & e(key).below(dataSizes[addressing.firstKeyDim + component]);
  return kept;
}

SmallVector<int64_t> Walk::getUpdateLoops() {
  return llvm::filter_to_vector(addressing.indexLoops, [&](int64_t loop) {
    return !llvm::is_contained(addressing.binding, loop);
  });
}

Val Walk::getUpdateNumber(ValueRange point) {
  SmallVector<int64_t> loops = getUpdateLoops();
  return e.linearize(pick(point, loops), pick(loopSizes, loops));
}

Val Walk::getUpdateCount() {
  return e.product(pick(loopSizes, getUpdateLoops()));
}

static GenericOp withOptions(GenericOp generic, IndexedOpInterface op) {
  auto scatter = cast<ScatterOpInterface>(*op);
  generic.setDrop(op.getBounds() == Bounds::Drop);
  // Clamping can send distinct indices to one element.
  generic.setUnique(scatter.getUnique() && op.getBounds() != Bounds::Clamp);
  generic.setSorted(scatter.getSorted());
  generic.setSchedule(scatter.getSchedule());
  return generic;
}

GenericOp Walk::scatter(Reduction reduction, Value dest,
                        function_ref<Value(ValueRange)> update,
                        Region *combiner) {
  return withOptions(e.generic(
                         reduction, dest, loopSizes, addressing.binding,
                         [&](ValueRange point) {
                           SmallVector<Value> values = getKeys(point);
                           values.insert(values.begin(), update(point));
                           return values;
                         },
                         combiner),
                     op);
}

bool Walk::isTallied(int64_t dim) {
  int64_t loop = addressing.binding[dim];
  return loop == kKeyDim || llvm::is_contained(addressing.indexLoops, loop);
}

Value Walk::tally(Reduction reduction, Value initial,
                  function_ref<Value(ValueRange)> update) {
  ArrayRef<int64_t> loops = addressing.indexLoops;
  SmallVector<OpFoldResult> shape;
  SmallVector<int64_t> binding;
  for (auto [dim, loop] : llvm::enumerate(addressing.binding)) {
    if (!isTallied(static_cast<int64_t>(dim)))
      continue;
    shape.push_back(getAsOpFoldResult(dataSizes[dim]));
    binding.push_back(
        loop == kKeyDim ? kKeyDim : llvm::find(loops, loop) - loops.begin());
  }
  Value dest = e.map(tensor::EmptyOp::create(e, shape, initial.getType()),
                     [&](ValueRange) { return initial; })
                   .getResult(0);
  GenericOp generic = e.generic(
      reduction, dest, pick(loopSizes, loops), binding, [&](ValueRange at) {
        SmallVector<Value> point(addressing.numLoops);
        for (auto [loop, value] : llvm::zip_equal(loops, at))
          point[loop] = value;
        SmallVector<Value> values = getKeys(point);
        values.insert(values.begin(), update(point));
        return values;
      });
  // A tally is how a false promise of uniqueness is found.
  withOptions(generic, op).setUnique(false);
  // A forced split may be along a dimension that is not tallied.
  if (generic.getSchedule() == Schedule::Split &&
      llvm::count(binding, kKeyDim) == static_cast<int64_t>(binding.size()))
    generic.setSchedule(Schedule::Auto);
  return generic.getResult(0);
}

Val Walk::readTally(Value tally, ValueRange position) {
  SmallVector<Value> at;
  for (int64_t dim : llvm::seq<int64_t>(position.size()))
    if (isTallied(dim))
      at.push_back(position[dim]);
  return e.read(tally, at);
}
