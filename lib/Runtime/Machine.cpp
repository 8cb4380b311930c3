//===- Machine.cpp - What this process may use ----------------------------===//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception

#include "Machine.h"
#include "scatter/Runtime/Boundary.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sched.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

using namespace mlir::scatter;

template <typename Visit>
static void forEachLine(const char *path, Visit visit) {
  FILE *file = fopen(path, "re");
  if (!file)
    return;
  char *line = nullptr;
  for (size_t room = 0; getline(&line, &room, file) > 0;)
    visit(line);
  free(line);
  fclose(file);
}

/// A number in a control group's file. 0 stands for no limit, which the file
/// spells "max" or -1.
static uint64_t readLimit(const char *group, const char *name,
                          int position = 0) {
  char path[2 * PATH_MAX];
  snprintf(path, sizeof(path), "%s/%s", group, name);
  int64_t value = 0;
  forEachLine(path, [&](char *line) {
    for (int i = 0; i <= position; ++i)
      value = strtoll(line, &line, 10);
  });
  return std::max<int64_t>(value, 0);
}

/// Whether a list with commas holds `word`. An empty list holds the empty word.
static bool isListed(const char *word, char *list) {
  while (const char *item = strsep(&list, ",\n"))
    if (strcmp(item, word) == 0)
      return true;
  return false;
}

/// Visits the folder of this process's group and of each one above it, in the
/// version 1 hierarchy of `controller`, or in that of version 2 if it is empty.
template <typename Visit>
static void forEachGroup(const char *controller, Visit visit) {
  char group[PATH_MAX] = "";
  forEachLine("/proc/self/cgroup", [&](char *line) {
    strsep(&line, ":");
    if (isListed(controller, strsep(&line, ":")) && line)
      snprintf(group, sizeof(group), "%s", strsep(&line, "\n"));
  });
  forEachLine("/proc/self/mountinfo", [&](char *line) {
    char *type = strstr(line, *controller ? " - cgroup " : " - cgroup2 ");
    if (!type || (*controller && !isListed(controller, strrchr(type, ' ') + 1)))
      return;
    for (int field = 0; field < 3; ++field)
      strsep(&line, " ");
    // A container mounts only the part of the hierarchy from its own group on.
    const char *root = strsep(&line, " "), *mount = strsep(&line, " ");
    if (!mount)
      return;
    size_t hidden = strcmp(root, "/") == 0 ? 0 : strlen(root);
    char folder[PATH_MAX];
    snprintf(folder, sizeof(folder), "%s%s/", mount,
             strncmp(group, root, hidden) == 0 ? group + hidden : "");
    for (char *slash = nullptr;
         (slash = strrchr(folder, '/')) && slash >= folder + strlen(mount);) {
      *slash = '\0';
      visit(folder);
    }
  });
  // The usual place, for a sandbox whose /proc does not say.
  snprintf(group, sizeof(group), "/sys/fs/cgroup/%s", controller);
  visit(group);
}

int64_t runtime::countCpus() {
  cpu_set_t mask;
  uint64_t count = sched_getaffinity(0, sizeof(mask), &mask) == 0
                       ? CPU_COUNT(&mask)
                       : std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
  auto limit = [&](uint64_t quota, uint64_t period) {
    if (quota && period)
      count = std::min(count, (quota + period - 1) / period);
  };
  forEachGroup("", [&](const char *group) {
    limit(readLimit(group, "cpu.max"), readLimit(group, "cpu.max", 1));
  });
  forEachGroup("cpu", [&](const char *group) {
    limit(readLimit(group, "cpu.cfs_quota_us"),
          readLimit(group, "cpu.cfs_period_us"));
  });
  return static_cast<int64_t>(count);
}

size_t runtime::countMemoryBytes() {
  struct sysinfo info = {};
  if (sysinfo(&info) != 0)
    return SIZE_MAX / 2;
  uint64_t bytes = info.totalram * info.mem_unit;
  for (const char *controller : {"", "memory"})
    forEachGroup(controller, [&](const char *group) {
      if (uint64_t limit = readLimit(
              group, *controller ? "memory.limit_in_bytes" : "memory.max"))
        bytes = std::min(bytes, limit);
    });
  return bytes + info.totalswap * info.mem_unit;
}

bool scatter_rt::canMap(size_t bytes) {
  void *probe = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return probe != MAP_FAILED && munmap(probe, bytes) == 0;
}
