//===- Access.cpp - More scatters and gathers on an op's indices ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Access.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::scatter;

Access::Access(Emitter &emitter, IndexedOpInterface op)
    : e(emitter), op(op), addressing(*op.getAddressing()) {
  std::array<MixedShape, 3> shapes = {getMixedShape(e, op.getData()),
                                      getMixedShape(e, op.getIndices()),
                                      getMixedShape(e, op.getValues())};
  auto getSize = [&](DimRef ref) { return shapes[ref.operand][ref.dim]; };
  auto require = [&](StringRef name, DimConstraint constraint) {
    requireSize(e, name, constraint.rhs.dim, getSize(constraint.lhs),
                getSize(constraint.rhs), constraint.atMost);
  };
  for (DimConstraint constraint : addressing.getIndicesConstraints())
    require("'data'", constraint);
  for (DimConstraint constraint : addressing.getValuesConstraints())
    require(isa<ScatterOpInterface>(*op) ? "'updates'" : "'init'", constraint);

  for (int64_t loop : llvm::seq(addressing.numLoops))
    valuesShape.push_back(getSize(addressing.getLoopSize(loop)));
  for (int64_t loop : addressing.indexLoops)
    entriesShape.push_back(valuesShape[loop]);
  for (auto [dim, loop] : llvm::enumerate(addressing.binding))
    if (loop == kKeyDim || llvm::is_contained(addressing.indexLoops, loop)) {
      slotDims.push_back(static_cast<int64_t>(dim));
      slotsShape.push_back(shapes[DimRef::Data][dim]);
    }

  if (isa<RowsOp, GatherRowsOp>(op)) {
    scatterName = RowsOp::getOperationName();
    gatherName = GatherRowsOp::getOperationName();
    positionDims = {0};
    return;
  }
  slotAxis = addressing.firstKeyDim;
  if (addressing.tuples) {
    scatterName = NdOp::getOperationName();
    gatherName = GatherNdOp::getOperationName();
    llvm::append_range(positionDims,
                       ArrayRef(addressing.indexLoops).drop_front(slotAxis));
    return;
  }
  scatterName = ElementsOp::getOperationName();
  gatherName = GatherElementsOp::getOperationName();
  positionDims = {slotAxis};
}

Value Access::create(StringRef name, ValueRange operands, int64_t axis,
                     NamedAttrList attributes) {
  if (addressing.tuples)
    attributes.set("batch_dims", e.getI64IntegerAttr(axis));
  else
    attributes.set("axis", e.getIntegerAttr(
                               e.getIntegerType(64, /*isSigned=*/true), axis));
  attributes.set("bounds", BoundsAttr::get(e.getContext(), op.getBounds()));
  attributes.set("wrap_negative", e.getBoolAttr(op.getWrapNegative()));
  OperationState state(e.getLoc(), name, operands, operands.back().getType(),
                       attributes);
  return e.OpBuilder::create(state)->getResult(0);
}

Value Access::createGather(Value data, const MixedShape &shape, int64_t axis) {
  Value init = tensor::EmptyOp::create(e, shape, getElementTypeOrSelf(data));
  return create(gatherName, {data, op.getIndices(), init}, axis, {});
}

/// Makes one dimension of those from `firstDim` on that the entries span.
Value Access::flattenEntries(Value tensor, int64_t firstDim) {
  auto span = static_cast<int64_t>(entriesShape.size());
  if (span == 1)
    return tensor;
  auto type = cast<RankedTensorType>(tensor.getType());
  int64_t rank = type.getRank();
  if (span == 0) {
    MixedShape sizes = getMixedShape(e, tensor);
    sizes.insert(sizes.begin() + firstDim, e.getIndexAttr(1));
    SmallVector<int64_t> loops = llvm::to_vector(llvm::seq(rank + 1));
    loops.erase(loops.begin() + firstDim);
    return buildElementwise(e, sizes, type.getElementType(),
                            MapInput(tensor, loops),
                            [](ValueRange x) { return x[0]; });
  }
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim : llvm::seq(rank)) {
    if (dim <= firstDim || dim >= firstDim + span)
      groups.emplace_back();
    groups.back().push_back(dim);
  }
  return tensor::CollapseShapeOp::create(e, tensor, groups);
}

Value Access::createScatter(Reduction reduction, Value values, Value data,
                            int64_t axis) {
  NamedAttrList attributes;
  attributes.set("reduction", ReductionAttr::get(e.getContext(), reduction));
  if (isa<ScatterOpInterface>(*op))
    for (StringRef promise : {"unique", "sorted", "reassoc"})
      if (op->hasAttr(promise))
        attributes.set(promise, e.getUnitAttr());
  Type type = getElementTypeOrSelf(data);
  if ((type.isF16() || type.isBF16()) && reduction != Reduction::None)
    attributes.set("accumulate_f32", e.getUnitAttr());

  Value indices = op.getIndices();
  // Unlike its gather, `scatter.rows` takes indices of rank 1 only.
  if (isa<GatherRowsOp>(op)) {
    indices = flattenEntries(indices, 0);
    values = flattenEntries(values, axis);
  }
  return create(scatterName, {values, indices, data}, axis, attributes);
}

Value Access::gather(Value data) {
  return createGather(data, valuesShape, addressing.firstKeyDim);
}

Value Access::scatter(Reduction reduction, Value values, Value data) {
  return createScatter(reduction, values, data, addressing.firstKeyDim);
}

Value Access::overwrite(Value data, int64_t number) {
  return scatter(
      Reduction::None,
      buildFill(e, valuesShape, e.constant(getElementTypeOrSelf(data), number)),
      data);
}

Value Access::fillSlots(Type type, int64_t number) {
  return buildFill(e, slotsShape, e.constant(type, number));
}

Value Access::fillEntries(Type type, int64_t number) {
  return buildFill(e, entriesShape, e.constant(type, number));
}

Value Access::gatherSlots(Value slots) {
  return createGather(slots, entriesShape, slotAxis);
}

Value Access::scatterEntries(Reduction reduction, Value entries, Value slots) {
  return createScatter(reduction, entries, slots, slotAxis);
}

Value Access::getPositions() {
  return buildElementwise(e, entriesShape, e.getI64Type(), {},
                          [&](ValueRange) -> Value {
                            Val position = e.index(0);
                            for (int64_t dim : positionDims)
                              position = position * e.size(entriesShape[dim]) +
                                         e(linalg::IndexOp::create(e, dim));
                            return position.to(e.getI64Type());
                          });
}

Value Access::getNumPositions() {
  Val count = e.index(1);
  for (int64_t dim : positionDims)
    count = count * e.size(entriesShape[dim]);
  return count.to(e.getI64Type());
}
