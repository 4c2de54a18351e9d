/* Probability densities and masses. The sample's shape starts with the parameters', as the _sample_ operators make it.
 */
#include <math.h>

#include "base/constants.h"
#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/special.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

typedef struct {
  bool is_log;
} DensityAttrs;
static ATTRS(density_attrs, DensityAttrs, ATTR(DensityAttrs, is_log, BOOL, "False", "Return the logarithm."));

typedef struct {
  Op op;
  Val (*logarithm)(Val x, Val first, Val second);
  bool from_zero; /* negative samples are impossible */
} Density;

/* x log(y), with 0 log(0) = 0. */
static Val TimesLog(Val x, Val y) { return Mul(x, Log(Where(Or(x, y), y, Like(y, 1)))); }
static Val LogFactorial(Val x) { return Gammaln(AddScalar(x, 1)); }

static Val uniform(Val x, Val low, Val high) {
  return Where(Or(Less(x, low), Greater(x, high)), Like(x, -INFINITY), Neg(Log(Sub(high, low))));
}

static Val normal(Val x, Val mean, Val deviation) {
  return Sub(MulScalar(Square(Div(Sub(x, mean), deviation)), -0.5), Log(MulScalar(deviation, sqrt(2 * M_PI))));
}

static Val exponential(Val x, Val rate, Val second UNUSED) { return Sub(Log(rate), Mul(rate, x)); }
static Val poisson(Val x, Val mean, Val second UNUSED) { return Sub(Sub(TimesLog(x, mean), mean), LogFactorial(x)); }

static Val gamma_with_rate(Val x, Val shape, Val rate) {
  return Add(Sub(Mul(shape, Log(rate)), Gammaln(shape)), Sub(TimesLog(AddScalar(shape, -1), x), Mul(rate, x)));
}

static Val negative_binomial(Val x, Val successes, Val p) {
  Val orders = Sub(Sub(Gammaln(Add(x, successes)), LogFactorial(x)), Gammaln(successes));
  return Add(orders, Add(Mul(successes, Log(p)), TimesLog(x, Sub(Like(p, 1), p))));
}

static Val generalized_negative_binomial(Val x, Val mean, Val dispersion) {
  return negative_binomial(x, Reciprocal(dispersion), Reciprocal(AddScalar(Mul(mean, dispersion), 1)));
}

static Val dirichlet(Val x, Val alpha, Val second UNUSED) {
  Val terms = Sum(Sub(TimesLog(AddScalar(alpha, -1), x), Gammaln(alpha)), last_axis(x));
  Val total = Add(terms, Gammaln(Sum(alpha, last_axis(x))));
  Shape shape = *shape_of(total);
  if (shape.ndim > 1) shape.ndim--;
  return Reshape(total, &shape);
}

/* The parameters' shape, with axes of size 1 where the sample has more. `shared` last axes belong to one draw. */
static Shape aligned_shape(const Call *c, int shared) {
  const Shape *sample = shape_of(c->in[0]), *given = shape_of(c->in[1]);
  Shape aligned = *given;
  bool fits = given->ndim >= shared && given->ndim <= sample->ndim;
  int leading = given->ndim - shared;
  while (fits && aligned.ndim < sample->ndim) shape_insert(c->scope, &aligned, leading, 1);
  for (int axis = 0; fits && axis < sample->ndim; axis++)
    fits = aligned.dim[axis] == sample->dim[axis] || (axis >= leading && axis < sample->ndim - shared);
  if (!fits)
    fail(c->scope, "sample: expected a shape that extends the parameters' %s, got %s", shape_text(given).text,
         shape_text(sample).text);
  return aligned;
}

static void density_body(const Call *c) {
  const Density *density = (const Density *)c->op;
  DType dtype = dtype_of(c->in[0]), work = accumulator_dtype(dtype);
  Shape aligned = aligned_shape(c, density->logarithm == dirichlet);
  if (!require_shape(c, c->num_in - 1, shape_of(c->in[1])) || !require_float(c->scope, "sample", dtype)) return;
  Val x = Cast(c->in[0], work), impossible = density->from_zero ? Less(x, Like(x, 0)) : NO_VAL;
  if (present(impossible)) x = Where(impossible, Like(x, 1), x);
  Val y = density->logarithm(x, Reshape(Cast(c->in[1], work), &aligned),
                             Reshape(Cast(c->in[c->num_in - 1], work), &aligned));
  if (present(impossible)) y = Where(impossible, Like(y, -INFINITY), y);
  c->out[0] = Cast(((const DensityAttrs *)c->attrs)->is_log ? y : Exp(y), dtype);
}

#define DENSITY(name, function, from_zero, parameters, text)                                                          \
  &(const Density){{"_random_pdf_" name, "random_pdf_" name, .attrs = &density_attrs, .inputs = "sample," parameters, \
                    .body = density_body, .doc = (text)},                                                             \
                   function,                                                                                          \
                   from_zero}                                                                                         \
       .op

OPERATORS(densities, DENSITY("uniform", uniform, false, "low,high", "The density of a uniform distribution."),
          DENSITY("normal", normal, false, "mu,sigma", "The density of a normal distribution."),
          DENSITY("exponential", exponential, true, "lam", "The density of an exponential distribution with rate lam."),
          DENSITY("gamma", gamma_with_rate, true, "alpha,beta",
                  "The density of a gamma distribution. Unlike in the samplers, beta is the rate."),
          DENSITY("poisson", poisson, true, "lam", "The mass of a Poisson distribution."),
          DENSITY("negative_binomial", negative_binomial, true, "k,p", "The mass of a negative binomial distribution."),
          DENSITY("generalized_negative_binomial", generalized_negative_binomial, true, "mu,alpha",
                  "The mass of a negative binomial distribution with mean mu and dispersion alpha."),
          DENSITY("dirichlet", dirichlet, false, "alpha",
                  "The density of a Dirichlet distribution over the last axis."));
