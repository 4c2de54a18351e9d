/* New arrays: filled, evenly spaced, or a window function. Fractions are computed in float64 and then converted. */
#include <math.h>

#include "base/constants.h"
#include "base/text.h"
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/operators.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"
#include "ops/primitive/window.h"

typedef struct {
  Shape shape;
  ScalarAttrs fill_value;
  double start, stop, step, base;
  int64_t exact_start, exact_stop, num, columns, k, axis;
  bool endpoint;
  DType dtype;
} NewAttrs;
#define DTYPE_ATTR ATTR(NewAttrs, dtype, DTYPE, "None", "The type of the result, if not the usual one.")
#define SHAPE_ATTR ATTR(NewAttrs, shape, TUPLE, "()", "The shape of the result.")
#define FILL_ATTR                                                                          \
  EXACT_ATTR("fill_value", NewAttrs, fill_value.scalar, fill_value.exact, FLOAT, REQUIRED, \
             "The value of every element.")
#define START_ATTR EXACT_ATTR("start", NewAttrs, start, exact_start, FLOAT, REQUIRED, "The first value.")
#define SPACING_ATTRS                                           \
  ATTR(NewAttrs, num, INT, "50", "How many values there are."), \
      ATTR(NewAttrs, endpoint, BOOL, "True", "Whether the last value is `stop`.")
#define INTERVAL_ATTRS START_ATTR, ATTR(NewAttrs, stop, FLOAT, REQUIRED, "The end of the interval."), SPACING_ATTRS

