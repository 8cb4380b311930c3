//===- RowWidth.cpp - Code for the width that rows have -------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "RowWidth.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "scatter/Schedule/LoopRoles.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::scatter;

constexpr StringLiteral kWidthAttrName = "scatter.row_width";
/// A longer row hides its overhead, and less work does not repay a compile.
constexpr int64_t kMaxWidth = 128, kMinPoints = 1 << 17;

/// Whether `buffer` comes from outside, and `op` would take it with any type.
static bool canRetype(KernelOp op, TypedValue<MemRefType> buffer) {
  return buffer.getType().isDynamicDim(buffer.getType().getRank() - 1) &&
         !op->isAncestor(buffer.getParentBlock()->getParentOp()) &&
         llvm::all_of(buffer.getUses(), [&](OpOperand &use) {
           return !op->isAncestor(use.getOwner()) ||
                  &use == &op.getDestMutable() ||
                  isa<memref::LoadOp, memref::DimOp>(use.getOwner());
         });
}

SetVector<Value> scatter::getRowValues(KernelOp op) {
  SetVector<Value> values;
  GenericOp updates = op.getUpdatesOp();
  if (updates.getBinding().empty())
    return values;
  int64_t loop = updates.getBinding().back();
  if (!llvm::is_contained(LoopRoles(updates).rowLoops, loop) ||
      getConstantIntValue(updates.getSizes()[loop]))
    return values;
  values.insert(updates.getSizes()[loop]);
  if (canRetype(op, op.getDest()))
    values.insert(op.getDest());
  op.walk([&](GenericOp part) {
    Value column = part.getBody()->getArgument(part.getBinding().back());
    for (Operation *user : column.getUsers())
      if (auto load = dyn_cast<memref::LoadOp>(user);
          load && load.getIndices().back() == column &&
          canRetype(op, load.getMemref()))
        values.insert(load.getMemRef());
  });
  return values;
}

Value scatter::emitRowWidth(Emitter &e, KernelOp op, ArrayRef<Value> values) {
  if (values.empty())
    return e.index(0);
  Val width = e(values.front());
  Val isWorthIt = (width <= kMaxWidth) &
                  (e.product(op.getUpdatesOp().getSizes()) >= kMinPoints);
  for (Value buffer : values.drop_front())
    isWorthIt = isWorthIt & width.eq(e.dims(buffer).back());
  return isWorthIt.select(width, 0);
}

std::string scatter::withRowWidth(StringRef function, int64_t width) {
  return llvm::formatv("module attributes {{{0} = {1}} {{\n{2}\n}",
                       kWidthAttrName, width, function);
}

static void fixWidth(BlockArgument argument, int64_t width) {
  auto type = dyn_cast<MemRefType>(argument.getType());
  if (!type) {
    auto b = OpBuilder::atBlockBegin(argument.getOwner());
    return argument.replaceAllUsesWith(
        arith::ConstantIndexOp::create(b, argument.getLoc(), width));
  }
  SmallVector<int64_t> shape(type.getShape());
  shape.back() = width;
  argument.setType(MemRefType::Builder(type).setShape(shape));
  for (Operation *user : argument.getUsers())
    for (Region &part : user->getRegions())
      if (!part.empty())
        part.getArgument(0).setType(argument.getType());
}

namespace {
struct FixRowWidth : PassWrapper<FixRowWidth, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FixRowWidth)

  void runOnOperation() final {
    auto width = dyn_cast_if_present<IntegerAttr>(
        getOperation()->removeAttr(kWidthAttrName));
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      for (BlockArgument argument : function.getArguments())
        if (function.removeArgAttr(argument.getArgNumber(), kRowAttrName) &&
            width && width.getInt() > 0)
          fixWidth(argument, width.getInt());
      function.setType(FunctionType::get(
          &getContext(), ValueRange(function.getArguments()), {}));
    }
  }
};
} // namespace

std::unique_ptr<Pass> scatter::createFixRowWidthPass() {
  return std::make_unique<FixRowWidth>();
}
