/* The same elements in another shape or order, or repeated. */
#include "ops/array/joining.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "ops/array/tiling.h"
#include "ops/array/transpose.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/window.h"

/* ---- reshape ---- */

enum { ROW_MAJOR, COLUMN_MAJOR };
/* The entries of a new shape that are no sizes. NumPy has only the first. */
enum { WHAT_IS_LEFT = -1, KEEP_SIZE = -2, DROP_ONE = -3, KEEP_REST = -4, MERGE_TWO = -5, SPLIT_IN_TWO = -6 };

typedef struct {
  Shape newshape;
  bool reverse;
  int order;
} ReshapeAttrs;
#define ORDER_ATTR CHOICE_ATTR(ReshapeAttrs, order, "C,F", "C", "Whether the last or the first index changes fastest.")
static ATTRS(reshape_attrs, ReshapeAttrs,
             ATTR(ReshapeAttrs, newshape, TUPLE, REQUIRED, "The new sizes. One may be -1, for what is left."),
             ORDER_ATTR);
static ATTRS(coded_reshape_attrs, ReshapeAttrs,
             ATTR(ReshapeAttrs, newshape, TUPLE, REQUIRED,
                  "The new sizes. -1 takes what is left, -2 keeps a size, -3 drops an axis of size 1, -4 keeps all "
                  "further sizes, -5 merges two axes, and -6 splits one into the next two entries."),
             ATTR(ReshapeAttrs, reverse, BOOL, "False", "Match the entries to the axes from the right."), ORDER_ATTR);

/* Fills in the size that is left. False unless the shape then has `total` elements. */
static bool complete_shape(Shape *shape, int64_t total) {
  int open = 0;
  while (open < shape->ndim && shape->dim[open] != WHAT_IS_LEFT) open++;
  if (open < shape->ndim) shape->dim[open] = 1;
  if (!shape_is_known(shape)) return false;
  int64_t others = shape_size(shape);
  if (open < shape->ndim && others > 0) shape->dim[open] = total / others;
  return shape_size(shape) == total && (open == shape->ndim || others > 0);
}

static Val reshape_to(const Call *c, Shape shape) {
  const ReshapeAttrs *a = c->attrs;
  Val x = c->in[0];
  if (!REQUIRE(c->scope, complete_shape(&shape, size_of(x)), "newshape: cannot reshape an array of shape %s into %s",
               shape_text(shape_of(x)).text, shape_text(&a->newshape).text))
    return x;
  if (a->order == ROW_MAJOR) return Reshape(x, &shape);
  shape = shape_reversed(shape);
  return Transpose(Reshape(Transpose(x, &SCALAR_SHAPE), &shape), &SCALAR_SHAPE);
}

static Val reshape(const Call *c) { return reshape_to(c, ((const ReshapeAttrs *)c->attrs)->newshape); }

/* A recurrent layer flattens weights whose sizes follow only from the total that they are joined to. */
static void reshape_infer(const Inference *i) {
  Shape shape = ((const ReshapeAttrs *)i->attrs)->newshape;
  for (int axis = 0; axis < shape.ndim; axis++)
    if (shape.dim[axis] < WHAT_IS_LEFT) return;
  if (unify_shapes(i->scope, "output", &i->out[0], &shape)) infer_from_size(&i->in[0], &i->out[0]);
}

/* A code that cannot be followed stays in the result, which is then refused. */
static Shape follow_codes(Scope *s, const Shape *from, const Shape *codes) {
  Shape to = SCALAR_SHAPE;
  for (int k = 0, axis = 0; k < codes->ndim; k++) {
    int64_t code = codes->dim[k];
    int taken = code == KEEP_REST ? MAX(from->ndim - axis, 0) : code == MERGE_TWO ? 2 : 1;
    int64_t size = axis + taken <= from->ndim ? shape_product(from, axis, axis + taken) : UNKNOWN;
    Shape pair = k + 2 < codes->ndim ? SHAPE(codes->dim[k + 1], codes->dim[k + 2]) : UNKNOWN_SHAPE;
    if (code == KEEP_REST) {
      for (int i = 0; i < taken; i++) shape_append(s, &to, from->dim[axis + i]);
    } else if (code == SPLIT_IN_TWO && size != UNKNOWN && complete_shape(&pair, size)) {
      shape_append(s, &to, pair.dim[0]);
      shape_append(s, &to, pair.dim[1]);
      k += 2;
    } else if (code != DROP_ONE || size != 1) {
      shape_append(s, &to, (code == KEEP_SIZE || code == MERGE_TWO) && size != UNKNOWN ? size : code);
    }
    axis += taken;
  }
  return codes->ndim == UNKNOWN ? UNKNOWN_SHAPE : to;
}

