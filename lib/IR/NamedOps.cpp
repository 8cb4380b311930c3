//===- NamedOps.cpp - Verifiers and effects of scatters and gathers -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/NamedOps.h"

#include "Destinations.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/Overlap.h"
#include "scatter/IR/Rewriting.h"

using namespace mlir;
using namespace mlir::scatter;

#include "scatter/IR/ScatterInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "scatter/IR/NamedOps.cpp.inc"

void ScatterDialect::registerNamedOps() {
  addOperations<
#define GET_OP_LIST
#include "scatter/IR/NamedOps.cpp.inc"
      >();
}

//===----------------------------------------------------------------------===//
// Shape rules
//===----------------------------------------------------------------------===//

template <typename OpTy>
static constexpr bool kIsNd = llvm::is_one_of<OpTy, NdOp, GatherNdOp>::value;

template <typename OpTy>
static constexpr Form kForm =
    kIsNd<OpTy>                                          ? Form::Nd
    : llvm::is_one_of<OpTy, RowsOp, GatherRowsOp>::value ? Form::Rows
                                                         : Form::Elements;

template <typename OpTy>
static FailureOr<Addressing> deriveAddressing(OpTy op,
                                              Addressing::ErrorFn emitError) {
  int64_t axis = 0;
  if constexpr (kIsNd<OpTy>)
    axis = op.getBatchDims();
  else
    axis = op.getAxis();
  return Addressing::forForm(
      kForm<OpTy>,
      {op.getData().getType(), op.getIndices().getType(),
       op.getValues().getType()},
      axis, OpTy::template hasTrait<ScatterOpInterface::Trait>(), emitError);
}

OperandTypes scatter::getOperandTypes(IndexedOpInterface op) {
  return {op.getData().getType(), op.getIndices().getType(),
          op.getValues().getType()};
}

bool scatter::isNamedOp(Operation *op) {
  return isa<IndexedOpInterface, CombineOp, WindowOp, ExtentOp>(op);
}

TypedValue<ShapedType> scatter::getOperand(IndexedOpInterface op,
                                           DimRef::Operand which) {
  if (which == DimRef::Data)
    return op.getData();
  return which == DimRef::Indices ? op.getIndices() : op.getValues();
}

std::optional<bool> scatter::evaluateConstraint(IndexedOpInterface op,
                                                DimConstraint constraint) {
  return getOperandTypes(op).evaluate(constraint);
}

bool scatter::hasProvenShapes(IndexedOpInterface op) {
  if (auto scatter = dyn_cast<ScatterOpInterface>(*op))
    if (scatter.getArg() && !(scatter.getArg().getType().hasStaticShape() &&
                              op.getData().getType().hasStaticShape()))
      return false;
  FailureOr<Addressing> addressing = op.getAddressing();
  return succeeded(addressing) && addressing->isProvenBy(getOperandTypes(op));
}

//===----------------------------------------------------------------------===//
// Verifiers
//===----------------------------------------------------------------------===//

static LogicalResult verifyOptions(ScatterOpInterface op) {
  Reduction reduction = op.getReduction();
  ShapedType data = op.getData().getType();
  if (reduction == Reduction::Custom)
    return op->emitOpError("has no region; 'scatter.combine' takes one");
  if (failed(verifyReductionType(op, reduction, data.getElementType())))
    return failure();
  if (!op.getIncludeSelf() &&
      (reduction == Reduction::Sub || reduction == Reduction::Div))
    return op->emitOpError() << "include_self = false is not allowed with '"
                             << stringifyReduction(reduction) << "'";

  ShapedType indices = op.getIndices().getType();
  if (isa<RowsOp>(op) && indices.hasRank() && indices.getRank() != 1)
    return op->emitOpError() << "expected 'indices' of rank 1, but got shape "
                             << formatShape(indices.getShape());

  if (!op.getArg())
    return success();
  if (reduction != Reduction::Min && reduction != Reduction::Max)
    return op->emitOpError() << "'arg' needs 'min' or 'max', but got '"
                             << stringifyReduction(reduction) << "'";
  ShapedType arg = op.getArg().getType();
  if (failed(verifyCompatibleShape(arg, data)))
    return op->emitOpError()
           << "expected 'arg' of shape " << formatShape(data.getShape())
           << ", but got " << formatShape(arg.getShape());
  return success();
}

