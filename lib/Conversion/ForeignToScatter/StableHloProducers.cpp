//===- StableHloProducers.cpp - Which ops go with a scatter ---------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "StableHlo.h"

#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::foreign;

static bool isComputation(Operation *op) {
  StringRef name = op->getName().getStringRef();
  return isStableHloArithmetic(name) || name == "stablehlo.reduce";
}

SetVector<Operation *>
foreign::findStableHloProducers(ValueRange values,
                                const SetVector<Operation *> &known) {
  auto isInteger = [](Type type) {
    return getElementTypeOrSelf(type).isInteger();
  };
  auto isWanted = [&](Operation *op) {
    return isStableHloMovement(op->getName().getStringRef()) ||
           (isComputation(op) &&
            llvm::all_of(op->getOperandTypes(), isInteger) &&
            llvm::all_of(op->getResultTypes(), isInteger));
  };
  SetVector<Operation *> producers;
  SmallVector<Value> worklist(values);
  while (!worklist.empty())
    if (Operation *op = worklist.pop_back_val().getDefiningOp();
        op && !known.contains(op) && isWanted(op) && producers.insert(op))
      llvm::append_range(worklist, op->getOperands());
  return producers;
}

static bool isFromJax(func::FuncOp function) {
  return function.getNumResults() > 0 &&
         function.getResultAttr(0, "jax.result_info");
}

/// The ops of `entry` and of its callees, unless they do more than index.
static FailureOr<SmallVector<Operation *>>
collectIndexing(func::FuncOp entry, Operation *root,
                SymbolTableCollection &tables) {
  SetVector<Operation *> functions;
  functions.insert(entry);
  SmallVector<Operation *> ops;
  bool indexes = false, computes = false;
  for (size_t next = 0; next < functions.size(); ++next)
    for (Operation &op : functions[next]->getRegion(0).getOps()) {
      StringRef name = op.getName().getStringRef();
      if (auto call = dyn_cast<func::CallOp>(op)) {
        auto callee = tables.lookupNearestSymbolFrom<func::FuncOp>(
            call, call.getCalleeAttr());
        if (!callee || !root->isAncestor(callee))
          return failure();
        functions.insert(callee);
        continue;
      }
      auto target = op.getAttrOfType<StringAttr>("call_target_name");
      if (isStableHloMovement(name) || isComputation(&op) ||
          (target && target == "shape_assertion"))
        ops.push_back(&op);
      else if (!isStableHloAccess(name) && !isa<func::ReturnOp>(op))
        return failure();
      computes |= isComputation(&op);
      indexes |= isStableHloAccess(name) || name.ends_with("slice") ||
                 name == "stablehlo.pad";
    }
  // What is left of a gradient may be only a broadcast.
  if (computes && !indexes)
    return failure();
  return ops;
}

SetVector<Operation *> foreign::findJaxIndexing(Operation *root) {
  SymbolTableCollection tables;
  SetVector<Operation *> all;
  root->walk([&](func::FuncOp function) {
    if (isFromJax(function))
      if (auto ops = collectIndexing(function, root, tables); succeeded(ops))
        all.insert_range(*ops);
  });
  return all;
}
