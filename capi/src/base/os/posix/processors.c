#include "base/os/processors.h"

#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/compiler.h"

/* Word `index` (0 or 1) of a file as a number; 0 if it is missing or is a word such as "max". */
static long read_number(const char *path, int index) {
  char line[64] = "";
  FILE *file = fopen(path, "re");
  if (!file) return 0;
  if (!fgets(line, sizeof line, file)) line[0] = '\0';
  fclose(file);
  char *rest;
  long first = strtol(line, &rest, 10);
  return index == 0 ? first : strtol(rest, NULL, 10);
}

long os_processor_quota(void) {
  long quota = read_number("/sys/fs/cgroup/cpu.max", 0), period = read_number("/sys/fs/cgroup/cpu.max", 1);
  if (quota <= 0) {
    quota = read_number("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", 0);
    period = read_number("/sys/fs/cgroup/cpu/cpu.cfs_period_us", 0);
  }
  return quota > 0 && period > 0 ? CEIL_DIV(quota, period) : INT_MAX;
}

long os_allowed_processors(void) {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return sysconf(_SC_NPROCESSORS_ONLN);
}

#ifdef CPU_COUNT
int os_current_processor(void) { return sched_getcpu(); }

void os_leave_processor(int processor) {
  cpu_set_t allowed;
  if (processor < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR((size_t)processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}
#else
int os_current_processor(void) { return -1; }
void os_leave_processor(int processor) { (void)processor; }
#endif
