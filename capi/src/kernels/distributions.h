/* Samplers that need a varying number of random bits. Each draw has a Generator of its own. */
#pragma once

#include <stdint.h>

typedef struct {
  uint64_t state;
} Generator;

Generator generator_at(uint64_t key, uint64_t position);

/* Uniform on (0, 1). */
double draw_unit(Generator *g);
/* Uniform on [0, bound), without bias, for a bound above 0. */
uint64_t draw_below(Generator *g, uint64_t bound);

/* The parameters are finite and within the distribution's domain. */
double draw_gamma(Generator *g, double shape, double scale);
double draw_poisson(Generator *g, double mean, double unused);
double draw_negative_binomial(Generator *g, double successes, double probability);
double draw_generalized_negative_binomial(Generator *g, double mean, double dispersion);
double draw_binomial(Generator *g, double trials, double probability);
double draw_integer(Generator *g, double low, double high);
