/* Uses everything that the runtime's header declares. */

#include "Runtime.h"

#include <assert.h>
#include <string.h>

static void square(void *context, int64_t index) {
  ((int64_t *)context)[index] = index * index;
}

static void squares(const int64_t *arguments, int64_t *results) {
  const int64_t count = arguments[0];
  scatter_rt_alloc(1, 2, (int64_t)3, (int64_t)5); /* The call frees this. */
  if (count < 0)
    scatter_rt_raise(SCATTER_SHAPE_ERROR, "{s} {} or {u}", "got", count, count);
  void *data = scatter_rt_alloc(sizeof(int64_t), 1, count);
  scatter_rt_parallel_for(count, square, data);
  results[0] = (int64_t)(intptr_t)data;
}

static int32_t call(int64_t count, int64_t **data) {
  const int32_t buffers[] = {0};
  int64_t result = 0;
  int32_t status = scatter_rt_invoke(squares, &count, &result, buffers, 1);
  *data = (int64_t *)(intptr_t)result;
  return status;
}

int main(void) {
  const int64_t count = 1 << 16, bytes = count * 8, limit = 1 << 24;
  int64_t *data;
  scatter_rt_set_num_threads(3);
  assert(scatter_rt_num_threads() == 3);
  scatter_rt_set_pool_limit(limit);

  assert(call(count, &data) == SCATTER_OK);
  assert((intptr_t)data % 64 == 0);
  for (int64_t i = 0; i < count; ++i)
    assert(data[i] == i * i);
  assert(scatter_rt_memory_stats().live_bytes >= bytes);

  scatter_rt_free(data);
  scatter_memory_stats stats = scatter_rt_memory_stats();
  assert(stats.live_bytes == 0 && stats.peak_bytes >= bytes);
  assert(stats.pooled_bytes >= bytes && stats.pool_limit_bytes == limit);
  scatter_rt_empty_pool();
  scatter_rt_reset_peak_memory();
  stats = scatter_rt_memory_stats();
  assert(stats.pooled_bytes == 0 && stats.peak_bytes == 0);

  assert(call(-1, &data) == SCATTER_SHAPE_ERROR && !data);
  assert(!strcmp(scatter_rt_error_message(), "got -1 or 18446744073709551615"));
  assert(call(INT64_MAX, &data) == SCATTER_MEMORY_ERROR);
  return scatter_rt_memory_stats().live_bytes != 0;
}
