/* Runs the GCN layer in model.o on the arrays in standard input, and writes its
 * result. Then it makes two mistakes, and prints their statuses and messages to
 * standard error. */

#include "model.h"

#include <stdio.h>
#include <stdlib.h>

static void *readArray(int64_t sizes[2], size_t width) {
  if (fread(sizes, sizeof(int64_t), 2, stdin) != 2)
    exit(2);
  size_t count = (size_t)(sizes[0] * sizes[1]);
  void *data = malloc(count * width);
  if (fread(data, width, count, stdin) != count)
    exit(2);
  return data;
}

int main(void) {
  int64_t xSizes[2], edgeSizes[2];
  float *x = readArray(xSizes, sizeof(float));
  int64_t *edges = readArray(edgeSizes, sizeof(int64_t));
  scatter_rt_set_num_threads(3);

  model_results results;
  if (model_run(x, xSizes, edges, edgeSizes, &results) != SCATTER_OK)
    return 1;
  fwrite(results.out_out0.data, sizeof(float),
         (size_t)(results.out_out0.sizes[0] * results.out_out0.sizes[1]),
         stdout);
  model_free(&results);

  edges[1] = 1000000;
  int status = model_run(x, xSizes, edges, edgeSizes, &results);
  fprintf(stderr, "%d %s\n", status, scatter_rt_error_message());
  xSizes[1] = 5;
  status = model_run(x, xSizes, edges, edgeSizes, &results);
  fprintf(stderr, "%d %s\n", status, scatter_rt_error_message());
  return scatter_rt_memory_stats().live_bytes != 0;
}
