#include "kernels/isa.h"

#include <stdbool.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/os/process.h"
#include "base/os/processors.h"

int active_isa;

const char *isa_name(int isa) {
#if defined(__aarch64__)
  static const char *const names[] = {"neon"};
#else
  static const char *const names[] = {"baseline", "avx2", "avx512"};
#endif
  return names[isa];
}

#if defined(__x86_64__) && !defined(MXAG_BASELINE_ONLY)
/* The bits of the register XCR0 that say which vector registers the system saves when it switches threads. */
enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xE0 };

static bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/* Asks the processor itself. __builtin_cpu_supports() relies on the compiler's runtime library, and in Zig's it finds
 * no feature at all. */
int best_isa(void) {
  unsigned unused, basic, extended, saved;
  if (!__get_cpuid(1, &unused, &unused, &basic, &unused) ||
      !has_all(basic, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C) ||
      !__get_cpuid_count(7, 0, &unused, &extended, &unused, &unused))
    return 0;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  if (!has_all(saved, SAVES_AVX) || !has_all(extended, bit_AVX2)) return 0;
  if (!has_all(extended, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL)) return 1;
  return has_all(saved, SAVES_AVX512) || os_enables_avx512_on_use() ? 2 : 1;
}
#else
int best_isa(void) { return 0; }
#endif

/* A request for a set that the processor lacks is ignored: honouring it would kill the host. */
__attribute__((constructor)) static void choose_isa(void) {
  active_isa = best_isa();
  const char *wanted = os_environment("MXAUTOGRAD_ISA");
  for (int isa = 0; wanted && isa < active_isa; isa++)
    if (strcmp(wanted, isa_name(isa)) == 0) active_isa = isa;
}
