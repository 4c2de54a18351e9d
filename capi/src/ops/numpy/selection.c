/* Elementwise functions that are no ufuncs: they have parameters, or three operands. */
#include <float.h>
#include <math.h>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

static Val unchanged(const Call *c) { return c->in[0]; }

typedef struct {
  DType dtype;
} AstypeAttrs;
static ATTRS(astype_attrs, AstypeAttrs, ATTR(AstypeAttrs, dtype, DTYPE, REQUIRED, "The type of the result."));

/* ---- where ---- */

typedef struct {
  double x, y;
} ChoicesAttrs;
static ATTRS(one_choice_attrs, ChoicesAttrs, NAMED_ATTR("scalar", ChoicesAttrs, x, FLOAT, "0", "The number."));
static ATTRS(two_choices_attrs, ChoicesAttrs, ATTR(ChoicesAttrs, x, FLOAT, "0", "The result where it holds."),
             ATTR(ChoicesAttrs, y, FLOAT, "0", "The result elsewhere."));

static Val number_choice(const Call *c) { return Like(c->in[1], ((const ChoicesAttrs *)c->attrs)->x); }
static Val where(const Call *c) { return Where(c->in[0], c->in[1], c->in[2]); }
static Val where_number_or_array(const Call *c) { return Where(c->in[0], number_choice(c), c->in[1]); }
static Val where_array_or_number(const Call *c) { return Where(c->in[0], c->in[1], number_choice(c)); }

static Val where_numbers(const Call *c) {
  const ChoicesAttrs *a = c->attrs;
  Val x = literal(c->scope, &SCALAR_SHAPE, FLOAT32, a->x);
  return Where(c->in[0], x, Like(x, a->y));
}

static DType numbers_dtype(const void *attrs UNUSED, Rules rules, DType promoted UNUSED) {
  return default_float(rules);
}

/* ---- around ---- */

typedef struct {
  int64_t decimals;
} AroundAttrs;
static ATTRS(around_attrs, AroundAttrs,
             ATTR(AroundAttrs, decimals, INT, "0", "How many decimal places to keep; -1 rounds to tens."));

static Val around(const Call *c) {
  int64_t decimals = ((const AroundAttrs *)c->attrs)->decimals;
  Val x = c->in[0];
  if (!dtype_is_float(dtype_of(x)) && decimals >= 0) return x;
  if (decimals == 0) return APPLY(&op_round_to_even, NULL, x);
  x = Cast(x, dtype_is_float(dtype_of(x)) ? dtype_of(x) : FLOAT64);
  Val scale = Like(x, pow(10, fabs((double)decimals)));
  return decimals > 0 ? Div(APPLY(&op_round_to_even, NULL, Mul(x, scale)), scale)
                      : Mul(APPLY(&op_round_to_even, NULL, Div(x, scale)), scale);
}

/* ---- nan_to_num ---- */

typedef struct {
  double nan, posinf, neginf;
} ReplacementAttrs;
static ATTRS(replacement_attrs, ReplacementAttrs, IGNORED_ATTR("copy"),
             ATTR(ReplacementAttrs, nan, FLOAT, "0", "What NaN becomes."),
             ATTR(ReplacementAttrs, posinf, OPTIONAL_FLOAT, "None",
                  "What infinity becomes; None is the largest number."),
             ATTR(ReplacementAttrs, neginf, OPTIONAL_FLOAT, "None", "The same for minus infinity."));

static Val nan_to_num(const Call *c) {
  static const double largest_half = 65504;
  const ReplacementAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!dtype_is_float(dtype_of(x))) return x;
  double largest = dtype_of(x) == FLOAT64 ? DBL_MAX : dtype_of(x) == FLOAT32 ? FLT_MAX : largest_half;
  Val y = Where(Equal(x, Like(x, INFINITY)), Like(x, is_none(a->posinf) ? largest : a->posinf), x);
  y = Where(Equal(x, Like(x, -INFINITY)), Like(x, is_none(a->neginf) ? -largest : a->neginf), y);
  return Where(Equal(x, x), y, Like(x, a->nan));
}

/* ---- isclose ---- */

typedef struct {
  double rtol, atol;
  bool equal_nan;
} CloseAttrs;
static ATTRS(close_attrs, CloseAttrs, ATTR(CloseAttrs, rtol, FLOAT, "1e-05", "The tolerance, relative to `b`."),
             ATTR(CloseAttrs, atol, FLOAT, "1e-08", "The absolute tolerance."),
             ATTR(CloseAttrs, equal_nan, BOOL, "False", "Whether NaN is close to NaN."));

static Val is_close(const Call *c) {
  const CloseAttrs *limits = c->attrs;
  Val a = c->in[0], b = c->in[1], size = Abs(b);
  Val is_near = LessEqual(Abs(Sub(a, b)), AddScalar(MulScalar(size, limits->rtol), limits->atol));
  Val close = Or(And(is_near, Less(size, Like(b, INFINITY))), Equal(a, b));
  return limits->equal_nan ? Or(close, And(NotEqual(a, a), NotEqual(b, b))) : close;
}

#define LIKE_FIRST .op.infer = infer_like_first

/* clang-format off */
OPERATORS(numpy_selection,
  NUMPY_ONLY(astype, "x", &astype_attrs, unchanged, ANY_TYPE, LIKE_FIRST,
             DOC("Converts to another dtype. One that is no float ends the gradient.")),
  TWINS(copy, "_np_copy", "a", NULL, unchanged, ANY_TYPE, LIKE_FIRST, DOC("A copy of the input.")),
  TWINS(where, "_npi_where", "condition,x,y", NULL, where, ANY_TYPE, .unpromoted = AT(0),
        DOC("x where the condition holds, else y. All three broadcast.")),
  MXNET_ONLY("_npi_where_lscalar", "condition,x", &one_choice_attrs, where_number_or_array, ANY_TYPE,
             .unpromoted = AT(0), DOC("The number where the condition holds, else the array.")),
  MXNET_ONLY("_npi_where_rscalar", "condition,y", &one_choice_attrs, where_array_or_number, ANY_TYPE,
             .unpromoted = AT(0), DOC("The array where the condition holds, else the number.")),
  MXNET_ONLY("_npi_where_scalar2", "condition", &two_choices_attrs, where_numbers, ANY_TYPE, .unpromoted = AT(0),
             .own_dtype = numbers_dtype, DOC("One number where the condition holds, and another elsewhere.")),
  TWINS(around, "_npi_around", "x", &around_attrs, around, ANY_TYPE, LIKE_FIRST,
        DOC("Rounds to some decimal places; halves go to the even neighbour.")),
  TWINS(nan_to_num, "_npi_nan_to_num", "data", &replacement_attrs, nan_to_num, ANY_TYPE, LIKE_FIRST,
        DOC("Replaces NaN and the infinities with numbers.")),
  NUMPY_ONLY(isclose, "a,b", &close_attrs, is_close, DEFAULT_FLOAT, .bool_outputs = AT(0),
             DOC("Whether |a - b| <= atol + rtol * |b|.")));
/* clang-format on */
