//===- Onnx.cpp - ONNX's scatters and gathers -----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Onnx.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "scatter/Conversion/ForeignToScatter/Passes.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTONNXTOSCATTERPASS
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

static constexpr StringLiteral kTensorScatter = "onnx.TensorScatter";

static std::optional<Form> getFormNamed(StringRef name) {
  return llvm::StringSwitch<std::optional<Form>>(name)
      .Case("onnx.ScatterND", Form::Nd)
      .Case("onnx.GatherND", Form::Nd)
      .Case("onnx.Scatter", Form::Elements)
      .Case("onnx.ScatterElements", Form::Elements)
      .Case("onnx.GatherElements", Form::Elements)
      .Case("onnx.Gather", Form::Rows)
      .Default(std::nullopt);
}

bool foreign::isOnnxScatterOrGather(StringRef name) {
  return getFormNamed(name) || name == kTensorScatter;
}

static FailureOr<int64_t> readInteger(Converter &b, const OnnxNode &node,
                                      StringRef name, int64_t fallback) {
  Attribute attribute = b.op->getAttr((node.attributePrefix + name).str());
  if (std::optional<int64_t> value = getInteger(attribute); value || !attribute)
    return value.value_or(fallback);
  return b.refuse("'" + name + "' is not an integer");
}

/// Reads one of `choices`, of which the first is the default.
static FailureOr<StringRef> readChoice(Converter &b, const OnnxNode &node,
                                       StringRef name,
                                       ArrayRef<StringRef> choices) {
  Attribute attribute = b.op->getAttr((node.attributePrefix + name).str());
  if (!attribute)
    return StringRef(choices.front());
  auto text = dyn_cast<StringAttr>(attribute);
  if (text && llvm::is_contained(choices, text.getValue()))
    return text.getValue();
  return b.refuse("unknown " + name + " " + print(attribute));
}

static FailureOr<Value> convertTensorScatter(Converter &b,
                                             const OnnxNode &node) {
  if (node.inputs.size() != 2 && node.inputs.size() != 3)
    return b.refuse("expected 2 or 3 inputs");
  FailureOr<int64_t> axis = readInteger(b, node, "axis", -2);
  FailureOr<StringRef> mode =
      readChoice(b, node, "mode", {"linear", "circular"});
  if (failed(axis) || failed(mode))
    return failure();

  Value cache = node.inputs[0], starts = node.inputs.back();
  if (node.inputs.size() == 2) {
    auto type = cast<ShapedType>(cache.getType());
    if (!type.hasRank() || type.getRank() == 0)
      return b.refuse("the cache has no known batch dimension");
    starts = tensor::SplatOp::create(
        b, b.constant(b.getI64Type(), 0),
        ArrayRef(tensor::getMixedSize(b, b.getLoc(), cache, 0)));
  }
  return Value(WindowOp::create(b, cache.getType(), node.inputs[1], starts,
                                cache, *axis, *mode == "circular")
                   .getResult(0));
}

FailureOr<Value> foreign::convertOnnxNode(Converter &b, const OnnxNode &node) {
  std::optional<Form> form = getFormNamed(node.name);
  if (!form)
    return convertTensorScatter(b, node);

  bool isScatter = node.name.contains("Scatter");
  if (node.inputs.size() != (isScatter ? 3 : 2))
    return b.refuse(isScatter ? "expected 3 inputs" : "expected 2 inputs");
  FailureOr<int64_t> dim =
      readInteger(b, node, form == Form::Nd ? "batch_dims" : "axis", 0);
  FailureOr<StringRef> reduction =
      readChoice(b, node, "reduction", {"none", "add", "mul", "min", "max"});
  if (failed(dim) || failed(reduction))
    return failure();

  Access access{*form, *dim, Bounds::Error, /*wrapNegative=*/true,
                symbolizeReduction(*reduction).value_or(Reduction::None)};
  if (!isScatter)
    return buildGather(b, access, node.inputs[0], node.inputs[1],
                       node.resultType);
  return buildScatter(b, access, node.inputs[0], node.inputs[1],
                      node.inputs[2]);
}

/// The value of an `onnx.Constant` as one that the optimizer can read.
static Value exposeConstant(Converter &b, Value input) {
  Operation *op = input.getDefiningOp();
  Value constant;
  if (op && op->getName().getStringRef() == "onnx.Constant")
    constant = buildOnnxConstant(b, op, "", cast<TensorType>(input.getType()));
  return constant ? constant : input;
}

Value foreign::buildOnnxConstant(Converter &b, Operation *op, StringRef prefix,
                                 TensorType type) {
  auto get = [&](StringRef name) { return op->getAttr((prefix + name).str()); };
  Attribute value = get("value");
  if (std::optional<int64_t> one = getInteger(get("value_int")))
    value =
        DenseElementsAttr::get(RankedTensorType::get({}, b.getI64Type()), *one);
  if (auto list = dyn_cast_if_present<ArrayAttr>(get("value_ints"));
      list && llvm::all_of(list, getInteger))
    value = b.getI64TensorAttr(llvm::map_to_vector(
        list, [](Attribute item) { return getInteger(item).value_or(0); }));
  return buildConstant(b, value, type);
}

static Replacements convertOnnxOp(Converter &b) {
  OnnxNode node{b.op->getName().getStringRef(), b.op->getOperands(), {}, ""};
  while (!node.inputs.empty() && isa<NoneType>(node.inputs.back().getType()))
    node.inputs.pop_back();
  if (b.op->getNumResults() == 1)
    node.resultType = dyn_cast<TensorType>(b.op->getResult(0).getType());
  if (!node.resultType || !llvm::all_of(ValueRange(node.inputs).getTypes(),
                                        llvm::IsaPred<TensorType>))
    return b.refuse("expected tensors as the inputs and the one result");

  for (Value &input : node.inputs)
    input = exposeConstant(b, input);
  return asReplacements(convertOnnxNode(b, node));
}

/// Removes what only onnx-mlir itself needs.
static void removeScaffolding(Operation *root) {
  IRRewriter rewriter(root->getContext());
  root->walk([&](Operation *op) {
    StringRef name = op->getName().getStringRef();
    rewriter.setInsertionPoint(op);
    if ((name == "onnx.EntryPoint" || name == "onnx.NoValue") &&
        op->use_empty())
      rewriter.eraseOp(op);
    else if (name == "onnx.Return" && op->getNumResults() == 0)
      rewriter.replaceOpWithNewOp<func::ReturnOp>(op, op->getOperands());
  });
}

namespace {
struct ConvertOnnxToScatter
    : scatter::impl::ConvertOnnxToScatterPassBase<ConvertOnnxToScatter> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation *op : findOps(getOperation(), isOnnxScatterOrGather)) {
      SetVector<Operation *> producers;
      for (Value input : op->getOperands())
        producers.insert(input.getDefiningOp());
      (void)replaceOrRemark(op, convertOnnxOp);
      for (Operation *producer : producers)
        if (producer && producer->use_empty() &&
            producer->getName().getStringRef() == "onnx.Constant")
          producer->erase();
    }
    if (standalone)
      removeScaffolding(getOperation());
  }
};
} // namespace