template <typename OpTy>
static LogicalResult verifyIndexedOp(OpTy op) {
  if (failed(verifyTensorsOrMemRefs(op)) || failed(verifyDestinations(op)))
    return failure();
  if (auto scatter = dyn_cast<ScatterOpInterface>(op.getOperation()))
    if (failed(verifyOptions(scatter)))
      return failure();

  bool reported = false;
  FailureOr<Addressing> addressing = deriveAddressing(op, [&] {
    reported = true;
    return op.emitOpError();
  });
  // An unranked operand leaves nothing to check yet.
  if (failed(addressing))
    return failure(reported);
  return addressing->verify(
      getOperandTypes(op),
      isa<ScatterOpInterface>(op.getOperation()) ? "updates" : "init",
      [&] { return op.emitOpError(); });
}

LogicalResult WindowOp::verify() {
  if (failed(verifyTensorsOrMemRefs(*this)) ||
      failed(verifyDestinations(*this)))
    return failure();
  ShapedType data = getData().getType(), updates = getUpdates().getType(),
             starts = getStarts().getType();
  if (!data.hasRank())
    return success();
  int64_t axis = normalizeAxis(getAxis(), data.getRank());
  if (axis < 1 || axis >= data.getRank())
    return emitOpError() << "expected an axis after the batch dimension of "
                            "'data' of rank "
                         << data.getRank() << ", but got " << getAxis();

  ArrayRef<int64_t> batch = data.getShape().take_front();
  if (starts.hasRank() &&
      failed(verifyCompatibleShape(starts.getShape(), batch)))
    return emitOpError() << "expected 'starts' of shape " << formatShape(batch)
                         << ", but got " << formatShape(starts.getShape());

  if (!updates.hasRank())
    return success();
  SmallVector<int64_t> expected(data.getShape());
  expected[axis] = ShapedType::kDynamic;
  if (failed(verifyCompatibleShape(updates.getShape(), expected)) ||
      (!data.isDynamicDim(axis) &&
       updates.getDimSize(axis) > data.getDimSize(axis)))
    return emitOpError() << "expected 'updates' of shape "
                         << formatShape(data.getShape())
                         << ", or shorter along axis " << axis << ", but got "
                         << formatShape(updates.getShape());
  return success();
}

//===----------------------------------------------------------------------===//
// Effects
//===----------------------------------------------------------------------===//

bool scatter::mayRaiseIndexError(IndexedOpInterface op) {
  if (op.getBounds() != Bounds::Clamp)
    return op.getBounds() == Bounds::Error;
  FailureOr<Addressing> addressing = op.getAddressing();
  return failed(addressing) ||
         addressing->mayRaiseIndexError(op.getData().getType(), op.getBounds());
}

bool scatter::mayRaiseError(IndexedOpInterface op) {
  return mayDivideByZero(op) || mayRaiseIndexError(op) || !hasProvenShapes(op);
}

void WindowOp::getEffects(EffectList &effects) {
  bool isStatic = getData().getType().hasStaticShape() &&
                  getUpdates().getType().hasStaticShape() &&
                  getStarts().getType().hasStaticShape();
  addEffects(*this, /*readsInits=*/true, !getCircular() || !isStatic, effects);
}

Speculation::Speculatability WindowOp::getSpeculatability() {
  return speculateIf(isMemoryEffectFree(*this));
}

/// Whether the indices are constants that lie within static dimensions.
static bool hasConstantsInRange(IndexedOpInterface op) {
  DenseElementsAttr indices = getConstantTensor(op.getIndices());
  if (!indices || indices.size() > kMaxFoldedElements)
    return false;
  Addressing addressing = *op.getAddressing();
  ArrayRef<int64_t> sizes = op.getData().getType().getShape().slice(
      addressing.firstKeyDim, addressing.depth);
  return llvm::all_of(llvm::enumerate(indices.getValues<APInt>()),
                      [&](const auto &index) {
                        int64_t size = sizes[index.index() % sizes.size()];
                        return size > 0 && !index.value().isNegative() &&
                               index.value().ult(size);
                      });
}

