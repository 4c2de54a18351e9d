/* LeakyReLU: activations that let something of a negative input through. */
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/branching_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/special.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/draw.h"

/* The values at which SELU keeps a mean of 0 and a variance of 1. */
static const double SELU_ALPHA = 1.6732632423543772, SELU_SCALE = 1.0507009873554805;

static Val IsPositive(Val x) { return Greater(x, Like(x, 0)); }

BINARY_LOOPS(leaky_loops, COST_ARITHMETIC, a > 0 ? a : a * b);
static Val leaky_data_vjp(Val g, Val x, Val slope, Val y UNUSED) { return Where(IsPositive(x), g, Mul(g, slope)); }
static Val leaky_slope_vjp(Val g, Val x, Val slope UNUSED, Val y UNUSED) { return Mul(g, Minimum(x, Like(x, 0))); }
static const ElementFunction leaky = {&leaky_loops, .binary_vjp = {leaky_data_vjp, leaky_slope_vjp}};
static const Op op_leaky = {"_leaky", BROADCASTING(&leaky), .doc = "lhs where it is positive, else lhs * rhs."};
static const Op op_leaky_scalar = {"_leaky_scalar", WITH_SCALAR(&leaky),
                                   .doc = "data where it is positive, else data * scalar."};

typedef struct {
  double depth, scale;
} EluAttrs;
static ATTRS(elu_attrs, EluAttrs, ATTR(EluAttrs, depth, FLOAT, REQUIRED, "The factor for negative inputs."),
             ATTR(EluAttrs, scale, FLOAT, REQUIRED, "The factor for positive inputs."));

SHORTCUT_LOOPS(elu_loops, TERNARY, 3, x > 0, ((void)b, a *c), (a > 0 ? c : b) * (a > 0 ? a : v_decay_minus_one(a)));
/* The minimum keeps exp() finite on the side that is not picked, where the next order multiplies it by 0. */
static Val elu_vjp(Val g, Val x, Val depth, Val scale) {
  return Mul(g, Where(IsPositive(x), scale, Mul(depth, Exp(Minimum(x, Like(x, 0))))));
}
static const ElementFunction elu = {&elu_loops, .ternary_vjp = {elu_vjp}};
static const Op op_elu = {"_elu", ON_ONE_ARRAY(&elu), .attrs = &elu_attrs,
                          .doc = "scale * x where x is positive, else depth * (exp(x) - 1)."};

UNARY_LOOPS(gelu_loops, COST_POLYNOMIAL, v_normal_cdf(x) * x);
static Val gelu_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Add(NormalCdf(x), Mul(x, NormalPdf(x)))); }
static const Op op_gelu = {"_gelu", UNARY(gelu_loops, gelu_vjp),
                           .doc = "x times the standard normal distribution function of x."};

enum { ELU, GELU, LEAKY, PRELU, RRELU, SELU };

typedef struct {
  int act_type;
  double slope, lower_bound, upper_bound;
} LeakyReluAttrs;
static ATTRS(leaky_relu_attrs, LeakyReluAttrs,
             CHOICE_ATTR(LeakyReluAttrs, act_type, "elu,gelu,leaky,prelu,rrelu,selu", "leaky",
                         "The function. prelu learns its slopes, gamma; rrelu draws them while training."),
             ATTR(LeakyReluAttrs, slope, FLOAT, "0.25", "The factor for negative inputs, in leaky and elu."),
             ATTR(LeakyReluAttrs, lower_bound, FLOAT, "0.125", "The least slope of rrelu."),
             ATTR(LeakyReluAttrs, upper_bound, FLOAT, "0.334", "The greatest slope of rrelu."));

static int act_type_of(const void *attrs) { return ((const LeakyReluAttrs *)attrs)->act_type; }
static const char *leaky_relu_inputs(const void *attrs) { return act_type_of(attrs) == PRELU ? "data,gamma" : "data"; }
static int leaky_relu_outputs(const void *attrs) { return act_type_of(attrs) == RRELU ? 2 : 1; }
static int leaky_relu_visible(const void *attrs UNUSED) { return 1; }

/* A vector's slopes run along the channels: axis 1, or the only axis. */
static int channel_axis(int ndim) { return ndim > 1 ? 1 : 0; }

/* Slopes with more axes line up with the data's first ones. */
static Val prelu(const Call *c) {
  Val x = c->in[0], gamma = c->in[1];
  Shape slopes = *shape_of(gamma);
  if (slopes.ndim == 1 && channel_axis(ndim_of(x)) == 1) shape_insert(c->scope, &slopes, 0, 1);
  for (int axis = slopes.ndim; axis < ndim_of(x); axis++) shape_append(c->scope, &slopes, 1);
  if (!broadcasts_to(&slopes, shape_of(x)))
    fail(c->scope, "gamma: expected one slope, or one per channel of data with shape %s, got shape %s",
         shape_text(shape_of(x)).text, shape_text(shape_of(gamma)).text);
  return APPLY(&op_leaky, NULL, x, Reshape(gamma, &slopes));
}

static void rrelu(const Call *c) {
  const LeakyReluAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!REQUIRE(c->scope, a->lower_bound <= a->upper_bound, "lower_bound: expected at most upper_bound, %g, got %g",
               a->upper_bound, a->lower_bound))
    return;
  Val slopes = c->scope->mode.training
                   ? RandomUniform(c->scope, shape_of(x), dtype_of(x), a->lower_bound, a->upper_bound)
                   : Like(x, (a->lower_bound + a->upper_bound) / 2);
  c->out[0] = APPLY(&op_leaky, NULL, x, slopes);
  c->out[1] = Where(IsPositive(x), Like(x, 1), slopes);
}

static void leaky_relu_body(const Call *c) {
  const LeakyReluAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!require_float(c->scope, "data", dtype_of(x))) return;
  switch (a->act_type) {
    case ELU: c->out[0] = APPLY(&op_elu, (&(EluAttrs){a->slope, 1}), x); break;
    case SELU: c->out[0] = APPLY(&op_elu, (&(EluAttrs){SELU_SCALE * SELU_ALPHA, SELU_SCALE}), x); break;
    case GELU: c->out[0] = APPLY(&op_gelu, NULL, x); break;
    case PRELU: c->out[0] = prelu(c); break;
    case RRELU: rrelu(c); break;
    default: c->out[0] = APPLY(&op_leaky_scalar, &(ScalarAttrs){.scalar = a->slope}, x);
  }
}

static void leaky_relu_infer(const Inference *i) {
  infer_like_first(i);
  const Shape *data = &i->in[0];
  if (i->num_in < 2 || data->ndim < 1 || i->in[1].ndim > 1 || shape_is_known(&i->in[1])) return;
  unify_input(i, 1, &SHAPE(data->dim[channel_axis(data->ndim)]));
}

static const Op op_leaky_relu = {
    "LeakyReLU",
    "_npx_leaky_relu",
    .attrs = &leaky_relu_attrs,
    .inputs = "data,gamma",
    .arity.used_inputs = leaky_relu_inputs,
    .outputs = "output,mask",
    .arity.count_outputs = leaky_relu_outputs,
    .arity.count_visible = leaky_relu_visible,
    .infer = leaky_relu_infer,
    .body = leaky_relu_body,
    .doc = "Applies leaky ReLU, PReLU, randomised ReLU, ELU, SELU or GELU to each element."};

OPERATORS(leaky_relu, &op_leaky, &op_leaky_scalar, &op_elu, &op_gelu, &op_leaky_relu);
