//===- Access.cpp - More scatters and gathers on an op's indices ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Access.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;
using namespace mlir::scatter;

Access::Access(GradientBuilder &builder, IndexedOpInterface op)
    : b(builder), op(op), addressing(*op.getAddressing()) {
  std::array<MixedShape, 3> shapes = {b.getShape(op.getData()),
                                      b.getShape(op.getIndices()),
                                      b.getShape(op.getValues())};
  auto getSize = [&](DimRef ref) { return shapes[ref.operand][ref.dim]; };
  auto require = [&](StringRef name, DimConstraint constraint) {
    b.requireSize(name, constraint.rhs.dim, getSize(constraint.lhs),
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
    attributes.set("batch_dims", b.getI64IntegerAttr(axis));
  else
    attributes.set("axis", b.getIntegerAttr(
                               b.getIntegerType(64, /*isSigned=*/true), axis));
  attributes.set("bounds", BoundsAttr::get(b.getContext(), op.getBounds()));
  attributes.set("wrap_negative", b.getBoolAttr(op.getWrapNegative()));
  OperationState state(b.getLoc(), name, operands, operands.back().getType(),
                       attributes);
  return b.OpBuilder::create(state)->getResult(0);
}

Value Access::createGather(Value data, const MixedShape &shape, int64_t axis) {
  Value init = tensor::EmptyOp::create(b, shape, getElementTypeOrSelf(data));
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
    MixedShape sizes = b.getShape(tensor);
    sizes.insert(sizes.begin() + firstDim, b.getIndexAttr(1));
    SmallVector<int64_t> loops = llvm::to_vector(llvm::seq(rank + 1));
    loops.erase(loops.begin() + firstDim);
    return b.map(sizes, type.getElementType(), MapInput(tensor, loops),
                 [](ValueRange x) { return x[0]; });
  }
  SmallVector<ReassociationIndices> groups;
  for (int64_t dim : llvm::seq(rank)) {
    if (dim <= firstDim || dim >= firstDim + span)
      groups.emplace_back();
    groups.back().push_back(dim);
  }
  return tensor::CollapseShapeOp::create(b, tensor, groups);
}

Value Access::createScatter(Reduction reduction, Value values, Value data,
                            int64_t axis) {
  NamedAttrList attributes;
  attributes.set("reduction", ReductionAttr::get(b.getContext(), reduction));
  if (isa<ScatterOpInterface>(*op))
    for (StringRef promise : {"unique", "sorted", "reassoc"})
      if (op->hasAttr(promise))
        attributes.set(promise, b.getUnitAttr());
  Type type = getElementTypeOrSelf(data);
  if ((type.isF16() || type.isBF16()) && reduction != Reduction::None)
    attributes.set("accumulate_f32", b.getUnitAttr());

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

Value Access::overwrite(Value data, double number) {
  return scatter(Reduction::None,
                 b.fill(valuesShape, getElementTypeOrSelf(data), number), data);
}

Value Access::fillSlots(Type type, double number) {
  return b.fill(slotsShape, type, number);
}

Value Access::fillEntries(Type type, double number) {
  return b.fill(entriesShape, type, number);
}

Value Access::gatherSlots(Value slots) {
  return createGather(slots, entriesShape, slotAxis);
}

Value Access::scatterEntries(Reduction reduction, Value entries, Value slots) {
  return createScatter(reduction, entries, slots, slotAxis);
}

Value Access::getPositions() {
  return b.map(entriesShape, b.getI64Type(), {}, [&](ValueRange) -> Value {
    Value position = arith::ConstantIndexOp::create(b, 0);
    for (int64_t dim : positionDims) {
      Value size =
          getValueOrCreateConstantIndexOp(b, b.getLoc(), entriesShape[dim]);
      position =
          arith::AddIOp::create(b, arith::MulIOp::create(b, position, size),
                                linalg::IndexOp::create(b, dim));
    }
    return arith::IndexCastOp::create(b, b.getI64Type(), position);
  });
}

Value Access::getNumPositions() {
  Value count = arith::ConstantIndexOp::create(b, 1);
  for (int64_t dim : positionDims)
    count = arith::MulIOp::create(
        b, count,
        getValueOrCreateConstantIndexOp(b, b.getLoc(), entriesShape[dim]));
  return arith::IndexCastOp::create(b, b.getI64Type(), count);
}
