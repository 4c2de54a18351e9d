#include "ops/elementwise/hyperbolic.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"

UNARY_LOOPS(sinh_loops, COST_POLYNOMIAL, v_sinh(x));
static Val sinh_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, APPLY(&op_cosh, NULL, x)); }
const Op op_sinh = {"sinh", "_sparse_sinh", UNARY(sinh_loops, sinh_vjp), .doc = "Hyperbolic sine."};

UNARY_LOOPS(cosh_loops, COST_POLYNOMIAL, v_cosh(x));
static Val cosh_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, APPLY(&op_sinh, NULL, x)); }
const Op op_cosh = {"cosh", "_sparse_cosh", UNARY(cosh_loops, cosh_vjp), .doc = "Hyperbolic cosine."};

UNARY_LOOPS(tanh_loops, COST_POLYNOMIAL, v_tanh(x));
static Val tanh_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, OneMinusSquare(y)); }
const Op op_tanh = {"tanh", "_sparse_tanh", UNARY(tanh_loops, tanh_vjp), .doc = "Hyperbolic tangent."};

UNARY_LOOPS(arcsinh_loops, COST_POLYNOMIAL, v_asinh(x));
static Val arcsinh_vjp(Val g, Val x, Val y UNUSED) { return Div(g, Hypot(x, Like(x, 1))); }
const Op op_arcsinh = {"arcsinh", "_sparse_arcsinh", UNARY(arcsinh_loops, arcsinh_vjp),
                       .doc = "Inverse hyperbolic sine."};

UNARY_LOOPS(arccosh_loops, COST_POLYNOMIAL, v_acosh(x));
/* Two roots, because x^2 may overflow. */
static Val arccosh_vjp(Val g, Val x, Val y UNUSED) {
  Val one = Like(x, 1);
  return Div(g, Mul(Sqrt(Sub(x, one)), Sqrt(Add(x, one))));
}
const Op op_arccosh = {"arccosh", "_sparse_arccosh", UNARY(arccosh_loops, arccosh_vjp),
                       .doc = "Inverse hyperbolic cosine."};

UNARY_LOOPS(arctanh_loops, COST_POLYNOMIAL, v_atanh(x));
static Val arctanh_vjp(Val g, Val x, Val y UNUSED) { return Div(g, OneMinusSquare(x)); }
const Op op_arctanh = {"arctanh", "_sparse_arctanh", UNARY(arctanh_loops, arctanh_vjp),
                       .doc = "Inverse hyperbolic tangent."};

Val Tanh(Val x) { return APPLY(&op_tanh, NULL, x); }

OPERATORS(hyperbolic, &op_sinh, &op_cosh, &op_tanh, &op_arcsinh, &op_arccosh, &op_arctanh);
