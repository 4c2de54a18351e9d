/* The one primitive behind the samplers and Dropout. */
#include "ops/primitive/draw.h"

#include <math.h>

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "kernels/distributions.h"
#include "kernels/random.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"

_Static_assert((int)GAMMA == (int)VECTOR_DRAWS, "the distributions that vectorise come first");

typedef enum { FINITE, POSITIVE, NOT_NEGATIVE, PROBABILITY, ABOVE_FIRST } Domain;

static const char *const domain_names[] = {"a finite number", "a positive, finite number",
                                           "a finite number that is not negative", "a probability above 0",
                                           "a whole number above low, with both within 2^53 of 0"};

typedef struct {
  const char *name;
  Domain domain;
} Parameter;

static const struct Law {
  Parameter first, second;
  double (*sample)(Generator *g, double first, double second); /* NULL if it vectorises */
} laws[] = {
    [UNIFORM] = {{"low", FINITE}, {"high", FINITE}, NULL},
    [NORMAL] = {{"loc (mu)", FINITE}, {"scale (sigma)", NOT_NEGATIVE}, NULL},
    [EXPONENTIAL] = {{"lam", POSITIVE}, {"second", FINITE}, NULL},
    [DROPOUT_MASK] = {{"p", NOT_NEGATIVE}, {"second", FINITE}, NULL},
    [GAMMA] = {{"alpha", NOT_NEGATIVE}, {"beta", POSITIVE}, draw_gamma},
    [POISSON] = {{"lam", NOT_NEGATIVE}, {"second", FINITE}, draw_poisson},
    [NEGATIVE_BINOMIAL] = {{"k", POSITIVE}, {"p", PROBABILITY}, draw_negative_binomial},
    [GENERALIZED_NEGATIVE_BINOMIAL] = {{"mu", NOT_NEGATIVE},
                                       {"alpha", NOT_NEGATIVE},
                                       draw_generalized_negative_binomial},
    [INTEGERS] = {{"low", FINITE}, {"high", ABOVE_FIRST}, draw_integer},
    [BINOMIAL] = {{"n", NOT_NEGATIVE}, {"p", NOT_NEGATIVE}, draw_binomial},
};

static ATTRS(draw_attrs, DrawAttrs,
             CHOICE_ATTR(DrawAttrs, distribution,
                         "uniform,normal,exponential,mask,gamma,poisson,negative_binomial,"
                         "generalized_negative_binomial,integers,binomial",
                         REQUIRED, "What to draw from."),
             ATTR(DrawAttrs, shape, TUPLE, REQUIRED, "The shape of the result, which starts with the parameters'."),
             ATTR(DrawAttrs, dtype, DTYPE, "float32", "The type of the result."));

static inline bool in_domain(Domain domain, double x, double first) {
  switch (domain) {
    case POSITIVE: return x > 0 && isfinite(x);
    case NOT_NEGATIVE: return x >= 0 && isfinite(x);
    case PROBABILITY: return x > 0 && x <= 1;
    case ABOVE_FIRST: return trunc(x) > trunc(first) && x <= (double)MAX_ATTR_INT && first >= (double)-MAX_ATTR_INT;
    default: return isfinite(x);
  }
}

static bool check_parameter(Scope *s, Parameter parameter, const double *values, const double *first, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    if (!in_domain(parameter.domain, values[i], first[i]))
      return fail(s, "%s: expected %s, got %g", parameter.name, domain_names[parameter.domain], values[i]);
  return true;
}

typedef struct {
  const Call *call;
  const double *first, *second;
  int64_t per_row; /* draws for each pair of parameters */
} Drawing;

static void spread_parameters(const Drawing *d, int64_t start, int n, double *first, double *second) {
  int64_t row = start / d->per_row, within = start % d->per_row;
  for (int i = 0; i < n; i++) {
    first[i] = d->first[row];
    second[i] = d->second[row];
    if (++within == d->per_row) within = 0, row++;
  }
}

/* Uniform draws for float16 are made as float32. One that would round to the excluded `high` becomes `low`. */
static void keep_halves_below(float *draws, int n, const double *low, const double *high, bool each) {
  uint16_t halves[DRAW_CHUNK];
  convert_elements((size_t)n, halves, FLOAT16, draws, FLOAT32);
  convert_elements((size_t)n, draws, FLOAT32, halves, FLOAT16);
  for (int i = 0, k = 0; i < n; i++, k += each)
    if (low[k] < high[k] ? draws[i] >= high[k] : draws[i] <= high[k]) draws[i] = (float)low[k];
}

