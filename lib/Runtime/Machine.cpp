//===- Machine.cpp - What this process may use ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <sched.h>
#include <sys/sysinfo.h>
#include <unistd.h>

using namespace mlir::scatter;

/// A number on the first line of a control group's file. 0 stands for no limit,
/// which the file spells "max".
static uint64_t readLimit(const char *path, int position = 0) {
  char line[64] = "";
  if (FILE *file = fopen(path, "re")) {
    if (!fgets(line, sizeof(line), file))
      line[0] = '\0';
    fclose(file);
  }
  char *next = line;
  uint64_t value = 0;
  for (int i = 0; i <= position; ++i)
    value = strtoull(next, &next, 10);
  return value;
}

int64_t runtime::countCpus() {
  cpu_set_t mask;
  uint64_t count = sched_getaffinity(0, sizeof(mask), &mask) == 0
                       ? CPU_COUNT(&mask)
                       : std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  const char *path = "/sys/fs/cgroup/cpu.max";
  uint64_t quota = readLimit(path), period = readLimit(path, 1);
  if (quota && period)
    count = std::min(count, (quota + period - 1) / period);
  return static_cast<int64_t>(count);
}

size_t runtime::countMemoryBytes() {
  struct sysinfo info = {};
  if (sysinfo(&info) != 0)
    return SIZE_MAX / 2;
  uint64_t bytes = info.totalram * info.mem_unit;
  for (const char *path : {"/sys/fs/cgroup/memory.max",
                           "/sys/fs/cgroup/memory/memory.limit_in_bytes"})
    if (uint64_t limit = readLimit(path))
      bytes = std::min(bytes, limit);
  return bytes + info.totalswap * info.mem_unit;
}
