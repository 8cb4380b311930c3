//===- CanonicalizeConstants.cpp - Rewrites for constant indices ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace mlir::scatter;

/// Scatters are joined up to this many indices and updated elements. Beyond
/// that, copying the updates together costs more than another op does.
static constexpr int64_t kMaxJoinedIndices = 64;
static constexpr int64_t kMaxJoinedUpdates = 4096;

namespace {
/// Constant indices after wrapping and clamping.
struct Keys {
  ArrayRef<int64_t> getTuple(int64_t entry) const {
    return ArrayRef(values).slice(entry * depth, depth);
  }
  int64_t size() const { return static_cast<int64_t>(values.size()) / depth; }
  bool isDropped(int64_t entry) const {
    return llvm::is_contained(getTuple(entry), kOutOfRange);
  }

  static constexpr int64_t kOutOfRange = -1;
  SmallVector<int64_t> values;
  int64_t depth = 1;
  bool differFromIndices = false;
};

struct KeyOrder {
  /// The entries that are not dropped, and of those, the last for each place.
  SmallVector<int64_t> kept, lastWriters;
  bool isSorted = true;
};
} // namespace

/// Fails for an index that is an error or breaks a promise.
static FailureOr<Keys> resolveKeys(IndexedOpInterface op,
                                   DenseElementsAttr indices,
                                   ArrayRef<int64_t> sizes) {
  bool isUnsigned = indices.getElementType().isUnsignedInteger();
  Keys keys;
  keys.depth = static_cast<int64_t>(sizes.size());
  for (const APInt &bits : indices.getValues<APInt>()) {
    int64_t size = sizes[keys.values.size() % sizes.size()];
    int64_t index = isUnsigned
                        ? static_cast<int64_t>(bits.getLimitedValue(INT64_MAX))
                        : bits.getSExtValue();
    int64_t key = index < 0 && op.getWrapNegative() ? index + size : index;
    if (op.getBounds() == Bounds::Clamp)
      key = std::min(std::max<int64_t>(key, 0), size - 1);
    if (key < 0 || key >= size) {
      if (op.getBounds() != Bounds::Drop)
        return failure();
      key = Keys::kOutOfRange;
    }
    keys.values.push_back(key);
    keys.differFromIndices |= key != index;
  }
  return keys;
}

static KeyOrder analyzeOrder(const Keys &keys, const Addressing &addressing,
                             ArrayRef<int64_t> indicesShape) {
  ArrayRef<int64_t> shape =
      indicesShape.take_front(addressing.indexLoops.size());
  SmallVector<int64_t> strides = computeStrides(shape);
  auto getBatch = [&](int64_t entry) {
    int64_t batch = 0;
    for (auto [loop, size, stride] :
         llvm::zip_equal(addressing.indexLoops, shape, strides))
      if (llvm::is_contained(addressing.binding, loop))
        batch += entry / stride % size * stride;
    return batch;
  };

  KeyOrder order;
  DenseMap<int64_t, ArrayRef<int64_t>> following;
  DenseSet<std::pair<int64_t, ArrayRef<int64_t>>> written;
  for (int64_t entry : llvm::reverse(llvm::seq(keys.size()))) {
    if (keys.isDropped(entry))
      continue;
    ArrayRef<int64_t> tuple = keys.getTuple(entry),
                      &next = following[getBatch(entry)];
    order.isSorted &= next.empty() || tuple <= next;
    next = tuple;
    order.kept.push_back(entry);
    if (written.insert({getBatch(entry), tuple}).second)
      order.lastWriters.push_back(entry);
  }
  std::reverse(order.kept.begin(), order.kept.end());
  std::reverse(order.lastWriters.begin(), order.lastWriters.end());
  return order;
}

static Value buildIndices(OpBuilder &builder, Location loc,
                          ArrayRef<int64_t> shape, ArrayRef<int64_t> values) {
  auto type = RankedTensorType::get(shape, builder.getI64Type());
  return arith::ConstantOp::create(builder, loc,
                                   DenseElementsAttr::get(type, values));
}

/// The dimension of the updates of `op` that is a plain list of its indices.
static std::optional<int64_t> getListDim(IndexedOpInterface op) {
  Addressing addressing = *op.getAddressing();
  if (getForm(op) == Form::Elements || addressing.indexLoops.size() != 1 ||
      llvm::is_contained(addressing.binding, addressing.indexLoops[0]))
    return std::nullopt;
  return addressing.indexLoops[0];
}

/// Leaves `op` only the `entries` of its list of updates.
static void keepEntries(ScatterOpInterface op, const Keys &keys,
                        ArrayRef<int64_t> entries, PatternRewriter &rewriter) {
  Location loc = op.getLoc();
  buildShapeChecks(rewriter, op);
  SmallVector<int64_t> shape(op.getIndices().getType().getShape()), values;
  shape[0] = static_cast<int64_t>(entries.size());
  for (int64_t entry : entries)
    llvm::append_range(values, keys.getTuple(entry));
  auto updates = GatherRowsOp::create(
      rewriter, loc, op.getValues(),
      buildIndices(rewriter, loc, shape[0], entries), *getListDim(op),
      Bounds::Assume, /*wrapNegative=*/false);
  Value indices = buildIndices(rewriter, loc, shape, values);
  rewriter.modifyOpInPlace(op, [&] {
    op.getValuesMutable().set(updates.getResult(0));
    op.getIndicesMutable().set(indices);
    op.setBounds(Bounds::Assume);
    op.setWrapNegative(false);
  });
}

