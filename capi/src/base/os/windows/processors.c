#include "base/os/processors.h"

#include <limits.h>

#include "base/compiler.h"
#include "base/os/windows/system.h"

enum { WHOLE_MACHINE = 10000 }; /* a job's rate is in hundredths of a percent */

/* A mask covers one group of 64 processors at most, and is empty for a process that spans several. */
long os_allowed_processors(void) {
  DWORD_PTR allowed, all;
  if (GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all) && allowed) return __builtin_popcountll(allowed);
  return (long)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

/* A container's limit is a hard cap on the job that holds the process. */
long os_processor_quota(void) {
  const DWORD capped = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION control = {0};
  if (!QueryInformationJobObject(NULL, JobObjectCpuRateControlInformation, &control, sizeof control, NULL) ||
      (control.ControlFlags & capped) != capped)
    return INT_MAX;
  return (long)CEIL_DIV(control.CpuRate * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS), WHOLE_MACHINE);
}

int os_current_processor(void) { return (int)GetCurrentProcessorNumber(); }

void os_leave_processor(int processor) {
  GROUP_AFFINITY allowed;
  if (processor < 0 || !GetThreadGroupAffinity(GetCurrentThread(), &allowed)) return;
  KAFFINITY others = allowed.Mask & ~((KAFFINITY)1 << processor);
  if (others && SetThreadAffinityMask(GetCurrentThread(), others))
    SetThreadAffinityMask(GetCurrentThread(), allowed.Mask);
}

bool os_enables_avx512_on_use(void) { return false; }
