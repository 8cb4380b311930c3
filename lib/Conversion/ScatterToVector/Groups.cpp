//===- Groups.cpp - Which ops run as one kernel ---------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Kernel.h"

#include "mlir/IR/Matchers.h"
#include "scatter/Conversion/Common/Body.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::cpu;

SmallVector<GenericOp> Group::getGenerics() const {
  return llvm::filter_to_vector(
      SmallVector<GenericOp>{prologue, scatter, epilogue},
      [](GenericOp op) { return bool(op); });
}

/// The nearest op before or after `op` that may touch a buffer's contents.
static Operation *getNeighbour(Operation *op, bool forward) {
  do
    op = forward ? op->getNextNode() : op->getPrevNode();
  while (op && (isa<memref::AllocOp, memref::DeallocOp>(op) ||
                (isMemoryEffectFree(op) && op->getNumRegions() == 0)));
  return op;
}

static GenericOp getNeighbourMap(GenericOp op, bool forward) {
  auto map = dyn_cast_if_present<GenericOp>(getNeighbour(op, forward));
  if (!map || !map.isMap() || map.getDest() != op.getDest())
    return nullptr;
  if (!forward)
    return map;
  // An epilogue's loads are redirected, which a nested region would escape.
  bool loadsInRegion =
      llvm::any_of(op.getDest().getUsers(), [&](Operation *user) {
        return map->isProperAncestor(user) && user->getParentOp() != map;
      });
  return loadsInRegion ? nullptr : map;
}

/// Whether the keys of `op` are just what `check` tests, element by element.
static bool testsKeysOf(CheckOp check, GenericOp op) {
  OperandRange keys = op.getYield().getKeys();
  if (check.getClamp() || op.getDrop() || keys.empty() ||
      keys.size() != check.getSizes().size())
    return false;
  ValueRange firstLoops;
  for (auto [component, value, size] :
       llvm::enumerate(keys, check.getSizes())) {
    auto key = value.getDefiningOp<KeyOp>();
    auto load = key ? key.getIndex().getDefiningOp<memref::LoadOp>() : nullptr;
    if (!load || load.getMemRef() != check.getIndices() || key.getClamp() ||
        !isEqualConstantIntOrValue(key.getSize(), size) ||
        key.getIsUnsigned() != check.getIsUnsigned() ||
        (!key.getIsUnsigned() && key.getWrap() != check.getWrapNegative()))
      return false;
    ValueRange loops = load.getIndices().drop_back(check.getTuples());
    if (check.getTuples() &&
        !isConstantIntValue(load.getIndices().back(),
                            static_cast<int64_t>(component)))
      return false;
    if (component == 0)
      firstLoops = loops;
    llvm::SmallDenseSet<Value> distinct(loops.begin(), loops.end());
    if (!llvm::equal(loops, firstLoops) || distinct.size() != loops.size() ||
        !llvm::all_of(loops, [&](Value loop) {
          return llvm::is_contained(op.getBody()->getArguments(), loop);
        }))
      return false;
  }
  return true;
}

static CheckOp findCheckToDefer(const Group &group) {
  GenericOp op = group.scatter;
  auto check = dyn_cast_if_present<CheckOp>(
      getNeighbour(group.getGenerics().front(), /*forward=*/false));
  if (!check || !op.getDest().getDefiningOp<memref::AllocOp>() ||
      !op.getPlan().empty() || !testsKeysOf(check, op))
    return nullptr;
  // Any other reader of the indices relies on the check having run.
  auto readers =
      llvm::count_if(check.getIndices().getUsers(), [&](Operation *user) {
        return llvm::any_of(group.getGenerics(), [&](GenericOp generic) {
          return generic->isProperAncestor(user);
        });
      });
  return readers == static_cast<int64_t>(check.getSizes().size()) ? check
                                                                  : nullptr;
}

/// Sinks the ops of `group` to its last one, ahead of the deallocations
/// between.
static void makeAdjacent(const Group &group) {
  SmallVector<GenericOp> ops = group.getGenerics();
  Operation *last = ops.back();
  for (Operation &between : llvm::make_early_inc_range(
           llvm::make_range(ops.front()->getIterator(), last->getIterator())))
    if (isa<memref::DeallocOp>(between))
      between.moveAfter(last);
  for (GenericOp op : llvm::drop_end(ops))
    op->moveBefore(last);
}

SmallVector<Group> cpu::formGroups(Operation *root) {
  SmallVector<Group> groups;
  DenseSet<Operation *> taken;
  auto takeMap = [&](GenericOp op, bool forward) -> GenericOp {
    GenericOp map = getNeighbourMap(op, forward);
    return map && taken.insert(map).second ? map : nullptr;
  };
  root->walk([&](GenericOp op) {
    if (op.isMap())
      return;
    Group group{takeMap(op, /*forward=*/false), op,
                takeMap(op, /*forward=*/true), nullptr};
    group.check = findCheckToDefer(group);
    groups.push_back(group);
  });
  root->walk([&](GenericOp op) {
    if (op.isMap() && !taken.contains(op))
      groups.push_back({op, nullptr, nullptr, nullptr});
  });
  llvm::for_each(groups, makeAdjacent);
  return groups;
}
