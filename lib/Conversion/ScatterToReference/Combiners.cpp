//===- Combiners.cpp - What scatter.combine means -------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Combiners.h"

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Builders/Emit.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/Overlap.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

/// A tensor with what `buffer` holds now.
static Value takeSnapshot(Emitter &e, Value buffer) {
  Value copy =
      memref::AllocOp::create(e, memref::getMixedSizes(e, e.getLoc(), buffer),
                              getElementTypeOrSelf(buffer));
  linalg::CopyOp::create(e, buffer, copy);
  return bufferization::ToTensorOp::create(
      e, memref::getTensorTypeFromMemRefType(copy.getType()), copy,
      /*restrict=*/true, /*writable=*/true);
}

/// For each update of `scatter`, 1 more than the row-major number of its
/// element, or 0 if it is dropped.
static Value findPlaces(Emitter &e, ScatterOpInterface scatter) {
  Value data = scatter.getData();
  Type i64 = e.getI64Type();
  SmallVector<Value> shape = e.dims(data);
  Value numbers =
      buildElementwise(e, getMixedShape(e, data), i64, {}, [&](ValueRange) {
        SmallVector<Value> position;
        for (size_t dim : llvm::seq(shape.size()))
          position.push_back(linalg::IndexOp::create(e, dim));
        return (e.linearize(position, shape) + 1).to(i64);
      });

  Addressing addressing = *scatter.getAddressing();
  MixedShape loops;
  for (int64_t loop : llvm::seq(addressing.numLoops)) {
    DimRef size = addressing.getLoopSize(loop);
    loops.push_back(
        getAsOpFoldResult(e.dim(getOperand(scatter, size.operand), size.dim)));
  }
  Value init = tensor::EmptyOp::create(e, loops, i64);
  auto gather = [&](auto op) -> Value {
    return decltype(op)::create(e, numbers, scatter.getIndices(), init,
                                addressing.firstKeyDim, scatter.getBounds(),
                                scatter.getWrapNegative())
        .getResult(0);
  };
  Form form = getForm(scatter);
  if (form == Form::Nd)
    return gather(GatherNdOp());
  return form == Form::Rows ? gather(GatherRowsOp())
                            : gather(GatherElementsOp());
}

void scatter::spellOut(CombineOp op) {
  Emitter e(op);
  SmallVector<Value> buffers;
  if (op.getNumResults() == 0) {
    buildDestinationChecks(e, op);
    buffers = op.getData();
    for (OpOperand &operand : op->getOpOperands())
      operand.set(takeSnapshot(e, operand.get()));
  }
  // These scatters are evaluated only for their errors.
  op.buildSameShapeChecks(e);
  ScatterOpInterface part;
  for (unsigned number : llvm::seq<unsigned>(op.getData().size()))
    part = op.buildPart(e, number);
  Value places = findPlaces(e, part);

  SmallVector<Value> shape = e.dims(op.getData().front());
  auto apply = [&](ValueRange point, ValueRange data) {
    Val place = e.read(places, point).toIndex();
    return e.updateIf(place > 0, data, [&] {
      SmallVector<Value> position = e.delinearize(place - 1, shape), values;
      for (Value tensor : data)
        values.push_back(e.read(tensor, position));
      for (Value updates : op.getUpdates())
        values.push_back(e.read(
            updates,
            point.take_front(cast<ShapedType>(updates.getType()).getRank())));
      values = applyCombiner(e, op.getCombiner(), values);
      for (auto [value, tensor] : llvm::zip_equal(values, data))
        value = e.write(value, tensor, position);
      return values;
    });
  };
  SmallVector<Value> results = e.foldNest(e.dims(places), op.getData(), apply);
  for (auto [result, buffer] : llvm::zip(results, buffers))
    bufferization::MaterializeInDestinationOp::create(
        e, Type(), result, buffer, /*restrict=*/false, /*writable=*/true);
  if (buffers.empty())
    op.replaceAllUsesWith(results);
  op.erase();
}
