/* Slopes, integrals and interpolation of a function that is known at some points. */
#include "ops/array/indexing.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/array/sorting.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/copy.h"

typedef struct {
  int64_t axis;
} LineAttrs;
static ATTRS(line_attrs, LineAttrs, ATTR(LineAttrs, axis, INT, "-1", "The axis that the samples lie along."));

static int call_axis(const Call *c) {
  return numpy_axis(c->scope, ((const LineAttrs *)c->attrs)->axis, ndim_of(c->in[0]));
}

static Val without_last(Val x, int axis) { return SliceAxis(x, axis, 0, MAX(dim_of(x, axis) - 1, 0)); }
static Val without_first(Val x, int axis) { return SliceAxis(x, axis, MIN(dim_of(x, axis), 1), dim_of(x, axis)); }
static Val steps(Val x, int axis) { return Sub(without_first(x, axis), without_last(x, axis)); }

/* The distances between the coordinates in[1], shaped to broadcast along `axis` of in[0]. */
static Val gaps_along(const Call *c, int axis) {
  Val f = c->in[0];
  if (!require_shape(c, 1, &SHAPE(dim_of(f, axis)))) return f;
  Shape line = reduced_shape(shape_of(f), all_axes(f) & ~AXIS(axis), true);
  return Cast(steps(Reshape(Cast(c->in[1], FLOAT64), &line), axis), dtype_of(f));
}

/* Each end has the slope of its interval. Inside, the shorter of the two intervals counts for more. */
static Val gradient(const Call *c) {
  int axis = call_axis(c);
  if (c->scope->failed) return c->in[0];
  Val f = c->in[0];
  int64_t size = dim_of(f, axis);
  if (!REQUIRE(c->scope, size >= 2, "f: expected at least 2 samples along axis %d, got %lld", axis, (long long)size))
    return f;
  bool is_even = ndim_of(c->in[1]) == 0;
  Val gaps = is_even ? Cast(c->in[1], dtype_of(f)) : gaps_along(c, axis), slopes = Div(steps(f, axis), gaps), inner;
  if (is_even) {
    inner = Div(Sub(SliceAxis(f, axis, 2, size), SliceAxis(f, axis, 0, size - 2)), MulScalar(gaps, 2));
  } else {
    Val before = without_last(gaps, axis), after = without_first(gaps, axis);
    inner =
        Div(Add(Mul(after, without_last(slopes, axis)), Mul(before, without_first(slopes, axis))), Add(before, after));
  }
  return Concat((Val[]){SliceAxis(slopes, axis, 0, 1), inner, SliceAxis(slopes, axis, size - 2, size - 1)}, 3, axis);
}

static Val trapezoid(const Call *c) {
  int axis = call_axis(c);
  if (c->scope->failed) return c->in[0];
  Val y = c->in[0], areas = Mul(MulScalar(Add(without_first(y, axis), without_last(y, axis)), 0.5), c->in[1]);
  Axes summed = AXIS(axis + MAX(ndim_of(areas) - ndim_of(y), 0));
  Shape shape = reduced_shape(shape_of(areas), summed, false);
  return Reshape(Sum(areas, summed), &shape);
}

/* Take() clips positions, so beyond either end both neighbours are that end, and the slope is 0. */
static Val interp(const Call *c) {
  Val x = c->in[0], xp = c->in[1], fp = c->in[2];
  if (!require_rank(c, 1, 1, 1) || !require_shape(c, 2, shape_of(xp)) ||
      !REQUIRE(c->scope, size_of(xp) > 0, "xp: expected at least one point, got none"))
    return x;
  Val above = SearchSorted(Detach(xp), Detach(x), true), below = AddScalar(above, -1);
  Val start = Take(xp, below, 0), width = Sub(Take(xp, above, 0), start), first = Take(fp, below, 0);
  Val second = Take(fp, above, 0), offset = Mask(Or(width, NotEqual(x, x)), Sub(x, start));
  Val y = Add(first, Mul(Div(Sub(second, first), Where(width, width, Like(x, 1))), offset));
  /* A neighbour that is infinite or NaN spoils the slope. The value at a point itself does not depend on that, and
   * after an infinite value the sum of the two neighbours is the limit. */
  Val needs_no_slope = Or(Not(offset), And(Equal(x, x), Not(IsFinite(first))));
  return Where(And(NotEqual(y, y), needs_no_slope), Add(first, Mask(offset, second)), y);
}

/* clang-format off */
OPERATORS(numpy_sampled,
  NUMPY_ONLY(gradient, "f,spacing", &line_attrs, gradient, DEFAULT_FLOAT, .unpromoted = AT(1),
             DOC("Slopes by differences. `spacing` is the samples' distance, with no axes, or their coordinates.")),
  NUMPY_ONLY(trapezoid, "y,dx", &line_attrs, trapezoid, DEFAULT_FLOAT,
             DOC("The integral by the trapezoid rule. The distances `dx` broadcast against the intervals.")),
  NUMPY_ONLY(interp, "x,xp,fp", NULL, interp, DEFAULT_FLOAT,
             DOC("Linear interpolation at `x` of values `fp` at the rising points `xp`. Beyond them it is level.")));
/* clang-format on */
