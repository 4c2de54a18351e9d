/* Operators that repeat elements. All are broadcasts of some view. */
#include "ops/array/tiling.h"

#include "dispatch/registry.h"
#include "ops/primitive/broadcast.h"

static void broadcast_to_body(const Call *c) {
  Val x = c->in[0];
  Shape shape = ((const ShapeAttrs *)c->attrs)->shape;
  for (int axis = 0; axis < shape.ndim; axis++)
    if (shape.dim[axis] == UNKNOWN || (shape.dim[axis] == 0 && !c->scope->mode.numpy_shapes))
      shape.dim[axis] = dim_of(x, axis);
  if (require_rank(c, 0, shape.ndim, shape.ndim)) c->out[0] = BroadcastTo(x, &shape);
}

static const Op op_broadcast_to = {"broadcast_to", .attrs = &shape_attrs, .inputs = "data", .body = broadcast_to_body,
                                   .doc = "Repeats axes of size 1 to reach a shape, in which 0 keeps a size."};

typedef struct {
  Shape axes, sources;
} StretchAttrs;
static ATTRS(broadcast_axis_attrs, StretchAttrs, NAMED_ATTR("axis", StretchAttrs, axes, TUPLE, "()", "Axes of size 1."),
             NAMED_ATTR("size", StretchAttrs, sources, TUPLE, "()", "Their new sizes."));
static ATTRS(broadcast_like_attrs, StretchAttrs,
             NAMED_ATTR("lhs_axes", StretchAttrs, axes, TUPLE, "None", "The axes to repeat; None for all."),
             NAMED_ATTR("rhs_axes", StretchAttrs, sources, TUPLE, "None", "The axes of `rhs` that give their sizes."));

static Val stretch(Val x, const Shape *axes, const Shape *sizes) {
  Shape shape = *shape_of(x);
  if (axes->ndim != sizes->ndim)
    fail(x.scope, "expected a size for each of the axes %s, got %s", shape_text(axes).text, shape_text(sizes).text);
  for (int k = 0; k < axes->ndim && !x.scope->failed; k++)
    shape.dim[resolve_axis(x.scope, "axis", axes->dim[k], shape.ndim)] = sizes->dim[k];
  return BroadcastTo(x, &shape);
}

static void broadcast_axis_body(const Call *c) {
  const StretchAttrs *a = c->attrs;
  c->out[0] = stretch(c->in[0], &a->axes, &a->sources);
}

static void broadcast_like_body(const Call *c) {
  const StretchAttrs *a = c->attrs;
  Val like = c->in[1], x = Tie(c->in[0], like);
  Shape sizes = a->sources;
  for (int k = 0; k < sizes.ndim; k++)
    sizes.dim[k] = dim_of(like, resolve_axis(c->scope, "rhs_axes", sizes.dim[k], ndim_of(like)));
  if (a->axes.ndim == UNKNOWN && sizes.ndim == UNKNOWN) {
    if (require_rank(c, 0, ndim_of(like), ndim_of(like))) c->out[0] = BroadcastTo(x, shape_of(like));
  } else if (REQUIRE(c->scope, a->axes.ndim != 0, "lhs_axes: expected at least one axis, or None, got ()")) {
    c->out[0] = stretch(x, &a->axes, &sizes);
  }
}

static const Op op_broadcast_axis = {"broadcast_axis",
                                     "broadcast_axes",
                                     .attrs = &broadcast_axis_attrs,
                                     .inputs = "data",
                                     .body = broadcast_axis_body,
                                     .doc = "Repeats the given axes of size 1."};
static const Op op_broadcast_like = {"broadcast_like",
                                     .attrs = &broadcast_like_attrs,
                                     .inputs = "lhs,rhs",
                                     .dtypes.free_inputs = AT(1),
                                     .body = broadcast_like_body,
                                     .doc = "Repeats axes of size 1 of `lhs` to reach the sizes of `rhs`."};

typedef struct {
  Shape reps;
} TileAttrs;
static ATTRS(tile_attrs, TileAttrs,
             ATTR(TileAttrs, reps, TUPLE, REQUIRED, "How many copies to lay along each last axis."));

/* Each tiled axis gets a new one before it. Axes of size 1 are left out, to stay within the rank limit. */
static void tile_body(const Call *c) {
  Scope *s = c->scope;
  const Shape *reps = &((const TileAttrs *)c->attrs)->reps;
  Val x = c->in[0];
  Shape from = SCALAR_SHAPE, to = SCALAR_SHAPE, result = SCALAR_SHAPE;
  for (int axis = -MAX(ndim_of(x), reps->ndim); axis < 0; axis++) {
    int64_t size = dim_of(x, axis), times = reps->ndim + axis >= 0 ? reps->dim[reps->ndim + axis] : 1;
    if (!REQUIRE(s, times >= 0, "reps: expected counts of 0 or more, got %s", shape_text(reps).text)) return;
    if (times != 1) {
      shape_append(s, &from, 1);
      shape_append(s, &to, times);
    }
    if (size != 1) {
      shape_append(s, &from, size);
      shape_append(s, &to, size);
    }
    shape_append(s, &result, shape_size(&SHAPE(times, size)));
  }
  c->out[0] = Reshape(BroadcastTo(Reshape(x, &from), &to), &result);
}

static const Op op_tile = {"tile",           "_npi_tile",       .attrs = &tile_attrs,
                           .inputs = "data", .body = tile_body, .doc = "Lays copies of the whole array side by side."};

typedef struct {
  int64_t repeats, axis;
} RepeatAttrs;
static ATTRS(repeat_attrs, RepeatAttrs,
             ATTR(RepeatAttrs, repeats, INT, REQUIRED, "How many times each element appears."),
             ATTR(RepeatAttrs, axis, OPTIONAL_INT, "None", "The axis; None flattens the array."));

static void repeat_body(const Call *c) {
  Scope *s = c->scope;
  const RepeatAttrs *a = c->attrs;
  Shape shape = a->axis == NONE ? SHAPE(size_of(c->in[0])) : *shape_of(c->in[0]);
  int axis = a->axis == NONE ? 0 : resolve_axis(s, "axis", a->axis, shape.ndim);
  if (!REQUIRE(s, a->repeats >= 0, "repeats: expected 0 or more, got %lld", (long long)a->repeats)) return;
  int64_t rows = shape_product(&shape, 0, axis + 1), run = shape_product(&shape, axis + 1, shape.ndim);
  shape.dim[axis] = shape_size(&SHAPE(shape.dim[axis], a->repeats));
  c->out[0] = Reshape(BroadcastTo(Reshape(c->in[0], &SHAPE(rows, 1, run)), &SHAPE(rows, a->repeats, run)), &shape);
}

static const Op op_repeat = {"repeat",         "_np_repeat",        .attrs = &repeat_attrs,
                             .inputs = "data", .body = repeat_body, .doc = "Repeats each element in place."};

Val Tile(Val x, const Shape *reps) { return APPLY(&op_tile, &(TileAttrs){*reps}, x); }
Val Repeat(Val x, int64_t times, int axis) { return APPLY(&op_repeat, (&(RepeatAttrs){times, axis}), x); }

OPERATORS(tiling, &op_broadcast_to, &op_broadcast_axis, &op_broadcast_like, &op_tile, &op_repeat);
