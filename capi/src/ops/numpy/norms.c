/* Norms of vectors and of matrices, and condition numbers. */
#include <math.h>

#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/linalg/factors.h"
#include "ops/linalg/svd.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/matrix_checks.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

typedef struct {
  double ord;
  Shape axis;
  bool keepdims, nuclear;
  int64_t flag;
} NormAttrs;
#define KEEPDIMS_ATTR ATTR(NormAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1.")
#define VECTOR_ATTRS                              \
  ATTR(NormAttrs, ord, FLOAT, "2", "The order."), \
      ATTR(NormAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them."), KEEPDIMS_ATTR
#define ORDER_ATTRS                                                                                                 \
  ATTR(NormAttrs, ord, OPTIONAL_FLOAT, "None", "1, 2 or inf, or minus one of those; None for the Frobenius norm."), \
      ATTR(NormAttrs, nuclear, BOOL, "False", "Sum the singular values instead.")
static ATTRS(vector_attrs, NormAttrs, VECTOR_ATTRS);
static ATTRS(matrix_attrs, NormAttrs, ORDER_ATTRS,
             ATTR(NormAttrs, axis, TUPLE, "(-2, -1)", "The axes of the rows and of the columns."), KEEPDIMS_ATTR);
static ATTRS(cond_attrs, NormAttrs, ORDER_ATTRS);
static ATTRS(mxnet_attrs, NormAttrs, VECTOR_ATTRS,
             ATTR(NormAttrs, flag, INT, "-1", "1 for the Frobenius norm, 2 for the nuclear one, and -2 to flatten."));

/* `x` holds magnitudes, so the largest along an empty axis is 0, which is what Sum() gives. */
static Val extreme(Val x, Axes axes, bool largest) {
  return !largest ? Min(x, axes) : reduced_count(shape_of(x), axes) > 0 ? Max(x, axes) : Sum(x, axes);
}

/* x^p for x >= 0. At 0, where the slope may be infinite, it passes on no gradient: a norm's subgradient is 0 there. */
static Val guarded_power(Val x, double p) {
  Val safe = Where(x, x, Like(x, 1));
  return Where(x, p == 0.5 ? Sqrt(safe) : Power(safe, Like(x, p)), Like(x, p > 0 ? 0 : INFINITY));
}

/* This and matrix_norm_over() keep the axes, with size 1. */
static Val vector_norm_over(Val x, Axes axes, double ord) {
  if (!axes) return ord == 0 ? NotEqual(x, Like(x, 0)) : Abs(x);
  if (isinf(ord)) return extreme(Abs(x), axes, ord > 0);
  if (ord == 0) return Sum(NotEqual(x, Like(x, 0)), axes);
  if (ord == 1) return Sum(Abs(x), axes);
  if (dtype_of(x) == FLOAT16) x = Cast(x, FLOAT32); /* the square of 256 overflows float16 */
  if (ord == 2) return guarded_power(SquareSum(x, axes), 0.5);
  return guarded_power(Sum(ord > 1 ? Power(Abs(x), Like(x, ord)) : guarded_power(Abs(x), ord), axes), 1 / ord);
}

static Val matrix_norm_over(Val x, int rows, int columns, const NormAttrs *a) {
  double kind = fabs(a->ord);
  if (a->nuclear || kind == 2) {
    Shape shape = reduced_shape(shape_of(x), AXIS(rows) | AXIS(columns), true);
    Val values = FactorSvd(MoveAxis(MoveAxis(x, MAX(rows, columns), -1), MIN(rows, columns), -2)).values;
    return Reshape(a->nuclear ? Sum(values, last_axis(values)) : extreme(values, last_axis(values), a->ord > 0),
                   &shape);
  }
  if (is_none(a->ord)) return vector_norm_over(x, AXIS(rows) | AXIS(columns), 2);
  if (!REQUIRE(x.scope, kind == 1 || isinf(kind),
               "ord: expected 1, 2 or inf, or minus one of those, for matrices, got %g", a->ord))
    return x;
  return extreme(Sum(Abs(x), AXIS(kind == 1 ? rows : columns)), AXIS(kind == 1 ? columns : rows), a->ord > 0);
}

static Val shaped(Val norm, Val x, Axes axes, bool keepdims) {
  Shape shape = reduced_shape(shape_of(x), axes, keepdims);
  return Reshape(norm, &shape);
}

static Val vector_norm_of(Val x, const NormAttrs *a) {
  Axes axes = numpy_axes(x.scope, &a->axis, ndim_of(x));
  return shaped(vector_norm_over(x, axes, a->ord), x, axes, a->keepdims);
}

static Val matrix_norm_of(Val x, const NormAttrs *a) {
  Scope *s = x.scope;
  if (!REQUIRE(s, a->axis.ndim == 2, "axis: expected two axes, got %s", shape_text(&a->axis).text)) return x;
  Axes axes = numpy_axes(s, &a->axis, ndim_of(x));
  int rows = numpy_axis(s, a->axis.dim[0], ndim_of(x)), columns = numpy_axis(s, a->axis.dim[1], ndim_of(x));
  return s->failed ? x : shaped(matrix_norm_over(x, rows, columns, a), x, axes, a->keepdims);
}

static Val vector_norm(const Call *c) { return vector_norm_of(c->in[0], c->attrs); }
static Val matrix_norm(const Call *c) { return matrix_norm_of(c->in[0], c->attrs); }

static Val mxnet_norm(const Call *c) {
  enum { FLATTENED = -2, FROBENIUS = 1, NUCLEAR = 2 };
  NormAttrs a = *(const NormAttrs *)c->attrs;
  if (a.flag == FLATTENED || a.flag == FROBENIUS) return vector_norm_of(c->in[0], &a);
  if (a.axis.ndim == UNKNOWN && ndim_of(c->in[0]) > 1) a.axis = SHAPE(-2, -1);
  a.nuclear = a.flag == NUCLEAR;
  return (a.nuclear || a.axis.ndim > 1 ? matrix_norm_of : vector_norm_of)(c->in[0], &a);
}

static Val condition_number(Val x, const NormAttrs *a) {
  int rows = ndim_of(x) - 2;
  if (a->nuclear || fabs(a->ord) != 2)
    return expect_square(x)
               ? Mul(matrix_norm_over(x, rows, rows + 1, a), matrix_norm_over(InverseOrNan(x), rows, rows + 1, a))
               : x;
  Val values = FactorSvd(x).values;
  return PerMatrix(Div(extreme(values, last_axis(values), a->ord > 0), extreme(values, last_axis(values), a->ord < 0)),
                   x);
}

/* NaN that does not come from the matrix itself comes from its being singular. */
static Val cond(const Call *c) {
  Val x = c->in[0];
  if (!expect_matrices(x)) return x;
  if (dim_of(x, -2) == 0 || dim_of(x, -1) == 0)
    fail_as(c->scope, "LinAlgError", "a: expected matrices with elements, got shape %s", shape_text(shape_of(x)).text);
  if (c->scope->failed) return x;
  Val ratio = condition_number(x, c->attrs), has_nan = Max(NotEqual(x, x), matrix_axes(x));
  return shaped(Where(Or(Equal(ratio, ratio), has_nan), ratio, Like(ratio, INFINITY)), x, matrix_axes(x), false);
}

/* clang-format off */
OPERATORS(numpy_norms,
  NUMPY_ONLY(vector_norm, "x", &vector_attrs, vector_norm, DEFAULT_FLOAT,
             DOC("The norm of the elements along the given axes, taken as one vector.")),
  NUMPY_ONLY(matrix_norm, "x", &matrix_attrs, matrix_norm, DEFAULT_FLOAT, DOC("The norm of each matrix.")),
  MXNET_ONLY("_npi_norm", "data", &mxnet_attrs, mxnet_norm, DEFAULT_FLOAT,
             DOC("The norm of each vector or, over two axes, of each matrix.")),
  NUMPY_ONLY(cond, "x", &cond_attrs, cond, DEFAULT_FLOAT, DOC("The condition number of each matrix, in a norm.")));
/* clang-format on */
