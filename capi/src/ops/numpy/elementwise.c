/* NumPy's ufuncs. Most are one classic operator on promoted operands, and the others are short formulas. */
#include <math.h>

#include "base/constants.h"
#include "fuse/elementwise.h"
#include "kernels/convert.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/remainder.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/checks.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

typedef struct {
  NumpyOp base;
  const Op *primitive;          /* or NULL, if there is a formula */
  Val (*formula)(const Val *x); /* of the operands */
  const Op *with_number;        /* optional: takes the number as a parameter, which spares it an array */
  bool number_first;
} Ufunc;

static bool is_integer_power(const Call *c) {
  return ((const Ufunc *)c->op)->primitive == &op_broadcast_power && !dtype_is_float(dtype_of(c->in[0])) &&
         rules_of(c) == NUMPY_RULES;
}

/* NumPy refuses a negative power of an integer, such as 2 ** -1, where the classic operator gives 0. */
static Val integer_power(Val base, Val exponent) {
  Val is_whole = Required(GreaterEqual(exponent, Like(exponent, 0)),
                          "expected powers of 0 or more for integers; cast the base to a float type first");
  return Power(base, Mask(is_whole, exponent));
}

static Val on_arrays(const Call *c, const Val *operands, int count) {
  const Ufunc *f = (const Ufunc *)c->op;
  if (!f->primitive) return f->formula(operands);
  if (is_integer_power(c)) return integer_power(operands[0], operands[1]);
  apply_into(c->scope, f->primitive, NULL, operands, count, c->into, c->out);
  return c->out[0];
}

static Val ufunc(const Call *c) { return on_arrays(c, c->in, c->num_in); }

/* The classic operators keep a number in float32 beside float16 arrays; NumPy rounds it to float16 first. */
static double rounded_to_half(double number) {
  uint16_t half;
  write_element(&half, FLOAT16, 0, number);
  return read_element(&half, FLOAT16, 0);
}

static Val ufunc_with_number(const Call *c) {
  const Ufunc *f = (const Ufunc *)c->op;
  ScalarAttrs number = ((const NumberAttrs *)c->attrs)->value;
  Val x = c->in[0];
  if (dtype_of(x) == FLOAT16 && rules_of(c) == NUMPY_RULES) number.scalar = rounded_to_half(number.scalar);
  if (f->with_number && !is_integer_power(c)) {
    apply_into(c->scope, f->with_number, &number, &x, 1, c->into, c->out);
    return c->out[0];
  }
  Val other = number_array(c->scope, &number, dtype_of(x));
  return on_arrays(c, f->number_first ? (Val[]){other, x} : (Val[]){x, other}, 2);
}

/* ---- formulas ---- */

static Val is(const Op *relation, Val x, double number) { return APPLY(relation, &(ScalarAttrs){.scalar = number}, x); }

/* No integer is infinite, and infinity cannot be written in its dtype. */
static Val compare_with_infinity(const Op *relation, Val x, double infinity) {
  if (dtype_is_float(dtype_of(x))) return is(relation, x, infinity);
  return literal(x.scope, shape_of(x), BOOL, relation == &op_is_lesser_scalar);
}

static Val unchanged(const Val *x) { return x[0]; }
static Val logical_not(const Val *x) { return is(&op_is_equal_scalar, x[0], 0); }
static Val invert(const Val *x) { return dtype_of(x[0]) == BOOL ? logical_not(x) : Sub(Like(x[0], -1), x[0]); }
static Val is_nan(const Val *x) { return APPLY(&op_is_not_equal, NULL, x[0], x[0]); }
static Val is_inf(const Val *x) { return compare_with_infinity(&op_is_equal_scalar, Abs(x[0]), INFINITY); }
static Val is_posinf(const Val *x) { return compare_with_infinity(&op_is_equal_scalar, x[0], INFINITY); }
static Val is_neginf(const Val *x) { return compare_with_infinity(&op_is_equal_scalar, x[0], -INFINITY); }
static Val is_finite(const Val *x) { return compare_with_infinity(&op_is_lesser_scalar, Abs(x[0]), INFINITY); }
static Val sign_bit(const Val *x) {
  return is(&op_is_lesser_scalar, APPLY(&op_copysign, NULL, Like(x[0], 1), x[0]), 0);
}
static Val scaled_by_two(const Val *x) { return APPLY(&op_ldexp, NULL, x[0], Cast(x[1], dtype_of(x[0]))); }

