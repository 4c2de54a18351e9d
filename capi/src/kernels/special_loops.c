#include "kernels/special_loops.h"

#include <float.h>

#include "kernels/branching_loops.h"
#include "kernels/math/special_coefficients.h"
#include "kernels/special.h"
#include "kernels/vmath.h"

enum {
  BATCH = 32,       /* a loop of fixed length needs no code for a remainder */
  GAMMA_LIMIT = 24, /* each unit of x costs a product, and its rounding error */
};
static const double ERFINV_LIMIT = 0.999, HALF_LOG_TWO_PI = 0.91893853320467274178;

#define POLYNOMIAL(table, x) polynomial_64(table, COUNT_OF(table), x)

/* Each function below gives NaN outside the range that it covers. It comes in two halves, each with a loop of its own,
 * because a processor cannot overlap the elements of one long chain. */

ALWAYS_INLINE double usual_erfinv_start(double y) { return -log_joined_64(log_parts_of_normal_64((1 - y) * (1 + y))); }

ALWAYS_INLINE double usual_erfinv(double y, double w) {
  return fabs(y) < ERFINV_LIMIT ? y * POLYNOMIAL(ERFINV, w - ERFINV_MIDDLE) : NAN;
}

/* The product of those among x - 1, x - 2... x - count that are at least 1.5. */
ALWAYS_INLINE double falling_product(double x, int count) {
  double product = 1;
#pragma GCC unroll 32
  for (int j = 1; j <= count; j++) product *= x >= j + 1.5 ? x - j : 1;
  return product;
}

/* gamma(x) = gamma(2 + t) * falling_product(x) / rising_product(x), for this t in [-1/2, 1/2). It is exact. */
ALWAYS_INLINE double offset_from_whole(double x) {
  double t = x - nearest_whole_64(x);
  return t == 0.5 ? -0.5 : t;
}

ALWAYS_INLINE double rising_product(double x) { return x < 0.5 ? x + x * x : x < 1.5 ? x : 1; }

ALWAYS_INLINE double usual_gamma_start(double x) { return falling_product(x, GAMMA_LIMIT - 2); }

ALWAYS_INLINE double usual_gamma(double x, double product) {
  double t = offset_from_whole(x);
  double y = (1 + t * POLYNOMIAL(GAMMA, t)) * product / rising_product(x);
  return x > 0 && x < GAMMA_LIMIT ? y : NAN;
}

ALWAYS_INLINE double usual_gammaln_start(double x) {
  double factor = x < 1.5 ? rising_product(x) : falling_product(x, SERIES_FROM - 2);
  return log_joined_64(log_parts_64(x < SERIES_FROM ? factor : x));
}

ALWAYS_INLINE double usual_gammaln(double x, double ln) {
  double t = offset_from_whole(x), inverse = 1 / x;
  double near = t * POLYNOMIAL(LOG_GAMMA, t) + (x < 1.5 ? -ln : ln);
  double far = (x - 0.5) * (ln - 1) + (HALF_LOG_TWO_PI - 0.5 + inverse * POLYNOMIAL(STIRLING, inverse * inverse));
  double y = x < SERIES_FROM ? near : far;
  return x > 0 && x <= DBL_MAX ? y : NAN;
}

ALWAYS_INLINE double usual_digamma_start(double x) { return log_joined_64(log_parts_of_normal_64(x)); }

/* Moves x to 1 + f in [1, 2), where the function has its root. The reciprocals that this adds are summed as one
 * fraction, to save divisions. */
