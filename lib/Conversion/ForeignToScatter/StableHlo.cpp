//===- StableHlo.cpp - StableHLO's scatter and gather ---------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHlo.h"

#include "Windows.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/TypeUtilities.h"
#include "scatter/Builders/Body.h"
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

static SmallVector<int64_t> *findField(WindowDims &dims, StringRef name) {
  return llvm::StringSwitch<SmallVector<int64_t> *>(name)
      .Case("update_window_dims", &dims.windowDims)
      .Case("offset_dims", &dims.windowDims)
      .Case("inserted_window_dims", &dims.collapsedDims)
      .Case("collapsed_slice_dims", &dims.collapsedDims)
      .Case("input_batching_dims", &dims.dataBatchDims)
      .Case("operand_batching_dims", &dims.dataBatchDims)
      .Case("scatter_indices_batching_dims", &dims.indicesBatchDims)
      .Case("start_indices_batching_dims", &dims.indicesBatchDims)
      .Case("scatter_dims_to_operand_dims", &dims.startDims)
      .Case("start_index_map", &dims.startDims)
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

/// The operands are N tensors of data, the indices, and N tensors of updates.
static Replacements convertScatter(Converter &b, bool partialWindows) {
  Operation *op = b.op;
  unsigned count = op->getNumResults();
  if (count == 0 || op->getNumOperands() != (2 * count) + 1)
    return b.refuse("expected data, indices and updates");
  ValueRange data = op->getOperands().take_front(count);
  auto types = llvm::map_to_vector(
      data, [](Value tensor) { return getElementTypeOrSelf(tensor); });
  Region combiner;
  if (failed(convertStableHloRegion(b, types, combiner)))
    return failure();
  FailureOr<WindowDims> dims = readDims(b, "scatter_dimension_numbers");
  if (failed(dims))
    return failure();

  Access access;
  access.bounds = Bounds::Drop;
  access.unique = getInteger(op->getAttr("unique_indices")) == 1;
  access.sorted = getInteger(op->getAttr("indices_are_sorted")) == 1;
  return buildWindowScatter(b, *dims, access, data, op->getOperand(count),
                            op->getOperands().take_back(count), partialWindows,
                            &combiner);
}

/// The slice sizes of a `dynamic_gather`, static where its result shows them.
static FailureOr<MixedShape> readSliceSizes(Converter &b,
                                            const WindowDims &dims) {
  auto data = dyn_cast<RankedTensorType>(b.op->getOperand(0).getType()),
       result = dyn_cast<RankedTensorType>(b.op->getResult(0).getType());
  if (!data || !result)
    return b.refuse("expected ranked tensors");
  FailureOr<MixedShape> sizes =
      readSizes(b, b.op->getOperand(2), data.getRank());
  ArrayRef<int64_t> windows = dims.windowDims;
  for (int64_t dim : llvm::seq(failed(sizes) ? 0 : data.getRank())) {
    int64_t size = 1;
    if (!llvm::is_contained(dims.collapsedDims, dim) &&
        !llvm::is_contained(dims.dataBatchDims, dim)) {
      if (windows.empty() || windows[0] < 0 || windows[0] >= result.getRank())
        return b.refuse("the dimension numbers do not fit the operands");
      size = result.getDimSize(windows.consume_front());
    }
    if (ShapedType::isStatic(size))
      (*sizes)[dim] = b.getIndexAttr(size);
  }
  return sizes;
}

static Replacements convertGather(Converter &b) {
  auto fixed = b.op->getAttrOfType<DenseI64ArrayAttr>("slice_sizes");
  if (b.op->getNumOperands() != (fixed ? 2 : 3) || b.op->getNumResults() != 1 ||
      (fixed &&
       llvm::any_of(fixed.asArrayRef(), [](int64_t size) { return size < 0; })))
    return b.refuse("expected data, indices and 'slice_sizes'");
  FailureOr<WindowDims> dims = readDims(b, "dimension_numbers");
  if (failed(dims))
    return failure();
  FailureOr<MixedShape> sizes =
      fixed ? getAsIndexOpFoldResult(b.getContext(), fixed.asArrayRef())
            : readSliceSizes(b, *dims);
  if (failed(sizes))
    return failure();
  return asReplacements(buildWindowGather(b, *dims, Bounds::Clamp,
                                          b.op->getOperand(0),
                                          b.op->getOperand(1), *sizes));
}

namespace {
struct ConvertStableHloToScatter
    : scatter::impl::ConvertStableHloToScatterPassBase<
          ConvertStableHloToScatter> {
  using Base::Base;

  void runOnOperation() override {
    SetVector<Operation *> companions = findJaxIndexing(getOperation());
    for (Operation *op : findOps(getOperation(), isStableHloAccess)) {
      SetVector<Operation *> feeding =
          findStableHloProducers(getInputs(op), companions);
      bool isScatter = op->getName().stripDialect() == "scatter";
      LogicalResult replaced = replaceOrRemark(op, [&](Converter &b) {
        return isScatter ? convertScatter(b, partialWindows) : convertGather(b);
      });
      if (succeeded(replaced))
        companions.insert_range(feeding);
    }
    // One that is refused just stays, as the rest of the program does.
    if (producers)
      for (Operation *op : companions)
        tryReplace(op, convertStableHloOp);
  }
};
} // namespace
