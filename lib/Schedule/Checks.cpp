//===- Checks.cpp - Checks and sorts, made ready for a schedule -----------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Checks.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Check.h"
#include "scatter/Schedule/Kernels.h"
#include "scatter/Schedule/Tasks.h"

using namespace mlir;
using namespace mlir::scatter;

/// The loops by which `op` reads `keys`, if these are just what `check` tests,
/// element by element.
static std::optional<ValueRange> getTestedLoops(CheckOp check, GenericOp op,
                                                ArrayRef<Value> keys) {
  if (check.getClamp() || op.getDrop() || keys.empty() ||
      keys.size() != check.getSizes().size())
    return std::nullopt;
  ValueRange firstLoops;
  for (auto [component, value, size] :
       llvm::enumerate(keys, check.getSizes())) {
    auto key = value.getDefiningOp<KeyOp>();
    auto load = key ? key.getIndex().getDefiningOp<memref::LoadOp>() : nullptr;
    if (!load || load.getMemRef() != check.getIndices() || key.getClamp() ||
        !isEqualConstantIntOrValue(key.getSize(), size) ||
        key.getIsUnsigned() != check.getIsUnsigned() ||
        (!key.getIsUnsigned() && key.getWrap() != check.getWrapNegative()))
      return std::nullopt;
    ValueRange loops = load.getIndices().drop_back(check.getTuples());
    if (check.getTuples() &&
        !isConstantIntValue(load.getIndices().back(),
                            static_cast<int64_t>(component)))
      return std::nullopt;
    if (component == 0)
      firstLoops = loops;
    llvm::SmallDenseSet<Value> distinct(loops.begin(), loops.end());
    if (!llvm::equal(loops, firstLoops) || distinct.size() != loops.size() ||
        !llvm::all_of(loops, [&](Value loop) {
          return llvm::is_contained(op.getBody()->getArguments(), loop);
        }))
      return std::nullopt;
  }
  return firstLoops;
}

/// The keys of a map, if it computes each of them at every point.
static SmallVector<Value> getGatheredKeys(GenericOp map) {
  SmallVector<Value> keys;
  bool isPlain = llvm::all_of(*map.getBody(), [&](Operation &inner) {
    if (isa<KeyOp>(inner))
      keys.push_back(inner.getResult(0));
    return inner.getNumRegions() == 0 && !isOpTriviallyDead(&inner);
  });
  return isPlain ? keys : SmallVector<Value>();
}

/// Lets the kernel after `check` find a bad key in passing. That saves a pass
/// over the indices, where nobody sees the destination after an error. Any
/// other read at such a key is guarded.
static bool deferToKernel(CheckOp check) {
  Operation *next = check->getNextNode();
  while (next && (isa<memref::AllocOp>(next) ||
                  (next->getNumRegions() == 0 && isPure(next))))
    next = next->getNextNode();
  auto kernel = dyn_cast_if_present<KernelOp>(next);
  GenericOp op =
      kernel ? kernel.getUpdatesOp() : dyn_cast_if_present<GenericOp>(next);
  if (!op || !op.getPlan().empty() ||
      (kernel ? !kernel.getParameters().empty() : !op.isMap()) ||
      !(kernel ? kernel.getDest() : Value(op.getDest()))
           .getDefiningOp<memref::AllocOp>())
    return false;
  std::optional<ValueRange> loops = getTestedLoops(
      check, op,
      kernel ? llvm::to_vector(op.getYield().getKeys()) : getGatheredKeys(op));
  // A guard needs a position to fall back on, which an empty dimension lacks.
  size_t readers = 0;
  next->walk([&](memref::LoadOp load) {
    readers += load.getMemRef() == check.getIndices();
  });
  if (!loops || readers != check.getSizes().size())
    return false;

  Emitter e(next);
  SmallVector<Value> sizes = op.buildLoopSizes(e);
  Value flag = e.stackBuffer({}, e.getI64Type());
  e.store(e.constant(e.getI64Type(), 0), flag);
  // The check runs if the kernel met a bad key, or did not meet them all.
  Val isNeeded = e.product(sizes).eq(0);
  for (auto [size, loop] : llvm::zip(emitCheckLoopSizes(e, check), *loops))
    isNeeded =
        isNeeded | e(size).ne(sizes[cast<BlockArgument>(loop).getArgNumber()]);
  if (kernel) {
    op.setDrop(true);
    auto size = check.getSizes().begin();
    for (auto [dim, loop] : llvm::enumerate(op.getBinding()))
      if (loop == kKeyDim)
        isNeeded =
            isNeeded |
            e.dim(kernel.getDest(), static_cast<int64_t>(dim)).ne(*size++);
  } else {
    Val isEmpty = e.boolean(false);
    for (Value size : check.getSizes())
      isEmpty = e(size).eq(0) | isEmpty;
    isNeeded = isNeeded | isEmpty;
    auto branch = scf::IfOp::create(e, ~isEmpty);
    kernel = formKernel(op);
    kernel->moveBefore(branch.thenYield());
    next = branch;
  }
  kernel.addParameter("dropped", flag);
  e.setInsertionPointAfter(next);
  check->moveBefore(
      scf::IfOp::create(e, isNeeded | e.read(flag).ne(0)).thenYield());
  return true;
}

/// Computes the keys in a map of their own, into a buffer that no other thread
/// can change.
static void separateKeys(SortOp op) {
  if (!canCallFrom(op))
    return;
  Emitter e(op);
  Type i32 = e.getI32Type();
  Val count = e.dim(op.getIndices(), 0), size = e.dim(op.getStarts(), 0) - 1;
  auto sort = [&](Value keys) {
    e.map(keys, [&](ValueRange at) {
      Val key = e(KeyOp::create(e, e.read(op.getIndices(), at), size,
                                op.getIsUnsigned(), /*wrap=*/true));
      return key.below(size).select(key, size).to(i32);
    });
    SortOp::create(e, keys, op.getStarts(), op.getOrder(),
                   /*is_unsigned=*/true);
  };
  Val isWanted = e.boolean(true);
  if (op.getIfProfitable())
    isWanted = callRuntime(e, "scatter_rt_should_share_sort", count).ne(0) &
               (count.max(size) < std::numeric_limits<int32_t>::max());
  e.when(
      isWanted, [&] { withScratch(e, count, i32, sort); },
      [&] { e.store(e.constant(i32, -1), op.getStarts(), e.index(0)); });
  op.erase();
}

void scatter::prepareChecksAndSorts(Operation *root) {
  SmallVector<CheckOp> checks;
  root->walk([&](CheckOp op) { checks.push_back(op); });
  for (CheckOp op : checks)
    if (!deferToKernel(op))
      expandCheck(op);
  root->walk(separateKeys);
}
