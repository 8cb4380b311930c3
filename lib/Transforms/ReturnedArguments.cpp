//===- ReturnedArguments.cpp - Results that are arguments -----------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

// Upstream's pass for this does not follow a chain of calls, and in LLVM 21 it
// changes public functions too.

#include "ReturnedArguments.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/SymbolTable.h"

using namespace mlir;

/// The earliest value that `buffer` is sure to be, through casts and through
/// control flow that only hands it on.
static Value findOrigin(Value buffer) {
  while (auto result = dyn_cast<OpResult>(buffer)) {
    Operation *op = result.getOwner();
    unsigned number = result.getResultNumber();
    Value earlier;
    if (isa<memref::CastOp>(op)) {
      earlier = op->getOperand(0);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      if (findOrigin(loop.getYieldedValues()[number]) ==
          loop.getRegionIterArg(number))
        earlier = loop.getInitArgs()[number];
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      Value first = findOrigin(branch.thenYield().getOperand(number));
      if (first == findOrigin(branch.elseYield().getOperand(number)))
        return first;
    }
    if (!earlier)
      break;
    buffer = earlier;
  }
  return buffer;
}

/// The number of the argument of `function` that `result` is.
static std::optional<unsigned> findArgument(func::FuncOp function,
                                            Value result) {
  if (!isa<MemRefType>(result.getType()))
    return std::nullopt;
  auto argument = dyn_cast<BlockArgument>(findOrigin(result));
  if (!argument || argument.getOwner() != &function.front() ||
      (argument.getType() != result.getType() &&
       !memref::CastOp::areCastCompatible(argument.getType(),
                                          result.getType())))
    return std::nullopt;
  return argument.getArgNumber();
}

/// Returns whether `function` has changed. `calls` are all its uses.
static bool dropResults(func::FuncOp function,
                        MutableArrayRef<func::CallOp> calls) {
  auto end = cast<func::ReturnOp>(function.front().back());
  SmallVector<std::optional<unsigned>> arguments;
  BitVector dropped;
  for (Value result : end.getOperands())
    dropped.push_back(
        arguments.emplace_back(findArgument(function, result)).has_value());
  if (dropped.none() || failed(function.eraseResults(dropped)))
    return false;
  end->eraseOperands(dropped);

  for (func::CallOp &call : calls) {
    ImplicitLocOpBuilder b(call.getLoc(), call);
    auto shorter = func::CallOp::create(b, function, call.getOperands());
    shorter->setDiscardableAttrs(call->getDiscardableAttrDictionary());
    shorter.setNoInline(call.getNoInline());
    auto kept = shorter->result_begin();
    for (auto [result, argument] : llvm::zip(call.getResults(), arguments))
      result.replaceAllUsesWith(
          argument ? b.createOrFold<memref::CastOp>(result.getType(),
                                                    call.getOperand(*argument))
                   : *kept++);
    std::exchange(call, shorter).erase();
  }
  return true;
}

void scatter::dropReturnedArguments(ModuleOp module) {
  // The uses are unknown where an unregistered op has a region.
  auto allUses = SymbolTable::getSymbolUses(&module.getBodyRegion());
  if (!allUses)
    return;
  DenseMap<StringAttr, SetVector<Operation *>> users;
  for (const SymbolTable::SymbolUse &use : *allUses)
    users[use.getSymbolRef().getRootReference()].insert(use.getUser());
  DenseMap<Operation *, SmallVector<func::CallOp>> calls;
  SmallVector<func::FuncOp> worklist;
  for (auto function : module.getOps<func::FuncOp>()) {
    ArrayRef<Operation *> uses = users[function.getNameAttr()].getArrayRef();
    if (!function.isPrivate() || !function.getBody().hasOneBlock() ||
        !isa<func::ReturnOp>(function.front().back()) || uses.empty() ||
        !llvm::all_of(uses, llvm::IsaPred<func::CallOp>))
      continue;
    calls[function] = llvm::map_to_vector(
        uses, [](Operation *use) { return cast<func::CallOp>(use); });
    worklist.push_back(function);
  }
  while (!worklist.empty()) {
    func::FuncOp function = worklist.pop_back_val();
    if (!dropResults(function, calls[function]))
      continue;
    for (func::CallOp call : calls[function])
      if (auto caller = call->getParentOfType<func::FuncOp>();
          calls.contains(caller))
        worklist.push_back(caller);
  }
}
