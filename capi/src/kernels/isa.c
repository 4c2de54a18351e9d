#include "kernels/isa.h"

#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/os/process.h"

int active_isa;

const char *isa_name(int isa) {
#if defined(__aarch64__)
  static const char *const names[] = {"neon"};
#else
  static const char *const names[] = {"baseline", "avx2", "avx512"};
#endif
  return names[isa];
}

int best_isa(void) {
#if defined(__x86_64__) && !defined(MXAG_BASELINE_ONLY)
  __builtin_cpu_init();
  /* Clang's __builtin_cpu_supports() does not know F16C. */
  unsigned unused, features;
  bool has_f16c = __get_cpuid(1, &unused, &unused, &features, &unused) && (features & bit_F16C);
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !has_f16c) return 0;
  bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
  return has_avx512 ? 2 : 1;
#else
  return 0;
#endif
}

/* A request for a set that the processor lacks is ignored: honouring it would kill the host. */
__attribute__((constructor)) static void choose_isa(void) {
  active_isa = best_isa();
  const char *wanted = os_environment("MXAUTOGRAD_ISA");
  for (int isa = 0; wanted && isa < active_isa; isa++)
    if (strcmp(wanted, isa_name(isa)) == 0) active_isa = isa;
}
