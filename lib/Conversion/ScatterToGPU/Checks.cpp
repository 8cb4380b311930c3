//===- Checks.cpp - Bounds checks on a GPU --------------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Checks.h"

#include "Atomics.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "scatter/Builders/Check.h"
#include "scatter/Conversion/ScatterToGPU/Memory.h"
#include "scatter/Runtime/Device.h"
#include "llvm/Support/Endian.h"

using namespace mlir;
using namespace mlir::scatter;
using namespace mlir::scatter::to_gpu;

/// The cell holds a position, and above it the number of its check.
constexpr int64_t kPositionBits = 56;
constexpr size_t kMaxChecks = 16;
constexpr int64_t kIndicesPerThread = 8;

Checks Checks::findBefore(Operation *next, bool deferred) {
  SmallVector<CheckOp> found;
  for (Operation *op = next->getPrevNode(); op && found.size() < kMaxChecks;
       op = op->getPrevNode()) {
    if (auto check = dyn_cast<CheckOp>(op))
      found.insert(found.begin(), check);
    else if (!isa<memref::AllocOp>(op) && !isMemoryEffectFree(op))
      break;
  }
  return {found, deferred};
}

Value Checks::allocate(Emitter &e, Scratch &scratch) const {
  return empty() ? Value() : scratch.allocate({}, e.getI64Type());
}

void Checks::clear(Emitter &e, Kernel &kernel, Value cell) const {
  if (cell)
    e.when((kernel.getBlock() | kernel.getThread()).eq(0),
           [&] { e.store(e.constant(e.getI64Type(), kNoPosition), cell); });
}

void Checks::search(Emitter &e, Kernel &kernel, Value cell) const {
  int64_t number = 0;
  for (CheckOp op : ops) {
    SmallVector<Value> sizes = emitCheckLoopSizes(e, op);
    kernel.forEachInGrid(e.product(sizes), [&](Val flat) {
      Val position = emitBadPosition(e, op, e.delinearize(flat, sizes));
      e.when(position.ne(kNoPosition), [&] {
        emitAtomic(e, LLVM::AtomicBinOp::min, emitAddress(e, cell, {}),
                   (position + (number << kPositionBits)).to(e.getI64Type()));
      });
    });
    ++number;
  }
}

void Checks::report(Emitter &e, Value cell) const {
  auto emitReports = [&] {
    Val first = e.read(cell).toIndex();
    Val position = first & (int64_t{1} << kPositionBits) - 1;
    for (auto [number, op] : llvm::enumerate(ops)) {
      Val isOwn = (first >> kPositionBits).eq(static_cast<int64_t>(number));
      emitIndexErrorReport(e, op, isOwn.select(position, kNoPosition));
    }
  };
  if (cell && deferred)
    launchOverPoints(e, "report", {}, [&](ValueRange) { emitReports(); });
  else if (cell)
    emitReports();
}

void Checks::emit(Emitter &e) const {
  if (empty())
    return;
  Scratch scratch(e);
  Value cell = allocate(e, scratch);
  {
    Kernel kernel(e, "clear", e.index(1), /*threads=*/1);
    clear(e, kernel, cell);
  }
  Val most = e.index(0);
  for (CheckOp op : ops)
    most = most.max(e.product(emitCheckLoopSizes(e, op)));
  {
    Kernel kernel(e, "check", most.ceilDiv(kIndicesPerThread * kBlockSize));
    search(e, kernel, cell);
  }
  report(e, cell);
}

void Checks::erase() {
  for (CheckOp op : std::exchange(ops, {}))
    op.erase();
}

/// Writes a `scatter_rt::DeferredError`, unless it holds an earlier one.
static void record(RequireOp op, Value status, Value failed) {
  using scatter_rt::DeferredError;
  Emitter e(op);
  Type i64 = e.getI64Type();
  auto store = [&](size_t offset, Value word) {
    e.store(word, status, Value(e.index(static_cast<int64_t>(offset / 8))));
  };
  std::string text =
      op.getMessage().take_front(sizeof(DeferredError::format) - 1).str();
  text.resize(text.size() / 8 * 8 + 8);
  e.when(~e(op.getCondition()), [&] {
    e.store(e.constant(i64, 1), failed);
    e.when(e.read(status, Value(e.index(0))).eq(0), [&] {
      for (auto [number, value] : llvm::enumerate(op.getArgs()))
        store(offsetof(DeferredError, values) + 8 * number, e(value).to(i64));
      for (size_t at = 0; at < text.size(); at += 8)
        store(offsetof(DeferredError, format) + at,
              e.constant(i64, llvm::support::endian::read<int64_t>(
                                  &text[at], llvm::endianness::little)));
      store(0, e.constant(i64, SCATTER_INDEX_ERROR));
    });
  });
  op.erase();
}

static void skipIfFailed(gpu::LaunchOp launch, Value failed) {
  Block &body = launch.getBody().front();
  Emitter e(&body.front());
  auto branch = scf::IfOp::create(e, e.read(failed).eq(0), /*withElse=*/false);
  branch.thenBlock()->getOperations().splice(
      branch.thenBlock()->begin(), body.getOperations(),
      std::next(branch->getIterator()), std::prev(body.end()));
}

void to_gpu::recordErrorsOnDevice(func::FuncOp function) {
  SmallVector<gpu::LaunchOp> launches;
  SmallVector<RequireOp> errors;
  function.walk([&](gpu::LaunchOp launch) {
    launches.push_back(launch);
    launch.walk([&](RequireOp op) { errors.push_back(op); });
  });
  if (errors.empty())
    return;

  Emitter e(function);
  Type i64 = e.getI64Type();
  auto type = MemRefType::get(sizeof(scatter_rt::DeferredError) / 8, i64);
  if (!SymbolTable::lookupSymbolIn(function->getParentOp(), kStatusGlobal))
    memref::GlobalOp::create(e, kStatusGlobal, e.getStringAttr("private"), type,
                             Attribute(), /*constant=*/false, IntegerAttr());
  e.setInsertionPointToStart(&function.front());
  Value status = memref::GetGlobalOp::create(e, type, kStatusGlobal);
  Value failed = memref::AllocOp::create(e, MemRefType::get({}, i64));
  launchOverPoints(e, "clear", {},
                   [&](ValueRange) { e.store(e.constant(i64, 0), failed); });
  for (auto exit : function.getOps<func::ReturnOp>()) {
    e.setInsertionPoint(exit);
    memref::DeallocOp::create(e, failed);
  }
  for (RequireOp op : errors)
    record(op, status, failed);
  for (gpu::LaunchOp launch : launches)
    skipIfFailed(launch, failed);
}
