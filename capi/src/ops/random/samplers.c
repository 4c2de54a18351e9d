/* The samplers. Each distribution has three: _random_x and _random_x_like take numbers, _sample_x takes arrays. */
#include "dispatch/registry.h"
#include "ops/primitive/draw.h"

typedef struct {
  Op op;
  Distribution distribution;
} Sampler;

typedef struct {
  double first, second;
  Shape shape;
  DType dtype;
} SamplerAttrs;

#define DTYPE_ATTR(Struct, doc) ATTR(Struct, dtype, DTYPE, "None", doc)
#define SHAPE_ATTR(Struct) \
  ATTR(Struct, shape, TUPLE, "None", "The shape of the result; by default that of `out`, or (1,).")
#define FLOAT_DTYPE_ATTR DTYPE_ATTR(SamplerAttrs, "A float type; by default that of `out`, or float32.")

static Distribution distribution_of(const Call *c) { return ((const Sampler *)c->op)->distribution; }

static DType drawn_dtype(const Op *op, const void *attrs, DType input UNUSED, int output) {
  return dtype_from_attr(op, attrs, ((const Sampler *)op)->distribution == INTEGERS ? INT32 : FLOAT32, output);
}

/* What the attributes leave open follows the destination. */
static DrawAttrs requested_draw(const Call *c, Shape shape, DType dtype) {
  Val out = c->into ? c->into[0] : NO_VAL;
  if (dtype == DTYPE_UNKNOWN) dtype = present(out) ? dtype_of(out) : drawn_dtype(c->op, c->attrs, dtype, 0);
  if (shape.ndim == UNKNOWN || (shape.ndim == 0 && !c->scope->mode.numpy_shapes))
    shape = present(out) ? *shape_of(out) : SHAPE(1);
  return (DrawAttrs){distribution_of(c), shape, dtype};
}

static void random_body(const Call *c) {
  const SamplerAttrs *a = c->attrs;
  DrawAttrs draw = requested_draw(c, a->shape, a->dtype);
  if (require_float(c->scope, "dtype", draw.dtype)) c->out[0] = Draw(c->scope, &draw, a->first, a->second, c->into);
}

static void like_body(const Call *c) {
  const SamplerAttrs *a = c->attrs;
  DrawAttrs draw = {distribution_of(c), *shape_of(c->in[0]), dtype_of(c->in[0])};
  if (require_float(c->scope, "data", draw.dtype))
    c->out[0] = Tie(Draw(c->scope, &draw, a->first, a->second, NULL), c->in[0]);
}

static ATTRS(sample_attrs, SamplerAttrs,
             ATTR(SamplerAttrs, shape, TUPLE, "()", "The shape to draw for each element of the parameters."),
             FLOAT_DTYPE_ATTR);

static void sample_infer(const Inference *i) { unify_input(i, i->num_in - 1, &i->in[0]); }

static void sample_body(const Call *c) {
  const SamplerAttrs *a = c->attrs;
  DrawAttrs draw = requested_draw(c, a->shape, a->dtype);
  draw.shape = *shape_of(c->in[0]);
  if (!require_float(c->scope, "dtype", draw.dtype) || !require_shape(c, c->num_in - 1, &draw.shape)) return;
  for (int axis = 0; axis < a->shape.ndim; axis++) shape_append(c->scope, &draw.shape, a->shape.dim[axis]);
  c->out[0] = DrawEach(&draw, c->in[0], c->in[c->num_in - 1], c->into);
}

#define FIRST(name, fallback, doc) NAMED_ATTR(name, SamplerAttrs, first, FLOAT, fallback, doc)
#define SECOND(name, fallback, doc) NAMED_ATTR(name, SamplerAttrs, second, FLOAT, fallback, doc)

