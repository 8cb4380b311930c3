//===- Overlap.cpp - Buffers that share memory ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/IR/Overlap.h"

#include "mlir/Analysis/AliasAnalysis/LocalAliasAnalysis.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/ViewLayout.h"

using namespace mlir;
using namespace mlir::scatter;

/// A layout whose dimensions interleave is examined element by element, up to
/// this many. A larger one counts as overlapping.
constexpr int64_t kMaxEnumeratedElements = int64_t(1) << 16;

/// Upstream gives up after ten views, and at any cast that is no view.
static Value getStorage(Value buffer) {
  while (Operation *op = buffer.getDefiningOp()) {
    if (auto view = dyn_cast<ViewLikeOpInterface>(op))
      buffer = view.getViewSource();
    else if (isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
             isa<BaseMemRefType>(op->getOperand(0).getType()))
      buffer = op->getOperand(0);
    else
      break;
  }
  return buffer;
}

static FunctionOpInterface getFunctionOfArgument(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return nullptr;
  return dyn_cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
}

namespace {
/// Upstream follows branches and loops to the values that a buffer may be, and
/// tells only allocations apart. This adds what `llvm.noalias` promises.
class BufferAliasAnalysis : public LocalAliasAnalysis {
  AliasResult aliasImpl(Value lhs, Value rhs) final {
    lhs = getStorage(lhs);
    rhs = getStorage(rhs);
    auto excludes = [](Value promised, Value other) {
      FunctionOpInterface function = getFunctionOfArgument(promised);
      return function && getFunctionOfArgument(other) == function &&
             function.getArgAttr(cast<BlockArgument>(promised).getArgNumber(),
                                 "llvm.noalias");
    };
    if (lhs != rhs && (excludes(lhs, rhs) || excludes(rhs, lhs)))
      return AliasResult::NoAlias;
    // Upstream takes a global for a value that may be any allocation.
    auto isFresh = [](Value buffer, Value global) {
      return global.getDefiningOp<memref::GetGlobalOp>() &&
             isa_and_present<memref::AllocOp, memref::AllocaOp>(
                 buffer.getDefiningOp());
    };
    if (isFresh(lhs, rhs) || isFresh(rhs, lhs))
      return AliasResult::NoAlias;
    return LocalAliasAnalysis::aliasImpl(lhs, rhs);
  }
};
} // namespace

bool scatter::mayOverlap(Value lhs, Value rhs) {
  return !BufferAliasAnalysis().alias(getStorage(lhs), getStorage(rhs)).isNo();
}

static Layout getLayout(LayoutCalculator &calculator, Value buffer) {
  return calculator.getLayout(cast<TypedValue<MemRefType>>(buffer));
}

Value scatter::buildOverlapTest(ImplicitLocOpBuilder &builder, Value buffer,
                                ValueRange others) {
  LayoutCalculator calculator(builder);
  auto getSpan = [&](Value memref) {
    Type element = cast<MemRefType>(memref.getType()).getElementType();
    Value base =
        memref::ExtractAlignedPointerAsIndexOp::create(builder, memref);
    return calculator.getSpan(
        getLayout(calculator, memref), base,
        static_cast<int64_t>(DataLayout().getTypeSize(element)));
  };
  SmallVector<Span> spans;
  for (Value other : others)
    if (mayOverlap(buffer, other))
      spans.push_back(getSpan(other));
  if (spans.empty())
    return nullptr;
  Quantity meets = calculator.meetsAny(getSpan(buffer), spans);
  return meets.is(0) ? nullptr : calculator.materializeBool(meets);
}

/// Whether `type` is static and small, and gives each element its own address.
static bool hasDistinctAddresses(MemRefType type) {
  SmallVector<uint64_t> offsets{0};
  SmallVector<int64_t> strides = type.getStridesAndOffset().first;
  for (auto [size, stride] : llvm::zip_equal(type.getShape(), strides)) {
    if (size == 1)
      continue;
    if (ShapedType::isDynamic(size) || ShapedType::isDynamic(stride) ||
        size > kMaxEnumeratedElements / static_cast<int64_t>(offsets.size()))
      return false;
    for (size_t at : llvm::seq<size_t>(offsets.size() * (size - 1)))
      offsets.push_back(offsets[at] + stride);
  }
  llvm::sort(offsets);
  return llvm::unique(offsets) == offsets.end();
}

static SmallVector<Value> getBufferDestinations(Operation *op) {
  SmallVector<Value> buffers;
  if (auto destinationOp = dyn_cast<DestinationStyleOpInterface>(op))
    for (Value init : destinationOp.getDpsInits())
      if (auto type = dyn_cast<MemRefType>(init.getType());
          type && type.isStrided())
        buffers.push_back(init);
  return buffers;
}

/// Whether `buffer` overlaps itself, as far as its type decides.
static Quantity overlapsItselfByType(Value buffer) {
  LayoutCalculator calculator;
  Quantity overlaps = calculator.overlapsItself(getLayout(calculator, buffer));
  if (overlaps.is(1) &&
      hasDistinctAddresses(cast<MemRefType>(buffer.getType())))
    return 0;
  return overlaps;
}

LogicalResult scatter::verifyDestinations(Operation *op) {
  for (Value buffer : getBufferDestinations(op))
    if (overlapsItselfByType(buffer).is(1))
      return op->emitOpError()
             << "the destination overlaps itself: its type is "
             << buffer.getType();
  return success();
}

static bool isConstant(Value buffer) {
  auto address = getStorage(buffer).getDefiningOp<memref::GetGlobalOp>();
  auto global = address
                    ? SymbolTable::lookupNearestSymbolFrom<memref::GlobalOp>(
                          address, address.getNameAttr())
                    : nullptr;
  return global && global.getConstant();
}

void scatter::buildDestinationChecks(ImplicitLocOpBuilder &builder,
                                     Operation *op) {
  LayoutCalculator calculator(builder);
  auto refuse = [&](Quantity isBad, StringRef message,
                    ArrayRef<ArrayRef<Quantity>> lists) {
    calculator.require(calculator.negate(isBad), message, lists,
                       ErrorKind::Value);
  };
  SmallVector<Value> buffers = getBufferDestinations(op);
  for (auto [number, buffer] : llvm::enumerate(buffers)) {
    refuse(isConstant(buffer), "the destination is read-only", {});
    if (!overlapsItselfByType(buffer).is(0)) {
      Layout layout = getLayout(calculator, buffer);
      refuse(calculator.overlapsItself(layout),
             "the destination overlaps itself: its shape is [] and its strides "
             "are []",
             {layout.sizes, layout.strides});
    }
    if (Value overlaps = buildOverlapTest(
            builder, buffer, ValueRange(buffers).take_front(number)))
      refuse(overlaps, "'arg' overlaps 'data'", {});
  }
}
