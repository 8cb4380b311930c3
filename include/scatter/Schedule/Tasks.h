//===- Tasks.h - Dividing work among threads --------------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_SCHEDULE_TASKS_H
#define SCATTER_SCHEDULE_TASKS_H

#include "scatter/Builders/Emit.h"

namespace mlir::scatter {

inline constexpr int64_t kCacheLineBytes = 64;

struct Stretch {
  Val begin, end;

  Val size() const { return end - begin; }
};
/// A range for each dimension of a buffer, or for each loop of a nest.
using Box = SmallVector<Stretch>;

/// Runs `body` for each of `count` tasks, on any thread and in any order.
void forEachTask(Emitter &e, Value count, function_ref<void(Val)> body);

/// Part `part` of `[0, size)` cut into `parts` nearly equal parts.
Stretch getPart(Val size, Val part, Val parts);

/// The first of `[0, count)` from which on `holds` is true, or `count`, which
/// is below 2^31.
Val findFirst(Emitter &e, Val count, function_ref<Val(Val)> holds);

/// Runs `body` with a heap buffer of `count` elements.
void withScratch(Emitter &e, Value count, Type elementType,
                 function_ref<void(Value)> body);

/// Calls a function of the runtime that takes and returns an `index`.
Val callRuntime(Emitter &e, StringRef name, Value argument);

/// False inside an unregistered op, where MLIR can resolve no symbol.
inline bool canCallFrom(Operation *op) {
  return SymbolTable::getNearestSymbolTable(op);
}

} // namespace mlir::scatter

#endif // SCATTER_SCHEDULE_TASKS_H
