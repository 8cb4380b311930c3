//===- KernelOps.cpp - The normal form that back ends lower ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/KernelOps.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/IR/Combiner.h"
#include "scatter/IR/ElementTypes.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/ScheduleOps.h"
#include "llvm/ADT/SmallBitVector.h"

using namespace mlir;
using namespace mlir::scatter;

#define GET_OP_CLASSES
#include "scatter/IR/KernelOps.cpp.inc"

void ScatterDialect::registerKernelOps() {
  addOperations<
#define GET_OP_LIST
#include "scatter/IR/KernelOps.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "scatter/IR/ScheduleOps.cpp.inc"
      >();
}

bool scatter::isValueType(Type type) {
  if (isNarrowType(type))
    return true;
  if (auto complex = dyn_cast<ComplexType>(type))
    return isa<Float32Type, Float64Type>(complex.getElementType());
  if (auto integer = dyn_cast<IntegerType>(type))
    return llvm::is_contained({1U, 8U, 16U, 32U, 64U}, integer.getWidth());
  return isa<IndexType, Float16Type, BFloat16Type, Float32Type, Float64Type>(
      type);
}

//===----------------------------------------------------------------------===//
// GenericOp
//===----------------------------------------------------------------------===//

static void buildOperands(OpBuilder &builder, OperationState &state,
                          Reduction reduction, Value dest, ValueRange sizes,
                          ValueRange plan, ArrayRef<int64_t> binding) {
  state.addOperands(dest);
  state.addOperands(sizes);
  state.addOperands(plan);
  appendTensorTypes(dest, state.types);
  auto &properties = state.getOrAddProperties<GenericOp::Properties>();
  properties.operandSegmentSizes = {1, static_cast<int32_t>(sizes.size()),
                                    static_cast<int32_t>(plan.size())};
  properties.reduction = ReductionAttr::get(builder.getContext(), reduction);
  properties.binding = builder.getDenseI64ArrayAttr(binding);
}

static void
buildBody(OpBuilder &builder, OperationState &state, size_t numLoops,
          function_ref<void(OpBuilder &, Location, ValueRange)> bodyBuilder) {
  OpBuilder::InsertionGuard guard(builder);
  Block *body =
      builder.createBlock(state.addRegion(), {},
                          SmallVector<Type>(numLoops, builder.getIndexType()),
                          SmallVector<Location>(numLoops, state.location));
  bodyBuilder(builder, state.location, body->getArguments());
}

void GenericOp::build(
    OpBuilder &builder, OperationState &state, Reduction reduction, Value dest,
    ValueRange sizes, ArrayRef<int64_t> binding,
    function_ref<void(OpBuilder &, Location, ValueRange)> bodyBuilder) {
  buildOperands(builder, state, reduction, dest, sizes, {}, binding);
  buildBody(builder, state, sizes.size(), bodyBuilder);
}

void GenericOp::build(
    OpBuilder &builder, OperationState &state, Value dest,
    function_ref<Value(OpBuilder &, Location, ValueRange)> elementBuilder) {
  int64_t rank = cast<ShapedType>(dest.getType()).getRank();
  buildOperands(builder, state, Reduction::None, dest, {}, {},
                llvm::to_vector(llvm::seq(rank)));
  buildBody(builder, state, rank,
            [&](OpBuilder &nested, Location loc, ValueRange position) {
              YieldOp::create(nested, loc,
                              elementBuilder(nested, loc, position),
                              ValueRange());
            });
}

YieldOp GenericOp::getYield() { return cast<YieldOp>(getBody()->back()); }

Region *GenericOp::getCombiner() {
  MutableArrayRef<Region> combiners = getYield().getCombiners();
  return combiners.empty() ? nullptr : &combiners.front();
}

void YieldOp::build(OpBuilder &, OperationState &state, Value value,
                    ValueRange keys, Region *combinerToCopy) {
  state.addOperands(value);
  state.addOperands(keys);
  if (IRMapping mapping; combinerToCopy)
    combinerToCopy->cloneInto(state.addRegion(), mapping);
}

bool GenericOp::isMap() {
  return getSizes().empty() && getReduction() == Reduction::None &&
         llvm::equal(getBinding(), llvm::seq<int64_t>(getNumLoops()));
}

SmallVector<Value> GenericOp::buildLoopSizes(OpBuilder &builder) {
  if (!isMap())
    return getSizes();
  return llvm::map_to_vector(llvm::seq(getNumLoops()), [&](unsigned dim) {
    return linalg::createOrFoldDimOp(builder, getLoc(), getDest(), dim);
  });
}