/* On masks these are predicates, which a fused program computes without leaving floats. */
static Val on_bits(const Val *x, const Op *logical, const Op *bitwise) {
  return apply_to(dtype_of(x[0]) == BOOL ? logical : bitwise, NULL, x, 2);
}
static Val both(const Val *x) { return on_bits(x, &op_is_logical_and, &op_bitwise_and); }
static Val either(const Val *x) { return on_bits(x, &op_is_logical_or, &op_bitwise_or); }

static Val two_to_the(const Val *x) { return Power(Like(x[0], 2), x[0]); }

static Val larger_number(const Val *x) { return Where(Or(GreaterEqual(x[0], x[1]), NotEqual(x[1], x[1])), x[0], x[1]); }
static Val smaller_number(const Val *x) { return Where(Or(LessEqual(x[0], x[1]), NotEqual(x[1], x[1])), x[0], x[1]); }

static Val heaviside(const Val *x) { return Where(x[0], Maximum(APPLY(&op_signum, NULL, x[0]), Like(x[0], 0)), x[1]); }

/* In float64, so that scaling there and back costs narrower floats no accuracy. */
static Val logaddexp2(const Val *x) {
  Val a = MulScalar(Cast(x[0], FLOAT64), M_LN2), b = MulScalar(Cast(x[1], FLOAT64), M_LN2);
  return MulScalar(APPLY(&op_logaddexp, NULL, a, b), M_LOG2E);
}

static Val next_after(const Val *x) {
  return APPLY(dtype_of(x[0]) == FLOAT16 ? &op_next_half : &op_nextafter, NULL, x[0], x[1]);
}

/* MXNet's remainder of integers passes no gradient back. */
static Val mxnet_mod(const Val *x) {
  return dtype_is_float(dtype_of(x[0])) ? Mod(x[0], x[1]) : StopGradient(Mod(x[0], x[1]));
}

/* Integer division by 0 gives 0, which is also the multiple of 0 and 0. */
static Val least_common_multiple(const Val *x) {
  return Mul(Div(Abs(x[0]), APPLY(&op_gcd, NULL, x[0], x[1])), Abs(x[1]));
}

/* ---- the table ----
 *
 * A row ends with its domain and then its primitive, or FORMULA(...). A function of two operands also comes as
 * `name_scalar`, for a number on the right, and as `rname_scalar`, for one on the left. */

#define FORMULA(function) NULL, .formula = function
#define GIVES_BOOL .base.bool_outputs = AT(0)

#define UFUNC(title, dialect, names, table, function, text, kind, ...)  \
  (&(const Ufunc){.base.op.name = title,                                \
                  .base.rules = dialect,                                \
                  .base.op.doc = text,                                  \
                  NUMPY_FIELDS_IN(.base, names, table, function, kind), \
                  .primitive = __VA_ARGS__}                             \
        .base.op)