static Val reshape_by_codes(const Call *c) {
  const ReshapeAttrs *a = c->attrs;
  if (!a->reverse) return reshape_to(c, follow_codes(c->scope, shape_of(c->in[0]), &a->newshape));
  Shape from = shape_reversed(*shape_of(c->in[0])), codes = shape_reversed(a->newshape);
  return reshape_to(c, shape_reversed(follow_codes(c->scope, &from, &codes)));
}

/* ---- axes of size 1 ---- */

typedef struct {
  Shape axis, other;
  int64_t k;
} AxesAttrs;
static ATTRS(axis_attrs, AxesAttrs, ATTR(AxesAttrs, axis, TUPLE, "None", "The axes; None for all that qualify."));
static ATTRS(new_axis_attrs, AxesAttrs,
             ATTR(AxesAttrs, axis, TUPLE, REQUIRED, "Where the new axes are in the result."));

static const AxesAttrs *axes_of(const Call *c) { return c->attrs; }

static Val squeeze(const Call *c) {
  Val x = c->in[0];
  const Shape *listed = &axes_of(c)->axis;
  Axes axes = numpy_axes(c->scope, listed, MAX(ndim_of(x), 1));
  for (int axis = 0; axis < ndim_of(x); axis++) {
    if (dim_of(x, axis) == 1 || !has_axis(axes, axis)) continue;
    if (listed->ndim != UNKNOWN)
      fail(c->scope, "axis: expected axes of size 1, got axis %d of %s", axis, shape_text(shape_of(x)).text);
    axes &= ~AXIS(axis);
  }
  Shape shape = reduced_shape(shape_of(x), axes, false);
  return Reshape(x, &shape);
}

static Val expand_dims(const Call *c) {
  Shape shape = *shape_of(c->in[0]);
  int count = axes_of(c)->axis.ndim, ndim = shape.ndim + count;
  if (!REQUIRE(c->scope, count != UNKNOWN, "axis: expected one or more, got None")) return c->in[0];
  Axes axes = numpy_axes(c->scope, &axes_of(c)->axis, ndim);
  for (int axis = 0; axis < ndim && !c->scope->failed; axis++)
    if (has_axis(axes, axis)) shape_insert(c->scope, &shape, axis, 1);
  return Reshape(c->in[0], &shape);
}

/* ---- another order ---- */

static ATTRS(transpose_attrs, AxesAttrs,
             NAMED_ATTR("axes", AxesAttrs, axis, TUPLE, "None", "The new order; None reverses the axes."));
static ATTRS(moveaxis_attrs, AxesAttrs, NAMED_ATTR("source", AxesAttrs, axis, TUPLE, REQUIRED, "The axes to move."),
             NAMED_ATTR("destination", AxesAttrs, other, TUPLE, REQUIRED, "Their places in the result."));
static ATTRS(rot90_attrs, AxesAttrs, ATTR(AxesAttrs, k, INT, "1", "How many quarter turns to make."),
             NAMED_ATTR("axes", AxesAttrs, axis, TUPLE, "(0, 1)", "The turn goes from the first to the second."));
static ATTRS(roll_attrs, AxesAttrs, NAMED_ATTR("shift", AxesAttrs, other, TUPLE, REQUIRED, "How far to move."),
             ATTR(AxesAttrs, axis, TUPLE, "None", "An axis for each shift; None rolls the flattened array."));

