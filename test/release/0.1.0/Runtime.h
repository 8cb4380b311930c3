//===- Runtime.h - What compiled kernels need to run --------------*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// Threads, memory and error reports, behind a C interface. The library needs
// only libc. Every function may be called from several threads at once, and in
// a forked child.

#ifndef SCATTER_RUNTIME_RUNTIME_H
#define SCATTER_RUNTIME_RUNTIME_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is also C.
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/// The values of `mlir::scatter::ErrorKind`, and success.
enum scatter_status {
  SCATTER_OK = 0,
  SCATTER_INDEX_ERROR = 1,
  SCATTER_SHAPE_ERROR = 2,
  SCATTER_ZERO_DIVISION_ERROR = 3,
  SCATTER_VALUE_ERROR = 4,
  SCATTER_MEMORY_ERROR = 5
};

//===----------------------------------------------------------------------===//
// Calls and errors
//===----------------------------------------------------------------------===//

/// A compiled function, with its arguments and results as 64-bit words.
typedef void (*scatter_entry)(const int64_t *arguments, int64_t *results);

/// Runs `entry` and returns a `scatter_status`.
///
/// `buffers` lists the words of `results` that hold an array's allocation.
/// The caller owns those and passes them to `scatter_rt_free`. Such a word is
/// set to 0 where the array is not the call's to give away: an argument, a
/// constant, or an earlier result. Whatever else the call allocated is freed.
int32_t scatter_rt_invoke(scatter_entry entry, const int64_t *arguments,
                          int64_t *results, const int32_t *buffers,
                          int32_t num_buffers);

/// The message of this thread's last failed call.
const char *scatter_rt_error_message(void);

/// Ends the running `scatter_rt_invoke` with `status`. Each `{}` or `{u}` in
/// `format` takes one `int64_t`, each `{s}` a string. No destructor runs on the
/// way out. Outside a call, this prints the message and aborts.
__attribute__((noreturn)) void scatter_rt_raise(int32_t status,
                                                const char *format, ...);

//===----------------------------------------------------------------------===//
// Threads
//===----------------------------------------------------------------------===//

/// By default `MLIR_SCATTER_NUM_THREADS`, else the CPUs in the affinity mask.
int64_t scatter_rt_num_threads(void);

/// Sets the thread count, which includes the caller. 0 restores the default.
void scatter_rt_set_num_threads(int64_t count);

typedef void (*scatter_task)(void *context, int64_t index);

/// Runs tasks 0 to `count - 1`, starting them in order, and waits for them. A
/// caller that finds the pool busy runs all of its own tasks.
void scatter_rt_parallel_for(int64_t count, scatter_task task, void *context);

//===----------------------------------------------------------------------===//
// Memory
//===----------------------------------------------------------------------===//

/// Allocates an array of `rank` `int64_t` sizes, aligned to 64 bytes, or raises
/// a memory error.
void *scatter_rt_alloc(int64_t element_bytes, int64_t rank, ...);

/// Frees what `scatter_rt_alloc` returned. Null is ignored.
void scatter_rt_free(void *data);

typedef struct scatter_memory_stats {
  /// Allocated and not yet freed, results included.
  int64_t live_bytes;
  /// The most that was live since `scatter_rt_reset_peak_memory`.
  int64_t peak_bytes;
  /// Freed, and kept for reuse.
  int64_t pooled_bytes;
  int64_t pool_limit_bytes;
} scatter_memory_stats;

scatter_memory_stats scatter_rt_memory_stats(void);
void scatter_rt_reset_peak_memory(void);

/// Caps the freed memory that is kept. A negative limit restores the default.
void scatter_rt_set_pool_limit(int64_t bytes);

/// Returns the kept memory to the system.
void scatter_rt_empty_pool(void);

#ifdef __cplusplus
} // extern "C"
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif // SCATTER_RUNTIME_RUNTIME_H
