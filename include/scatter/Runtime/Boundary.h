//===- Boundary.h - Where compiled code meets its caller --------*- C++ -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// The part of the runtime that only the compiler and its output use.

#ifndef SCATTER_RUNTIME_BOUNDARY_H
#define SCATTER_RUNTIME_BOUNDARY_H

#include <cstddef>
#include <cstdint>

namespace scatter_rt {

/// The bytes that a strided array of rank 64 or less takes.
struct Footprint {
  uintptr_t first;
  int64_t elementBytes;
  size_t rank;
  const int64_t *sizes, *strides;
  /// The bytes in a stride of 1.
  int64_t unit;

  /// False only where it is proved that no byte is in both.
  bool mayOverlap(const Footprint &other) const;
  bool mayOverlapItself() const;
};

/// An array among the words of a `scatter_entry`. Generated code holds a table
/// of these.
struct ArrayWords {
  /// Which argument or result it is, and where its words start.
  int64_t number, word;
  int64_t rank, elementBytes;
  /// As in `mlir::scatter::ValueType`.
  int64_t written, noalias;
};

/// Whether the process may still map this much, under `ulimit -v` and the like.
bool canMap(size_t bytes);

} // namespace scatter_rt

extern "C" {
/// Raises an error if a written array overlaps itself, or an array that the
/// function takes to be apart from it.
void scatter_rt_check_arguments(const int64_t *words,
                                const scatter_rt::ArrayWords *arrays,
                                int64_t count);

/// `scatter_rt_alloc` for the array that will be returned as result `number`.
void *scatter_rt_alloc_result(int64_t number, int64_t elementBytes,
                              int64_t rank, const int64_t *shape);

/// If the host has buffers for the results, copies those that are not there.
void scatter_rt_deliver_results(int64_t *words,
                                const scatter_rt::ArrayWords *arrays,
                                int64_t count);

/// Whether the host of this thread's call wants it to end. Never in a task.
bool scatter_rt_should_stop();

/// Ends the call with `SCATTER_INTERRUPTED` if the host wants that.
void scatter_rt_poll();
}

#endif // SCATTER_RUNTIME_BOUNDARY_H