typedef struct {
  int64_t axis1, axis2;
} SwapAttrs;
static ATTRS(swap_attrs, SwapAttrs, ATTR(SwapAttrs, axis1, INT, REQUIRED, "One axis."),
             ATTR(SwapAttrs, axis2, INT, REQUIRED, "The other."));

static Val transpose(const Call *c) {
  Val x = c->in[0];
  const Shape *axes = &axes_of(c)->axis;
  if (REQUIRE(c->scope, axes->ndim == UNKNOWN || axes->ndim == ndim_of(x), "axes: expected %d, got %s", ndim_of(x),
              shape_text(axes).text))
    numpy_axes(c->scope, axes, ndim_of(x));
  return Transpose(x, axes->ndim == UNKNOWN ? &SCALAR_SHAPE : axes);
}

static void transpose_infer(const Inference *i) { infer_permuted(i, &((const AxesAttrs *)i->attrs)->axis); }

static Val swapaxes(const Call *c) {
  const SwapAttrs *a = c->attrs;
  int ndim = ndim_of(c->in[0]), first = numpy_axis(c->scope, a->axis1, ndim);
  return SwapAxes(c->in[0], first, numpy_axis(c->scope, a->axis2, ndim));
}

static Val moveaxis(const Call *c) {
  Scope *s = c->scope;
  const Shape *from = &axes_of(c)->axis, *to = &axes_of(c)->other;
  Shape order = {.ndim = ndim_of(c->in[0])};
  Axes moved = numpy_axes(s, from, order.ndim), filled = numpy_axes(s, to, order.ndim);
  if (!REQUIRE(s, from->ndim == to->ndim && from->ndim != UNKNOWN,
               "source and destination: expected as many of each, got %s and %s", shape_text(from).text,
               shape_text(to).text))
    return c->in[0];
  for (int k = 0; k < from->ndim; k++) order.dim[numpy_axis(s, to->dim[k], order.ndim)] = from->dim[k];
  for (int place = 0, axis = 0; place < order.ndim; place++) {
    if (has_axis(filled, place)) continue;
    while (has_axis(moved, axis)) axis++;
    order.dim[place] = axis++;
  }
  return Transpose(c->in[0], &order);
}

static Val flip_axes(Val x, Axes axes) {
  Window window = whole_window(shape_of(x));
  for (int axis = 0; axis < ndim_of(x); axis++)
    if (has_axis(axes, axis)) narrow_window(&window, axis, dim_of(x, axis) - 1, dim_of(x, axis), -1);
  return ReadWindow(x, &window);
}

static Val flip(const Call *c) {
  return flip_axes(c->in[0], numpy_axes(c->scope, &axes_of(c)->axis, ndim_of(c->in[0])));
}

static Val rot90(const Call *c) {
  Scope *s = c->scope;
  Val x = c->in[0];
  const Shape *plane = &axes_of(c)->axis;
  Axes both = numpy_axes(s, plane, ndim_of(x));
  if (!REQUIRE(s, plane->ndim == 2, "axes: expected two, got %s", shape_text(plane).text)) return x;
  int first = numpy_axis(s, plane->dim[0], ndim_of(x)), second = numpy_axis(s, plane->dim[1], ndim_of(x));
  int64_t turns = axes_of(c)->k & 3;
  if (turns % 2 == 0) return turns ? flip_axes(x, both) : x;
  return SwapAxes(flip_axes(x, AXIS(turns == 1 ? second : first)), first, second);
}

static Val roll(const Call *c) {
  const Shape *shifts = &axes_of(c)->other, *listed = &axes_of(c)->axis;
  Shape axes = listed->ndim == UNKNOWN ? SHAPE(0) : *listed;
  Val x = listed->ndim == UNKNOWN ? Ravel(c->in[0]) : c->in[0];
  int count = shifts->ndim == 1 ? axes.ndim : shifts->ndim;
  if (!REQUIRE(c->scope, count != UNKNOWN && (axes.ndim == count || axes.ndim == 1),
               "shift: expected one, or one for each of the axes %s, got %s", shape_text(listed).text,
               shape_text(shifts).text))
    return x;
  for (int k = 0; k < count; k++) {
    int axis = numpy_axis(c->scope, axes.dim[k % axes.ndim], ndim_of(x));
    int64_t size = MAX(dim_of(x, axis), 1), cut = (size - shifts->dim[k % shifts->ndim] % size) % size;
    if (cut > 0) x = Concat((Val[]){SliceAxis(x, axis, cut, size), SliceAxis(x, axis, 0, cut)}, 2, axis);
  }
  return Reshape(x, shape_of(c->in[0]));
}

