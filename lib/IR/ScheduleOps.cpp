//===- ScheduleOps.cpp - The ops of the CPU stages ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/ScheduleOps.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Builders.h"
#include "scatter/IR/ElementTypes.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace mlir::scatter;

#define GET_OP_CLASSES
#include "scatter/IR/ScheduleOps.cpp.inc"

//===----------------------------------------------------------------------===//
// KernelOp
//===----------------------------------------------------------------------===//

constexpr std::array<StringLiteral, 3> kRegionNames = {"init", "updates",
                                                       "finish"};

void KernelOp::build(OpBuilder &builder, OperationState &state, Value dest,
                     Schedule schedule) {
  state.addOperands(dest);
  auto &properties = state.getOrAddProperties<Properties>();
  properties.parameter_names = builder.getArrayAttr({});
  properties.schedule = ScheduleAttr::get(builder.getContext(), schedule);
  for (size_t i = 0; i < kRegionNames.size(); ++i)
    state.addRegion();
}

static GenericOp getOnlyOp(Region &region) {
  return region.empty() ? nullptr : cast<GenericOp>(region.front().front());
}

GenericOp KernelOp::getInitOp() { return getOnlyOp(getInit()); }
GenericOp KernelOp::getUpdatesOp() { return getOnlyOp(getUpdates()); }
GenericOp KernelOp::getFinishOp() { return getOnlyOp(getFinish()); }

GenericOp KernelOp::getMainOp() {
  if (GenericOp updates = getUpdatesOp())
    return updates;
  return getInit().empty() ? getFinishOp() : getInitOp();
}

Value KernelOp::getParameter(StringRef name) {
  for (auto [each, value] : llvm::zip_equal(
           getParameterNames().getAsValueRange<StringAttr>(), getParameters()))
    if (each == name)
      return value;
  return nullptr;
}

void KernelOp::addParameter(StringRef name, Value value) {
  if (!value)
    return;
  SmallVector<Attribute> names(getParameterNames().getValue());
  names.push_back(StringAttr::get(getContext(), name));
  setParameterNamesAttr(ArrayAttr::get(getContext(), names));
  getParametersMutable().append(value);
}

void KernelOp::getEffects(EffectList &effects) {
  for (OpOperand &operand : (*this)->getOpOperands()) {
    addBufferEffect<MemoryEffects::Read>(effects, operand);
    addBufferEffect<MemoryEffects::Write>(effects, operand);
  }
}

static LogicalResult verifyParameters(KernelOp op) {
  if (op.getParameterNames().size() != op.getParameters().size())
    return op.emitOpError("expected a name for each parameter");
  Builder b(op.getContext());
  llvm::StringSet<> seen;
  for (auto [name, type] :
       llvm::zip_equal(op.getParameterNames().getAsValueRange<StringAttr>(),
                       op.getParameters().getTypes())) {
    Type expected = llvm::StringSwitch<Type>(name)
                        .Case("tasks", b.getIndexType())
                        .Case("dim", b.getIndexType())
                        .Case("block", b.getIndexType())
                        .Case("ahead", b.getIndexType())
                        .Case("limit", b.getIndexType())
                        .Case("stage", b.getI1Type())
                        .Case("stream", b.getI1Type())
                        .Case("hot", b.getI1Type())
                        .Case("cuts", MemRefType::get(ShapedType::kDynamic,
                                                      b.getIndexType()))
                        .Case("dropped", MemRefType::get({}, b.getI64Type()))
                        .Default(nullptr);
    if (!expected || !seen.insert(name).second)
      return op.emitOpError()
             << "has an unknown or repeated parameter '" << name << "'";
    if (type != expected && !memref::CastOp::areCastCompatible(type, expected))
      return op.emitOpError() << "expected '" << name << "' of type "
                              << expected << ", but got " << type;
  }
  return success();
}

static LogicalResult verifyPart(KernelOp op, Region &region, StringRef name) {
  Block &block = region.front();
  auto generic = llvm::hasSingleElement(block)
                     ? dyn_cast<GenericOp>(block.front())
                     : nullptr;
  if (!generic || block.getNumArguments() != 1 ||
      generic.getDest() != block.getArgument(0) ||
      generic.getDestType() != op.getDest().getType())
    return op.emitOpError() << "expected '" << name
                            << "' to be one 'scatter.generic' into its "
                               "argument, of the destination's type";
  if (generic.isMap() == (&region == &op.getUpdates()))
    return op.emitOpError()
           << "expected '" << name << "'" << (generic.isMap() ? " not" : "")
           << " to be a map";

  for (Operation *user : generic.getDest().getUsers()) {
    auto load = dyn_cast<memref::LoadOp>(user);
    bool readsOwnElement =
        load && load->getParentOp() == generic &&
        llvm::equal(load.getIndices(), generic.getBody()->getArguments());
    if (user != generic && (!readsOwnElement || &region != &op.getFinish()))
      return user->emitOpError()
             << "uses the argument of '" << name
             << "'; only 'finish' may, to load the element that it writes";
  }
  if (&region == &op.getInit() ||
      llvm::is_contained(op.getDest().getType().getShape(), 0))
    return success();
  WalkResult reads = generic.walk([&](memref::LoadOp load) -> WalkResult {
    if (load.getMemRef() != op.getDest())
      return success();
    return load.emitOpError() << "in '" << name << "' reads the destination";
  });
  return failure(reads.wasInterrupted());
}