ALWAYS_INLINE double usual_digamma(double x, double ln) {
  double f = x - floor_64(x), above = x < 1 ? -1 : 0, below = x < 1 ? x : 1;
#pragma GCC unroll 32
  for (int j = 1; j <= SERIES_FROM - 2; j++) {
    double term = x >= j + 1 ? x - j : 1;
    above = above * term + (x >= j + 1 ? below : 0);
    below *= term;
  }
  double near = ((f - (DIGAMMA_ROOT[0] - 1)) - DIGAMMA_ROOT[1]) * POLYNOMIAL(DIGAMMA, f - 0.5) + above / below;
  double inverse = 1 / x, square = inverse * inverse;
  double far = ln - (inverse / 2 + square * POLYNOMIAL(DIGAMMA_FAR, square));
  double y = x < SERIES_FROM ? near : far;
  return x > 0 && x <= DBL_MAX ? y : NAN;
}

typedef struct {
  bool (*usual[ISA_COUNT])(double *restrict y, const double *restrict x); /* says whether it gave a NaN */
  double (*any)(double x, double order);
  bool has_order; /* the usual way is for order 0 */
} SpecialFunction;

#define SPECIAL_LOOP(name, real)                                                                              \
  static void name(const SpecialFunction *function, size_t n, real *out, const real *in, const real *order) { \
    for (size_t start = 0; start < n; start += BATCH) {                                                       \
      size_t count = MIN(BATCH, n - start);                                                                   \
      double x[BATCH], y[BATCH];                                                                              \
      for (size_t i = 0; i < count; i++) x[i] = in[start + i];                                                \
      for (size_t i = count; i < BATCH; i++) x[i] = x[0];                                                     \
      bool any_unusual = function->usual[active_isa](y, x) || function->has_order;                            \
      for (size_t i = 0; any_unusual && i < count; i++) {                                                     \
        double k = function->has_order ? order[start + i] : 0;                                                \
        if (UNLIKELY(isnan(y[i]) || k != 0)) y[i] = function->any(x[i], k);                                   \
      }                                                                                                       \
      for (size_t i = 0; i < count; i++) out[start + i] = (real)y[i];                                         \
    }                                                                                                         \
  }
SPECIAL_LOOP(run_32, float)
SPECIAL_LOOP(run_64, double)

#define BATCH_LOOP(isa, usual)                                                           \
  TARGET_##isa static bool usual##_##isa(double *restrict y, const double *restrict x) { \
    _Pragma("GCC unroll 1") for (int i = 0; i < BATCH; i++) y[i] = usual##_start(x[i]);  \
    _Pragma("GCC unroll 1") for (int i = 0; i < BATCH; i++) y[i] = usual(x[i], y[i]);    \
    int64_t missed = 0;                                                                  \
    for (int i = 0; i < BATCH; i++) missed |= y[i] != y[i] ? -1 : 0;                     \
    return missed != 0;                                                                  \
  }
#define BATCH_LOOP_NAME(isa, usual) usual##_##isa,
#define ENTRY(name, bits)                                                                                      \
  static void name##_##bits(size_t n, void *out, const void *x, const void *order, const void *third UNUSED) { \
    run_##bits(&name##_function, n, out, x, order);                                                            \
  }

#define SPECIAL_LOOPS(name, arity, usual, expression)                                                               \
  EACH_ISA(BATCH_LOOP, usual)                                                                                       \
  static double name##_of_any(double x, double order UNUSED) { return expression; }                                 \
  static const SpecialFunction name##_function = {{EACH_ISA(BATCH_LOOP_NAME, usual)}, name##_of_any, (arity) == 2}; \
  ENTRY(name, 32)                                                                                                   \
  ENTRY(name, 64)                                                                                                   \
  const ElementLoops name = {arity, COST_LIBM / 3, {EACH_ISA(SHARED_LOOPS_ROW, name)}, .integer = NULL}

SPECIAL_LOOPS(erfinv_loops, 1, usual_erfinv, inverse_erf(x));
SPECIAL_LOOPS(gamma_loops, 1, usual_gamma, tgamma(x));
SPECIAL_LOOPS(gammaln_loops, 1, usual_gammaln, log_gamma(x));
SPECIAL_LOOPS(polygamma_loops, 2, usual_digamma, polygamma(order, x));
