/* A host that runs tasks last to first, counts what it is asked for, and owns
 * the result. */
#include "sum.h"

#include <stdlib.h>

typedef struct {
  float *out;
  int64_t *tasks, *allocated, *released;
} State;

static void run_backwards(void *state, int64_t count, scatter_task task,
                          void *argument) {
  *((State *)state)->tasks += count;
  while (count-- > 0)
    task(argument, count);
}

static void *allocate(void *state, int64_t bytes) {
  ++*((State *)state)->allocated;
  return malloc((size_t)bytes);
}

static void release(void *state, void *data) {
  ++*((State *)state)->released;
  free(data);
}

static void *place_result(void *state, int64_t number, const int64_t *shape) {
  return number == 0 && shape[1] == 16 ? ((State *)state)->out : NULL;
}

int32_t sum_as_guest(const float *data, const int64_t *data_sizes,
                     const int64_t *at, const float *rows,
                     const int64_t *row_sizes, float *out, int64_t *counts) {
  State state = {out, counts, counts + 1, counts + 2};
  scatter_host host = {&state,       3,   run_backwards, allocate, release,
                       place_result, NULL};
  sum_results results;
  int32_t status = sum_run_on(&host, data, data_sizes, at, row_sizes, rows,
                              row_sizes, &results);
  if (status == SCATTER_OK && results.out_0.data != out)
    status = -1;
  sum_free(&results);
  return status;
}
