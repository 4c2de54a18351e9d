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

#define COMPUTE(result, first, second, x, y, z) \
  do {                                          \
    result = DO_##first(x, y);                  \
    KEEP_ROUNDED(result);                       \
    result = DO_##second(result, z);            \
  } while (0)
#define VECTOR_AT(result, first, second, at) \
  COMPUTE(result, first, second, vload(a + (at)), vload(b + (at)), vload(c + (at)))

/* The last vector may overlap the one before. It is computed first, because `out` may be an operand. */
#define LOOP(name, first, second)                                                                                \
  void KERNELS(name)(size_t n, void *out, const void *one, const void *two, const void *three) {                 \
    const real *a = one, *b UNUSED = two, *c UNUSED = three;                                                     \
    real *to = out, x;                                                                                           \
    vreal v, last;                                                                                               \
    size_t i = 0;                                                                                                \
    if (n < LANES) {                                                                                             \
      _Pragma("GCC unroll 1") for (; i < n; to[i++] = x) COMPUTE(x, first, second, a[i], b[i], c[i]);            \
      return;                                                                                                    \
    }                                                                                                            \
    VECTOR_AT(last, first, second, n - LANES);                                                                   \
    for (size_t end = n / TURN * TURN; i < end; i += TURN) {                                                     \
      UNROLLED                                                                                                   \
      for (size_t at = 0; at < TURN; vstore(to + i + at, v), at += LANES) VECTOR_AT(v, first, second, i + at);   \
    }                                                                                                            \
    _Pragma("GCC unroll 1") for (; i + LANES < n; vstore(to + i, v), i += LANES) VECTOR_AT(v, first, second, i); \
    vstore(to + n - LANES, last);                                                                                \
  }

LOOP(only_add, add, nothing)
LOOP(only_sub, sub, nothing)
LOOP(only_mul, mul, nothing)
LOOP(only_divide, divide, nothing)
LOOP(only_negate, negate, nothing)

#define PAIR_LOOP(first, second, unused) LOOP(first##_then_##second, first, second)
EACH_PAIR(PAIR_LOOP, 0)
