/* NumPy's samplers. Most transform noise that does not depend on their parameters, which therefore get a gradient. */
#include <math.h>

#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"
#include "ops/numpy/checks.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/draw.h"
#include "ops/primitive/reduction.h"

/* MXNet's operators take a parameter as a number or, where that is None, as their next input. NumPy's take inputs. */
typedef struct {
  double first, second, logit;
  Shape size;
  DType dtype;
  bool is_logit;
} SamplerAttrs;

#define NUMBER(name, field, fallback) \
  NAMED_ATTR(name, SamplerAttrs, field, OPTIONAL_FLOAT, fallback, "A parameter, or None if it is an input.")
#define SIZE_ATTR ATTR(SamplerAttrs, size, TUPLE, "None", "The shape of the result, if not the parameters'.")
#define DTYPE_ATTR(fallback) ATTR(SamplerAttrs, dtype, DTYPE, fallback, "The type of the result.")
#define MXNET_ATTRS SIZE_ATTR, CONTEXT_ATTR, DTYPE_ATTR("float32")
static ATTRS(real_attrs, SamplerAttrs, SIZE_ATTR, DTYPE_ATTR("float64"));
static ATTRS(count_attrs, SamplerAttrs, SIZE_ATTR, DTYPE_ATTR("int64"));
static ATTRS(range_attrs, SamplerAttrs, NUMBER("low", first, "None"), NUMBER("high", second, "None"), MXNET_ATTRS);
static ATTRS(location_attrs, SamplerAttrs, NUMBER("loc", first, "None"), NUMBER("scale", second, "None"), MXNET_ATTRS);
static ATTRS(gamma_attrs, SamplerAttrs, NUMBER("shape", first, "None"), NUMBER("scale", second, "None"), MXNET_ATTRS);
static ATTRS(scale_attrs, SamplerAttrs, NUMBER("scale", first, "1"), MXNET_ATTRS);
static ATTRS(exponent_attrs, SamplerAttrs, NUMBER("a", first, "None"), MXNET_ATTRS);
static ATTRS(bernoulli_attrs, SamplerAttrs, NUMBER("prob", first, "None"), NUMBER("logit", logit, "None"), MXNET_ATTRS,
             ATTR(SamplerAttrs, is_logit, BOOL, "False", "The parameter is the logit, not the probability."));

static double number_of(const SamplerAttrs *a, int position) {
  return position ? a->second : a->is_logit ? a->logit : a->first;
}

static const char *inputs_for_one(const void *attrs) { return is_none(number_of(attrs, 0)) ? "input1" : ""; }
static const char *inputs_for_two(const void *attrs) {
  if (!is_none(number_of(attrs, 1))) return inputs_for_one(attrs);
  return is_none(number_of(attrs, 0)) ? "input1,input2" : "input1";
}

/* One call's parameters, in the dtype that it computes in, and the shape of its draws. */
typedef struct {
  Scope *scope;
  Val first, second;
  Shape shape;
} Sampling;

/* With `prefixed`, the size comes before the parameters' shape instead of replacing it. */
static Sampling sampling_in(const Call *c, DType dtype, bool prefixed) {
  Scope *s = c->scope;
  const SamplerAttrs *a = c->attrs;
  Val given[2];
  for (int k = 0, next = 0; k < 2; k++) {
    bool is_input = next < c->num_in && (rules_of(c) == NUMPY_RULES || is_none(number_of(a, k)));
    given[k] = is_input ? Cast(c->in[next++], dtype) : literal(s, &SCALAR_SHAPE, dtype, number_of(a, k));
  }
  Sampling p = {s, given[0], given[1], a->size};
  Shape common;
  if (!REQUIRE(s, broadcast_shapes(shape_of(p.first), shape_of(p.second), &common),
               "expected parameters that broadcast, got shapes %s and %s", shape_text(shape_of(p.first)).text,
               shape_text(shape_of(p.second)).text))
    return p;
  if (a->size.ndim == UNKNOWN)
    p.shape = common;
  else if (prefixed)
    for (int axis = 0; axis < common.ndim; axis++) shape_append(s, &p.shape, common.dim[axis]);
  else if (check_shape(s, &p.shape) && !broadcasts_to(&common, &p.shape))
    fail(s, "size: expected a shape that the parameters' %s broadcasts to, got %s", shape_text(&common).text,
         shape_text(&p.shape).text);
  return p;
}

static DType working_dtype(const Call *c) {
  require_float(c->scope, "dtype", result_dtype(c));
  return result_dtype(c) == FLOAT64 ? FLOAT64 : FLOAT32;
}

static Sampling sampling(const Call *c) { return sampling_in(c, working_dtype(c), false); }

static Val scale_of(Val x) {
  return Checked(x, GreaterEqual(x, Like(x, 0)), "scale: expected 0 or more, got less or NaN");
}
static Val positive(Val x, const char *message) { return Checked(x, Greater(x, Like(x, 0)), message); }
static Val exponent_of(Val x) { return Reciprocal(positive(x, "a: expected more than 0, got less, 0 or NaN")); }
static Val probability_of(Val x) {
  return Checked(x, And(GreaterEqual(x, Like(x, 0)), LessEqual(x, Like(x, 1))),
                 "expected a probability from 0 to 1, got one outside or NaN");
}

