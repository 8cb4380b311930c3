//===- Bufferization.cpp - Bufferization models ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Bufferization/IR/DstBufferizableOpInterfaceImpl.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/IR/KernelOps.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/Interfaces/ExternalModels.h"

using namespace mlir;
using namespace mlir::bufferization;
using namespace mlir::scatter;

/// Rebuilds `op` on the buffers of its tensor operands. A tensor result becomes
/// the buffer of the operand that it aliases.
static LogicalResult rebuildOnBuffers(Operation *op, RewriterBase &rewriter,
                                      const BufferizationOptions &options,
                                      const BufferizationState &state) {
  SmallVector<Value> operands(op->getOperands());
  for (Value &operand : operands) {
    if (!isa<TensorType>(operand.getType()))
      continue;
    if (!isa<RankedTensorType>(operand.getType()))
      return op->emitOpError("cannot bufferize an unranked tensor");
    FailureOr<Value> buffer = getBuffer(rewriter, operand, options, state);
    if (failed(buffer))
      return failure();
    operand = *buffer;
  }

  auto destinationOp = dyn_cast<DestinationStyleOpInterface>(op);
  SmallVector<Type> types;
  for (Type type : op->getResultTypes())
    if (!isa<TensorType>(type))
      types.push_back(type);
  Operation *rebuilt = nullptr;
  if (!isa<PlannedOp>(op)) {
    rebuilt =
        Operation::create(op->getLoc(), op->getName(), types, operands,
                          op->getDiscardableAttrDictionary(),
                          op->getPropertiesStorage(), {}, op->getNumRegions());
    for (auto [to, from] : llvm::zip(rebuilt->getRegions(), op->getRegions()))
      to.takeBody(from);
    rewriter.insert(rebuilt);
  }

  SmallVector<Value> results;
  for (OpResult result : op->getResults()) {
    if (destinationOp)
      results.push_back(
          operands[destinationOp.getTiedOpOperand(result)->getOperandNumber()]);
    else
      results.push_back(types.empty() ? operands.front()
                                      : rebuilt->getResult(0));
  }
  replaceOpWithBufferizedValues(rewriter, op, results);
  return success();
}

namespace {

template <typename OpTy>
struct DestinationModel
    : DstBufferizableOpInterfaceExternalModel<DestinationModel<OpTy>, OpTy> {
  bool bufferizesToMemoryRead(Operation *op, OpOperand &operand,
                              const AnalysisState &) const {
    if (!cast<DestinationStyleOpInterface>(op).isDpsInit(&operand))
      return true;
    if (auto generic = dyn_cast<GenericOp>(op))
      return !generic.isMap();
    if (auto scatter = dyn_cast<ScatterOpInterface>(op))
      return operand.get() == scatter.getData();
    return isa<CombineOp, WindowOp>(op);
  }

  /// A map may overwrite the element that its body has just read, unless an
  /// enclosing loop comes back to read it again.
  bool isNotConflicting(Operation *op, OpOperand *read, OpOperand *write,
                        const AnalysisState &) const {
    auto map = dyn_cast<GenericOp>(op);
    auto extract = dyn_cast<tensor::ExtractOp>(read->getOwner());
    return map && map.isMap() && write == &map.getDestMutable() && extract &&
           read->get() == write->get() &&
           llvm::equal(extract.getIndices(), map.getBody()->getArguments()) &&
           map->getParentRegion() == read->get().getParentRegion();
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    return rebuildOnBuffers(op, rewriter, options, state);
  }
};

/// For ops that only read, and whose tensor result is their first operand.
template <typename OpTy>
struct ReaderModel
    : BufferizableOpInterface::ExternalModel<ReaderModel<OpTy>, OpTy> {
  bool bufferizesToMemoryRead(Operation *, OpOperand &,
                              const AnalysisState &) const {
    return true;
  }

  bool bufferizesToMemoryWrite(Operation *, OpOperand &,
                               const AnalysisState &) const {
    return false;
  }

  AliasingValueList getAliasingValues(Operation *op, OpOperand &operand,
                                      const AnalysisState &) const {
    if (isa<ExtentOp>(op) || operand.getOperandNumber() != 0)
      return {};
    return {{op->getResult(0), BufferRelation::Equivalent}};
  }

  LogicalResult bufferize(Operation *op, RewriterBase &rewriter,
                          const BufferizationOptions &options,
                          BufferizationState &state) const {
    return rebuildOnBuffers(op, rewriter, options, state);
  }
};

} // namespace

template <template <typename> class Model, typename... Ops>
static void attach(MLIRContext &context) {
  (Ops::template attachInterface<Model<Ops>>(context), ...);
}

void scatter::registerBufferizationModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, ScatterDialect *) {
    attach<DestinationModel, NdOp, ElementsOp, RowsOp, CombineOp, WindowOp,
           GatherNdOp, GatherElementsOp, GatherRowsOp, GenericOp, SortOp>(
        *context);
    attach<ReaderModel, CheckOp, ExtentOp, PlannedOp>(*context);
  });
}