#define SAMPLERS(name, distribution, more_aliases, arrays, what, ...)                                              \
  static ATTRS(name##_attrs, SamplerAttrs, __VA_ARGS__, SHAPE_ATTR(SamplerAttrs), CONTEXT_ATTR, FLOAT_DTYPE_ATTR); \
  static ATTRS(name##_like_attrs, SamplerAttrs, __VA_ARGS__);                                                      \
  static const Sampler name##_samplers[] = {                                                                       \
      {{"_random_" #name, "random_" #name more_aliases, .attrs = &name##_attrs, .dtypes.output = drawn_dtype,      \
        .body = random_body, .doc = "Draws from " what "."},                                                       \
       distribution},                                                                                              \
      {{"_random_" #name "_like", .attrs = &name##_like_attrs, .inputs = "data", .infer = infer_like_first,        \
        .body = like_body, .doc = "Draws an array like the input from " what "."},                                 \
       distribution},                                                                                              \
      {{"_sample_" #name, "sample_" #name, .attrs = &sample_attrs, .inputs = (arrays), .infer = sample_infer,      \
        .dtypes.output = drawn_dtype, .body = sample_body,                                                         \
        .doc = "Draws from " what ", for each element of the parameters."},                                        \
       distribution}}
#define FORMS(name) &name##_samplers[0].op, &name##_samplers[1].op, &name##_samplers[2].op

SAMPLERS(uniform, UNIFORM, ",uniform", "low,high", "a uniform distribution", FIRST("low", "0", "The lower bound."),
         SECOND("high", "1", "The upper bound, which is excluded."));
SAMPLERS(normal, NORMAL, ",normal", "mu,sigma", "a normal distribution", FIRST("loc", "0", "The mean."),
         SECOND("scale", "1", "The standard deviation."));
SAMPLERS(exponential, EXPONENTIAL, "", "lam", "an exponential distribution",
         FIRST("lam", "1", "The rate: one over the mean."));
SAMPLERS(gamma, GAMMA, "", "alpha,beta", "a gamma distribution", FIRST("alpha", "1", "The shape parameter."),
         SECOND("beta", "1", "The scale parameter."));
SAMPLERS(poisson, POISSON, "", "lam", "a Poisson distribution", FIRST("lam", "1", "The mean."));
SAMPLERS(negative_binomial, NEGATIVE_BINOMIAL, "", "k,p", "a negative binomial distribution",
         FIRST("k", "1", "Failures are counted until this many successes."),
         SECOND("p", "1", "The probability of a success."));
SAMPLERS(generalized_negative_binomial, GENERALIZED_NEGATIVE_BINOMIAL, "", "mu,alpha",
         "a negative binomial distribution with a given mean and dispersion", FIRST("mu", "1", "The mean."),
         SECOND("alpha", "1", "The dispersion: the variance is mu + alpha mu^2."));

typedef struct {
  int64_t low, high;
  Shape shape;
  DType dtype;
} RandintAttrs;
static ATTRS(randint_attrs, RandintAttrs, ATTR(RandintAttrs, low, INT, REQUIRED, "The lower bound."),
             ATTR(RandintAttrs, high, INT, REQUIRED, "The upper bound, which is excluded."), SHAPE_ATTR(RandintAttrs),
             CONTEXT_ATTR, DTYPE_ATTR(RandintAttrs, "int32 or int64; by default that of `out`, or int32."));

static void randint_body(const Call *c) {
  const RandintAttrs *a = c->attrs;
  Scope *s = c->scope;
  DrawAttrs draw = requested_draw(c, a->shape, a->dtype);
  if (REQUIRE(s, draw.dtype == INT32 || draw.dtype == INT64, "dtype: expected int32 or int64, got %s",
              dtype_name(draw.dtype)) &&
      REQUIRE(s, draw.dtype == INT64 || (a->low >= INT32_MIN && a->high - 1 <= INT32_MAX),
              "low, high: expected a range that int32 holds, got [%lld, %lld)", (long long)a->low, (long long)a->high))
    c->out[0] = Draw(s, &draw, (double)a->low, (double)a->high, c->into);
}

static const Sampler randint = {
    {"_random_randint", "random_randint,_npi_random_randint", .attrs = &randint_attrs, .dtypes.output = drawn_dtype,
     .body = randint_body, .doc = "Draws integers from [low, high), each as likely as the others."},
    INTEGERS};

OPERATORS(samplers, FORMS(uniform), FORMS(normal), FORMS(exponential), FORMS(gamma), FORMS(poisson),
          FORMS(negative_binomial), FORMS(generalized_negative_binomial), &randint.op);
