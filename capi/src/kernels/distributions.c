#include "kernels/distributions.h"

#include <math.h>

#include "base/index_map.h"
#include "kernels/special.h"

/* SplitMix64 (Steele, Lea and Flood, 2014). The key's own sequence says where each position's sequence starts. */
static const uint64_t GOLDEN_RATIO = 0x9E3779B97F4A7C15U;

static uint64_t next_bits(Generator *g) { return mix_bits(g->state += GOLDEN_RATIO); }

Generator generator_at(uint64_t key, uint64_t position) { return (Generator){mix_bits(key + position * GOLDEN_RATIO)}; }

double draw_unit(Generator *g) { return ((double)(int64_t)(next_bits(g) >> 12) + 0.5) * 0x1p-52; }

/* Lemire's multiply-and-reject method (2019). */
uint64_t draw_below(Generator *g, uint64_t bound) {
  for (;;) {
    __uint128_t product = (__uint128_t)next_bits(g) * bound;
    uint64_t fraction = (uint64_t)product;
    if (fraction >= bound || fraction >= (0 - bound) % bound) return (uint64_t)(product >> 64);
  }
}

double draw_integer(Generator *g, double low, double high) {
  return (double)((int64_t)low + (int64_t)draw_below(g, (uint64_t)((int64_t)high - (int64_t)low)));
}

/* Marsaglia's polar method. */
static double draw_normal(Generator *g) {
  for (;;) {
    double x = 2 * draw_unit(g) - 1, y = 2 * draw_unit(g) - 1, square = x * x + y * y;
    if (square < 1) return x * sqrt(-2 * log(square) / square);
  }
}

/* Marsaglia and Tsang (2000). */
double draw_gamma(Generator *g, double shape, double scale) {
  const double squeeze = 0.0331;
  if (shape == 0) return 0; /* the draws tend to 0 as the shape does */
  double boost = shape < 1 ? pow(draw_unit(g), 1 / shape) : 1;
  double d = (shape < 1 ? shape + 1 : shape) - 1.0 / 3, c = 1 / (3 * sqrt(d));
  for (;;) {
    double x = draw_normal(g), root = 1 + c * x, v = root * root * root, u = draw_unit(g);
    if (v > 0 && (u < 1 - squeeze * (x * x) * (x * x) || log(u) < x * x / 2 + d * (1 - v + log(v))))
      return d * v * boost * scale;
  }
}

static double poisson_by_inversion(Generator *g, double mean) {
  double rest = draw_unit(g), mass = exp(-mean), count = 0;
  while (rest > mass && mass > 0) {
    rest -= mass;
    mass *= mean / ++count;
  }
  return mass > 0 ? count : floor(mean);
}

/* Hoermann's transformed rejection with squeeze (1993), with that paper's constants. */
static double poisson_by_rejection(Generator *g, double mean) {
  double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
  double inverse_alpha = 1.1239 + 1.1328 / (b - 3.4), sure = 0.9277 - 3.6224 / (b - 2);
  for (;;) {
    double u = draw_unit(g) - 0.5, v = draw_unit(g), margin = 0.5 - fabs(u);
    double count = floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= sure) return count;
    if (count < 0 || (margin < 0.013 && v > margin)) continue;
    double hat = log(v * inverse_alpha / (a / (margin * margin) + b));
    if (hat <= count * log(mean) - mean - log_gamma(count + 1)) return count;
  }
}

/* The negative binomials pass a mean that they drew, which may have overflowed. It is then returned as it is. */
double draw_poisson(Generator *g, double mean, double unused) {
  (void)unused;
  const double least_for_rejection = 10;
  if (!isfinite(mean)) return mean;
  return mean < least_for_rejection ? poisson_by_inversion(g, mean) : poisson_by_rejection(g, mean);
}

double draw_negative_binomial(Generator *g, double successes, double probability) {
  return draw_poisson(g, draw_gamma(g, successes, (1 - probability) / probability), 0);
}

double draw_generalized_negative_binomial(Generator *g, double mean, double dispersion) {
  double shape = 1 / dispersion;
  return draw_poisson(g, isfinite(shape) ? draw_gamma(g, shape, dispersion * mean) : mean, 0);
}

/* A trial succeeds if its uniform number is below the probability. The median of those numbers follows a beta
 * distribution, so one draw of it settles half of the trials (Knuth, volume 2, section 3.4.1). */
double draw_binomial(Generator *g, double trials, double probability) {
  enum { FEW_TRIALS = 16 };
  double successes = 0;
  for (trials = floor(trials); trials > FEW_TRIALS;) {
    double rank = floor(trials / 2) + 1, below = draw_gamma(g, rank, 1);
    double median = below / (below + draw_gamma(g, trials + 1 - rank, 1));
    bool succeeds = median < probability;
    successes += succeeds ? rank : 0;
    trials = succeeds ? trials - rank : rank - 1;
    probability = succeeds ? (probability - median) / (1 - median) : probability / median;
  }
  for (int i = 0; i < trials; i++) successes += draw_unit(g) < probability;
  return successes;
}