/// Does at compile time what the op would do to its indices at run time.
LogicalResult patterns::resolveConstantIndices(IndexedOpInterface op,
                                               PatternRewriter &rewriter) {
  Addressing addressing = *op.getAddressing();
  ArrayRef<int64_t> sizes = op.getData().getType().getShape().slice(
      addressing.firstKeyDim, addressing.depth);
  DenseElementsAttr indices = getConstantTensor(op.getIndices());
  if (!indices || indices.empty() ||
      indices.getNumElements() > kMaxFoldedElements ||
      !ShapedType::isStaticShape(sizes))
    return rewriter.notifyMatchFailure(
        op, "the indices or the sizes are not constant");
  FailureOr<Keys> keys = resolveKeys(op, indices, sizes);
  if (failed(keys))
    return rewriter.notifyMatchFailure(op, "an index is out of range");

  ArrayRef<int64_t> shape = indices.getType().getShape();
  KeyOrder order = analyzeOrder(*keys, addressing, shape);
  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  if (scatter && getListDim(op) && !hasArg(op) && !mayDivideByZero(op)) {
    ArrayRef<int64_t> live = scatter.getReduction() == Reduction::None
                                 ? order.lastWriters
                                 : order.kept;
    if (static_cast<int64_t>(live.size()) < keys->size()) {
      keepEntries(scatter, *keys, live, rewriter);
      return success();
    }
  }

  bool drops = static_cast<int64_t>(order.kept.size()) < keys->size();
  Bounds bounds = drops ? Bounds::Drop : Bounds::Assume;
  bool learnsUnique = scatter && !scatter.getUnique() &&
                      order.lastWriters.size() == order.kept.size();
  bool learnsSorted =
      scatter && !scatter.getSorted() && order.isSorted && !drops;
  if (!keys->differFromIndices && op.getBounds() == bounds &&
      !op.getWrapNegative() && !learnsUnique && !learnsSorted)
    return rewriter.notifyMatchFailure(op, "the indices are resolved");

  Value resolved = keys->differFromIndices ? buildIndices(rewriter, op.getLoc(),
                                                          shape, keys->values)
                                           : op.getIndices();
  rewriter.modifyOpInPlace(op, [&] {
    op.getIndicesMutable().set(resolved);
    op.setBounds(bounds);
    op.setWrapNegative(false);
    if (learnsUnique)
      scatter.setUnique(true);
    if (scatter)
      scatter.setSorted(order.isSorted && !drops);
  });
  return success();
}

/// Whether `op` is a plain walk over a short list of resolved constant indices.
static bool isJoinable(ScatterOpInterface op) {
  return isRewritable(op) && getListDim(op) &&
         op.getBounds() == Bounds::Assume && !op.getWrapNegative() &&
         !mayRaiseError(op) && op.getIncludeSelf() && !op.getAccumulateF32() &&
         op.getReduction() != Reduction::Mean && !hasArg(op) &&
         op.getValues().getType().hasStaticShape() &&
         getConstantTensor(op.getIndices());
}

/// Two small scatters in a row are one, with their lists joined.
LogicalResult patterns::joinConstantChain(IndexedOpInterface op,
                                          PatternRewriter &rewriter) {
  auto second = cast<ScatterOpInterface>(*op);
  auto first = op.getData().getDefiningOp<ScatterOpInterface>();
  if (!first || !first->hasOneUse() || first->getName() != op->getName() ||
      !isJoinable(first) || !isJoinable(second))
    return rewriter.notifyMatchFailure(op, "not a chain with constant indices");
  if (first.getReduction() != second.getReduction() ||
      first.getReassoc() != second.getReassoc() ||
      first.getSchedule() != second.getSchedule() ||
      first.getAddressing()->binding != op.getAddressing()->binding)
    return rewriter.notifyMatchFailure(op, "the ops differ");
  SmallVector<int64_t> shape(op.getIndices().getType().getShape()), indices;
  shape[0] += first.getIndices().getType().getDimSize(0);
  if (shape[0] > kMaxJoinedIndices ||
      first.getValues().getType().getNumElements() +
              op.getValues().getType().getNumElements() >
          kMaxJoinedUpdates)
    return rewriter.notifyMatchFailure(op, "the updates are too large to copy");

  int64_t listDim = *getListDim(op);
  SmallVector<Value> pieces;
  for (ScatterOpInterface link : {first, second}) {
    for (const APInt &index :
         getConstantTensor(link.getIndices()).getValues<APInt>())
      indices.push_back(static_cast<int64_t>(index.getZExtValue()));
    auto joined = link.getValues().getDefiningOp<tensor::ConcatOp>();
    if (joined && static_cast<int64_t>(joined.getDim()) == listDim)
      llvm::append_range(pieces, joined.getInputs());
    else
      pieces.push_back(link.getValues());
  }
  Value updates =
      tensor::ConcatOp::create(rewriter, op.getLoc(), listDim, pieces);
  Value allIndices = buildIndices(rewriter, op.getLoc(), shape, indices);
  rewriter.modifyOpInPlace(op, [&] {
    op.getValuesMutable().set(updates);
    op.getIndicesMutable().set(allIndices);
    op.getDataMutable().set(first.getData());
    second.setUnique(false);
    second.setSorted(false);
  });
  rewriter.eraseOp(first);
  return success();
}