LogicalResult KernelOp::verifyRegions() {
  if (!getDest().getType().isStrided())
    return emitOpError() << "expected a strided destination, but got "
                         << getDest().getType();
  if (getInit().empty() && getUpdates().empty() && getFinish().empty())
    return emitOpError("expected 'init', 'updates' or 'finish'");
  for (auto [region, name] : llvm::zip_equal(getRegions(), kRegionNames))
    if (!region->empty() && failed(verifyPart(*this, *region, name)))
      return failure();
  return verifyParameters(*this);
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getDest();
  if (getSchedule() != Schedule::Auto)
    printer << ' ' << stringifySchedule(getSchedule());
  if (!getParameters().empty()) {
    printer << " (";
    llvm::interleaveComma(
        llvm::zip_equal(getParameterNames().getAsValueRange<StringAttr>(),
                        getParameters()),
        printer, [&](auto parameter) {
          auto [name, value] = parameter;
          printer << name << " = " << value;
          if (!value.getType().isIndex())
            printer << " : " << value.getType();
        });
    printer << ')';
  }
  printer.printOptionalAttrDict(
      (*this)->getAttrs(),
      {getParameterNamesAttrName(), getScheduleAttrName()});
  printer << " : " << getDest().getType();
  for (auto [region, name] : llvm::zip_equal(getRegions(), kRegionNames)) {
    if (region->empty())
      continue;
    printer << ' ' << name << '(' << region->getArgument(0) << ") ";
    printer.printRegion(*region, /*printEntryBlockArgs=*/false);
  }
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &b = parser.getBuilder();
  SMLoc start = parser.getCurrentLocation();
  SmallVector<OpAsmParser::UnresolvedOperand> uses(1);
  SmallVector<Type> types(1);
  if (parser.parseOperand(uses.front()))
    return failure();
  StringRef keyword = "auto";
  (void)parser.parseOptionalKeyword(&keyword);
  std::optional<Schedule> schedule = symbolizeSchedule(keyword);
  if (!schedule)
    return parser.emitError(start) << "unknown schedule '" << keyword << "'";

  SmallVector<StringRef> names;
  auto parseParameter = [&]() -> ParseResult {
    if (parser.parseKeyword(&names.emplace_back()) || parser.parseEqual() ||
        parser.parseOperand(uses.emplace_back()))
      return failure();
    types.push_back(b.getIndexType());
    return failure(succeeded(parser.parseOptionalColon()) &&
                   parser.parseType(types.back()));
  };
  if (parser.parseCommaSeparatedList(OpAsmParser::Delimiter::OptionalParen,
                                     parseParameter) ||
      parser.parseOptionalAttrDict(state.attributes) ||
      parser.parseColonType(types.front()) ||
      parser.resolveOperands(uses, types, start, state.operands))
    return failure();
  auto &properties = state.getOrAddProperties<Properties>();
  properties.parameter_names = b.getStrArrayAttr(names);
  properties.schedule = ScheduleAttr::get(b.getContext(), *schedule);

  for (StringRef name : kRegionNames) {
    Region *region = state.addRegion();
    OpAsmParser::Argument dest;
    dest.type = types.front();
    if (succeeded(parser.parseOptionalKeyword(name)) &&
        (parser.parseLParen() || parser.parseArgument(dest) ||
         parser.parseRParen() || parser.parseRegion(*region, dest)))
      return failure();
  }
  return success();
}

//===----------------------------------------------------------------------===//
// ChooseOp and CompactOp
//===----------------------------------------------------------------------===//

/// The runtime and the vector code address such a buffer as a plain array.
static LogicalResult verifyPacked(Operation *op) {
  for (Type type : op->getOperandTypes())
    if (auto buffer = dyn_cast<MemRefType>(type);
        buffer && (buffer.getMemorySpace() || !buffer.isLastDimUnitStride()))
      return op->emitOpError()
             << "expected a stride of 1 in the default memory space, but got "
             << type;
  return success();
}

void ChooseOp::getAsmResultNames(OpAsmSetValueNameFn setName) {
  constexpr std::array names = {"schedule", "tasks",  "dim",  "block",
                                "stage",    "stream", "ahead"};
  for (auto [result, name] : llvm::zip_equal(getResults(), names))
    setName(result, name);
}

void ChooseOp::getEffects(EffectList &effects) {
  for (OpOperand &samples : getSamplesMutable())
    addBufferEffect<MemoryEffects::Read>(effects, samples);
  for (OpOperand &cuts : getCutsMutable())
    addBufferEffect<MemoryEffects::Write>(effects, cuts);
}

LogicalResult ChooseOp::verify() {
  auto numLoops = static_cast<int64_t>(getSizes().size());
  if (getShape().size() >= 64 || getBinding().size() != getShape().size() ||
      llvm::any_of(getBinding(), [&](int64_t loop) {
        return loop != kKeyDim && (loop < 0 || loop >= numLoops);
      }))
    return emitOpError(
        "expected a loop or a key for each of at most 63 dimensions");
  if (getForced() && getCandidates().size() != 1)
    return emitOpError("expected one candidate to force");
  return verifyPacked(*this);
}

LogicalResult CompactOp::verify() {
  int64_t keys = getKeys().getType().getDimSize(0);
  int64_t positions = getPositions().getType().getDimSize(0);
  if (ShapedType::isStatic(keys) && ShapedType::isStatic(positions) &&
      positions < keys)
    return emitOpError() << "expected room for " << keys
                         << " positions, but got " << positions;
  return verifyPacked(*this);
}
