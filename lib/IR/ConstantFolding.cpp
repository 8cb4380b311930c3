//===- ConstantFolding.cpp - Runs the reference evaluator on constants ----===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "scatter/IR/ReferenceElement.h"

using namespace mlir;
using namespace mlir::scatter;

namespace {
/// A constant as the evaluator sees it.
class Buffer {
public:
  /// Writable zeros.
  explicit Buffer(ShapedType type) : type(type) {
    bytes.resize(
        type.getNumElements() *
        reference::getByteSize(getReferenceElement(type.getElementType())));
  }

  /// A copy of `constant`. Only a `writable` one spells a splat out.
  explicit Buffer(DenseElementsAttr constant, bool writable = false)
      : type(constant.getType()), isSplat(constant.isSplat() && !writable) {
    int64_t count = isSplat ? 1 : constant.getNumElements();
    if (type.getElementType().isInteger(1)) {
      std::copy_n(constant.value_begin<bool>(), count,
                  std::back_inserter(bytes));
      return;
    }
    for (int64_t copies = constant.isSplat() ? count : 1; copies > 0; --copies)
      llvm::append_range(bytes, constant.getRawData());
  }

  reference::Array view() {
    auto array = reference::Array::contiguous(
        getReferenceElement(type.getElementType()), bytes.data(),
        llvm::to_vector(type.getShape()));
    if (isSplat)
      llvm::fill(array.strides, 0);
    return array;
  }

  Value materialize(OpBuilder &builder, Location loc) const {
    DenseElementsAttr constant =
        type.getElementType().isInteger(1)
            ? DenseElementsAttr::get(
                  type, SmallVector<bool>(bytes.begin(), bytes.end()))
            : DenseElementsAttr::getFromRawBuffer(type, bytes);
    return arith::ConstantOp::create(builder, loc, constant);
  }

private:
  ShapedType type;
  bool isSplat = false;
  std::vector<char> bytes;
};
} // namespace

static reference::Indexing getIndexing(IndexedOpInterface op) {
  reference::Indexing indexing;
  indexing.form = static_cast<reference::Form>(getForm(op));
  indexing.axis = indexing.batchDims = op.getAddressing()->firstKeyDim;
  indexing.bounds = static_cast<reference::Bounds>(op.getBounds());
  indexing.wrapNegative = op.getWrapNegative();
  return indexing;
}

static bool isSmall(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.hasStaticShape())
    return false;
  // Even an empty tensor is walked along its other dimensions.
  uint64_t count = 1;
  for (int64_t size : tensor.getShape())
    count =
        llvm::SaturatingMultiply<uint64_t>(count, std::max<int64_t>(size, 1));
  return count <= kMaxFoldedElements;
}

static DenseElementsAttr getSmallConstant(Value tensor) {
  return isSmall(tensor.getType()) ? getConstantTensor(tensor) : nullptr;
}

static LogicalResult foldGather(IndexedOpInterface op,
                                DenseElementsAttr indices,
                                PatternRewriter &rewriter) {
  DenseElementsAttr data = getConstantTensor(op.getData());
  if (!data)
    return rewriter.notifyMatchFailure(op, "the data is not constant");
  Buffer result(op.getValues().getType());
  if (reference::gather(Buffer(data).view(), Buffer(indices).view(),
                        result.view(), getIndexing(op)))
    return rewriter.notifyMatchFailure(op, "it raises an error");
  rewriter.replaceOp(op, result.materialize(rewriter, op.getLoc()));
  return success();
}

static LogicalResult foldScatter(ScatterOpInterface op,
                                 DenseElementsAttr indices,
                                 PatternRewriter &rewriter) {
  DenseElementsAttr data = getSmallConstant(op.getData()),
                    updates = getSmallConstant(op.getValues());
  if (!data || !updates)
    return rewriter.notifyMatchFailure(op,
                                       "an operand is not a small constant");
  SmallVector<Buffer, 2> results{Buffer(data, /*writable=*/true)};
  std::optional<reference::Array> arg;
  if (op.getArg())
    arg = results.emplace_back(op.getArg().getType()).view();

  reference::Combining combining;
  combining.reduction = static_cast<reference::Reduction>(op.getReduction());
  combining.includeSelf = op.getIncludeSelf();
  combining.accumulateF32 = op.getAccumulateF32();
  combining.checkUnique = op.getUnique();
  combining.checkSorted = op.getSorted();
  if (reference::scatter(Buffer(updates).view(), Buffer(indices).view(),
                         results[0].view(), getIndexing(op), combining,
                         arg ? &*arg : nullptr))
    return rewriter.notifyMatchFailure(op, "it raises an error");
  rewriter.replaceOp(op,
                     llvm::map_to_vector(results, [&](const Buffer &result) {
                       return result.materialize(rewriter, op.getLoc());
                     }));
  return success();
}

LogicalResult patterns::foldConstantOperands(IndexedOpInterface op,
                                             PatternRewriter &rewriter) {
  DenseElementsAttr indices = getSmallConstant(op.getIndices());
  if (!indices || !llvm::all_of(op->getResultTypes(), isSmall))
    return rewriter.notifyMatchFailure(op, "it is not small and constant");
  if (auto scatter = dyn_cast<ScatterOpInterface>(*op))
    return foldScatter(scatter, indices, rewriter);
  return foldGather(op, indices, rewriter);
}

LogicalResult patterns::foldConstantWindow(WindowOp op,
                                           PatternRewriter &rewriter) {
  DenseElementsAttr data = getSmallConstant(op.getData()),
                    updates = getSmallConstant(op.getUpdates()),
                    starts = getSmallConstant(op.getStarts());
  if (!data || !updates || !starts)
    return rewriter.notifyMatchFailure(op,
                                       "an operand is not a small constant");
  Buffer result(data, /*writable=*/true);
  if (reference::window(Buffer(updates).view(), Buffer(starts).view(),
                        result.view(), op.getAxis(), op.getCircular()))
    return rewriter.notifyMatchFailure(op, "it raises an error");
  rewriter.replaceOp(op, result.materialize(rewriter, op.getLoc()));
  return success();
}

std::optional<std::string> scatter::findIndexError(IndexedOpInterface op,
                                                   DenseElementsAttr indices,
                                                   ArrayRef<int64_t> sizes) {
  if (!mayRaiseIndexError(op) ||
      (indices.isSplat() && !isSmall(indices.getType())))
    return std::nullopt;

  // Gather empty slices from an array that is one byte, seen everywhere.
  Addressing addressing = *op.getAddressing();
  reference::Dims loops(addressing.numLoops), shape;
  for (auto [dim, loop] : llvm::enumerate(addressing.indexLoops))
    loops[loop] = indices.getType().getDimSize(dim);
  for (int64_t loop : addressing.binding)
    shape.push_back(loop == kKeyDim ? sizes.consume_front() : loops[loop]);
  char byte = 0;
  auto viewByte = [&](const reference::Dims &dims) {
    return reference::Array{reference::Element::I8, &byte, dims,
                            reference::Dims(dims.size())};
  };
  reference::Status error =
      reference::gather(viewByte(shape), Buffer(indices).view(),
                        viewByte(loops), getIndexing(op));
  return error ? std::optional(error->message) : std::nullopt;
}
