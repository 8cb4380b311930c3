//===- StableHlo.cpp - StableHLO's scatter and gather ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHloProducers.h"
#include "Windows.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Conversion/ForeignToScatter/Passes.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::scatter {
#define GEN_PASS_DEF_CONVERTSTABLEHLOTOSCATTERPASS
#include "scatter/Conversion/ForeignToScatter/Passes.h.inc"
} // namespace mlir::scatter

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

static constexpr StringLiteral kScatter = "stablehlo.scatter";
static constexpr StringLiteral kGather = "stablehlo.gather";

static SmallVector<int64_t> *findField(WindowDims &dims, StringRef name) {
  return llvm::StringSwitch<SmallVector<int64_t> *>(name)
      .Cases({"update_window_dims", "offset_dims"}, &dims.windowDims)
      .Cases({"inserted_window_dims", "collapsed_slice_dims"},
             &dims.collapsedDims)
      .Cases({"input_batching_dims", "operand_batching_dims"},
             &dims.dataBatchDims)
      .Cases({"scatter_indices_batching_dims", "start_indices_batching_dims"},
             &dims.indicesBatchDims)
      .Cases({"scatter_dims_to_operand_dims", "start_index_map"},
             &dims.startDims)
      .Default(nullptr);
}

/// Parses `name=[1,2],name=3`. A field that is left out is empty or zero.
static LogicalResult parseFields(StringRef text, WindowDims &dims) {
  while (!text.empty()) {
    auto [name, rest] = text.split('=');
    if (name == "index_vector_dim") {
      if (rest.consumeInteger(10, dims.indexVectorDim))
        return failure();
    } else {
      SmallVector<int64_t> *field = findField(dims, name);
      if (!field || !rest.consume_front("["))
        return failure();
      for (; !rest.consume_front("]"); rest.consume_front(","))
        if (rest.consumeInteger(10, field->emplace_back()))
          return failure();
    }
    text = rest.ltrim(',');
  }
  return success();
}

static FailureOr<WindowDims> readDims(Converter &b, StringRef name) {
  Attribute attribute = b.op->getAttr(name);
  std::string text = attribute ? print(attribute) : "";
  llvm::erase_if(text, llvm::isSpace);
  StringRef fields = StringRef(text).split('<').second;
  WindowDims dims;
  if (!fields.consume_back(">") || failed(parseFields(fields, dims)))
    return b.refuse("cannot read '" + name + "'");
  return dims;
}

/// The reduction that yields `combined` from the block's `old` and `update`.
static FailureOr<Reduction> matchCombiner(Converter &b, Value combined,
                                          Value old, Value update) {
  if (combined == update)
    return Reduction::None;
  Operation *op = combined.getDefiningOp();
  if (!op)
    return b.refuse("the combiner ignores the update");

  Type type = getElementTypeOrSelf(old);
  StringRef name = op->getName().getStringRef();
  auto reduction = llvm::StringSwitch<Reduction>(name)
                       .Case("stablehlo.add", Reduction::Add)
                       .Case("stablehlo.subtract", Reduction::Sub)
                       .Case("stablehlo.multiply", Reduction::Mul)
                       .Case("stablehlo.divide", Reduction::Div)
                       .Case("stablehlo.minimum", Reduction::Min)
                       .Case("stablehlo.maximum", Reduction::Max)
                       .Default(Reduction::None);
  if (type.isInteger(1) && (name == "stablehlo.or" || name == "stablehlo.and"))
    reduction = name == "stablehlo.or" ? Reduction::Max : Reduction::Min;
  if (reduction == Reduction::Div && type.isInteger())
    return b.refuse("StableHLO's integer division by zero is not an error");

  bool commutes = reduction != Reduction::Sub && reduction != Reduction::Div;
  auto takes = [&](Value lhs, Value rhs) {
    return llvm::equal(op->getOperands(), ArrayRef({lhs, rhs}));
  };
  if (reduction == Reduction::None ||
      !(takes(old, update) || (commutes && takes(update, old))))
    return b.refuse("the combiner, which ends in '" + name +
                    "', is not one reduction of the old value and the update");
  return reduction;
}

/// The operands are N tensors of data, the indices, and N tensors of updates.
static Replacements convertScatter(Converter &b, bool partialWindows) {
  Operation *op = b.op;
  unsigned count = op->getNumResults();
  if (op->getNumOperands() != (2 * count) + 1 || op->getNumRegions() != 1 ||
      !op->getRegion(0).hasOneBlock())
    return b.refuse("expected data, indices, updates and one combiner");
  Block &body = op->getRegion(0).front();
  if (body.getNumArguments() != 2 * count || body.empty() ||
      body.back().getNumOperands() != count)
    return b.refuse("the combiner does not fit the operands");
  if (!llvm::all_of(llvm::drop_end(body), [&](Operation &inner) {
        return llvm::is_contained(
            body.back().getOperands(),
            inner.getNumResults() == 1 ? inner.getResult(0) : Value());
      }))
    return b.refuse("the combiner has more than one op for a result");
  FailureOr<WindowDims> dims = readDims(b, "scatter_dimension_numbers");
  if (failed(dims))
    return failure();

  Access access;
  access.bounds = Bounds::Drop;
  access.unique = getInteger(op->getAttr("unique_indices")) == 1;
  access.sorted = getInteger(op->getAttr("indices_are_sorted")) == 1;
  SmallVector<Value> results;
  for (unsigned i : llvm::seq(count)) {
    Value data = op->getOperand(i), old = body.getArgument(i);
    if (getElementTypeOrSelf(old) != getElementTypeOrSelf(data))
      return b.refuse("the combiner works in another element type");
    FailureOr<Reduction> reduction = matchCombiner(
        b, body.back().getOperand(i), old, body.getArgument(count + i));
    if (failed(reduction))
      return failure();
    access.reduction = *reduction;
    FailureOr<Value> result =
        buildWindowScatter(b, *dims, access, data, op->getOperand(count),
                           op->getOperand(count + 1 + i), partialWindows);
    if (failed(result))
      return failure();
    results.push_back(*result);
  }
  return results;
}

static Replacements convertGather(Converter &b) {
  auto sliceSizes = b.op->getAttrOfType<DenseI64ArrayAttr>("slice_sizes");
  if (b.op->getNumOperands() != 2 || !sliceSizes ||
      llvm::any_of(sliceSizes.asArrayRef(),
                   [](int64_t size) { return size < 0; }))
    return b.refuse("expected data, indices and 'slice_sizes'");
  FailureOr<WindowDims> dims = readDims(b, "dimension_numbers");
  if (failed(dims))
    return failure();
  FailureOr<Value> result =
      buildWindowGather(b, *dims, Bounds::Clamp, b.op->getOperand(0),
                        b.op->getOperand(1), sliceSizes);
  if (failed(result))
    return failure();
  return SmallVector<Value>{*result};
}

namespace {
struct ConvertStableHloToScatter
    : scatter::impl::ConvertStableHloToScatterPassBase<
          ConvertStableHloToScatter> {
  using Base::Base;

  void runOnOperation() override {
    for (Operation *op : findOps(getOperation(), [](StringRef name) {
           return name == kScatter || name == kGather;
         })) {
      SmallVector<Value> operands(op->getOperands());
      bool isScatter = op->getName().getStringRef() == kScatter;
      LogicalResult replaced = replaceOrRemark(op, [&](Converter &b) {
        return isScatter ? convertScatter(b, partialWindows) : convertGather(b);
      });
      if (succeeded(replaced) && producers)
        convertStableHloProducers(operands);
    }
  }
};
} // namespace
