/* macOS has no affinity masks and no quotas, and does not say where a thread runs. */
#include "base/os/processors.h"

#include <limits.h>
#include <sys/sysctl.h>
#include <unistd.h>

long os_allowed_processors(void) { return sysconf(_SC_NPROCESSORS_ONLN); }

long os_processor_quota(void) { return INT_MAX; }

int os_current_processor(void) { return -1; }

void os_leave_processor(int processor) { (void)processor; }

bool os_enables_avx512_on_use(void) {
  int enabled = 0;
  size_t bytes = sizeof enabled;
  return sysctlbyname("hw.optional.avx512f", &enabled, &bytes, NULL, 0) == 0 && enabled;
}
