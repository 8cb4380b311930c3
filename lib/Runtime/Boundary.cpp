//===- Boundary.cpp - The arrays that enter and leave a call --------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "scatter/Runtime/Boundary.h"

#include "Call.h"

#include <algorithm>
#include <cstring>

using namespace mlir::scatter::runtime;
using scatter_rt::ArrayWords;
using scatter_rt::Footprint;

struct mlir::scatter::runtime::HostResult {
  int64_t number;
  void *data;
  HostResult *next;
};

static Footprint getFootprint(const int64_t *words, const ArrayWords &array) {
  words += array.word;
  return {static_cast<uintptr_t>(words[1] + words[2] * array.elementBytes),
          array.elementBytes,
          static_cast<size_t>(array.rank),
          words + 3,
          words + 3 + array.rank,
          array.elementBytes};
}

void scatter_rt_check_arguments(const int64_t *words, const ArrayWords *arrays,
                                int64_t count) {
  for (const ArrayWords *array = arrays; array < arrays + count; ++array) {
    if (!array->written)
      continue;
    Footprint written = getFootprint(words, *array);
    if (written.mayOverlapItself())
      scatter_rt_raise(SCATTER_VALUE_ERROR,
                       "argument {} is written, and overlaps itself",
                       array->number);
    for (const ArrayWords *other = arrays; other < arrays + count; ++other)
      if (other != array && (array->noalias || other->noalias) &&
          written.mayOverlap(getFootprint(words, *other)))
        scatter_rt_raise(SCATTER_VALUE_ERROR,
                         "argument {} is written, and overlaps argument {}",
                         array->number, other->number);
  }
}

/// The host is asked once for each result.
static void *getHostResult(Call &call, int64_t number, int64_t rank,
                           const int64_t *shape) {
  for (HostResult *known = call.results; known; known = known->next)
    if (known->number == number)
      return known->data;
  void *data = askHost(call, call.host.result, number, shape);
  if (!data && std::count(shape, shape + rank, 0) == 0)
    scatter_rt_raise(SCATTER_MEMORY_ERROR,
                     "the host has no buffer for result {}", number);
  return data;
}

void *scatter_rt_alloc_result(int64_t number, int64_t elementBytes,
                              int64_t rank, const int64_t *shape) {
  Call *call = getCurrentCall();
  if (!call || !call->host.result || countBytes(elementBytes, rank, shape) < 0)
    return allocateArray(elementBytes, rank, shape);
  void *data = getHostResult(*call, number, rank, shape);
  auto *known =
      static_cast<HostResult *>(allocateArray(sizeof(HostResult), 0, nullptr));
  *known = {number, data, call->results};
  call->results = known;
  // The code that fills the array counts on its alignment.
  bool isAligned = data && reinterpret_cast<uintptr_t>(data) % kAlignment == 0;
  return isAligned ? data : allocateArray(elementBytes, rank, shape);
}

/// Copies the part of `array` at `from`, whose dimensions start at `d`, in runs
/// of `runBytes` that hold those from `runStart` on. Returns the end of `to`.
static char *pack(char *to, const char *from, const Footprint &array, size_t d,
                  size_t runStart, int64_t runBytes) {
  if (d == runStart)
    return static_cast<char *>(mempcpy(to, from, runBytes));
  for (int64_t i = 0; i < array.sizes[d]; ++i)
    to = pack(to, from + i * array.strides[d] * array.unit, array, d + 1,
              runStart, runBytes);
  return to;
}

void scatter_rt_deliver_results(int64_t *words, const ArrayWords *arrays,
                                int64_t count) {
  Call *call = getCurrentCall();
  if (!call || !call->host.result)
    return;
  for (const ArrayWords *array = arrays; array < arrays + count; ++array) {
    Footprint result = getFootprint(words, *array);
    auto *to = static_cast<char *>(
        getHostResult(*call, array->number, array->rank, result.sizes));
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const auto *from = reinterpret_cast<const char *>(result.first);
    size_t runStart = result.rank;
    int64_t runBytes = result.elementBytes;
    while (runStart && result.strides[runStart - 1] * result.unit == runBytes)
      runBytes *= result.sizes[--runStart];
    if (to != from && countBytes(1, array->rank, result.sizes) > 0)
      pack(to, from, result, 0, runStart, runBytes);

    int64_t *out = words + array->word;
    out[0] = out[2] = 0;
    out[1] = reinterpret_cast<int64_t>(to);
    for (int64_t d = array->rank, stride = 1; d-- > 0; stride *= out[3 + d])
      out[3 + array->rank + d] = stride;
  }
}
