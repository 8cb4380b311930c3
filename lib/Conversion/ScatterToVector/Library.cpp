//===- Library.cpp - What kernels call and look up ------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Schedules.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

Val Library::callRuntime(Emitter &e, StringRef name, ValueRange arguments,
                         bool hasResult) {
  auto function = symbols.lookup<func::FuncOp>(name);
  if (!function) {
    SmallVector<Type> results(hasResult, e.getIndexType());
    function = func::FuncOp::create(
        e.getLoc(), name, e.getFunctionType(arguments.getTypes(), results));
    function.setPrivate();
    symbols.insert(function);
  }
  auto call = func::CallOp::create(e, function, arguments);
  return hasResult ? e(call.getResult(0)) : Val();
}

void Library::callSort(Emitter &e, Value keys, Value starts, Value order) {
  Type type = MemRefType::get(ShapedType::kDynamic, e.getI32Type());
  if (!sortFunction) {
    auto function =
        func::FuncOp::create(e.getLoc(), "scatter_sort_keys",
                             e.getFunctionType({type, type, type}, {}));
    function.setPrivate();
    function.setNoInline(true);
    symbols.insert(function);
    Block *body = function.addEntryBlock();
    Emitter nested(e.getLoc(), OpBuilder::atBlockBegin(body));
    Val tasks = callRuntime(nested, "scatter_rt_sort_tasks",
                            nested.dim(body->getArgument(0), 0));
    emitSortBody(nested, body->getArgument(0), body->getArgument(1),
                 body->getArgument(2), tasks, vectorBits);
    func::ReturnOp::create(nested);
    sortFunction = function;
  }
  SmallVector<Value> arguments;
  for (Value buffer : {keys, starts, order})
    arguments.push_back(e.createOrFold<memref::CastOp>(type, buffer));
  func::CallOp::create(e, cast<func::FuncOp>(sortFunction), arguments);
}

Value Library::getLaneTable(Emitter &e) {
  constexpr int64_t size = kPackedLanes << kPackedLanes;
  auto type = MemRefType::get(size, e.getI32Type());
  if (!laneTable) {
    SmallVector<int32_t> lanes;
    for (int32_t mask : llvm::seq(1 << kPackedLanes)) {
      for (int32_t lane : llvm::seq<int32_t>(kPackedLanes))
        if ((mask >> lane) & 1)
          lanes.push_back(lane);
      lanes.resize((mask + 1) * kPackedLanes);
    }
    OpBuilder detached(e.getContext());
    laneTable = memref::GlobalOp::create(
        detached, e.getLoc(), "scatter_lanes_of_mask",
        e.getStringAttr("private"), type, e.getI32TensorAttr(lanes),
        /*constant=*/true, e.getI64IntegerAttr(kCacheLineBytes));
    symbols.insert(laneTable);
  }
  return memref::GetGlobalOp::create(e, type, laneTable.getSymName());
}