bool GenericOp::isOrderFree() {
  Reduction reduction = getReduction();
  if (reduction == Reduction::None || reduction == Reduction::Div ||
      reduction == Reduction::Custom)
    return false;
  return reduction == Reduction::Min || reduction == Reduction::Max ||
         getDestType().getElementType().isIntOrIndex() || getReassoc();
}

void GenericOp::getEffects(EffectList &effects) {
  if (!isMap())
    addBufferEffect<MemoryEffects::Read>(effects, getDestMutable());
  addBufferEffect<MemoryEffects::Write>(effects, getDestMutable());
  for (OpOperand &operand : getPlanMutable())
    addBufferEffect<MemoryEffects::Read>(effects, operand);
}

LogicalResult
GenericOp::reifyResultShapes(OpBuilder &builder,
                             ReifiedRankedShapedTypeDims &shapes) {
  if (getNumResults() != 0)
    shapes.push_back(tensor::getMixedSizes(builder, getLoc(), getDest()));
  return success();
}

static LogicalResult verifyBinding(GenericOp op) {
  ShapedType dest = op.getDestType();
  if (!dest.hasRank() ||
      static_cast<int64_t>(op.getBinding().size()) != dest.getRank())
    return op.emitOpError() << "expected a loop or a key for each dimension of "
                            << dest << ", but got " << op.getBinding().size();
  llvm::SmallBitVector bound(op.getNumLoops());
  for (int64_t loop : op.getBinding()) {
    if (loop == kKeyDim)
      continue;
    if (loop < 0 || loop >= op.getNumLoops() || bound[loop])
      return op.emitOpError("expected dimensions bound to distinct loops");
    bound.set(loop);
  }
  if (!op.isMap() && op.getSizes().size() != op.getNumLoops())
    return op.emitOpError() << "expected " << op.getNumLoops()
                            << " loop sizes, but got " << op.getSizes().size();
  return success();
}

LogicalResult GenericOp::verifyRegions() {
  if (getBody()->empty() || !isa<YieldOp>(getBody()->back()))
    return emitOpError("expected the body to end in 'scatter.yield'");
  if (!llvm::all_of(getBody()->getArgumentTypes(), llvm::IsaPred<IndexType>))
    return emitOpError("expected loop variables of type 'index'");
  if (failed(verifyTensorsOrMemRefs(*this)) || failed(verifyBinding(*this)))
    return failure();

  Type elementType = getDestType().getElementType();
  if (getReduction() == Reduction::Mean)
    return emitOpError("'mean' is not a combiner; divide a sum by a count");
  if (failed(verifyReductionType(*this, getReduction(), elementType)))
    return failure();
  if (getYield().getCombiners().size() !=
      (getReduction() == Reduction::Custom ? 1 : 0))
    return emitOpError("expected a combiner just if the reduction is 'custom'");
  if (getCombiner() && failed(verifyCombiner(*this, *getCombiner(), getDest())))
    return failure();
  if (Type yielded = getYield().getValue().getType(); yielded != elementType)
    return emitOpError() << "expected a value of type " << elementType
                         << ", but got " << yielded;
  size_t numKeys = llvm::count(getBinding(), kKeyDim);
  if (getYield().getKeys().size() != numKeys)
    return emitOpError() << "expected " << numKeys << " keys, but got "
                         << getYield().getKeys().size();

  auto isVector = [](Type type) {
    auto shaped = cast<ShapedType>(type);
    return shaped.hasRank() && shaped.getRank() == 1;
  };
  if (!getPlan().empty() && (getPlan().size() != 2 || numKeys != 1 ||
                             !llvm::all_of(getPlan().getTypes(), isVector)))
    return emitOpError("expected a plan of two vectors, for one key");

  for (Operation &op : *getBody()) {
    auto effects = getEffectsRecursively(&op);
    if (!effects || !llvm::all_of(*effects, [](auto &effect) {
          return isa<MemoryEffects::Read>(effect.getEffect());
        }))
      return op.emitOpError("in 'scatter.generic' may only read memory");
  }
  return success();
}

void GenericOp::print(OpAsmPrinter &printer) {
  printer << ' ' << stringifyReduction(getReduction()) << " (";
  printer.printOperands(getBody()->getArguments());
  printer << ')';
  if (!getSizes().empty())
    printer << " to (" << getSizes() << ')';
  printer << " into " << getDest() << '[';
  llvm::interleaveComma(getBinding(), printer, [&](int64_t loop) {
    loop == kKeyDim ? printer << "key"
                    : printer << getBody()->getArgument(loop);
  });
  printer << ']';
  if (!getPlan().empty())
    printer << " plan(" << getPlan() << " : " << getPlan().getTypes() << ')';
  SmallVector<StringRef> elided = {getReductionAttrName(), getBindingAttrName(),
                                   getOperandSegmentSizeAttr()};
  if (getSchedule() == Schedule::Auto)
    elided.push_back(getScheduleAttrName());
  printer.printOptionalAttrDict((*this)->getAttrs(), elided);
  printer << " : " << getDestType() << ' ';
  printer.printRegion(getRegion(), /*printEntryBlockArgs=*/false);
}

