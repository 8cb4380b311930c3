//===- Deferred.cpp - Schedules that are compiled when first chosen -------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Deferred.h"
#include "RowWidth.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"
#include "scatter/IR/NamedOps.h"
#include "scatter/IR/ScheduleOps.h"
#include "scatter/Schedule/Tasks.h"

using namespace mlir;
using namespace mlir::scatter;

static bool fitsWord(Type type) {
  return type.isIndex() ||
         isa<Float16Type, BFloat16Type, Float32Type, Float64Type>(type) ||
         llvm::any_of(std::array{1, 8, 16, 32, 64},
                      [&](int bits) { return type.isSignlessInteger(bits); });
}

static bool canPass(Type type) {
  auto buffer = dyn_cast<MemRefType>(type);
  if (!buffer)
    return fitsWord(type);
  Type element = buffer.getElementType();
  return buffer.isStrided() && !buffer.getMemorySpace() &&
         (fitsWord(element) || isa<ComplexType>(element));
}

/// A map has only one schedule.
static bool isChosenLater(KernelOp op) {
  Value tasks = op.getParameter("tasks");
  return tasks && tasks.getDefiningOp<ChooseOp>() && op.getUpdatesOp();
}

/// The text has neither the module's symbols nor the locations that an error
/// would name.
static bool needsItsModule(KernelOp op) {
  return op
      .walk([](Operation *inner) {
        return WalkResult(
            failure(isa<SymbolUserOpInterface, RequireOp>(inner)));
      })
      .wasInterrupted();
}

/// A module whose function runs `op`, and the values that it takes.
static std::string outline(KernelOp op, const SetVector<Value> &rowValues,
                           SmallVector<Value> &arguments) {
  SetVector<Value> used(llvm::from_range, op->getOperands());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  auto isConstant = [](Value value) {
    return value.getDefiningOp<arith::ConstantOp>() != nullptr;
  };
  arguments = llvm::filter_to_vector(used, std::not_fn(isConstant));

  OpBuilder b(op.getContext());
  OwningOpRef<func::FuncOp> function = func::FuncOp::create(
      op.getLoc(), "main", b.getFunctionType(ValueRange(arguments), {}));
  b.setInsertionPointToStart(function->addEntryBlock());
  for (auto [number, argument] : llvm::enumerate(arguments))
    if (rowValues.contains(argument))
      function->setArgAttr(number, kRowAttrName, b.getUnitAttr());
  IRMapping mapping;
  mapping.map(arguments, function->getArguments());
  for (Value constant : llvm::make_filter_range(used, isConstant))
    b.clone(*constant.getDefiningOp(), mapping);
  b.clone(*op, mapping);
  func::ReturnOp::create(b, op.getLoc());

  std::string text;
  llvm::raw_string_ostream stream(text);
  function->print(stream, OpPrintingFlags().assumeVerified());
  return text;
}

static Value getAddress(Emitter &e, Value buffer) {
  return memref::ExtractAlignedPointerAsIndexOp::create(e, buffer);
}

static void appendWords(Emitter &e, Value value, SmallVector<Value> &words) {
  if (isa<MemRefType>(value.getType())) {
    auto layout = memref::ExtractStridedMetadataOp::create(e, value);
    words.append({e.index(0), getAddress(e, value)});
    llvm::append_range(words, layout.getResults().drop_front());
    return;
  }
  if (auto real = dyn_cast<FloatType>(value.getType()))
    value =
        arith::BitcastOp::create(e, e.getIntegerType(real.getWidth()), value);
  words.push_back(e(value).toIndex(/*isUnsigned=*/true));
}

/// The address of a constant that holds `bytes`, or of the external `name`.
static Value getGlobal(Emitter &e, SymbolTable &symbols, StringRef name,
                       StringRef bytes = {}) {
  auto global =
      bytes.empty() ? symbols.lookup<memref::GlobalOp>(name) : nullptr;
  if (!global) {
    auto type =
        MemRefType::get(static_cast<int64_t>(bytes.size()), e.getI8Type());
    Attribute contents;
    if (!bytes.empty())
      contents = DenseElementsAttr::getFromRawBuffer(
          RankedTensorType::get(type.getShape(), e.getI8Type()),
          {bytes.data(), bytes.size()});
    OpBuilder detached(e.getContext());
    global = memref::GlobalOp::create(
        detached, e.getLoc(), name,
        e.getStringAttr(contents ? "private" : "public"), type, contents,
        /*constant=*/true, /*alignment=*/nullptr);
    symbols.insert(global);
  }
  return getAddress(
      e, memref::GetGlobalOp::create(e, global.getType(), global.getSymName()));
}

static void defer(KernelOp op, SymbolTable &symbols) {
  SmallVector<Value> arguments;
  SetVector<Value> rowValues = getRowValues(op);
  std::string text = outline(op, rowValues, arguments);
  if (!llvm::all_of(ValueRange(arguments).getTypes(), canPass))
    return;
  Emitter e(op);
  SmallVector<Value> words = {getGlobal(e, symbols, kOwnerSymbol),
                              getGlobal(e, symbols, "scatter.jit.text", text),
                              e.index(static_cast<int64_t>(text.size())),
                              emitRowWidth(e, op, rowValues.getArrayRef())};
  for (Value argument : arguments)
    appendWords(e, argument, words);
  Value call =
      e.stackBuffer(static_cast<int64_t>(words.size()), e.getIndexType());
  for (auto [at, word] : llvm::enumerate(words))
    e.store(word, call, e.index(static_cast<int64_t>(at)));
  callRuntime(e, kCallSymbol, getAddress(e, call));
  op.erase();
}

namespace {
struct DeferSchedules : PassWrapper<DeferSchedules, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(DeferSchedules)

  void runOnOperation() final {
    SymbolTable symbols(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      function.walk([&](KernelOp op) {
        // A task must not wait for the compiler.
        if (isChosenLater(op) && !needsItsModule(op) &&
            !op->getParentOfType<scf::ForallOp>() &&
            !op->getParentOfType<scf::ParallelOp>())
          defer(op, symbols);
      });
  }
};
} // namespace

std::unique_ptr<Pass> scatter::createDeferSchedulesPass() {
  return std::make_unique<DeferSchedules>();
}