/// A promise may hold only on the path that the op is on.
static bool canSpeculate(IndexedOpInterface op) {
  if (!isMemoryEffectFree(op))
    return false;
  auto scatter = dyn_cast<ScatterOpInterface>(*op);
  bool promises = op.getBounds() == Bounds::Assume ||
                  (scatter && (scatter.getUnique() || scatter.getSorted()));
  return !promises || hasConstantsInRange(op);
}

//===----------------------------------------------------------------------===//
// Result shapes
//===----------------------------------------------------------------------===//

template <typename OpTy>
static Value buildGatherInit(OpBuilder &builder, Location loc, Value data,
                             Value indices, int64_t axis) {
  auto dataType = cast<ShapedType>(data.getType());
  auto indicesType = cast<ShapedType>(indices.getType());
  ShapedType unknown = UnrankedTensorType::get(dataType.getElementType());
  FailureOr<Addressing> addressing =
      Addressing::forForm(kForm<OpTy>, {dataType, indicesType, unknown}, axis,
                          /*isScatter=*/false);
  // Where the ranks do not fit, the verifier says why.
  SmallVector<OpFoldResult> sizes;
  for (int64_t loop :
       llvm::seq(failed(addressing) ? 0 : addressing->numLoops)) {
    DimRef size = addressing->getLoopSize(loop);
    sizes.push_back(tensor::getMixedSize(
        builder, loc, size.operand == DimRef::Data ? data : indices, size.dim));
  }
  return tensor::EmptyOp::create(builder, loc, sizes, unknown.getElementType());
}

//===----------------------------------------------------------------------===//
// The same methods on every op
//===----------------------------------------------------------------------===//

#define DEFINE_RESULT_TYPES(OpTy)                                              \
  LogicalResult OpTy::inferReturnTypes(MLIRContext *, std::optional<Location>, \
                                       Adaptor adaptor,                        \
                                       SmallVectorImpl<Type> &types) {         \
    appendTensorTypes(adaptor.getOperands().drop_front(2), types);             \
    return success();                                                          \
  }                                                                            \
  LogicalResult OpTy::reifyResultShapes(OpBuilder &builder,                    \
                                        ReifiedRankedShapedTypeDims &shapes) { \
    return reifyInitShapes(*this, builder, shapes);                            \
  }

#define DEFINE_INDEXED_OP(OpTy)                                                \
  DEFINE_RESULT_TYPES(OpTy)                                                    \
  FailureOr<Addressing> OpTy::getAddressing() {                                \
    return deriveAddressing(*this, nullptr);                                   \
  }                                                                            \
  LogicalResult OpTy::verify() { return verifyIndexedOp(*this); }              \
  Speculation::Speculatability OpTy::getSpeculatability() {                    \
    return speculateIf(canSpeculate(*this));                                   \
  }                                                                            \
  void OpTy::getEffects(EffectList &effects) {                                 \
    addEffects(*this, hasTrait<ScatterOpInterface::Trait>(),                   \
               mayRaiseError(*this), effects);                                 \
  }

#define DEFINE_GATHER_OP(OpTy)                                                 \
  DEFINE_INDEXED_OP(OpTy)                                                      \
  void OpTy::build(OpBuilder &builder, OperationState &state, Value data,      \
                   Value indices, int64_t axis, Bounds bounds,                 \
                   bool wrapNegative) {                                        \
    Value init =                                                               \
        buildGatherInit<OpTy>(builder, state.location, data, indices, axis);   \
    build(builder, state, data, indices, init, axis, bounds, wrapNegative);    \
  }

DEFINE_INDEXED_OP(NdOp)
DEFINE_INDEXED_OP(ElementsOp)
DEFINE_INDEXED_OP(RowsOp)
DEFINE_GATHER_OP(GatherNdOp)
DEFINE_GATHER_OP(GatherElementsOp)
DEFINE_GATHER_OP(GatherRowsOp)
DEFINE_RESULT_TYPES(WindowOp)