static ParseResult parseBinding(OpAsmParser &parser,
                                ArrayRef<OpAsmParser::Argument> loops,
                                SmallVectorImpl<int64_t> &binding) {
  return parser.parseCommaSeparatedList(
      OpAsmParser::Delimiter::Square, [&]() -> ParseResult {
        if (succeeded(parser.parseOptionalKeyword("key"))) {
          binding.push_back(kKeyDim);
          return success();
        }
        OpAsmParser::UnresolvedOperand use;
        if (parser.parseOperand(use))
          return failure();
        const auto *loop = llvm::find_if(loops, [&](const auto &argument) {
          return argument.ssaName.name == use.name;
        });
        if (loop == loops.end())
          return parser.emitError(use.location, "expected 'key' or a loop");
        binding.push_back(loop - loops.begin());
        return success();
      });
}

ParseResult GenericOp::parse(OpAsmParser &parser, OperationState &state) {
  SMLoc start = parser.getCurrentLocation();
  FailureOr<Reduction> reduction = FieldParser<Reduction>::parse(parser);
  SmallVector<OpAsmParser::Argument> loops;
  if (failed(reduction) ||
      parser.parseArgumentList(loops, OpAsmParser::Delimiter::Paren))
    return failure();
  Type indexType = parser.getBuilder().getIndexType();
  for (OpAsmParser::Argument &loop : loops)
    loop.type = indexType;

  SmallVector<OpAsmParser::UnresolvedOperand> sizeUses, planUses;
  if (succeeded(parser.parseOptionalKeyword("to")) &&
      parser.parseOperandList(sizeUses, OpAsmParser::Delimiter::Paren))
    return failure();
  OpAsmParser::UnresolvedOperand destUse;
  SmallVector<int64_t> binding;
  if (parser.parseKeyword("into") || parser.parseOperand(destUse) ||
      parseBinding(parser, loops, binding))
    return failure();
  SmallVector<Type> planTypes;
  if (succeeded(parser.parseOptionalKeyword("plan")) &&
      (parser.parseLParen() || parser.parseOperandList(planUses) ||
       parser.parseColonTypeList(planTypes) || parser.parseRParen()))
    return failure();

  ShapedType destType;
  SmallVector<Value> dest, sizes, plan;
  if (parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(destType) ||
      parser.resolveOperand(destUse, destType, dest) ||
      parser.resolveOperands(sizeUses, indexType, sizes) ||
      parser.resolveOperands(planUses, planTypes, start, plan) ||
      parser.parseRegion(*state.addRegion(), loops))
    return failure();
  OpBuilder builder(parser.getContext());
  buildOperands(builder, state, *reduction, dest.front(), sizes, plan, binding);
  return success();
}

//===----------------------------------------------------------------------===//
// SortOp
//===----------------------------------------------------------------------===//

LogicalResult SortOp::inferReturnTypes(MLIRContext *, std::optional<Location>,
                                       Adaptor adaptor,
                                       SmallVectorImpl<Type> &types) {
  appendTensorTypes(adaptor.getOperands().drop_front(), types);
  return success();
}

LogicalResult SortOp::verify() {
  for (Type type : getOperandTypes())
    if (failed(verifyCompatibleShape(
            type, RankedTensorType::get(ShapedType::kDynamic,
                                        getElementTypeOrSelf(type)))) ||
        !cast<ShapedType>(type).hasRank())
      return emitOpError() << "expected operands of rank 1, but got " << type;
  ShapedType indices = getIndices().getType(), order = getOrder().getType();
  if (failed(verifyCompatibleShape(indices, order)))
    return emitOpError() << "expected 'order' of shape "
                         << formatShape(indices.getShape()) << ", but got "
                         << formatShape(order.getShape());
  return verifyTensorsOrMemRefs(*this);
}

void SortOp::getEffects(EffectList &effects) {
  addBufferEffect<MemoryEffects::Read>(effects, getIndicesMutable());
  addBufferEffect<MemoryEffects::Write>(effects, getStartsMutable());
  addBufferEffect<MemoryEffects::Write>(effects, getOrderMutable());
}
