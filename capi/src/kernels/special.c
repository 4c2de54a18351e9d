#include "kernels/special.h"

#include <math.h>

#include "base/compiler.h"
#include "base/constants.h"
#include "base/os/numbers.h"

double log_gamma(double x) { return os_log_gamma(x); }

/* B(2k) / (2k)!, for k = 1, 2... */
static const double BERNOULLI_TERMS[] = {
    1.0 / 6 / 2,           -1.0 / 30 / 24,
    1.0 / 42 / 720,        -1.0 / 30 / 40320,
    5.0 / 66 / 3628800,    -691.0 / 2730 / 479001600,
    7.0 / 6 / 87178291200, -3617.0 / 510 / 20922789888000,
};

/* Terms summed one by one, after which the Euler-Maclaurin formula is good to double precision. */
enum { DIRECT_TERMS = 12 };

/* The sum of (x + j)^-s over j >= 0, for x > 0. At s = 1 it is the finite part, which is minus the digamma function. */
static double hurwitz_zeta(double s, double x) {
  double far = x + DIRECT_TERMS, power = pow(far, -s);
  double sum = power / 2, derivative = power * s / far;
  for (int k = 0; k < COUNT_OF(BERNOULLI_TERMS); k++) {
    sum += BERNOULLI_TERMS[k] * derivative;
    derivative *= (s + 2 * k + 1) * (s + 2 * k + 2) / (far * far);
  }
  for (int j = DIRECT_TERMS - 1; j >= 0; j--) sum += s == 1 ? 1 / (x + j) : pow(x + j, -s);
  return sum + (s == 1 ? -log(far) : pow(far, 1 - s) / (s - 1));
}

double polygamma(double order, double x) {
  double s = order + 1, sign = fmod(s, 2) == 0 ? 1 : -1, factor = sign * tgamma(s);
  if (x > 0) return factor * hurwitz_zeta(s, x);
  if (x == floor(x)) return sign > 0 && isfinite(x) ? INFINITY : NAN;
  /* The negative terms, mirrored, are the difference of two sums. */
  double negative_terms = sign * (hurwitz_zeta(s, ceil(x) - x) - hurwitz_zeta(s, 1 - x));
  return factor * (hurwitz_zeta(s, x - floor(x)) + negative_terms);
}

/* Each triples the correct digits, of which the guess has two. */
enum { HALLEY_STEPS = 3 };

double inverse_erf(double y) {
  double a = fabs(y);
  if (!(a < 1)) return a == 1 ? y * INFINITY : NAN;
  /* Winitzki's guess. It cancels to about 0 for tiny arguments, where erf is straight and one step is enough. */
  const double shape = 0.147;
  double log_gap = log((1 - a) * (1 + a)), middle = M_2_PI / shape + log_gap / 2;
  double x = sqrt(fmax(0, sqrt(middle * middle - log_gap / shape) - middle));
  for (int step = 0; step < HALLEY_STEPS; step++) {
    double miss = 2 * a < 1 ? erf(x) - a : (1 - a) - erfc(x);
    double newton = miss / (M_2_SQRTPI * exp(-x * x));
    x -= newton / (1 + x * newton);
  }
  return copysign(x, y);
}
