//===- TorchTypes.cpp - Between torch's tensors and builtin ones ----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "TorchTypes.h"

#include "Onnx.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/Regex.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

static constexpr StringLiteral kToBuiltin = "torch_c.to_builtin_tensor";
static constexpr StringLiteral kFromBuiltin = "torch_c.from_builtin_tensor";
static constexpr StringLiteral kLiteral = "torch.vtensor.literal";
static constexpr StringLiteral kOnnxConstant = "onnx.Constant";

TensorType foreign::getBuiltinType(Type torchType) {
  static const llvm::Regex pattern(
      R"(^!torch\.vtensor<(\*|\[([0-9?, ]*)\]), *)"
      R"((i1|[su]i(8|16|32|64)|bf16|f16|f32|f64|complex<f(32|64)>)>$)");
  std::string text = print(torchType);
  SmallVector<StringRef> groups;
  if (!pattern.match(text, &groups))
    return nullptr;

  StringRef sizes = groups[2], elementName = groups[3];
  // torch-mlir makes signed integers signless, and keeps unsigned ones.
  elementName.consume_front("s");
  Type element = parseType(elementName, torchType.getContext());
  if (groups[1] == "*")
    return UnrankedTensorType::get(element);

  SmallVector<int64_t> shape;
  for (StringRef size : llvm::split(sizes, ',')) {
    if (sizes.empty())
      break;
    shape.push_back(ShapedType::kDynamic);
    if (size.trim() != "?" && size.trim().getAsInteger(10, shape.back()))
      return nullptr;
  }
  return RankedTensorType::get(shape, element);
}

static Value buildBridge(ImplicitLocOpBuilder &b, StringRef name, Value value,
                         Type type) {
  // A pass cannot load a dialect, so in torch-mlir this may be a plain cast.
  MLIRContext *context = b.getContext();
  if (!context->getLoadedDialect("torch_c") &&
      !context->allowsUnregisteredDialects())
    return UnrealizedConversionCastOp::create(b, type, value).getResult(0);
  return b.OpBuilder::create(b.getLoc(), b.getStringAttr(name), value, type)
      ->getResult(0);
}

static Value unwrap(ImplicitLocOpBuilder &b, Value value, TensorType type) {
  Operation *producer = value.getDefiningOp();
  if (producer && producer->getName().getStringRef() == kFromBuiltin &&
      llvm::equal(producer->getOperandTypes(), TypeRange(type)))
    return producer->getOperand(0);
  return buildBridge(b, kToBuiltin, value, type);
}

LogicalResult foreign::refuseTorchType(Converter &b, Type torchType) {
  return b.refuse(print(torchType) +
                  " is not a value tensor of a supported element type");
}

StringRef foreign::getTorchName(Operation *op) {
  StringRef name = op ? op->getName().getStringRef() : "";
  auto carried = name == "torch.operator"
                     ? op->getAttrOfType<StringAttr>("name")
                     : nullptr;
  return carried ? carried.getValue() : name;
}

bool foreign::isNone(Value value) {
  return print(value.getType()) == "!torch.none";
}

FailureOr<Value> foreign::toBuiltinTensor(Converter &b, Value torchTensor) {
  TensorType type = getBuiltinType(torchTensor.getType());
  if (!type)
    return refuseTorchType(b, torchTensor.getType());
  Operation *producer = torchTensor.getDefiningOp();
  Value constant;
  if (getTorchName(producer) == kLiteral)
    constant = buildConstant(b, producer->getAttr("value"), type);
  else if (getTorchName(producer) == kOnnxConstant)
    constant = buildOnnxConstant(b, producer, "torch.onnx.", type);
  return constant ? constant : unwrap(b, torchTensor, type);
}

Value foreign::fromBuiltinTensor(Converter &b, Value tensor, Type torchType) {
  TensorType type = getBuiltinType(torchType);
  if (tensor.getType() != type)
    tensor = tensor::CastOp::create(b, type, tensor);
  return buildBridge(b, kFromBuiltin, tensor, torchType);
}

static void convertSignature(func::FuncOp function) {
  Block &body = function.front();
  ImplicitLocOpBuilder b(function.getLoc(), function.getContext());
  for (BlockArgument argument : body.getArguments()) {
    Type torchType = argument.getType();
    if (TensorType type = getBuiltinType(torchType)) {
      argument.setType(type);
      b.setInsertionPointToStart(&body);
      Value wrapped = buildBridge(b, kFromBuiltin, argument, torchType);
      argument.replaceAllUsesExcept(wrapped, wrapped.getDefiningOp());
      for (Operation *user : llvm::make_early_inc_range(wrapped.getUsers()))
        if (user->getName().getStringRef() == kToBuiltin &&
            user->getNumOperands() == 1 &&
            llvm::equal(user->getResultTypes(), TypeRange(type))) {
          user->getResult(0).replaceAllUsesWith(argument);
          user->erase();
        }
    }
  }

  Operation *terminator = &body.back();
  b.setInsertionPoint(terminator);
  for (OpOperand &operand : terminator->getOpOperands())
    if (TensorType type = getBuiltinType(operand.get().getType()))
      operand.set(unwrap(b, operand.get(), type));
  function.setType(b.getFunctionType(body.getArgumentTypes(),
                                     terminator->getOperandTypes()));
}

void foreign::convertTorchSignatures(Operation *root) {
  llvm::StringSet<> referenced;
  root->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](SymbolRefAttr symbol) {
      referenced.insert(symbol.getLeafReference());
    });
  });
  root->walk([&](func::FuncOp function) {
    if (function.getBody().hasOneBlock() &&
        isa<func::ReturnOp>(function.front().back()) &&
        !referenced.contains(function.getName()))
      convertSignature(function);
  });
}

void foreign::removeUnusedTorchOps(Operation *root) {
  auto isPlain = [](StringRef name) {
    return name.starts_with("torch.constant.") ||
           llvm::is_contained<StringRef>({kFromBuiltin, kLiteral, kOnnxConstant,
                                          "torch.prim.ListConstruct"},
                                         name);
  };
  SmallVector<Operation *> ops =
      findOps(root, [](StringRef name) { return name.starts_with("torch"); });
  for (Operation *op : llvm::reverse(ops))
    if (op->use_empty() && op->getNumRegions() == 0 &&
        isPlain(getTorchName(op)))
      op->erase();
}
