#include "ops/elementwise/power.h"

#include "dispatch/registry.h"
#include "fuse/elementwise.h"
#include "kernels/branching_loops.h"
#include "kernels/vmath.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/operators.h"

EXACT_UNARY_LOOPS(square_loops, (x * x), ((uint64_t)x * (uint64_t)x));
static Val square_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Add(x, x)); }
const Op op_square = {"square", "_sparse_square", UNARY(square_loops, square_vjp), .doc = "x times x."};

UNARY_LOOPS(one_minus_square_loops, COST_ARITHMETIC, (1 - x) * (1 + x));
static Val one_minus_square_vjp(Val g, Val x, Val y UNUSED) { return Mul(g, Mul(x, Like(x, -2))); }
static const Op op_one_minus_square = {"_one_minus_square", UNARY(one_minus_square_loops, one_minus_square_vjp),
                                       .doc = "1 - x^2, accurate near 1 and -1."};
Val OneMinusSquare(Val x) { return APPLY(&op_one_minus_square, NULL, x); }

UNARY_LOOPS(reciprocal_loops, COST_ARITHMETIC, 1 / x);
static Val reciprocal_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Neg(Square(y))); }
const Op op_reciprocal = {"reciprocal", UNARY(reciprocal_loops, reciprocal_vjp), .doc = "1 / x."};

UNARY_LOOPS(sqrt_loops, COST_ARITHMETIC, v_sqrt(x));
static Val sqrt_vjp(Val g, Val x UNUSED, Val y) { return Div(g, Add(y, y)); }
const Op op_sqrt = {"sqrt", "_sparse_sqrt", UNARY(sqrt_loops, sqrt_vjp), .doc = "Square root."};

UNARY_LOOPS(rsqrt_loops, COST_POLYNOMIAL, 1 / v_sqrt(x));
static Val rsqrt_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Mul(Square(y), Mul(y, Like(y, -0.5)))); }
static const Op op_rsqrt = {"rsqrt", "_sparse_rsqrt", UNARY(rsqrt_loops, rsqrt_vjp), .doc = "1 / sqrt(x)."};

UNARY_LOOPS(cbrt_loops, COST_POLYNOMIAL, v_cbrt(x));
static Val cbrt_vjp(Val g, Val x UNUSED, Val y) { return Div(g, Mul(Square(y), Like(y, 3))); }
const Op op_cbrt = {"cbrt", "_sparse_cbrt", UNARY(cbrt_loops, cbrt_vjp), .doc = "Cube root."};

UNARY_LOOPS(rcbrt_loops, COST_POLYNOMIAL, 1 / v_cbrt(x));
static Val rcbrt_vjp(Val g, Val x UNUSED, Val y) { return Mul(g, Div(Square(Square(y)), Like(y, -3))); }
static const Op op_rcbrt = {"rcbrt", UNARY(rcbrt_loops, rcbrt_vjp), .doc = "1 / cbrt(x)."};

/* ---- power ---- */

BINARY_LOOPS(any_power_loops, COST_POLYNOMIAL, v_pow(a, b));
UNARY_LOOPS(zeroth_power_loops, COST_ARITHMETIC, ((void)x, 1));
UNARY_LOOPS(third_power_loops, COST_ARITHMETIC, (x * x * x));
UNARY_LOOPS(fourth_power_loops, COST_ARITHMETIC, (x * x) * (x * x));
UNARY_LOOPS(inverse_square_loops, COST_ARITHMETIC, 1 / x / x);

/* Unlike the square root, a power of 1/2 is positive at -0 and at minus infinity. */
#define HALF_POWER(x) ((x) == -(real)INFINITY ? (real)INFINITY : v_abs(v_sqrt(x)))
UNARY_LOOPS(half_power_loops, COST_ARITHMETIC, HALF_POWER(x));
UNARY_LOOPS(inverse_half_power_loops, COST_POLYNOMIAL, 1 / HALF_POWER(x));

static const ElementLoops *loops_for_exponent(double exponent) {
  if (exponent == 2) return &square_loops;
  if (exponent == 1) return identity_loops;
  if (exponent == 0) return &zeroth_power_loops;
  if (exponent == 3) return &third_power_loops;
  if (exponent == 4) return &fourth_power_loops;
  if (exponent == -1) return &reciprocal_loops;
  if (exponent == -2) return &inverse_square_loops;
  if (2 * exponent == 1) return &half_power_loops;
  if (2 * exponent == -1) return &inverse_half_power_loops;
  return &any_power_loops;
}

/* A scalar exponent arrives as a block of copies, in a fused rule too, so that is where common ones are recognised. */
static ElementLoop power_loop(size_t n, const void *exponents, DType dtype) {
  size_t bytes = dtype_bytes(dtype);
  bool all_equal = n > 0 && memcmp(exponents, (const char *)exponents + bytes, (n - 1) * bytes) == 0;
  if (!all_equal) return choose_loop(&any_power_loops, dtype);
  return choose_loop(loops_for_exponent(dtype == FLOAT32 ? *(const float *)exponents : *(const double *)exponents),
                     dtype);
}

