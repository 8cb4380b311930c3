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

/// The values of `mlir::scatter::ErrorKind`, success, and the host's own wish.
enum scatter_status {
  SCATTER_OK = 0,
  SCATTER_INDEX_ERROR = 1,
  SCATTER_SHAPE_ERROR = 2,
  SCATTER_ZERO_DIVISION_ERROR = 3,
  SCATTER_VALUE_ERROR = 4,
  SCATTER_MEMORY_ERROR = 5,
  SCATTER_INTERRUPTED = 6
};

//===----------------------------------------------------------------------===//
// Calls and errors
//===----------------------------------------------------------------------===//

/// A compiled function, with its arguments and results as 64-bit words.
typedef void (*scatter_entry)(const int64_t *arguments, int64_t *results);

/// Runs `entry` on the default host, and returns a `scatter_status`.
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

/// In a call, its host's. The default host has `MLIR_SCATTER_NUM_THREADS`, else
/// the CPUs in the affinity mask, within the quota of the control group.
int64_t scatter_rt_num_threads(void);

/// Sets the default host's threads, the caller included. 0 undoes that.
void scatter_rt_set_num_threads(int64_t count);

typedef void (*scatter_task)(void *context, int64_t index);

/// Runs tasks 0 to `count - 1` on the host, and waits for them. The default
/// host starts them in order, and runs them on the caller if its pool is busy.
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

#endif // SCATTER_RUNTIME_RUNTIME_H

// A header that release 0.1 wrote for an object file holds the part above.
#ifndef SCATTER_RUNTIME_HOST_H
#define SCATTER_RUNTIME_HOST_H

#ifdef __cplusplus
extern "C" {
#endif

/// What a call takes from the program around it. A member that is 0 leaves its
/// job to the default host. No function may throw or jump.
typedef struct scatter_host {
  /// The first argument of each function.
  void *context;

  /// How many tasks can run at once.
  int64_t threads;
  /// Returns once `task(argument, i)` has returned for each `i` below `count`,
  /// on any threads and in any order. No task waits for another.
  void (*parallel_for)(void *context, int64_t count, scatter_task task,
                       void *argument);

  /// Memory of any alignment, or null if there is none. Tasks call these two as
  /// well, and `scatter_rt_free` releases a result after the call.
  void *(*allocate)(void *context, int64_t bytes);
  void (*release)(void *context, void *data);

  /// Room for the row-major elements of result `number`, apart from every
  /// argument, or null if there is none. It is asked once for each array, on
  /// the calling thread. Room that is aligned to 64 bytes saves a copy.
  void *(*result)(void *context, int64_t number, const int64_t *shape);

  /// Asked on the calling thread, between the rounds of the program's own
  /// loops. Anything but 0 ends the call with `SCATTER_INTERRUPTED`.
  int32_t (*should_stop)(void *context);
} scatter_host;

/// `scatter_rt_invoke` on `host`, which is null for the default one. A result
/// in the host's own buffer has 0 as its allocation.
int32_t scatter_rt_invoke_on(const scatter_host *host, scatter_entry entry,
                             const int64_t *arguments, int64_t *results,
                             const int32_t *buffers, int32_t num_buffers);

enum { SCATTER_MAX_ERROR_VALUES = 128 };

typedef struct scatter_error {
  /// A `scatter_status`.
  int32_t status;
  /// The numbers that the message reports, in its order. For a bad index, that
  /// is the index, its position, the range if there is one, the axis and its
  /// size.
  int32_t num_values;
  int64_t values[SCATTER_MAX_ERROR_VALUES];
  char message[2048];
} scatter_error;

/// The error of this thread's last failed call. If several tasks fail, it is
/// that of the lowest.
const scatter_error *scatter_rt_last_error(void);

#ifdef __cplusplus
} // extern "C"
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif // SCATTER_RUNTIME_HOST_H
