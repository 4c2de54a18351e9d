/* sinc, and the functions of scipy.special that are formulas of classic operators. */
#include <math.h>

#include "base/constants.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/remainder.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/special.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

/* Near 0 the quotient's derivatives cancel, and at 0 it is 0 / 0, so there the Taylor series stands in for it. */
static Val sinc(const Call *c) {
  enum { TERMS = 7 };
  static const double reach = 0.5;
  Val angle = MulScalar(c->in[0], M_PI), is_near = Less(Abs(angle), Like(angle, reach));
  Val square = Square(Mask(is_near, angle)), far = Where(is_near, Like(angle, 1), angle), series = Like(angle, 1);
  for (int k = TERMS; k > 0; k--) series = AddScalar(Mul(MulScalar(square, -1.0 / (2 * k * (2 * k + 1))), series), 1);
  return Where(is_near, series, Div(APPLY(&op_sin, NULL, far), far));
}

/* 1 - erf(x) would round the whole tail to 0. */
static Val complementary_erf(const Call *c) { return MulScalar(NormalCdf(MulScalar(c->in[0], -M_SQRT2)), 2); }

static Val log_expit(const Call *c) { return Neg(Softplus(Neg(c->in[0]))); }

/* Near a half the odds are near 1, and their logarithm would keep few digits. */
static Val logit(const Call *c) {
  Val p = c->in[0], half = Like(p, 0.5), is_central = Less(Abs(Sub(p, half)), Like(p, 0.25));
  Val central = APPLY(&op_arctanh, NULL, MulScalar(Mask(is_central, Sub(p, half)), 2));
  return Where(is_central, MulScalar(central, 2), Log(Div(p, Sub(Like(p, 1), p))));
}

/* Only 0 * log(0) is replaced, so that the derivative in x is log(y) at every other y. */
static Val xlogy(const Call *c) {
  Val x = c->in[0], y = c->in[1], zero = Like(x, 0);
  Val has_no_log = Or(LessEqual(y, zero), Equal(y, Like(y, INFINITY)));
  return Mul(x, Log(Where(And(Equal(x, zero), has_no_log), Like(y, 1), y)));
}

/* ---- gamma and beta ---- */

/* -1 to the power of a whole number. */
static Val alternating_sign(Val whole) { return Sub(Like(whole, 1), MulScalar(Mod(whole, Like(whole, 2)), 2)); }

/* Below 0 the sign changes at each integer, and at those poles it is NaN. */
static Val gamma_sign(Val x) {
  Val one = Like(x, 1), whole = Floor(x);
  Val below_zero = Where(Equal(x, whole), Like(x, NAN), alternating_sign(whole));
  return Where(GreaterEqual(x, Like(x, 0)), APPLY(&op_copysign, NULL, one, x), below_zero);
}

static Val gammasgn(const Call *c) { return gamma_sign(c->in[0]); }

/* 1 / gamma(x) is smooth at gamma's poles, so below a half it is taken as gamma(1 - x) sin(pi x) / pi. That gamma comes
 * in two finite factors, so that the sine's exact 0 at an integer never meets an infinity. */
static Val rgamma(const Call *c) {
  static const double largest_exponent = 700;
  Val x = Cast(c->in[0], FLOAT64), one = Like(x, 1), is_low = Less(x, Like(x, 0.5));
  Val low = Mask(is_low, x), whole = Round(Detach(low));
  Val sine = APPLY(&op_sin, NULL, MulScalar(Sub(low, whole), M_PI));
  Val factor = Exp(Minimum(MulScalar(Gammaln(Sub(one, low)), 0.5), Like(x, largest_exponent)));
  Val reflected = Mul(Mul(MulScalar(Mul(sine, alternating_sign(whole)), 1 / M_PI), factor), factor);
  return Where(is_low, reflected, Exp(Neg(Gammaln(Where(is_low, one, x)))));
}

/* The three terms cancel for large arguments, so they are taken in float64. */
static Val betaln(const Call *c) {
  Val a = Cast(c->in[0], FLOAT64), b = Cast(c->in[1], FLOAT64);
  return Sub(Add(Gammaln(a), Gammaln(b)), Gammaln(Add(a, b)));
}

/* Where gamma has a pole the size is 0 or infinite, and SciPy gives it no sign. */
static Val beta(const Call *c) {
  Val a = Cast(Detach(c->in[0]), FLOAT64), b = Cast(Detach(c->in[1]), FLOAT64);
  Val sign = Mul(Mul(gamma_sign(a), gamma_sign(b)), gamma_sign(Add(a, b)));
  return Mul(Where(Equal(sign, sign), sign, Like(sign, 1)), Exp(betaln(c)));
}

/* ---- logsumexp ---- */

typedef struct {
  Shape axis;
  bool keepdims;
} SumAttrs;
static ATTRS(sum_attrs, SumAttrs, ATTR(SumAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them."),
             ATTR(SumAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1."));

/* Any finite shift gives the same value, so it needs no gradient. */
static Val logsumexp(const Call *c) {
  const SumAttrs *a = c->attrs;
  Val x = c->in[0];
  Axes axes = numpy_axes(c->scope, &a->axis, ndim_of(x));
  Shape shape = reduced_shape(shape_of(x), axes, a->keepdims);
  if (!axes) return x;
  if (size_of(x) == 0) return literal(c->scope, &shape, dtype_of(x), -INFINITY);
  Val largest = Max(Detach(x), axes), shift = Mask(IsFinite(largest), largest);
  return Reshape(Add(Log(Sum(Exp(Sub(x, shift)), axes)), shift), &shape);
}

#define OF_ONE(id, body, text) NUMPY_ONLY(id, "x", NULL, body, DEFAULT_FLOAT, .op.infer = infer_like_first, DOC(text))
#define OF_TWO(id, text) NUMPY_ONLY(id, "lhs,rhs", NULL, id, DEFAULT_FLOAT, DOC(text))

/* clang-format off */
OPERATORS(numpy_scipy_special,
  OF_ONE(sinc, sinc, "sin(pi * x) / (pi * x), and 1 at 0."),
  OF_ONE(erfc, complementary_erf, "1 less the error function."),
  OF_ONE(log_expit, log_expit, "The logarithm of the sigmoid."),
  OF_ONE(logit, logit, "The inverse of the sigmoid."),
  OF_ONE(gammasgn, gammasgn, "The sign of the gamma function."),
  OF_ONE(rgamma, rgamma, "1 over the gamma function, and 0 at its poles."),
  OF_TWO(xlogy, "lhs * log(rhs), and 0 where lhs is 0."),
  OF_TWO(betaln, "The logarithm of the beta function's absolute value."),
  OF_TWO(beta, "The beta function."),
  NUMPY_ONLY(logsumexp, "a", &sum_attrs, logsumexp, DEFAULT_FLOAT,
             DOC("log(sum(exp(a))) over the given axes, without overflow.")));
/* clang-format on */
