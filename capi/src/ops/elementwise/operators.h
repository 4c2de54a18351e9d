/* The elementwise primitives that the table of NumPy's functions names. Bodies and rules use the builders instead. */
#pragma once

#include "dispatch/intrinsics.h"

extern const Op op_negative, op_add, op_sub, op_mul, op_div, op_add_scalar, op_sub_scalar, op_rsub_scalar,
    op_mul_scalar, op_rdiv_scalar;
extern const Op op_square, op_reciprocal, op_sqrt, op_cbrt, op_broadcast_power, op_power_scalar, op_rpower_scalar,
    op_broadcast_hypot;
extern const Op op_exp, op_expm1, op_log, op_log1p, op_log2, op_log10, op_logaddexp;
extern const Op op_sin, op_cos, op_tan, op_arcsin, op_arccos, op_arctan, op_arctan2, op_degrees, op_radians;
extern const Op op_sinh, op_cosh, op_tanh, op_arcsinh, op_arccosh, op_arctanh;
extern const Op op_abs, op_sign, op_signum, op_floor, op_ceil, op_trunc, op_rint, op_round_to_even;
extern const Op op_mod_scalar, op_rmod_scalar, op_remainder, op_fmod, op_floor_divide;
extern const Op op_broadcast_maximum, op_maximum_scalar, op_broadcast_minimum, op_minimum_scalar;
extern const Op op_relu, op_sigmoid;
extern const Op op_copysign, op_ldexp, op_nextafter, op_next_half;
extern const Op op_bitwise_and, op_bitwise_or, op_bitwise_xor, op_left_shift, op_right_shift, op_gcd;

/* Predicates whose result is bool: on two arrays that broadcast, and on an array and a scalar. */
#define DECLARE_PREDICATE(name) extern const Op op_is_##name, op_is_##name##_scalar
DECLARE_PREDICATE(equal);
DECLARE_PREDICATE(not_equal);
DECLARE_PREDICATE(greater);
DECLARE_PREDICATE(greater_equal);
DECLARE_PREDICATE(lesser);
DECLARE_PREDICATE(lesser_equal);
DECLARE_PREDICATE(logical_and);
DECLARE_PREDICATE(logical_or);
DECLARE_PREDICATE(logical_xor);
