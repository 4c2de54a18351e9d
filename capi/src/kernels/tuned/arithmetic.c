/* A loop with one vector in each turn is bound by its own branch, and a compiler's unrolling is slow to start. */
#include "kernels/arithmetic.h"

#include "kernels/tuned/lanes.h"

enum { TURN = 4 * LANES };

/* Hides where a value came from, so that a product is not fused with the sum that follows it. */
#if defined(__x86_64__)
#define KEEP_ROUNDED(x) __asm__("" : "+v"(x))
#elif defined(__aarch64__)
#define KEEP_ROUNDED(x) __asm__("" : "+w"(x))
#else
#define KEEP_ROUNDED(x) __asm__("" : "+m"(x))
#endif

#define DO_add(a, b) ((a) + (b))
#define DO_sub(a, b) ((a) - (b))
#define DO_sub_from(a, b) ((b) - (a))
#define DO_mul(a, b) ((a) * (b))
#define DO_divide(a, b) ((a) / (b))
#define DO_negate(a, b) (-(a))
#define DO_nothing(a, b) (a)

#define VECTOR_STEP(first, second, at)                           \
  do {                                                           \
    vreal r = DO_##first(vload(a + (at)), vload(b + (at)));      \
    KEEP_ROUNDED(r);                                             \
    vstore((real *)out + (at), DO_##second(r, vload(c + (at)))); \
  } while (0)

#define LOOP(name, first, second)                                                                \
  void KERNELS(name)(size_t n, void *out, const void *one, const void *two, const void *three) { \
    const real *a = one, *b UNUSED = two, *c UNUSED = three;                                     \
    size_t i = 0;                                                                                \
    for (size_t end = n / TURN * TURN; i < end; i += TURN) {                                     \
      UNROLLED                                                                                   \
      for (size_t v = 0; v < TURN; v += LANES) VECTOR_STEP(first, second, i + v);                \
    }                                                                                            \
    if (i == n) return;                                                                          \
    _Pragma("GCC unroll 1") for (; i + LANES <= n; i += LANES) VECTOR_STEP(first, second, i);    \
    _Pragma("GCC unroll 1") for (; i < n; i++) {                                                 \
      real r = DO_##first(a[i], b[i]);                                                           \
      KEEP_ROUNDED(r);                                                                           \
      ((real *)out)[i] = DO_##second(r, c[i]);                                                   \
    }                                                                                            \
  }

LOOP(only_add, add, nothing)
LOOP(only_sub, sub, nothing)
LOOP(only_mul, mul, nothing)
LOOP(only_divide, divide, nothing)
LOOP(only_negate, negate, nothing)

#define PAIR_LOOP(first, second, unused) LOOP(first##_then_##second, first, second)
EACH_PAIR(PAIR_LOOP, 0)