/* ---- repetition ---- */

typedef struct {
  int64_t repeats, axis;
} RepeatAttrs;
static ATTRS(repeat_attrs, RepeatAttrs,
             ATTR(RepeatAttrs, repeats, INT, REQUIRED, "How many times each element appears."),
             ATTR(RepeatAttrs, axis, OPTIONAL_INT, "None", "The axis; None flattens the array."));
static ATTRS(tile_attrs, ShapeAttrs,
             NAMED_ATTR("reps", ShapeAttrs, shape, TUPLE, REQUIRED, "How many copies to lay along each last axis."));

static Val broadcast_to(const Call *c) {
  Shape shape = ((const ShapeAttrs *)c->attrs)->shape;
  for (int axis = 0; axis < shape.ndim && rules_of(c) == MXNET_RULES; axis++)
    if (shape.dim[axis] == KEEP_SIZE) shape.dim[axis] = dim_of(c->in[0], axis - shape.ndim);
  return BroadcastTo(c->in[0], &shape);
}

static Val tile(const Call *c) { return Tile(c->in[0], &((const ShapeAttrs *)c->attrs)->shape); }

static Val repeat(const Call *c) {
  const RepeatAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = axis_or_flatten(&x, a->axis);
  return Repeat(x, a->repeats, axis);
}

/* clang-format off */
OPERATORS(numpy_shapes,
  TWINS(reshape, "_np_reshape", "a", &reshape_attrs, reshape, ANY_TYPE, .op.infer = reshape_infer,
        DOC("The same elements in another shape.")),
  MXNET_ONLY(ALIASED("_npx_reshape", "_npi_reshape"), "a", &coded_reshape_attrs, reshape_by_codes, ANY_TYPE,
             .op.infer = reshape_infer,
             DOC("The same elements in another shape, whose entries may refer to the input's.")),
  TWINS(squeeze, "_np_squeeze", "a", &axis_attrs, squeeze, ANY_TYPE, DOC("Removes axes of size 1.")),
  NUMPY_ONLY(expand_dims, "a", &new_axis_attrs, expand_dims, ANY_TYPE, DOC("Adds axes of size 1.")),
  TWINS(transpose, "_np_transpose", "a", &transpose_attrs, transpose, ANY_TYPE, .op.infer = transpose_infer,
        DOC("Puts the axes in another order.")),
  NUMPY_ONLY(swapaxes, "a", &swap_attrs, swapaxes, ANY_TYPE, DOC("Exchanges two axes.")),
  TWINS(moveaxis, "_np_moveaxis", "a", &moveaxis_attrs, moveaxis, ANY_TYPE,
        DOC("Moves some axes; the others keep their order.")),
  TWINS(flip, "_npi_flip", "data", &axis_attrs, flip, ANY_TYPE, DOC("Reverses the order along some axes.")),
  TWINS(rot90, "_npi_rot90", "data", &rot90_attrs, rot90, ANY_TYPE, DOC("Turns an array in the plane of two axes.")),
  TWINS(roll, "_np_roll", "data", &roll_attrs, roll, ANY_TYPE,
        DOC("Moves elements along axes; those that leave at one end enter at the other.")),
  TWINS(broadcast_to, "_npi_broadcast_to", "array", &shape_attrs, broadcast_to, ANY_TYPE,
        DOC("Repeats an array to reach a shape.")),
  NUMPY_ONLY(tile, "a", &tile_attrs, tile, ANY_TYPE, DOC("Lays copies of the whole array side by side.")),
  NUMPY_ONLY(repeat, "a", &repeat_attrs, repeat, ANY_TYPE, DOC("Repeats each element in place.")));
/* clang-format on */
