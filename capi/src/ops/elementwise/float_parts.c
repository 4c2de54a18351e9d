/* Operators on the parts of a float: its sign, its exponent and its last digit. */
#include <float.h>

#include "base/constants.h"
#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/branching_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"

BINARY_LOOPS(copysign_loops, COST_ARITHMETIC, v_copysign(a, b));
static Val copysign_vjp(Val g, Val a, Val b, Val y UNUSED) {
  return Mul(g, Mul(Sign(a), APPLY(&op_copysign, NULL, Like(b, 1), b)));
}
static const ElementFunction with_sign = {&copysign_loops, .binary_vjp = {copysign_vjp}};
const Op op_copysign = {"_copysign", BROADCASTING(&with_sign), .doc = "The size of lhs, with the sign of rhs."};

/* 2^exponent alone may overflow where the product does not. */
static double scale_by_two(double x, double exponent) {
  double limited = fmin(fmax(exponent, -4 * DBL_MAX_EXP), 4 * DBL_MAX_EXP), whole = trunc(limited);
  return isnan(exponent) ? exponent : ldexp(x * exp2(limited - whole), (int)whole);
}

SCALAR_LOOPS(ldexp_loops, BINARY, 2, scale_by_two(a, b));
static Val ldexp_lhs_vjp(Val g, Val a UNUSED, Val b, Val y UNUSED) { return APPLY(&op_ldexp, NULL, g, b); }
static Val ldexp_rhs_vjp(Val g, Val a UNUSED, Val b UNUSED, Val y) { return Mul(g, Mul(y, Like(y, M_LN2))); }
static const ElementFunction scaling = {&ldexp_loops, .binary_vjp = {ldexp_lhs_vjp, ldexp_rhs_vjp}};
const Op op_ldexp = {"_ldexp", BROADCASTING(&scaling), .doc = "lhs times 2 to the power rhs."};

SCALAR_LOOPS(nextafter_loops, BINARY, 2, LIBM_FOR(a, nextafter)(a, b));
static const ElementFunction next_float = {&nextafter_loops, .binary_vjp = {passed_on}};
const Op op_nextafter = {"_nextafter", BROADCASTING(&next_float),
                         .doc = "The float32 or float64 next to lhs, on the side of rhs."};

/* float16 is computed in float32, whose next number would round back to `from`. A step of 2^-12 of the size stays
 * within one float16 gap, and lands in the binade that the gap belongs to. */
static double next_half(double from, double to) {
  enum { FRACTION_BITS = 10, LEAST_EXPONENT = -14, BEYOND_LARGEST = 1 << 16 };
  if (from == to || isnan(from) || isnan(to)) return from == to ? to : from + to;
  double x = isinf(from) ? copysign(BEYOND_LARGEST, from) : from, side = to > from ? 1 : -1;
  int exponent = x == 0 ? LEAST_EXPONENT : MAX(ilogb(x + side * ldexp(fabs(x), -FRACTION_BITS - 2)), LEAST_EXPONENT);
  double next = x + ldexp(side, exponent - FRACTION_BITS);
  return next == 0 ? copysign(0, from) : next;
}

SCALAR_LOOPS(next_half_loops, BINARY, 2, next_half(a, b));
static const ElementFunction next_half_function = {&next_half_loops, .binary_vjp = {passed_on}};
const Op op_next_half = {"_next_half", BROADCASTING(&next_half_function),
                         .doc = "The float16 next to lhs, on the side of rhs."};

OPERATORS(float_parts, &op_copysign, &op_ldexp, &op_nextafter, &op_next_half);
