//===- Torch.cpp - torch-mlir's scatters and gathers ----------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Onnx.h"
#include "TorchIndexing.h"
#include "TorchTypes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Conversion/ForeignToScatter/Passes.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTTORCHTOSCATTERPASS
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

namespace {
/// What an operand of an aten op is for.
enum Role : uint8_t {
  Data,
  Axis,
  Indices,
  /// One optional tensor for each leading dimension.
  IndexList,
  Updates,
  ScalarUpdate,
  ReductionName,
  IncludeSelf,
  Accumulate,
  /// A factor of the updates, which must be 1.
  Alpha,
  Ignored
};

struct AtenOp {
  StringRef name;
  Form form;
  Reduction reduction;
  SmallVector<Role, 6> roles;
};

/// The operands of an aten op, as far as they have been read.
struct AtenCall {
  Access access;
  Value data, indices, list, updates;
};
} // namespace

static const AtenOp *findAtenOp(StringRef name) {
  constexpr Reduction kNone = Reduction::None, kAdd = Reduction::Add;
  // clang-format off
  static const AtenOp ops[] = {
    {"scatter.src", Form::Elements, kNone, {Data, Axis, Indices, Updates}},
    {"scatter.value", Form::Elements, kNone, {Data, Axis, Indices, ScalarUpdate}},
    {"scatter.reduce", Form::Elements, kNone, {Data, Axis, Indices, Updates, ReductionName}},
    {"scatter.value_reduce", Form::Elements, kNone, {Data, Axis, Indices, ScalarUpdate, ReductionName}},
    {"scatter_add", Form::Elements, kAdd, {Data, Axis, Indices, Updates}},
    {"scatter_reduce.two", Form::Elements, kNone, {Data, Axis, Indices, Updates, ReductionName, IncludeSelf}},
    {"index_add", Form::Rows, kAdd, {Data, Axis, Indices, Updates, Alpha}},
    {"index_copy", Form::Rows, kNone, {Data, Axis, Indices, Updates}},
    {"index_reduce", Form::Rows, kNone, {Data, Axis, Indices, Updates, ReductionName, IncludeSelf}},
    {"index_put", Form::Nd, kNone, {Data, IndexList, Updates, Accumulate}},
    {"_unsafe_index_put", Form::Nd, kNone, {Data, IndexList, Updates, Accumulate}},
    {"_index_put_impl", Form::Nd, kNone, {Data, IndexList, Updates, Accumulate, Ignored}},
    {"gather", Form::Elements, kNone, {Data, Axis, Indices, Ignored}},
    {"index_select", Form::Rows, kNone, {Data, Axis, Indices}},
    {"embedding", Form::Rows, kNone, {Data, Indices, Ignored, Ignored, Ignored}},
    {"index.Tensor", Form::Nd, kNone, {Data, IndexList}},
    {"_unsafe_index.Tensor", Form::Nd, kNone, {Data, IndexList}}};
  // clang-format on
  if (!name.consume_front("torch.aten."))
    return nullptr;
  // A twin differs only in that its list has no `None`.
  for (StringRef suffix : {".hacked_twin", "_hacked_twin", ".default"})
    name.consume_back(suffix);
  const AtenOp *found =
      llvm::find_if(ops, [&](const AtenOp &op) { return op.name == name; });
  return found == std::end(ops) ? nullptr : found;
}

/// The value of a `torch.constant.*`, or null.
static Attribute getConstant(Value value) {
  Operation *op = value.getDefiningOp();
  if (op && op->getName().getStringRef().starts_with("torch.constant."))
    return op->getAttr("value");
  return nullptr;
}

static LogicalResult readTensor(Converter &b, Value operand, Value &tensor) {
  tensor = toBuiltinTensor(b, operand).value_or(Value());
  return success(tensor != nullptr);
}

template <typename T>
static LogicalResult readInteger(Converter &b, Value operand, StringRef what,
                                 T &result) {
  std::optional<int64_t> value = getInteger(getConstant(operand));
  if (!value)
    return b.refuse(what + " is not a constant");
  result = static_cast<T>(*value);
  return success();
}

static LogicalResult readScalar(Converter &b, Value operand, AtenCall &call) {
  Attribute constant = getConstant(operand);
  Type type = getElementTypeOrSelf(call.data);
  std::optional<int64_t> integer = getInteger(constant);
  auto real = dyn_cast_or_null<FloatAttr>(constant);

  Attribute element;
  if (isa<FloatType>(type) && (integer || real))
    element = b.getFloatAttr(type, integer ? static_cast<double>(*integer)
                                           : real.getValueAsDouble());
  else if (type.isInteger(1) && integer)
    element = b.getBoolAttr(*integer != 0);
  else if (type.isInteger() && integer)
    element = b.getIntegerAttr(
        type, APInt(64, *integer).trunc(type.getIntOrFloatBitWidth()));
  else
    return b.refuse("the value is not a constant of type " + print(type));
  call.updates = arith::ConstantOp::create(
      b, DenseElementsAttr::get(RankedTensorType::get({}, type), element));
  return success();
}

