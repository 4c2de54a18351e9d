#include "ops/elementwise/activation.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/hyperbolic.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"

EXACT_UNARY_LOOPS(relu_loops, x <= 0 ? 0 : x, MAX(x, 0));

/* A result that is not positive is 0 or NaN, and so is the gradient there. */
EXACT_BINARY_LOOPS(relu_grad_loops, b > 0 ? a : b, b > 0 ? a : b);
static Val relu_grad_vjp(Val g, Val a UNUSED, Val result, Val y UNUSED) { return Mask(result, g); }
static const ElementFunction relu_grad = {&relu_grad_loops, .binary_vjp = {relu_grad_vjp, NULL}};
static const Op op_relu_grad = {"_relu_grad", BROADCASTING(&relu_grad),
                                .doc = "The gradient of relu, from that of its result (lhs) and the result (rhs)."};

/* Reads the result, which the next layer saves anyway. */
static Val relu_vjp(Val g, Val x UNUSED, Val y) { return APPLY(&op_relu_grad, NULL, g, y); }
const Op op_relu = {"relu", "_sparse_relu", UNARY(relu_loops, relu_vjp), .doc = "max(x, 0)."};

UNARY_LOOPS(sigmoid_loops, COST_POLYNOMIAL, v_sigmoid(x));
static Val sigmoid_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Mul(y, Sub(Like(y, 1), y))); }
const Op op_sigmoid = {"sigmoid", "_sparse_sigmoid", UNARY(sigmoid_loops, sigmoid_vjp), .doc = "1 / (1 + exp(-x))."};

UNARY_LOOPS(softplus_loops, COST_POLYNOMIAL, v_softplus(x));
static Val softplus_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Sigmoid(x)); }
static const Op op_softplus = {"_softplus", UNARY(softplus_loops, softplus_vjp), .doc = "log(1 + exp(x))."};

UNARY_LOOPS(softsign_loops, COST_ARITHMETIC, x / (1 + v_abs(x)));
static Val softsign_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Square(Add(Abs(x), Like(x, 1)))); }
static const Op op_softsign = {"softsign", UNARY(softsign_loops, softsign_vjp), .doc = "x / (1 + |x|)."};

/* ---- Activation ---- */

static Val Softsign(Val x) { return APPLY(&op_softsign, NULL, x); }
static Val (*const activations[])(Val) = {Relu, Sigmoid, Softplus, Softsign, Tanh};

typedef struct {
  int act_type;
} ActivationAttrs;
static ATTRS(activation_attrs, ActivationAttrs,
             CHOICE_ATTR(ActivationAttrs, act_type, "relu,sigmoid,softrelu,softsign,tanh", REQUIRED,
                         "The function; softrelu is log(1 + exp(x))."));

static void activation_body(const Call *c) {
  const ActivationAttrs *a = c->attrs;
  c->out[0] = activations[a->act_type](c->in[0]);
}

static const Op op_activation = {"Activation",
                                 "_npx_activation",
                                 .attrs = &activation_attrs,
                                 .inputs = "data",
                                 .infer = infer_like_first,
                                 .body = activation_body,
                                 .doc = "Applies an activation function to each element."};

/* ---- hard_sigmoid ---- */

typedef struct {
  double alpha, beta;
} HardSigmoidAttrs;
static ATTRS(hard_sigmoid_attrs, HardSigmoidAttrs, ATTR(HardSigmoidAttrs, alpha, FLOAT, "0.2", "The slope."),
             ATTR(HardSigmoidAttrs, beta, FLOAT, "0.5", "The value at zero."));

TERNARY_LOOPS(hard_sigmoid_loops, COST_ARITHMETIC, MIN(1, MAX(0, c + a * b)));
static Val hard_sigmoid_vjp(Val g, Val x, Val alpha, Val beta) {
  Val line = Add(Mul(x, alpha), beta);
  return Mask(And(Greater(line, Like(x, 0)), Less(line, Like(x, 1))), Mul(g, alpha));
}
static const ElementFunction hard_sigmoid = {&hard_sigmoid_loops, .ternary_vjp = {hard_sigmoid_vjp}};
static const Op op_hard_sigmoid = {"hard_sigmoid", ON_ONE_ARRAY(&hard_sigmoid), .attrs = &hard_sigmoid_attrs,
                                   .doc = "alpha * x + beta, limited to [0, 1]."};

/* ---- smooth_l1 ---- */

static ATTRS(smooth_l1_attrs, ScalarAttrs, ATTR(ScalarAttrs, scalar, FLOAT, "1", "Sigma."));

BINARY_LOOPS(smooth_l1_loops, COST_ARITHMETIC,
             v_abs(a) * (b * b) > 1 ? v_abs(a) - (real)0.5 / (b * b) : (a * b) * (a * b) / 2);
static Val smooth_l1_vjp(Val g, Val x, Val sigma, Val y UNUSED) { return Mul(g, Clip(Mul(x, Square(sigma)), -1, 1)); }
static const ElementFunction smooth_l1 = {&smooth_l1_loops, .binary_vjp = {smooth_l1_vjp}};
static const Op op_smooth_l1 = {"smooth_l1", "_npx_smooth_l1", ON_ONE_ARRAY(&smooth_l1), .attrs = &smooth_l1_attrs,
                                .doc = "(sigma x)^2 / 2 where |x| < 1 / sigma^2, and |x| - 1 / (2 sigma^2) elsewhere."};

Val Relu(Val x) { return APPLY(&op_relu, NULL, x); }
Val Sigmoid(Val x) { return APPLY(&op_sigmoid, NULL, x); }
Val Softplus(Val x) { return APPLY(&op_softplus, NULL, x); }

OPERATORS(activation, &op_relu, &op_relu_grad, &op_sigmoid, &op_softplus, &op_softsign, &op_activation,
          &op_hard_sigmoid, &op_smooth_l1);
