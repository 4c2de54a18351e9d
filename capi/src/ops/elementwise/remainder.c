#include "ops/elementwise/remainder.h"

#include <float.h>

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/branching_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"

/* ---- mod ---- */

/* Below this, a quotient times either half of the divisor is exact. */
enum { SHORT_QUOTIENT = 1 << 24 };

ALWAYS_INLINE bool needs_long_division(double a, double b) {
  return (fabs(a) > fabs(b) * SHORT_QUOTIENT) | (fabs(a) + fabs(b) > DBL_MAX / 2);
}

/* fmod(), exactly, unless needs_long_division(). */
ALWAYS_INLINE double short_fmod(double a, double b) {
  double dividend = fabs(a), divisor = fabs(b), head = leading_64(divisor, DBL_MANT_DIG / 2);
  double quotient = nearest_whole_64(dividend / divisor);
  double rest = (dividend - quotient * head) - quotient * (divisor - head);
  return copysign(dividend < divisor ? dividend : rest + (rest < 0 ? divisor : 0), a);
}

ALWAYS_INLINE double with_divisor_sign(double rest, double b) {
  double moved = rest * copysign(1, b) < 0 ? rest + b : rest;
  return b == 0 ? 0 : copysign(moved, b);
}

static int64_t integer_mod(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return 0; /* INT64_MIN % -1 traps too */
  int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

SCALAR_LOOP(integer_mod_loop, int64_t, BINARY_OPERANDS, integer_mod(a, b))
GUARDED_LOOPS(mod_loops, BINARY, 2, needs_long_division(a, b), with_divisor_sign(short_fmod(a, b), b),
              with_divisor_sign(fmod(a, b), b), integer_mod_loop);

static Val mod_divisor_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mul(g, Neg(Floor(Div(a, b)))); }

#define MOD_DOC(dividend, divisor) \
  "The remainder of " dividend " / " divisor ", with the divisor's sign; 0 if the divisor is 0."
static const ElementFunction mod = {&mod_loops, .binary_vjp = {passed_on, mod_divisor_vjp}};
static const Op op_mod = {"_mod", "_Mod", SAME_SHAPES(&mod), .doc = MOD_DOC("lhs", "rhs")};
static const Op op_broadcast_mod = {"broadcast_mod", BROADCASTING(&mod), .doc = MOD_DOC("lhs", "rhs") " Broadcasts."};
const Op op_mod_scalar = {"_mod_scalar", "_ModScalar", WITH_SCALAR(&mod), .doc = MOD_DOC("data", "scalar")};
const Op op_rmod_scalar = {"_rmod_scalar", "_RModScalar", WITH_SCALAR_FIRST(&mod), .doc = MOD_DOC("scalar", "data")};

/* ---- division as in NumPy ---- */

GUARDED_LOOPS(remainder_loops, BINARY, 2, needs_long_division(a, b) | (b == 0), with_divisor_sign(short_fmod(a, b), b),
              b == 0 ? NAN : with_divisor_sign(fmod(a, b), b), integer_mod_loop);
static const ElementFunction floored_rest = {&remainder_loops, .binary_vjp = {passed_on, mod_divisor_vjp}};
const Op op_remainder = {"_remainder", BROADCASTING(&floored_rest),
                         .doc = "The remainder of lhs / rhs, with the divisor's sign. For floats, NaN if that is 0."};

#define DIVISION_LOOPS(name, floats, integers)                    \
  SCALAR_LOOP(name##_32, float, BINARY_OPERANDS, floats)          \
  SCALAR_LOOP(name##_64, double, BINARY_OPERANDS, floats)         \
  SCALAR_LOOP(name##_integer, int64_t, BINARY_OPERANDS, integers) \
  SHARED_LOOPS_TABLE(name, 2, COST_LIBM, name##_integer)

DIVISION_LOOPS(fmod_loops, fmod(a, b), b == 0 || b == -1 ? 0 : a % b);
static Val fmod_divisor_vjp(Val g, Val a, Val b, Val y UNUSED) {
  return Mul(g, Neg(APPLY(&op_trunc, NULL, Div(a, b))));
}
static const ElementFunction truncated_rest = {&fmod_loops, .binary_vjp = {passed_on, fmod_divisor_vjp}};
const Op op_fmod = {"_fmod", BROADCASTING(&truncated_rest), .doc = "The remainder of lhs / rhs, with the sign of lhs."};

/* floor(a / b) would be one too large where the quotient rounds up to a whole number, as 1 / 0.1 does. */
static double floored_quotient(double a, double b) {
  double rest = fmod(a, b), whole = rint((a - rest) / b) - (rest != 0 && (rest < 0) != (b < 0));
  return b == 0 ? a / b : whole == 0 ? copysign(0, a / b) : whole;
}

static int64_t floored_integer_quotient(int64_t a, int64_t b) {
  if (b == 0 || b == -1) return b == 0 ? 0 : (int64_t)(0 - (uint64_t)a);
  return a / b - (a % b != 0 && (a < 0) != (b < 0));
}

DIVISION_LOOPS(floor_divide_loops, floored_quotient(a, b), floored_integer_quotient(a, b));
static const ElementFunction floored_division = {.loops = &floor_divide_loops};
const Op op_floor_divide = {"_floor_divide", BROADCASTING(&floored_division),
                            .doc = "lhs / rhs, rounded down. For integers, 0 if rhs is 0."};
static const Op op_floor_divide_scalar = {"_floor_divide_scalar", WITH_SCALAR(&floored_division),
                                          .doc = "data / scalar, rounded down."};
static const Op op_rfloor_divide_scalar = {"_rfloor_divide_scalar", WITH_SCALAR_FIRST(&floored_division),
                                           .doc = "scalar / data, rounded down."};

Val Mod(Val a, Val b) { return APPLY(&op_broadcast_mod, NULL, a, b); }

OPERATORS(remainder, &op_mod, &op_broadcast_mod, &op_mod_scalar, &op_rmod_scalar, &op_remainder, &op_fmod,
          &op_floor_divide, &op_floor_divide_scalar, &op_rfloor_divide_scalar);