static void power_loops_32(size_t n, void *out, const void *first, const void *second, const void *third) {
  power_loop(n, second, FLOAT32)(n, out, first, second, third);
}

static void power_loops_64(size_t n, void *out, const void *first, const void *second, const void *third) {
  power_loop(n, second, FLOAT64)(n, out, first, second, third);
}

/* Wraps round like any integer product. A fraction is cut to 0, and so is the pole at a base of 0. */
static uint64_t integer_power(int64_t base, int64_t exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  uint64_t result = 1, factor = (uint64_t)base;
  for (uint64_t bits = (uint64_t)exponent; bits; bits >>= 1, factor *= factor)
    if (bits & 1) result *= factor;
  return result;
}

SCALAR_LOOP(integer_power_loop, int64_t, BINARY_OPERANDS, integer_power(a, b))
SHARED_LOOPS_TABLE(power_loops, 2, COST_POLYNOMIAL, integer_power_loop);

/* At 0^0 the exponent stays 0, which makes the slope 0 * 1 instead of 0 * infinity. */
static Val power_base_vjp(Val g, Val a, Val b, Val y UNUSED) { return Mul(g, Mul(b, Power(a, Sub(b, Or(a, b))))); }

/* 0^b is flat for b >= 0, so there the logarithm is taken of 1. */
static Val power_exponent_vjp(Val g, Val a, Val b, Val y) {
  Val is_flat = And(Not(a), GreaterEqual(b, Like(b, 0)));
  return Mul(g, Mul(y, Log(Add(a, is_flat))));
}

static const ElementFunction power = {&power_loops, .binary_vjp = {power_base_vjp, power_exponent_vjp}};
static const Op op_power = {"_power", "_Power", SAME_SHAPES(&power), .doc = "lhs to the power rhs."};
const Op op_broadcast_power = {"broadcast_power", BROADCASTING(&power),
                               .doc = "lhs to the power rhs, with broadcasting."};
const Op op_power_scalar = {"_power_scalar", "_PowerScalar", WITH_SCALAR(&power), .doc = "data to the power scalar."};
const Op op_rpower_scalar = {"_rpower_scalar", "_RPowerScalar", WITH_SCALAR_FIRST(&power),
                             .doc = "scalar to the power data."};

/* ---- hypot ---- */

BINARY_LOOPS(hypot_loops, COST_POLYNOMIAL, v_hypot(a, b));

/* Where both sides are 0 this divides by 1, so that the gradient is 0 and not NaN. */
static Val hypot_side_vjp(Val g, Val side, Val y) { return Mul(g, Div(side, Add(y, Not(y)))); }
static Val hypot_lhs_vjp(Val g, Val a, Val b UNUSED, Val y) { return hypot_side_vjp(g, a, y); }
static Val hypot_rhs_vjp(Val g, Val a UNUSED, Val b, Val y) { return hypot_side_vjp(g, b, y); }

static const ElementFunction hypotenuse = {&hypot_loops, .binary_vjp = {hypot_lhs_vjp, hypot_rhs_vjp}};
static const Op op_hypot = {"_hypot", "_Hypot", SAME_SHAPES(&hypotenuse),
                            .doc = "sqrt(lhs^2 + rhs^2), without overflow."};
const Op op_broadcast_hypot = {"broadcast_hypot", BROADCASTING(&hypotenuse),
                               .doc = "sqrt(lhs^2 + rhs^2), without overflow, with broadcasting."};
static const Op op_hypot_scalar = {"_hypot_scalar", "_HypotScalar,_npi_hypot_scalar", WITH_SCALAR(&hypotenuse),
                                   .doc = "sqrt(data^2 + scalar^2), without overflow."};

Val Square(Val x) { return APPLY(&op_square, NULL, x); }
Val Sqrt(Val x) { return APPLY(&op_sqrt, NULL, x); }
Val Rsqrt(Val x) { return APPLY(&op_rsqrt, NULL, x); }
Val Reciprocal(Val x) { return APPLY(&op_reciprocal, NULL, x); }
Val Power(Val base, Val exponent) { return APPLY(&op_broadcast_power, NULL, base, exponent); }
Val Hypot(Val a, Val b) { return APPLY(&op_broadcast_hypot, NULL, a, b); }

OPERATORS(power, &op_square, &op_one_minus_square, &op_reciprocal, &op_sqrt, &op_rsqrt, &op_cbrt, &op_rcbrt, &op_power,
          &op_broadcast_power, &op_power_scalar, &op_rpower_scalar, &op_hypot, &op_broadcast_hypot, &op_hypot_scalar);
