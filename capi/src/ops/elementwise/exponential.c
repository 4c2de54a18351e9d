#include "ops/elementwise/exponential.h"

#include "base/constants.h"
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/vmath.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"

UNARY_LOOPS(exp_loops, COST_POLYNOMIAL, v_exp(x));
static Val exp_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, y); }
const Op op_exp = {"exp", "_sparse_exp", UNARY(exp_loops, exp_vjp), .doc = "e to the power x."};

UNARY_LOOPS(expm1_loops, COST_POLYNOMIAL, v_expm1(x));
/* y + 1 would cancel for negative x. */
static Val expm1_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Exp(x)); }
const Op op_expm1 = {"expm1", "_sparse_expm1", UNARY(expm1_loops, expm1_vjp), .doc = "exp(x) - 1, accurate near zero."};

UNARY_LOOPS(log_loops, COST_POLYNOMIAL, v_log(x));
static Val log_vjp(Val g, Val x, Val y UNUSED) { return Div(g, x); }
const Op op_log = {"log", "_sparse_log", UNARY(log_loops, log_vjp), .doc = "Natural logarithm."};

UNARY_LOOPS(log1p_loops, COST_POLYNOMIAL, v_log1p(x));
static Val log1p_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Add(x, Like(x, 1))); }
const Op op_log1p = {"log1p", "_sparse_log1p", UNARY(log1p_loops, log1p_vjp), .doc = "log(1 + x), accurate near zero."};

UNARY_LOOPS(log2_loops, COST_POLYNOMIAL, v_log2(x));
static Val log2_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Mul(x, Like(x, M_LN2))); }
const Op op_log2 = {"log2", "_sparse_log2", UNARY(log2_loops, log2_vjp), .doc = "Logarithm to base 2."};

UNARY_LOOPS(log10_loops, COST_POLYNOMIAL, v_log10(x));
static Val log10_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Mul(x, Like(x, M_LN10))); }
const Op op_log10 = {"log10", "_sparse_log10", UNARY(log10_loops, log10_vjp), .doc = "Logarithm to base 10."};

/* Equal operands are a case of their own, because the difference of two infinities is NaN. */
BINARY_LOOPS(logaddexp_loops, 2 * COST_POLYNOMIAL, a == b ? a + (real)M_LN2 : MAX(a, b) + v_softplus(-v_abs(a - b)));
static Val logaddexp_lhs_vjp(Val g, Val a, Val b, Val y UNUSED) {
  Val same_infinity = And(Equal(a, b), Equal(Abs(a), Like(a, INFINITY)));
  return Mul(g, Sigmoid(Mask(Not(same_infinity), Sub(a, b))));
}
static Val logaddexp_rhs_vjp(Val g, Val a, Val b, Val y) { return logaddexp_lhs_vjp(g, b, a, y); }
static const ElementFunction logaddexp = {&logaddexp_loops, .binary_vjp = {logaddexp_lhs_vjp, logaddexp_rhs_vjp}};
const Op op_logaddexp = {"_logaddexp", BROADCASTING(&logaddexp), .doc = "log(exp(lhs) + exp(rhs)), without overflow."};

Val Exp(Val x) { return APPLY(&op_exp, NULL, x); }
Val Log(Val x) { return APPLY(&op_log, NULL, x); }

OPERATORS(exponential, &op_exp, &op_expm1, &op_log, &op_log1p, &op_log2, &op_log10, &op_logaddexp);
