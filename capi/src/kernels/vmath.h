/* Maths functions for float and double that have no branches or calls, so that a plain loop over them vectorises.
 *
 * The first argument's type picks the precision. NaN, infinities, signed zeros and subnormal numbers behave as in
 * <math.h>; errno and the exception flags mean nothing. Largest errors, in ulp, with or without fused multiply-add:
 *
 *   1    cbrt
 *   1.5  exp, log, hypot
 *   2    log1p, sinh, cosh, acos, pow
 *   3    expm1, log2, log10, tanh, sigmoid, softplus, sin, cos, asin, atan, asinh, acosh, atanh, erf
 *   5    tan, erfc */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/compiler.h"
#include "base/constants.h"
#include "kernels/math/coefficients.h"

/* The files in math/ are written once, over `Real`, and included once per type. T(name) is name_32 or name_64. */
#define Real float
#define Bits uint32_t
#define T(name) name##_32
#define LIBM(name) name##f
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#include "kernels/math/instance.h"

#define Real double
#define Bits uint64_t
#define T(name) name##_64
#define LIBM(name) name
#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#include "kernels/math/instance.h"

#define VMATH_FOR(x, name) _Generic((x), float : name##_32, double : name##_64)
#define LIBM_FOR(x, name) _Generic((x), float : name##f, double : (name))

/* Single instructions, where the processor has them. */
#define v_abs(x) LIBM_FOR(x, fabs)(x)
#define v_copysign(x, sign) LIBM_FOR(x, copysign)(x, sign)
#define v_sqrt(x) LIBM_FOR(x, sqrt)(x)

/* Exact. v_round takes halves away from zero. */
#define v_sign(x) VMATH_FOR(x, sign)(x)
#define v_floor(x) VMATH_FOR(x, floor)(x)
#define v_ceil(x) (-v_floor(-(x)))
#define v_trunc(x) VMATH_FOR(x, trunc)(x)
#define v_round(x) VMATH_FOR(x, round)(x)
#define v_round_halves_down(x) VMATH_FOR(x, round_halves_down)(x)

#define v_exp(x) VMATH_FOR(x, exp)(x)
#define v_expm1(x) VMATH_FOR(x, expm1)(x)
#define v_decay_minus_one(x) VMATH_FOR(x, decay_minus_one)(x) /* expm1(-|x|) */
#define v_sigmoid(x) VMATH_FOR(x, sigmoid)(x)
#define v_log(x) VMATH_FOR(x, log)(x)
#define v_log1p(x) VMATH_FOR(x, log1p)(x)
#define v_log2(x) VMATH_FOR(x, log2)(x)
#define v_log10(x) VMATH_FOR(x, log10)(x)
#define v_softplus(x) VMATH_FOR(x, softplus)(x)

#define v_sinh(x) VMATH_FOR(x, sinh)(x)
#define v_cosh(x) VMATH_FOR(x, cosh)(x)
#define v_tanh(x) VMATH_FOR(x, tanh)(x)
#define v_asinh(x) VMATH_FOR(x, asinh)(x)
#define v_acosh(x) VMATH_FOR(x, acosh)(x)
#define v_atanh(x) VMATH_FOR(x, atanh)(x)

/* These three need |x| <= TRIG_LIMIT, or NaN. */
#define v_sin(x) VMATH_FOR(x, sin)(x)
#define v_cos(x) VMATH_FOR(x, cos)(x)
#define v_tan(x) VMATH_FOR(x, tan)(x)
#define v_asin(x) VMATH_FOR(x, asin)(x)
#define v_acos(x) VMATH_FOR(x, acos)(x)
#define v_atan(x) VMATH_FOR(x, atan)(x)

#define v_erf(x) VMATH_FOR(x, erf)(x)
#define v_normal_cdf(x) VMATH_FOR(x, normal_cdf)(x)

#define v_cbrt(x) VMATH_FOR(x, cbrt)(x)
#define v_hypot(a, b) VMATH_FOR(a, hypot)(a, b)
#define v_pow(base, exponent) VMATH_FOR(base, pow)(base, exponent)