#define OF_ONE(prefix, dialect, id, ...) \
  UFUNC(prefix #id, dialect, "x", NULL, ufunc, "NumPy's " #id ".", __VA_ARGS__, .base.op.infer = infer_like_first)
#define OF_TWO(prefix, dialect, id, ...) \
  UFUNC(prefix #id, dialect, "lhs,rhs", NULL, ufunc, "NumPy's " #id ".", __VA_ARGS__)
#define OF_NUMBER(title, dialect, table, id, first, fast, ...)                                            \
  UFUNC(title, dialect, "data", table, ufunc_with_number, "NumPy's " #id ", with a number.", __VA_ARGS__, \
        .with_number = fast, .number_first = first, .base.op.infer = infer_like_first)

#define OUR_UNARY(id, ...) OF_ONE("_numpy_", NUMPY_RULES, id, __VA_ARGS__)
#define MXNET_UNARY(id, ...) OF_ONE("_npi_", MXNET_RULES, id, __VA_ARGS__)
#define TWIN_UNARY(id, ...) OUR_UNARY(id, __VA_ARGS__), MXNET_UNARY(id, __VA_ARGS__)

/* `right` and `left` are the classic operators, if there are any, that take the number on that side. */
#define OUR_BINARY(id, right, left, ...)                                                             \
  OF_TWO("_numpy_", NUMPY_RULES, id, __VA_ARGS__),                                                   \
      OF_NUMBER("_numpy_" #id "_scalar", NUMPY_RULES, &number_attrs, id, false, right, __VA_ARGS__), \
      OF_NUMBER("_numpy_r" #id "_scalar", NUMPY_RULES, &number_attrs, id, true, left, __VA_ARGS__)
#define MXNET_BINARY(id, right, ...)             \
  OF_TWO("_npi_", MXNET_RULES, id, __VA_ARGS__), \
      OF_NUMBER("_npi_" #id "_scalar", MXNET_RULES, &mxnet_number_attrs, id, false, right, __VA_ARGS__)
#define MXNET_REVERSED(id, left, ...) \
  OF_NUMBER("_npi_r" #id "_scalar", MXNET_RULES, &mxnet_number_attrs, id, true, left, __VA_ARGS__)
/* MXNet has the form with the number on the left only where its frontend cannot swap the operands. */
#define TWIN_BINARY(id, right, left, ...) OUR_BINARY(id, right, left, __VA_ARGS__), MXNET_BINARY(id, right, __VA_ARGS__)
#define TWIN_ORDERED(id, right, left, ...) \
  TWIN_BINARY(id, right, left, __VA_ARGS__), MXNET_REVERSED(id, left, __VA_ARGS__)

#define FLOAT_FUNCTION(id) TWIN_UNARY(id, SMALLEST_FLOAT, &op_##id)
#define COMPARISON(id, relation, swapped) \
  TWIN_BINARY(id, &op_is_##relation##_scalar, &op_is_##swapped##_scalar, ANY_TYPE, &op_is_##relation, GIVES_BOOL)
#define CONNECTIVE(id) OUR_BINARY(id, &op_is_##id##_scalar, &op_is_##id##_scalar, ANY_TYPE, &op_is_##id, GIVES_BOOL)

/* clang-format off */
OPERATORS(numpy_elementwise,
  FLOAT_FUNCTION(sqrt), FLOAT_FUNCTION(cbrt), FLOAT_FUNCTION(exp), FLOAT_FUNCTION(expm1), FLOAT_FUNCTION(log),
  FLOAT_FUNCTION(log2), FLOAT_FUNCTION(log10), FLOAT_FUNCTION(log1p), FLOAT_FUNCTION(degrees), FLOAT_FUNCTION(radians),
  FLOAT_FUNCTION(sin), FLOAT_FUNCTION(cos), FLOAT_FUNCTION(tan), FLOAT_FUNCTION(arcsin), FLOAT_FUNCTION(arccos),
  FLOAT_FUNCTION(arctan), FLOAT_FUNCTION(sinh), FLOAT_FUNCTION(cosh), FLOAT_FUNCTION(tanh), FLOAT_FUNCTION(arcsinh),
  FLOAT_FUNCTION(arccosh), FLOAT_FUNCTION(arctanh),
  OUR_UNARY(exp2, SMALLEST_FLOAT, FORMULA(two_to_the)),
  OUR_UNARY(fabs, SMALLEST_FLOAT, &op_abs),
  OUR_UNARY(absolute, ANY_TYPE, &op_abs),
  MXNET_UNARY(absolute, ANY_TYPE, &op_abs, .base.op.aliases = "_npi_abs"),
  OUR_UNARY(positive, NOT_BOOL, FORMULA(unchanged)),
  TWIN_UNARY(negative, NOT_BOOL, &op_negative),
  OUR_UNARY(sign, NOT_BOOL, &op_signum),
  MXNET_UNARY(sign, NOT_BOOL, &op_sign),
  TWIN_UNARY(square, BOOL_AS_INT8, &op_square),
  TWIN_UNARY(reciprocal, BOOL_AS_INT8, &op_reciprocal),
  TWIN_UNARY(floor, ANY_TYPE, &op_floor),
  TWIN_UNARY(ceil, ANY_TYPE, &op_ceil),
  TWIN_UNARY(trunc, ANY_TYPE, &op_trunc),
  TWIN_UNARY(fix, ANY_TYPE, &op_trunc),
  OUR_UNARY(rint, SMALLEST_FLOAT, &op_round_to_even),
  MXNET_UNARY(rint, ANY_TYPE, &op_rint),
  TWIN_UNARY(bitwise_not, BITS, FORMULA(invert)),
  TWIN_UNARY(logical_not, ANY_TYPE, FORMULA(logical_not), GIVES_BOOL),
  TWIN_UNARY(isnan, ANY_TYPE, FORMULA(is_nan), GIVES_BOOL),
  TWIN_UNARY(isinf, ANY_TYPE, FORMULA(is_inf), GIVES_BOOL),
  TWIN_UNARY(isposinf, ANY_TYPE, FORMULA(is_posinf), GIVES_BOOL),
  TWIN_UNARY(isneginf, ANY_TYPE, FORMULA(is_neginf), GIVES_BOOL),
  TWIN_UNARY(isfinite, ANY_TYPE, FORMULA(is_finite), GIVES_BOOL),
  OUR_UNARY(signbit, SMALLEST_FLOAT, FORMULA(sign_bit), GIVES_BOOL),
  OF_ONE("_npx_", MXNET_RULES, relu, ANY_TYPE, &op_relu),
  OF_ONE("_npx_", MXNET_RULES, sigmoid, SMALLEST_FLOAT, &op_sigmoid),

  TWIN_BINARY(add, &op_add_scalar, &op_add_scalar, ANY_TYPE, &op_add),
  TWIN_ORDERED(subtract, &op_sub_scalar, &op_rsub_scalar, NOT_BOOL, &op_sub),
  TWIN_BINARY(multiply, &op_mul_scalar, &op_mul_scalar, ANY_TYPE, &op_mul),
  TWIN_ORDERED(true_divide, &op_div_scalar, &op_rdiv_scalar, DEFAULT_FLOAT, &op_div),
  TWIN_ORDERED(power, &op_power_scalar, &op_rpower_scalar, BOOL_AS_INT8, &op_broadcast_power),
  OUR_BINARY(floor_divide, NULL, NULL, BOOL_AS_INT8, &op_floor_divide),
  OUR_BINARY(fmod, NULL, NULL, BOOL_AS_INT8, &op_fmod),
  OUR_BINARY(mod, NULL, NULL, BOOL_AS_INT8, &op_remainder),
  MXNET_BINARY(mod, &op_mod_scalar, BOOL_AS_INT8, FORMULA(mxnet_mod)),
  MXNET_REVERSED(mod, &op_rmod_scalar, BOOL_AS_INT8, FORMULA(mxnet_mod)),
  OUR_BINARY(maximum, &op_maximum_scalar, NULL, ANY_TYPE, &op_broadcast_maximum),
  OUR_BINARY(minimum, &op_minimum_scalar, NULL, ANY_TYPE, &op_broadcast_minimum),
  OUR_BINARY(fmax, NULL, NULL, ANY_TYPE, FORMULA(larger_number)),
  OUR_BINARY(fmin, NULL, NULL, ANY_TYPE, FORMULA(smaller_number)),
  OUR_BINARY(hypot, NULL, NULL, SMALLEST_FLOAT, &op_broadcast_hypot),
  OF_TWO("_npi_", MXNET_RULES, hypot, SMALLEST_FLOAT, &op_broadcast_hypot),
  TWIN_ORDERED(arctan2, NULL, NULL, SMALLEST_FLOAT, &op_arctan2),
  TWIN_ORDERED(copysign, NULL, NULL, SMALLEST_FLOAT, &op_copysign),
  OUR_BINARY(ldexp, NULL, NULL, SMALLEST_FLOAT, FORMULA(scaled_by_two), .base.unpromoted = AT(1)),
  MXNET_BINARY(ldexp, NULL, SMALLEST_FLOAT, &op_ldexp),
  MXNET_REVERSED(ldexp, NULL, SMALLEST_FLOAT, &op_ldexp),
  OUR_BINARY(nextafter, NULL, NULL, SMALLEST_FLOAT, FORMULA(next_after)),
  OUR_BINARY(logaddexp, NULL, NULL, SMALLEST_FLOAT, &op_logaddexp),
  OUR_BINARY(logaddexp2, NULL, NULL, SMALLEST_FLOAT, FORMULA(logaddexp2)),
  OUR_BINARY(heaviside, NULL, NULL, SMALLEST_FLOAT, FORMULA(heaviside)),

  TWIN_BINARY(bitwise_and, NULL, NULL, BITS, FORMULA(both)),
  TWIN_BINARY(bitwise_or, NULL, NULL, BITS, FORMULA(either)),
  TWIN_BINARY(bitwise_xor, NULL, NULL, BITS, &op_bitwise_xor),
  OUR_BINARY(left_shift, NULL, NULL, WHOLE_NUMBERS, &op_left_shift),
  OUR_BINARY(right_shift, NULL, NULL, WHOLE_NUMBERS, &op_right_shift),
  OUR_BINARY(gcd, NULL, NULL, WHOLE_NUMBERS, &op_gcd),
  TWIN_BINARY(lcm, NULL, NULL, WHOLE_NUMBERS, FORMULA(least_common_multiple)),

  COMPARISON(equal, equal, equal), COMPARISON(not_equal, not_equal, not_equal),
  COMPARISON(less, lesser, greater), COMPARISON(less_equal, lesser_equal, greater_equal),
  COMPARISON(greater, greater, lesser), COMPARISON(greater_equal, greater_equal, lesser_equal),
  CONNECTIVE(logical_and), CONNECTIVE(logical_or), CONNECTIVE(logical_xor));
/* clang-format on */
