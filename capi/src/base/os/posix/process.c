#include "base/os/process.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { NANOSECONDS_PER_SECOND = 1000000000 };

int os_process_id(void) { return (int)getpid(); }

const char *os_environment(const char *name) { return getenv(name); }

bool os_set_environment(const char *name, const char *value) {
  return (value ? setenv(name, value, true) : unsetenv(name)) == 0;
}

void os_at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void)) {
  pthread_atfork(before, in_parent, in_child);
}

int64_t os_clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (int64_t)now.tv_sec * NANOSECONDS_PER_SECOND + now.tv_nsec;
}

const char *os_error_text(void) { return strerror(errno); }