/* In float64, so that the tails are not cut short, and so that its logarithm is finite but once in 2^52 draws. */
static Val exponential_noise(const Sampling *p) {
  return Cast(Draw(p->scope, &(DrawAttrs){EXPONENTIAL, p->shape, FLOAT64}, 1, 0, NULL), dtype_of(p->first));
}

/* For a distribution that is no transform of fixed noise, such as Poisson's. Its parameters get no gradient. */
static Val draw_each(const Sampling *p, Distribution distribution, Val first, Val second, DType dtype) {
  if (ndim_of(first) > 0 || ndim_of(second) > 0)
    first = BroadcastTo(first, &p->shape), second = BroadcastTo(second, &p->shape);
  return DrawEach(&(DrawAttrs){distribution, p->shape, dtype}, first, second, NULL);
}

/* Bounds that are numbers go to the kernel, which keeps even rounded draws below `high`. Bounds that are arrays need a
 * gradient, so they scale noise from [0, 1), and rounding may then reach `high`. */
static Val uniform_with(const Call *c, bool prefixed) {
  Sampling p = sampling_in(c, working_dtype(c), prefixed);
  if (c->num_in == 0) return draw_each(&p, UNIFORM, p.first, p.second, result_dtype(c));
  Val noise = Cast(RandomUniform(c->scope, &p.shape, result_dtype(c), 0, 1), dtype_of(p.first));
  return Add(p.first, Mul(Sub(p.second, p.first), noise));
}

static Val shifted_and_scaled(const Sampling *p, Val noise) { return Add(p->first, Mul(scale_of(p->second), noise)); }

static Val normal_with(const Call *c, bool prefixed) {
  Sampling p = sampling_in(c, working_dtype(c), prefixed);
  return shifted_and_scaled(&p, RandomNormal(c->scope, &p.shape, dtype_of(p.first), 0, 1));
}

static Val uniform(const Call *c) { return uniform_with(c, false); }
static Val uniform_n(const Call *c) { return uniform_with(c, true); }
static Val normal(const Call *c) { return normal_with(c, false); }
static Val normal_n(const Call *c) { return normal_with(c, true); }

static Val lognormal(const Call *c) { return Exp(normal(c)); }

static Val gumbel(const Call *c) {
  Sampling p = sampling(c);
  return shifted_and_scaled(&p, Neg(Log(exponential_noise(&p))));
}

static Val logistic(const Call *c) {
  Sampling p = sampling(c);
  return shifted_and_scaled(&p, Log(APPLY(&op_expm1, NULL, exponential_noise(&p))));
}

static Val laplace(const Call *c) {
  Sampling p = sampling(c);
  Val upwards = exponential_noise(&p);
  return shifted_and_scaled(&p, Sub(upwards, exponential_noise(&p)));
}

static Val exponential(const Call *c) {
  Sampling p = sampling(c);
  return Mul(scale_of(p.first), exponential_noise(&p));
}

static Val rayleigh(const Call *c) {
  Sampling p = sampling(c);
  return Mul(scale_of(p.first), Sqrt(MulScalar(exponential_noise(&p), 2)));
}

static Val weibull(const Call *c) {
  Sampling p = sampling(c);
  return Power(exponential_noise(&p), exponent_of(p.first));
}

static Val pareto(const Call *c) {
  Sampling p = sampling(c);
  return APPLY(&op_expm1, NULL, Mul(exponential_noise(&p), exponent_of(p.first)));
}

static Val power(const Call *c) {
  Sampling p = sampling(c);
  return Exp(Neg(Mul(exponential_noise(&p), exponent_of(p.first))));
}

static Val standard_gamma(const Sampling *p, Val shape) {
  return draw_each(p, GAMMA, positive(shape, "shape: expected more than 0, got less, 0 or NaN"), Like(shape, 1),
                   dtype_of(shape));
}

static Val gamma_draws(const Call *c) {
  Sampling p = sampling(c);
  Val scale = rules_of(c) == NUMPY_RULES ? scale_of(p.second)
                                         : positive(p.second, "scale: expected more than 0, got less, 0 or NaN");
  return Mul(scale, standard_gamma(&p, p.first));
}

/* The logarithm of a gamma draw, which for a shape such as 0.001 would itself underflow to 0. */
static Val log_of_gamma(const Sampling *p, Val shape) {
  shape = Detach(positive(shape, "expected parameters above 0, got less, 0 or NaN"));
  Val boosted = standard_gamma(p, AddScalar(shape, 1));
  return Sub(Log(boosted), Div(exponential_noise(p), shape));
}

static Val beta(const Call *c) {
  Sampling p = sampling(c);
  Val first = log_of_gamma(&p, p.first);
  return Sigmoid(Sub(first, log_of_gamma(&p, p.second)));
}

