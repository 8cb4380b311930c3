//===- Atomics.h - Atomic updates of memref elements ------------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_LIB_CONVERSION_SCATTERTOGPU_ATOMICS_H
#define SCATTER_LIB_CONVERSION_SCATTERTOGPU_ATOMICS_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "scatter/Builders/Emit.h"

// `memref.atomic_rmw` would order the memory around it, which costs fences that
// no kernel needs, so these emit monotonic atomics of the LLVM dialect.
namespace mlir::scatter::to_gpu {

/// The address of an element, in global or shared memory.
Value emitAddress(Emitter &e, Value buffer, ValueRange position);

void emitAtomicStore(Emitter &e, Value address, Value value);

/// Returns what the element held.
Value emitAtomic(Emitter &e, LLVM::AtomicBinOp kind, Value address,
                 Value value);

/// Combines `update`, which is not complex, into the element at `address`: by
/// one instruction where there is one, or else by compare-and-swap.
void emitAtomicCombine(Emitter &e, Reduction reduction, bool isUnsigned,
                       Value address, Value update);

/// The bytes of a number, as an integer.
Val emitBits(Emitter &e, Value value);

} // namespace mlir::scatter::to_gpu

#endif // SCATTER_LIB_CONVERSION_SCATTERTOGPU_ATOMICS_H
