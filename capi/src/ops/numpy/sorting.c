/* Sorting, and what is read off a sorted array. NaN is above every number. */
#include "ops/array/sorting.h"

#include <math.h>

#include "ops/array/indexing.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/checks.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"

typedef struct {
  int64_t axis;
  bool descending;
  int side;
} SortAttrs;
static ATTRS(sort_attrs, SortAttrs,
             ATTR(SortAttrs, axis, OPTIONAL_INT, "-1", "The axis to sort along; None flattens the array."),
             ATTR(SortAttrs, descending, BOOL, "False", "Whether the largest comes first."));
static ATTRS(search_attrs, SortAttrs,
             CHOICE_ATTR(SortAttrs, side, "left,right", "left", "Whether a value goes before or after its equals."));

static Val sorted(Val x, int axis, bool ascending) {
  Val order = Order(x, axis, 0, ascending);
  if (x.scope->failed) return order;
  Lookup lookup = line_lookup(shape_of(x), axis, shape_of(x), INDEX_CLIP);
  return Gather(x, order, &lookup);
}

static Val sort(const Call *c) {
  const SortAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, a->axis);
  return sorted(x, axis, !a->descending);
}

static Val argsort(const Call *c) {
  const SortAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, a->axis);
  return Order(x, axis, 0, !a->descending);
}

static Val searchsorted(const Call *c) { return SearchSorted(c->in[0], c->in[1], ((const SortAttrs *)c->attrs)->side); }

/* ---- quantiles ---- */

enum { LINEAR, MIDPOINT, LOWER, HIGHER, NEAREST };

typedef struct {
  Shape axis;
  int interpolation;
  bool keepdims;
  double q_scalar;
} QuantileAttrs;
static ATTRS(quantile_attrs, QuantileAttrs,
             ATTR(QuantileAttrs, axis, TUPLE, "None", "The axes to reduce; None for all of them."),
             CHOICE_ATTR(QuantileAttrs, interpolation, "linear,midpoint,lower,higher,nearest", "linear",
                         "What to give between two elements."),
             ATTR(QuantileAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1."),
             ATTR(QuantileAttrs, q_scalar, OPTIONAL_FLOAT, "None", "If given, the one rank, in the place of `q`."));

static const char *quantile_inputs(const void *attrs) {
  return is_none(((const QuantileAttrs *)attrs)->q_scalar) ? "a,q" : "a";
}

static DType quantile_dtype(const void *attrs, Rules rules, DType promoted) {
  bool picks_element = ((const QuantileAttrs *)attrs)->interpolation >= LOWER && rules == NUMPY_RULES;
  return picks_element || dtype_is_float(promoted) ? promoted : default_float(rules);
}

/* A matrix with a column for each result. */
static Val reduced_axes_as_rows(Val x, Axes axes) {
  Shape order = SCALAR_SHAPE;
  for (int reduced = 1; reduced >= 0; reduced--)
    for (int axis = 0; axis < ndim_of(x); axis++)
      if (has_axis(axes, axis) == reduced) order.dim[order.ndim++] = axis;
  return Reshape(Transpose(x, &order), &SHAPE(reduced_count(shape_of(x), axes), reduced_count(shape_of(x), ~axes)));
}

/* `places` is a float64 vector of positions in the rising columns, which may be fractions. */
static Val interpolate(Val rising, Val places, int interpolation) {
  if (interpolation == NEAREST) return Take(rising, APPLY(&op_round_to_even, NULL, places), 0);
  Val below = Take(rising, Floor(places), 0), above = Take(rising, APPLY(&op_ceil, NULL, places), 0);
  if (interpolation >= LOWER) return interpolation == LOWER ? below : above;
  Val share = Cast(Reshape(Sub(places, Floor(places)), &SHAPE(size_of(places), 1)), dtype_of(rising));
  if (interpolation == MIDPOINT) return Add(MulScalar(below, 0.5), MulScalar(above, 0.5));
  return Where(Equal(Abs(below), Like(below, INFINITY)), below, Add(below, Mul(share, Sub(above, below))));
}

/* `whole` is the rank of the largest element. A NaN sorts last, and spoils its column's results. */
static Val at_ranks(const Call *c, double whole) {
  Scope *s = c->scope;
  const QuantileAttrs *a = c->attrs;
  Val x = c->in[0], q = c->num_in > 1 ? Cast(c->in[1], FLOAT64) : literal(s, &SCALAR_SHAPE, FLOAT64, a->q_scalar);
  Axes axes = numpy_axes(s, &a->axis, ndim_of(x));
  Shape shape = reduced_shape(shape_of(x), axes, a->keepdims);
  for (int axis = 0; axis < ndim_of(q); axis++) shape_insert(s, &shape, axis, dim_of(q, axis));
  if (!require_elements(x, axes)) return x;
  Val in_range = Required(And(GreaterEqual(q, Like(q, 0)), LessEqual(q, Like(q, whole))),
                          whole == 1 ? "q: expected values from 0 to 1" : "q: expected values from 0 to 100");
  Val rising = sorted(reduced_axes_as_rows(x, axes), 0, true), last = Select(rising, 0, -1);
  Val places = MulScalar(Div(Mask(in_range, Ravel(q)), Like(q, whole)), (double)(dim_of(rising, 0) - 1));
  return Reshape(Where(Equal(last, last), interpolate(rising, places, a->interpolation), last), &shape);
}

static Val quantile(const Call *c) { return at_ranks(c, 1); }
static Val percentile(const Call *c) { return at_ranks(c, 100); }

#define AT_RANKS(body)                                                                      \
  "a,q", &quantile_attrs, body, ANY_TYPE, .unpromoted = AT(1), .own_dtype = quantile_dtype, \
                                          .op.arity.used_inputs = quantile_inputs

/* clang-format off */
OPERATORS(numpy_sorting,
  NUMPY_ONLY(sort, "a", &sort_attrs, sort, ANY_TYPE, DOC("Sorts along an axis.")),
  NUMPY_ONLY(argsort, "a", &sort_attrs, argsort, ANY_TYPE, .index_outputs = AT(0),
             DOC("The positions that sort along an axis. Equal elements keep their order.")),
  NUMPY_ONLY(searchsorted, "a,v", &search_attrs, searchsorted, ANY_TYPE, .index_outputs = AT(0),
             DOC("Where each of `v` belongs in the rising vector `a`.")),
  NUMPY_ONLY(quantile, AT_RANKS(quantile), DOC("The values below which shares `q` of the elements lie.")),
  TWINS(percentile, "_npi_percentile", AT_RANKS(percentile),
        DOC("The values below which `q` percent of the elements lie.")));
/* clang-format on */
