//===- EntryPoints.h - The evaluator, for compiled code ---------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#ifndef SCATTER_REFERENCE_ENTRYPOINTS_H
#define SCATTER_REFERENCE_ENTRYPOINTS_H

#include "llvm/ADT/ArrayRef.h"

#include <cstdint>

// Each entry point takes one list of 64-bit words: its options, then its
// arrays. An array is its element type, base address, offset, rank, sizes and
// strides. The ops return 0 or an `ErrorKind`.
extern "C" {

/// Indexing: form, axis or batch dimensions, bounds, wrap. Combining: the
/// fields in order. Whether there is an arg. Updates, indices, data, arg.
int64_t scatter_reference_scatter(const int64_t *words);

/// Indexing, as above. Data, indices, result.
int64_t scatter_reference_gather(const int64_t *words);

/// Axis, circular. Updates, starts, data.
int64_t scatter_reference_window(const int64_t *words);

/// Indices. Returns the extent.
int64_t scatter_reference_extent(const int64_t *words);

/// The message of this thread's last error.
const char *scatter_reference_message();
}

namespace mlir::scatter::reference {

struct Symbol {
  const char *name;
  void *address;
};

/// The functions above, for a JIT to define.
llvm::ArrayRef<Symbol> getSymbols();

} // namespace mlir::scatter::reference

#endif // SCATTER_REFERENCE_ENTRYPOINTS_H
