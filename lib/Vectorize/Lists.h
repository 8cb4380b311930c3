//===- Lists.h - Sorting and compacting keys, by vectors --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_VECTORIZE_LISTS_H
#define SCATTER_VECTORIZE_LISTS_H

#include "mlir/IR/SymbolTable.h"
#include "scatter/IR/ScheduleOps.h"

namespace mlir::scatter::cpu {

/// Lowers the ops that list keys. What they need in the module is added once.
class ListLowering {
public:
  ListLowering(ModuleOp module, int64_t vectorBits)
      : symbols(module), vectorBits(vectorBits) {}

  void lower(CompactOp op);
  void lower(SortOp op);

private:
  SymbolTable symbols;
  int64_t vectorBits;
  Operation *sortFunction = nullptr, *laneTable = nullptr;
};

} // namespace mlir::scatter::cpu

#endif // SCATTER_VECTORIZE_LISTS_H