static ATTRS(shaped_attrs, NewAttrs, SHAPE_ATTR, CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(full_attrs, NewAttrs, SHAPE_ATTR, FILL_ATTR, CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(full_like_attrs, NewAttrs, FILL_ATTR, CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(eye_attrs, NewAttrs, NAMED_ATTR("N", NewAttrs, num, INT, REQUIRED, "How many rows there are."),
             NAMED_ATTR("M", NewAttrs, columns, OPTIONAL_INT, "None", "How many columns there are, if not as many."),
             ATTR(NewAttrs, k, INT, "0", "Which diagonal; above the main one if positive."), CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(arange_attrs, NewAttrs, START_ATTR,
             EXACT_ATTR("stop", NewAttrs, stop, exact_stop, OPTIONAL_FLOAT, "None",
                        "The value to stop before; None counts from 0 to `start`."),
             ATTR(NewAttrs, step, FLOAT, "1", "The distance between values."), IGNORED_ATTR("repeat"),
             IGNORED_ATTR("infer_range"), CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(linspace_attrs, NewAttrs, INTERVAL_ATTRS, CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(between_attrs, NewAttrs, SPACING_ATTRS, ATTR(NewAttrs, axis, INT, "0", "Where the new axis goes."));
static ATTRS(logspace_attrs, NewAttrs, INTERVAL_ATTRS,
             ATTR(NewAttrs, base, FLOAT, "10", "What is raised to the values."), CONTEXT_ATTR, DTYPE_ATTR);
static ATTRS(indices_attrs, NewAttrs,
             NAMED_ATTR("dimensions", NewAttrs, shape, TUPLE, REQUIRED, "The shape of the grid."), DTYPE_ATTR,
             CONTEXT_ATTR);
static ATTRS(window_attrs, NewAttrs, NAMED_ATTR("M", NewAttrs, num, INT, REQUIRED, "How many points there are."),
             CONTEXT_ATTR, DTYPE_ATTR);

static const NewAttrs *attrs_of(const Call *c) { return c->attrs; }

/* ---- filled ---- */

static Val filled(const Call *c, const Shape *shape, double value) {
  return check_shape(c->scope, shape) ? literal(c->scope, shape, result_dtype(c), value) : poison(c->scope);
}

static Val zeros(const Call *c) { return filled(c, &attrs_of(c)->shape, 0); }
static Val ones(const Call *c) { return filled(c, &attrs_of(c)->shape, 1); }

static Val filled_as_asked(const Call *c, const Shape *shape) {
  return BroadcastTo(number_array(c->scope, &attrs_of(c)->fill_value, result_dtype(c)), shape);
}

static Val full(const Call *c) { return filled_as_asked(c, &attrs_of(c)->shape); }
static Val full_like(const Call *c) { return filled_as_asked(c, shape_of(c->in[0])); }

static Val ones_on_diagonal(const Call *c, const Shape *shape, int64_t k) {
  if (!check_shape(c->scope, shape) ||
      !REQUIRE(c->scope, shape->ndim == 2, "shape: expected that of a matrix, got %s", shape_text(shape).text))
    return poison(c->scope);
  Window diagonal = diagonal_window(c->scope, shape, 0, 1, k);
  return Embed(filled(c, &diagonal.extent, 1), &diagonal, 0);
}

static Val identity(const Call *c) { return ones_on_diagonal(c, &attrs_of(c)->shape, 0); }

static Val eye(const Call *c) {
  const NewAttrs *a = c->attrs;
  return ones_on_diagonal(c, &SHAPE(a->num, a->columns == NONE ? a->num : a->columns), a->k);
}

/* ---- evenly spaced ---- */

static Val ramp(Scope *s, int64_t count, double start, double step, DType dtype) {
  Val values = Scaled(Arange(s, count, dtype), step);
  return start == 0 ? values : AddScalar(values, start);
}

/* What rounding to a double took away from an integer beyond 2^53. */
static double rounding_error(double rounded, int64_t exact) {
  int64_t low = exact % (1 << 16);
  return exact ? ((double)(exact - low) - rounded) + (double)low : 0;
}

/* As in NumPy, an integer range takes its step from its first two values. */
static Val arange(const Call *c) {
  const NewAttrs *a = c->attrs;
  double start = is_none(a->stop) ? 0 : a->start, stop = is_none(a->stop) ? a->start : a->stop;
  double start_error = is_none(a->stop) ? 0 : rounding_error(start, a->exact_start);
  double count = ceil(
      (stop - start + rounding_error(stop, is_none(a->stop) ? a->exact_start : a->exact_stop) - start_error) / a->step);
  if (!REQUIRE(c->scope, a->step != 0 && count <= (double)MAX_ELEMENTS,
               "expected a range that an array can hold, got start %s, stop %s and step %s", number_text(start).text,
               number_text(stop).text, number_text(a->step).text))
    return poison(c->scope);
  int64_t length = (int64_t)fmax(count, 0);
  if (start == 0 && a->step == 1) return Arange(c->scope, length, result_dtype(c));
  if (dtype_is_float(result_dtype(c))) return ramp(c->scope, length, start, a->step, FLOAT64);
  double step = a->step == trunc(a->step) ? a->step : trunc(start + a->step) - trunc(start);
  ScalarAttrs first = {trunc(start), is_none(a->stop) ? 0 : a->exact_start};
  return Add(ramp(c->scope, length, 0, step, INT64), number_array(c->scope, &first, INT64));
}

static Val interval(const Call *c, double start, double stop) {
  Scope *s = c->scope;
  const NewAttrs *a = c->attrs;
  if (!REQUIRE(s, a->num >= 0, "num: expected 0 or more, got %lld", (long long)a->num)) return poison(s);
  bool ends_at_stop = a->endpoint && a->num > 1;
  int64_t steps = a->num - ends_at_stop;
  Val values = ramp(s, steps, start, steps > 1 ? (stop - start) / (double)steps : 0, FLOAT64);
  return ends_at_stop ? Concat((Val[]){values, literal(s, &SHAPE(1), FLOAT64, stop)}, 2, 0) : values;
}

static Val linspace(const Call *c) {
  Val values = interval(c, attrs_of(c)->start, attrs_of(c)->stop);
  return dtype_is_float(result_dtype(c)) ? values : Floor(values);
}

/* The last value is `stop` itself, which start + (stop - start) could miss by rounding. */
static Val linspace_between(const Call *c) {
  Val start = Cast(c->in[0], FLOAT64), stop = Cast(c->in[1], FLOAT64), distance = Sub(stop, start);
  Val shares = interval(c, 0, 1);
  for (int axis = 0; axis < ndim_of(distance); axis++) shares = ExpandDims(shares, -1);
  Val values = Where(Equal(shares, Like(shares, 1)), stop, Add(start, Mul(shares, distance)));
  return MoveAxis(values, 0, numpy_axis(c->scope, attrs_of(c)->axis, ndim_of(values)));
}

static Val logspace(const Call *c) {
  Val exponents = interval(c, attrs_of(c)->start, attrs_of(c)->stop);
  return Power(Like(exponents, attrs_of(c)->base), exponents);
}

static DType grid_dtype(const void *attrs UNUSED, Rules rules, DType promoted UNUSED) {
  return rules == NUMPY_RULES ? INT64 : INT32;
}

static Val indices(const Call *c) {
  const Shape *grid = &attrs_of(c)->shape;
  if (!check_shape(c->scope, grid)) return poison(c->scope);
  Shape shape = *grid;
  shape_insert(c->scope, &shape, 0, grid->ndim);
  if (shape_size(&shape) == 0) return filled(c, &shape, 0);
  Val along[MAX_DIMS];
  for (int axis = 0; axis < grid->ndim; axis++) {
    Shape line = {.ndim = grid->ndim - axis};
    for (int k = 0; k < line.ndim; k++) line.dim[k] = k == 0 ? grid->dim[axis] : 1;
    along[axis] = BroadcastTo(Reshape(Arange(c->scope, grid->dim[axis], result_dtype(c)), &line), grid);
  }
  return Stack(along, grid->ndim, 0);
}

/* ---- windows ---- */

/* constant + first * cos(t) + second * cos(2t), for t from -pi to pi. A single point lies at 0. */
static Val cosine_window(const Call *c, double constant, double first, double second) {
  int64_t count = MAX(attrs_of(c)->num, 0);
  Val t = MulScalar(ramp(c->scope, count, (double)(1 - count), 2, FLOAT64), M_PI / (double)MAX(count - 1, 1));
  Val waves = Add(MulScalar(APPLY(&op_cos, NULL, t), first), MulScalar(APPLY(&op_cos, NULL, Add(t, t)), second));
  return AddScalar(waves, constant);
}

static Val hanning(const Call *c) { return cosine_window(c, 0.5, 0.5, 0); }
static Val hamming(const Call *c) { return cosine_window(c, 0.54, 0.46, 0); }
static Val blackman(const Call *c) { return cosine_window(c, 0.42, 0.5, 0.08); }

#define CREATES(id, table, text) TWINS(id, "_npi_" #id, NULL, table, id, ANY_TYPE, DOC(text))

/* clang-format off */
OPERATORS(numpy_creation,
  CREATES(zeros, &shaped_attrs, "An array of zeros."),
  CREATES(ones, &shaped_attrs, "An array of ones."),
  NUMPY_ONLY(full, NULL, &full_attrs, full, ANY_TYPE, DOC("An array filled with one number.")),
  TWINS(full_like, "_npi_full_like", "a", &full_like_attrs, full_like, ANY_TYPE, .unpromoted = AT(0),
        .op.infer = infer_like_first, DOC("An array shaped like the input, filled with one number.")),
  CREATES(eye, &eye_attrs, "A matrix with ones on a diagonal and zeros elsewhere."),
  MXNET_ONLY("_npi_identity", NULL, &shaped_attrs, identity, ANY_TYPE, DOC("The identity matrix.")),
  CREATES(arange, &arange_attrs, "Values from `start`, a step apart, that end before `stop`."),
  NUMPY_ONLY(linspace, NULL, &linspace_attrs, linspace, ANY_TYPE, DOC("A given number of evenly spaced values.")),
  NUMPY_ONLY(linspace_between, "start,stop", &between_attrs, linspace_between, DEFAULT_FLOAT,
             DOC("Evenly spaced values along a new axis, between two arrays that broadcast.")),
  CREATES(logspace, &logspace_attrs, "A base, raised to evenly spaced powers."),
  TWINS(indices, "_npi_indices", NULL, &indices_attrs, indices, ANY_TYPE, .own_dtype = grid_dtype,
        DOC("For each axis of a grid, the position of every element along it.")),
  CREATES(hanning, &window_attrs, "The Hann window."),
  CREATES(hamming, &window_attrs, "The Hamming window."),
  CREATES(blackman, &window_attrs, "The Blackman window."));
/* clang-format on */
