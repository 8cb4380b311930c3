//===- Schedules.h - How each schedule is applied ---------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_CONVERSION_SCATTERTOVECTOR_SCHEDULES_H
#define SCATTER_CONVERSION_SCATTERTOVECTOR_SCHEDULES_H

#include "Nests.h"

#include "mlir/IR/SymbolTable.h"

namespace mlir::scatter::cpu {

/// Declares the functions and tables that kernels use, each once per module.
class Library {
public:
  Library(ModuleOp module, int64_t vectorBits)
      : symbols(module), vectorBits(vectorBits) {}

  /// Calls a function of the runtime on `index` values. Returns its result if
  /// `hasResult`.
  Val callRuntime(Emitter &e, StringRef name, ValueRange arguments,
                  bool hasResult = true);

  /// Fills `starts` and `order` as `scatter.sort` does, from `keys` in `[0,
  /// n]`, where `starts` has `n + 1` elements. All three hold i32.
  void callSort(Emitter &e, Value keys, Value starts, Value order);

  static constexpr int64_t kPackedLanes = 8;
  /// For each mask of `kPackedLanes` bits, as many i32: first the lanes that
  /// are set, in order.
  Value getLaneTable(Emitter &e);

private:
  SymbolTable symbols;
  int64_t vectorBits;
  Operation *sortFunction = nullptr;
  memref::GlobalOp laneTable;
};

/// The cost model's answer, as values at run time; see `scatter_rt::Choice`.
struct Decision {
  Val schedule, tasks, splitDim, block, stage, stream, ahead, sharesFetch;
  /// Whether the op's plan is there and fits.
  Val hasPlan;
  function_ref<Val(Value)> getCut;
};

/// All of the kernel in order, on this thread.
void emitSequential(Kernel &k);
/// Blocks along one dimension of the destination; with no such dimension, one
/// block, which is the sequential schedule.
void emitSplit(Kernel &k, const Decision &decision);
/// Parts of the updates: into private copies, or if no two updates meet,
/// straight into the destination.
void emitUpdateParts(Kernel &k, const Decision &decision, bool privatize);
void emitOwnership(Kernel &k, const Decision &decision, Library &library);
void emitSegments(Kernel &k, const Decision &decision, Library &library);

/// Emits the body of the function that `Library::callSort` calls.
void emitSortBody(Emitter &e, Value keys, Value starts, Value order, Val tasks,
                  int64_t vectorBits);

/// Emits each schedule that `k` may need, and the run-time choice among them.
void emitScheduled(Kernel &k, Library &library, bool remarks);

} // namespace mlir::scatter::cpu

#endif // SCATTER_CONVERSION_SCATTERTOVECTOR_SCHEDULES_H
