//===- Cuda.h - Running compiled code on an NVIDIA GPU ------------*- C -*-===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
// A function that returns a status leaves its message in
// `scatter_rt_last_error()`. The driver is opened on first use: the file that
// `MLIR_SCATTER_LIBCUDA` names, or else `libcuda.so.1`.

#ifndef SCATTER_RUNTIME_CUDA_H
#define SCATTER_RUNTIME_CUDA_H

// NOLINTBEGIN(modernize-*, readability-identifier-naming): this is also C.
#include "scatter/Runtime/Runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A status beside those of `scatter_status`: the driver is missing, or failed.
enum { SCATTER_GPU_ERROR = 7 };

/// A stream in the primary context of one GPU, which is the context that torch
/// and CuPy use, and the memory allocated on it. For one thread at a time.
typedef struct scatter_cuda scatter_cuda;

/// `stream` is a `CUstream`; null is the default one.
int32_t scatter_cuda_open(int32_t ordinal, void *stream, scatter_cuda **opened);
/// Frees, in stream order, whatever is still allocated.
void scatter_cuda_close(scatter_cuda *cuda);

/// `scatter_rt_invoke` for code that was compiled for the GPU. Arrays are
/// device memory, and the caller passes results to `scatter_cuda_free`.
int32_t scatter_cuda_invoke(scatter_cuda *cuda, scatter_entry entry,
                            const int64_t *arguments, int64_t *results,
                            const int32_t *buffers, int32_t num_buffers);

int32_t scatter_cuda_allocate(scatter_cuda *cuda, uint64_t bytes,
                              void **memory);
/// Ignores memory that `cuda` does not hold.
int32_t scatter_cuda_free(scatter_cuda *cuda, void *memory);
/// Frees what `scatter_cuda_close` would, and stays open.
void scatter_cuda_free_all(scatter_cuda *cuda);
/// Hands one allocation to a new object for the same stream.
int32_t scatter_cuda_split(scatter_cuda *cuda, void *memory,
                           scatter_cuda **owner);

/// These two wait for the stream, and so report a deferred error.
int32_t scatter_cuda_upload(scatter_cuda *cuda, void *target,
                            const void *source, uint64_t bytes);
int32_t scatter_cuda_download(scatter_cuda *cuda, void *target,
                              const void *source, uint64_t bytes);
int32_t scatter_cuda_copy(scatter_cuda *cuda, void *target, const void *source,
                          uint64_t bytes);

/// Waits for the stream, and reports its deferred error.
int32_t scatter_cuda_wait(scatter_cuda *cuda);
/// The same for every stream of the GPU.
int32_t scatter_cuda_wait_all(scatter_cuda *cuda);
/// Makes the `CUstream` `other` wait for the work so far. The host does not.
int32_t scatter_cuda_precede(scatter_cuda *cuda, void *other);

/// Whether the stream records into a CUDA graph.
int32_t scatter_cuda_is_capturing(scatter_cuda *cuda);
/// Marks the work so far. `scatter_cuda_has_passed` then says if that is over.
int32_t scatter_cuda_mark(scatter_cuda *cuda);
int32_t scatter_cuda_has_passed(scatter_cuda *cuda);

#ifdef __cplusplus
} // extern "C"
#endif
// NOLINTEND(modernize-*, readability-identifier-naming)

#endif // SCATTER_RUNTIME_CUDA_H