static LogicalResult readReduction(Converter &b, Value operand,
                                   Reduction &reduction) {
  auto name = dyn_cast_or_null<StringAttr>(getConstant(operand));
  reduction = llvm::StringSwitch<Reduction>(name ? name.getValue() : "")
                  .Case("sum", Reduction::Add)
                  .Case("add", Reduction::Add)
                  .Case("prod", Reduction::Mul)
                  .Case("multiply", Reduction::Mul)
                  .Case("amin", Reduction::Min)
                  .Case("amax", Reduction::Max)
                  .Case("mean", Reduction::Mean)
                  .Default(Reduction::None);
  if (reduction == Reduction::None)
    return b.refuse("the reduction is not a known constant");
  return success();
}

static LogicalResult readOperand(Converter &b, Role role, Value operand,
                                 AtenCall &call) {
  Access &access = call.access;
  switch (role) {
  case Data:
    return readTensor(b, operand, call.data);
  case Axis:
    return readInteger(b, operand, "the dimension", access.dim);
  case Indices:
    return readTensor(b, operand, call.indices);
  case IndexList:
    call.list = operand;
    break;
  case Updates:
    return readTensor(b, operand, call.updates);
  case ScalarUpdate:
    return readScalar(b, operand, call);
  case ReductionName:
    return readReduction(b, operand, access.reduction);
  case IncludeSelf:
    return readInteger(b, operand, "'include_self'", access.includeSelf);
  case Accumulate: {
    bool accumulate = false;
    LogicalResult read = readInteger(b, operand, "'accumulate'", accumulate);
    access.reduction = accumulate ? Reduction::Add : Reduction::None;
    return read;
  }
  case Alpha: {
    auto real = dyn_cast_or_null<FloatAttr>(getConstant(operand));
    if (getInteger(getConstant(operand)) == 1 ||
        (real && real.getValueAsDouble() == 1))
      return success();
    return b.refuse("'alpha' is not the constant 1");
  }
  case Ignored:
    break;
  }
  return success();
}

static FailureOr<Value> convertAten(Converter &b, const AtenOp &aten,
                                    ShapedType resultType) {
  if (b.op->getNumOperands() != aten.roles.size())
    return b.refuse("expected " + Twine(aten.roles.size()) + " operands");
  AtenCall call;
  call.access.form = aten.form;
  call.access.reduction = aten.reduction;
  for (auto [role, operand] : llvm::zip_equal(aten.roles, b.op->getOperands()))
    if (failed(readOperand(b, role, operand, call)))
      return failure();

  if (call.list)
    return call.updates ? buildListScatter(b, call.access.reduction, call.data,
                                           call.list, call.updates)
                        : buildListGather(b, call.data, call.list);

  // These ops read an index of rank 0 as a list of one.
  auto indicesType = cast<ShapedType>(call.indices.getType());
  if (aten.form == Form::Rows && llvm::is_contained(aten.roles, Axis) &&
      indicesType.hasRank() && indicesType.getRank() == 0)
    call.indices = insertUnitDims(b, call.indices, 0);

  if (!call.updates)
    return buildGather(b, call.access, call.data, call.indices, resultType);
  return buildScatter(b, call.access, call.data, call.indices, call.updates);
}

static FailureOr<Value> convertOperator(Converter &b, ShapedType resultType) {
  OnnxNode node{getTorchName(b.op), {}, resultType, "torch.onnx."};
  ValueRange inputs = b.op->getOperands();
  while (!inputs.empty() && isNone(inputs.back()))
    inputs = inputs.drop_back();
  for (Value input : inputs)
    if (failed(readTensor(b, input, node.inputs.emplace_back())))
      return failure();
  return convertOnnxNode(b, node);
}

static Replacements convertTorchOp(Converter &b) {
  if (b.op->getNumResults() != 1)
    return b.refuse("expected one result");
  Type torchType = b.op->getResult(0).getType();
  TensorType resultType = getBuiltinType(torchType);
  if (!resultType)
    return refuseTorchType(b, torchType);

  const AtenOp *aten = findAtenOp(getTorchName(b.op));
  FailureOr<Value> result =
      aten ? convertAten(b, *aten, resultType) : convertOperator(b, resultType);
  if (failed(result))
    return failure();
  return SmallVector<Value>{fromBuiltinTensor(b, *result, torchType)};
}

namespace {
struct ConvertTorchToScatter
    : scatter::impl::ConvertTorchToScatterPassBase<ConvertTorchToScatter> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation *op : findOps(getOperation(), [](StringRef name) {
           return name == "torch.operator" || findAtenOp(name);
         }))
      if (findAtenOp(getTorchName(op)) ||
          isOnnxScatterOrGather(getTorchName(op)))
        (void)replaceOrRemark(op, convertTorchOp);
    if (standalone)
      convertTorchSignatures(getOperation());
    removeUnusedTorchOps(getOperation());
  }
};
} // namespace
