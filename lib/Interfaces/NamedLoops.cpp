//===- NamedLoops.cpp - The loops of the named ops ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "NamedLoops.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "scatter/Builders/Combine.h"
#include "scatter/IR/Checks.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

static LoopNest describe(WindowOp op) {
  int64_t rank = op.getUpdates().getType().getRank();
  LoopsOfDims updates = llvm::to_vector(llvm::seq(rank)), data = updates;
  data[normalizeAxis(op.getAxis(), rank)] = kKeyDim;
  LoopNest nest{{}, {updates, {0}, data}};
  for (int64_t dim : updates)
    nest.sizes.emplace_back(op.getUpdates(), dim);
  return nest;
}

static LoopNest describe(IndexedOpInterface op, const Addressing &addressing) {
  LoopsOfDims values, indices = addressing.indexLoops;
  if (!addressing.scalarValues)
    llvm::append_range(values, llvm::seq(addressing.numLoops));
  if (addressing.tuples)
    indices.push_back(kKeyDim);

  LoopNest nest{{}, {addressing.binding, indices, values}};
  if (isa<ScatterOpInterface>(*op)) {
    nest.operands = {values, indices};
    nest.operands.resize(op->getNumOperands(), addressing.binding);
  }
  for (int64_t loop : llvm::seq(addressing.numLoops)) {
    DimRef size = addressing.getLoopSize(loop);
    nest.sizes.emplace_back(getOperand(op, size.operand), size.dim);
  }
  return nest;
}

LoopNest scatter::describeLoops(Operation *op) {
  if (!llvm::all_of(op->getOperandTypes(),
                    llvm::IsaPred<RankedTensorType, MemRefType>))
    return {};
  if (auto window = dyn_cast<WindowOp>(op))
    return describe(window);
  auto indexed = cast<IndexedOpInterface>(op);
  return describe(indexed, indexed.getAddressing().value_or(Addressing()));
}

void scatter::rebaseKeys(ScatterOpInterface part, ScatterOpInterface op,
                         ValueRange sizes, ValueRange corner) {
  Emitter e(part);
  Addressing addressing = *op.getAddressing();
  Value indices = part.getIndices();
  if (mayRaiseIndexError(op))
    indices = buildIndexCheck(e, op, indices, sizes, addressing.firstKeyDim,
                              addressing.tuples, AffineMap());
  auto type = cast<ShapedType>(indices.getType());
  bool isUnsigned = type.getElementType().isUnsignedInteger(),
       clamps = op.getBounds() == Bounds::Clamp;
  auto rebase = [&](ValueRange in) {
    Val size = e(sizes.front()), first = e(corner.front());
    for (int64_t other : llvm::seq<int64_t>(1, addressing.depth)) {
      Val isIt = e(linalg::IndexOp::create(e, type.getRank() - 1)).eq(other);
      size = isIt.select(sizes[other], size);
      first = isIt.select(corner[other], first);
    }
    Value index = castSignedness(e, e.getLoc(), in[0],
                                 getSignless(type.getElementType()));
    Val key = e(KeyOp::create(e, index, size, isUnsigned,
                              op.getWrapNegative() && !isUnsigned, clamps));
    return (key - first).to(e.getI64Type());
  };
  indices = buildElementwise(e, getMixedShape(e, indices), e.getI64Type(),
                             {indices}, rebase);
  expandKeys(indices.getDefiningOp());
  part.getIndicesMutable().set(indices);
  part.setBounds(Bounds::Drop);
  part.setWrapNegative(false);
  part.setUnique(op.getUnique() && !clamps);
  part.setSorted(false);
}
