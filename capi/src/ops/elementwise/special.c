#include "ops/elementwise/special.h"

#include "base/constants.h"
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/special_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/power.h"

UNARY_LOOPS(erf_loops, COST_POLYNOMIAL, v_erf(x));
static Val erf_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Mul(Exp(Neg(Square(x))), Like(x, M_2_SQRTPI))); }
static const Op op_erf = {"erf", "_npx_erf", UNARY(erf_loops, erf_vjp), .doc = "The error function."};

static Val erfinv_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Div(Exp(Square(y)), Like(y, M_2_SQRTPI))); }
static const Op op_erfinv = {"erfinv", "_npx_erfinv", UNARY(erfinv_loops, erfinv_vjp),
                             .doc = "The inverse of the error function."};

UNARY_LOOPS(normal_cdf_loops, COST_POLYNOMIAL, v_normal_cdf(x));
static Val normal_cdf_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, NormalPdf(x)); }
static const Op op_normal_cdf = {"_normal_cdf", UNARY(normal_cdf_loops, normal_cdf_vjp),
                                 .doc = "The standard normal distribution function."};

UNARY_LOOPS(normal_pdf_loops, COST_POLYNOMIAL, v_exp(-(x *x) / 2) * (real)(M_2_SQRTPI * M_SQRT1_2 / 2));
static Val normal_pdf_vjp(Val g, Val x, Val y) { return Mul(g, Neg(Mul(x, y))); }
static const Op op_normal_pdf = {"_normal_pdf", UNARY(normal_pdf_loops, normal_pdf_vjp),
                                 .doc = "The standard normal density."};

static const Op op_polygamma;
static Val Polygamma(Val x, Val order) { return APPLY(&op_polygamma, NULL, x, order); }

static Val polygamma_vjp(Val g, Val x, Val order, Val y UNUSED) {
  return Mul(g, Polygamma(x, Add(order, Like(order, 1))));
}
static const ElementFunction polygamma_function = {&polygamma_loops, .binary_vjp = {polygamma_vjp}};
static const Op op_polygamma = {"_polygamma", BROADCASTING(&polygamma_function),
                                .doc = "The derivative of gammaln at lhs, of order rhs + 1."};

static Val gammaln_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Polygamma(x, Like(x, 0))); }
static const Op op_gammaln = {"gammaln", "_npx_gammaln,_sparse_gammaln", UNARY(gammaln_loops, gammaln_vjp),
                              .doc = "The logarithm of the gamma function's absolute value."};

static Val gamma_vjp(Val g, Val x, Val y) { return gammaln_vjp(Mul(g, y), x, y); }
static const Op op_gamma = {"gamma", "_npx_gamma,_sparse_gamma", UNARY(gamma_loops, gamma_vjp),
                            .doc = "The gamma function."};

Val Gammaln(Val x) { return APPLY(&op_gammaln, NULL, x); }
Val NormalCdf(Val x) { return APPLY(&op_normal_cdf, NULL, x); }
Val NormalPdf(Val x) { return APPLY(&op_normal_pdf, NULL, x); }

OPERATORS(special, &op_erf, &op_erfinv, &op_normal_cdf, &op_normal_pdf, &op_polygamma, &op_gammaln, &op_gamma);