static Val dirichlet(const Call *c) {
  if (!require_rank(c, 0, 1, 1)) return c->in[0];
  Sampling p = sampling_in(c, working_dtype(c), true);
  Val logs = log_of_gamma(&p, p.first), shares = Exp(Sub(logs, Max(logs, last_axis(logs))));
  return Div(shares, Sum(shares, last_axis(shares)));
}

static Val bernoulli(const Call *c) {
  Sampling p = sampling_in(c, FLOAT64, false);
  Val chance = ((const SamplerAttrs *)c->attrs)->is_logit ? Sigmoid(p.first) : probability_of(p.first);
  return Less(RandomUniform(c->scope, &p.shape, FLOAT64, 0, 1), chance);
}

static Val binomial(const Call *c) {
  Sampling p = sampling_in(c, FLOAT64, false);
  return draw_each(&p, BINOMIAL, p.first, probability_of(p.second), FLOAT64);
}

static Val poisson(const Call *c) {
  Sampling p = sampling_in(c, FLOAT64, false);
  return draw_each(&p, POISSON, p.first, p.second, FLOAT64);
}

static Val randint(const Call *c) {
  Sampling p = sampling_in(c, FLOAT64, false);
  return draw_each(&p, INTEGERS, p.first, p.second, INT64);
}

#define OWN_INPUTS ANY_TYPE, .unpromoted = ALL_POSITIONS
#define NUMPY_SAMPLER(id, inputs, table, body, text) \
  NUMPY_ONLY(random_##id, inputs, &table, body, OWN_INPUTS, DOC(text))
#define OF_ONE(name, table, body, text) \
  MXNET_ONLY(name, "input1", &table, body, OWN_INPUTS, .op.arity.used_inputs = inputs_for_one, DOC(text))
#define OF_TWO(name, table, body, text) \
  MXNET_ONLY(name, "input1,input2", &table, body, OWN_INPUTS, .op.arity.used_inputs = inputs_for_two, DOC(text))
#define SAMPLER_TWINS(id, inputs, OF, name, table, body, text) \
  NUMPY_SAMPLER(id, inputs, real_attrs, body, text), OF(name, table, body, text)

/* clang-format off */
OPERATORS(numpy_samplers,
  SAMPLER_TWINS(uniform, "low,high", OF_TWO, "_npi_uniform", range_attrs, uniform, "Uniform draws from [low, high)."),
  SAMPLER_TWINS(normal, "loc,scale", OF_TWO, "_npi_normal", location_attrs, normal, "Normal draws."),
  SAMPLER_TWINS(gumbel, "loc,scale", OF_TWO, "_npi_gumbel", location_attrs, gumbel, "Gumbel draws."),
  SAMPLER_TWINS(logistic, "loc,scale", OF_TWO, "_npi_logistic", location_attrs, logistic, "Logistic draws."),
  SAMPLER_TWINS(gamma, "shape,scale", OF_TWO, "_npi_gamma", gamma_attrs, gamma_draws,
                "Gamma draws. Only the scale gets a gradient."),
  SAMPLER_TWINS(exponential, "scale", OF_ONE, "_npi_exponential", scale_attrs, exponential, "Exponential draws."),
  SAMPLER_TWINS(rayleigh, "scale", OF_ONE, "_npi_rayleigh", scale_attrs, rayleigh, "Rayleigh draws."),
  SAMPLER_TWINS(weibull, "a", OF_ONE, "_npi_weibull", exponent_attrs, weibull, "Weibull draws."),
  SAMPLER_TWINS(pareto, "a", OF_ONE, "_npi_pareto", exponent_attrs, pareto, "Pareto II (Lomax) draws."),
  SAMPLER_TWINS(power, "a", OF_ONE, "_npi_powerd", exponent_attrs, power, "Draws from [0, 1] with density a x^(a-1)."),
  OF_TWO("_npi_uniform_n", range_attrs, uniform_n, "`size` uniform draws, each shaped like the parameters."),
  OF_TWO("_npi_normal_n", location_attrs, normal_n, "`size` normal draws, each shaped like the parameters."),
  OF_ONE("_npi_bernoulli", bernoulli_attrs, bernoulli, "1 with the given probability, else 0."),
  NUMPY_SAMPLER(lognormal, "mean,sigma", real_attrs, lognormal, "The exponentials of normal draws."),
  NUMPY_SAMPLER(laplace, "loc,scale", real_attrs, laplace, "Laplace draws."),
  NUMPY_SAMPLER(beta, "a,b", real_attrs, beta, "Beta draws, without a gradient."),
  NUMPY_SAMPLER(dirichlet, "alpha", real_attrs, dirichlet, "`size` Dirichlet draws, without a gradient."),
  NUMPY_SAMPLER(binomial, "n,p", count_attrs, binomial, "How many of n trials succeed, each with probability p."),
  NUMPY_SAMPLER(poisson, "lam", count_attrs, poisson, "Poisson draws."),
  NUMPY_SAMPLER(randint, "low,high", count_attrs, randint, "Integers from [low, high), each as likely."));
/* clang-format on */
