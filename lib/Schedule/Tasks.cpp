//===- Tasks.cpp - Dividing work among threads ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Schedule/Tasks.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace mlir::scatter;

void scatter::forEachTask(Emitter &e, Value count,
                          function_ref<void(Val)> body) {
  // Canonicalization would do this too, and leave stack buffers in a loop.
  if (isOneInteger(count))
    return body(e.index(0));
  auto tasks = scf::ForallOp::create(e, ArrayRef(getAsOpFoldResult(count)),
                                     ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(e);
  e.setInsertionPointToStart(tasks.getBody());
  body(e(tasks.getInductionVar(0)));
}

Stretch scatter::getPart(Val size, Val part, Val parts) {
  return {size * part / parts, size * (part + 1) / parts};
}

Val scatter::findFirst(Emitter &e, Val count, function_ref<Val(Val)> holds) {
  // The answer is built bit by bit, from the top.
  auto refine = [&](Val bit, ValueRange found) {
    Val candidate = e(found[0]) + (e.index(int64_t{1} << 30) >> bit);
    Val isBeyond = e.choose(
        candidate <= count, [&] { return holds(candidate - 1); },
        [&] { return e.boolean(true); });
    return SmallVector<Value>{isBeyond.select(found[0], candidate)};
  };
  return e(e.fold(0, 31, 1, e.index(0), refine)[0]);
}

void scatter::withScratch(Emitter &e, Value count, Type elementType,
                          function_ref<void(Value)> body) {
  Value buffer = memref::AllocOp::create(
      e, MemRefType::get(ShapedType::kDynamic, elementType), count,
      e.getI64IntegerAttr(kCacheLineBytes));
  body(buffer);
  memref::DeallocOp::create(e, buffer);
}

Val scatter::callRuntime(Emitter &e, StringRef name, Value argument) {
  Operation *module =
      SymbolTable::getNearestSymbolTable(e.getInsertionBlock()->getParentOp());
  Type index = e.getIndexType();
  if (!SymbolTable::lookupSymbolIn(module, name)) {
    auto front = OpBuilder::atBlockBegin(&module->getRegion(0).front());
    func::FuncOp::create(front, e.getLoc(), name,
                         e.getFunctionType(index, index))
        .setPrivate();
  }
  return e(func::CallOp::create(e, name, index, argument).getResult(0));
}