static void draw_chunks(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Drawing *d = context;
  const DrawAttrs *attrs = d->call->attrs;
  int distribution = attrs->distribution;
  uint64_t key = d->call->random_key;
  Val y = d->call->out[0];
  double spread[2][DRAW_CHUNK], samples[DRAW_CHUNK];
  for (int64_t chunk = begin; chunk < end; chunk++) {
    int64_t start = chunk * DRAW_CHUNK, row = start / d->per_row;
    int n = (int)MIN(DRAW_CHUNK, size_of(y) - start);
    bool each = (start + n - 1) / d->per_row != row;
    if (each) spread_parameters(d, start, n, spread[0], spread[1]);
    const double *first = each ? spread[0] : d->first + row, *second = each ? spread[1] : d->second + row;
    void *out = (char *)data_of(y) + (size_t)start * dtype_bytes(dtype_of(y));
    if (!laws[distribution].sample) {
      random_kernels(dtype_of(y))->draw((VectorDraw)distribution, key, (uint64_t)chunk, n, out, first, second, each);
      if (distribution == UNIFORM && attrs->dtype == FLOAT16) keep_halves_below(out, n, first, second, each);
      continue;
    }
    for (int i = 0; i < n; i++) {
      Generator g = generator_at(key, (uint64_t)(start + i));
      samples[i] = laws[distribution].sample(&g, first[each ? i : 0], second[each ? i : 0]);
    }
    convert_elements((size_t)n, out, dtype_of(y), samples, FLOAT64);
  }
}

static void draw_kernel(const Call *c) {
  const double vector_nanoseconds = 1, scalar_nanoseconds = 30;
  const struct Law *law = &laws[((const DrawAttrs *)c->attrs)->distribution];
  int64_t rows = size_of(c->in[0]), size = size_of(c->out[0]);
  Drawing d = {c, data_of(c->in[0]), data_of(c->in[1]), size / rows};
  if (check_parameter(c->scope, law->first, d.first, d.first, rows) &&
      check_parameter(c->scope, law->second, d.second, d.first, rows))
    parallel_for(parallel_workers((double)size * (law->sample ? scalar_nanoseconds : vector_nanoseconds)),
                 CEIL_DIV(size, DRAW_CHUNK), draw_chunks, &d);
}

static void draw_shape(const Call *c, Shape *out) {
  out[0] = ((const DrawAttrs *)c->attrs)->shape;
  if (!check_shape(c->scope, &out[0])) return;
  Shape leading = out[0];
  leading.ndim = MIN(leading.ndim, ndim_of(c->in[0]));
  for (int i = 0; i < c->num_in && require_shape(c, i, &leading); i++) require_dtype(c, i, FLOAT64);
}

static bool draw_batch(const Batch *b) {
  DrawAttrs attrs = *(const DrawAttrs *)b->attrs;
  shape_insert(b->scope, &attrs.shape, 0, b->size);
  return apply_to_stacks(b, &attrs);
}

static const Op op_draw = {"_draw",
                           .attrs = &draw_attrs,
                           .inputs = "first,second",
                           .shape = draw_shape,
                           .dtypes.output = dtype_from_attr,
                           .dtypes.free_inputs = ALL_POSITIONS,
                           .kernel = draw_kernel,
                           .batch = draw_batch,
                           .effects.random = true,
                           .doc = "Draws from a distribution, for each pair of its float64 parameters."};

Val DrawEach(const DrawAttrs *a, Val first, Val second, const Val *into) {
  Val draws;
  apply_into(first.scope, &op_draw, a, (Val[]){Cast(first, FLOAT64), Cast(second, FLOAT64)}, 2, into, &draws);
  return draws;
}

Val Draw(Scope *s, const DrawAttrs *a, double first, double second, const Val *into) {
  return DrawEach(a, literal(s, &SCALAR_SHAPE, FLOAT64, first), literal(s, &SCALAR_SHAPE, FLOAT64, second), into);
}

OPERATORS(draw, &op_draw);
