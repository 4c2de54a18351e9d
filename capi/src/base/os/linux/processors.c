#include "base/os/processors.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

/* Word `index` (0 or 1) of a cgroup's file as a number; 0 if it is missing or is a word such as "max". */
static long read_number(const char *mount, const char *group, const char *name, int index) {
  char path[PATH_MAX], line[64] = "";
  FILE *file = snprintf(path, sizeof path, "%s%s/%s", mount, group, name) < PATH_MAX ? fopen(path, "re") : NULL;
  if (!file) return 0;
  if (!fgets(line, sizeof line, file)) line[0] = '\0';
  fclose(file);
  char *rest;
  long first = strtol(line, &rest, 10);
  return index == 0 ? first : strtol(rest, NULL, 10);
}

/* Version 2 of cgroups keeps the quota and its period in one file. Version 1 has two, under a mount of its own. */
static long quota_of_group(const char *group) {
  const char *unified = "/sys/fs/cgroup", *legacy = "/sys/fs/cgroup/cpu";
  long quota = read_number(unified, group, "cpu.max", 0), period = read_number(unified, group, "cpu.max", 1);
  if (quota <= 0) {
    quota = read_number(legacy, group, "cpu.cfs_quota_us", 0);
    period = read_number(legacy, group, "cpu.cfs_period_us", 0);
  }
  return quota > 0 && period > 0 ? CEIL_DIV(quota, period) : INT_MAX;
}

/* The group in a line such as "0::/a/b" (version 2) or "4:cpu,cpuacct:/a/b", or NULL if the line is about another
 * resource. Cuts the line into its parts. */
static char *processor_group(char *line) {
  line[strcspn(line, "\n")] = '\0';
  char *controllers = strchr(line, ':'), *group = controllers ? strchr(++controllers, ':') : NULL;
  if (!group) return NULL;
  *group++ = '\0';
  return !*controllers || find_word(controllers, "cpu") >= 0 ? group : NULL;
}

/* The process's own group and every group above it may each set a quota. A container often sees its group as the root,
 * and then the folders of the deeper names do not exist. */
long os_processor_quota(void) {
  long least = quota_of_group("");
  FILE *memberships = fopen("/proc/self/cgroup", "re");
  if (!memberships) return least;
  for (char line[PATH_MAX]; fgets(line, sizeof line, memberships);) {
    char *group = processor_group(line);
    for (char *slash; group && (slash = strrchr(group, '/')); *slash = '\0') {
      long quota = quota_of_group(group);
      least = MIN(least, quota);
    }
  }
  fclose(memberships);
  return least;
}

long os_allowed_processors(void) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return sysconf(_SC_NPROCESSORS_ONLN);
}

int os_current_processor(void) { return sched_getcpu(); }

void os_leave_processor(int processor) {
  cpu_set_t allowed;
  if (processor < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR((size_t)processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

bool os_enables_avx512_on_use(void) { return false; }
