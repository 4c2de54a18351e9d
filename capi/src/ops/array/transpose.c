#include "ops/array/transpose.h"

#include "dispatch/registry.h"
#include "ops/primitive/window.h"

typedef struct {
  Shape axes;
} AxesAttrs;
static ATTRS(transpose_attrs, AxesAttrs, ATTR(AxesAttrs, axes, TUPLE, "()", "The new order; () reverses the axes."));

/* Sets order[i] to the input's axis that becomes axis i. */
static bool read_order(Scope *s, const Shape *axes, int ndim, int order[MAX_DIMS]) {
  unsigned seen = 0;
  for (int i = 0; i < ndim; i++) {
    order[i] = i < axes->ndim ? resolve_axis(s, "axes", axes->dim[i], ndim) : ndim - 1 - i;
    seen |= 1U << order[i];
  }
  return REQUIRE(s, axes->ndim <= 0 || (axes->ndim == ndim && seen + 1 == 1U << ndim),
                 "axes: expected each of the %d axes once, got %s", ndim, shape_text(axes).text);
}

static Window transpose_window(const Val *in, const void *attrs) {
  Window plain = whole_window(shape_of(in[0])), window = plain;
  int order[MAX_DIMS], ndim = ndim_of(in[0]);
  if (!read_order(in[0].scope, &((const AxesAttrs *)attrs)->axes, ndim, order)) return plain;
  for (int i = 0; i < ndim; i++) {
    window.extent.dim[i] = plain.extent.dim[order[i]];
    window.stride.dim[i] = plain.stride.dim[order[i]];
  }
  return window;
}

void infer_permuted(const Inference *i, const Shape *axes) {
  int order[MAX_DIMS], ndim = MAX(i->in[0].ndim, i->out[0].ndim);
  if (ndim == UNKNOWN || !read_order(i->scope, axes, ndim, order)) return;
  if (!unify_rank(i->scope, "data", &i->in[0], ndim) || !unify_rank(i->scope, "output", &i->out[0], ndim)) return;
  for (int k = 0; k < ndim; k++) unify_sizes(i->scope, "output", &i->out[0].dim[k], &i->in[0].dim[order[k]]);
}

static void transpose_infer(const Inference *i) { infer_permuted(i, &((const AxesAttrs *)i->attrs)->axes); }

static const WindowOp op_transpose = {{"transpose", .attrs = &transpose_attrs, .inputs = "data", READS_WINDOW,
                                       .infer = transpose_infer, .doc = "Puts the axes in another order."},
                                      transpose_window};

typedef struct {
  int64_t dim1, dim2;
} SwapAttrs;
static ATTRS(swap_attrs, SwapAttrs, ATTR(SwapAttrs, dim1, INT, "0", "One axis."),
             ATTR(SwapAttrs, dim2, INT, "0", "The other."));

static Shape axes_in_order(int ndim) {
  Shape axes = {.ndim = ndim};
  for (int i = 0; i < ndim; i++) axes.dim[i] = i;
  return axes;
}

static Shape swapped_axes(Scope *s, const SwapAttrs *a, int ndim) {
  int first = resolve_axis(s, "dim1", a->dim1, ndim), second = resolve_axis(s, "dim2", a->dim2, ndim);
  Shape axes = axes_in_order(ndim);
  axes.dim[first] = second;
  axes.dim[second] = first;
  return axes;
}

static Window swap_window(const Val *in, const void *attrs) {
  return transpose_window(in, &(AxesAttrs){swapped_axes(in[0].scope, attrs, ndim_of(in[0]))});
}

static void swap_infer(const Inference *i) {
  int ndim = MAX(i->in[0].ndim, i->out[0].ndim);
  if (ndim == UNKNOWN) return;
  Shape axes = swapped_axes(i->scope, i->attrs, ndim);
  infer_permuted(i, &axes);
}

static const WindowOp op_swap_axes = {{"SwapAxis", "swapaxes,_npi_swapaxes", .attrs = &swap_attrs, .inputs = "data",
                                       READS_WINDOW, .infer = swap_infer, .doc = "Exchanges two axes."},
                                      swap_window};

static ATTRS(reverse_attrs, AxesAttrs, NAMED_ATTR("axis", AxesAttrs, axes, TUPLE, REQUIRED, "The axes to reverse."));

static Window reverse_window(const Val *in, const void *attrs) {
  Scope *s = in[0].scope;
  const Shape *axes = &((const AxesAttrs *)attrs)->axes;
  Window window = whole_window(shape_of(in[0]));
  for (int k = 0; k < axes->ndim; k++) {
    int axis = resolve_axis(s, "axis", axes->dim[k], ndim_of(in[0]));
    int64_t size = shape_of(in[0])->dim[axis];
    if (!s->failed) narrow_window(&window, axis, size - 1, size, -1);
  }
  return window;
}

static const WindowOp op_reverse = {{"reverse", "flip", .attrs = &reverse_attrs, .inputs = "data", READS_WINDOW,
                                     .infer = infer_like_first, .doc = "Reverses the order along some axes."},
                                    reverse_window};

typedef struct {
  int64_t k, axis1, axis2;
} DiagAttrs;
static ATTRS(diag_attrs, DiagAttrs, ATTR(DiagAttrs, k, INT, "0", "Which diagonal; above the main one if positive."),
             ATTR(DiagAttrs, axis1, INT, "0", "The axis of the rows."),
             ATTR(DiagAttrs, axis2, INT, "1", "The axis of the columns."));

static void diag_body(const Call *c) {
  Scope *s = c->scope;
  const DiagAttrs *a = c->attrs;
  Val x = c->in[0];
  if (ndim_of(x) == 1) {
    c->out[0] = DiagonalMatrix(x, a->k);
    return;
  }
  int rows = resolve_axis(s, "axis1", a->axis1, ndim_of(x)), columns = resolve_axis(s, "axis2", a->axis2, ndim_of(x));
  if (!REQUIRE(s, rows != columns, "axis1 and axis2: expected different axes, got %d twice", rows)) return;
  Window window = diagonal_window(s, shape_of(x), rows, columns, a->k);
  if (REQUIRE(s, shape_size(&window.extent) > 0 || size_of(x) == 0,
              "k: expected a diagonal that shape %s has, got %lld", shape_text(shape_of(x)).text, (long long)a->k))
    c->out[0] = ReadWindow(x, &window);
}

static const Op op_diag = {
    "diag", .attrs = &diag_attrs, .inputs = "data", .body = diag_body,
    .doc = "A matrix with a vector on a diagonal; or, of a matrix, that diagonal as the last axis."};

typedef struct {
  int64_t block_size;
} BlockAttrs;
static ATTRS(block_attrs, BlockAttrs, ATTR(BlockAttrs, block_size, INT, REQUIRED, "The side of a block of pixels."));

static bool require_blocks(const Call *c, bool whole_blocks) {
  return REQUIRE(c->scope, whole_blocks,
                 "block_size: expected a positive size that cuts shape %s into whole blocks, got %lld",
                 shape_text(shape_of(c->in[0])).text, (long long)((const BlockAttrs *)c->attrs)->block_size);
}

static void depth_to_space_body(const Call *c) {
  Val x = c->in[0];
  int64_t side = ((const BlockAttrs *)c->attrs)->block_size;
  int64_t n = dim_of(x, 0), depth = dim_of(x, 1), h = dim_of(x, 2), w = dim_of(x, 3);
  if (!require_rank(c, 0, 4, 4) || !require_blocks(c, side > 0 && side <= depth / side && depth % (side * side) == 0))
    return;
  depth /= side * side;
  Val blocks = Transpose(Reshape(x, &SHAPE(n, side, side, depth, h, w)), &SHAPE(0, 3, 4, 1, 5, 2));
  c->out[0] = Reshape(blocks, &SHAPE(n, depth, h * side, w * side));
}

static void space_to_depth_body(const Call *c) {
  Val x = c->in[0];
  int64_t side = ((const BlockAttrs *)c->attrs)->block_size;
  int64_t n = dim_of(x, 0), depth = dim_of(x, 1), h = dim_of(x, 2), w = dim_of(x, 3);
  if (!require_rank(c, 0, 4, 4) || !require_blocks(c, side > 0 && side <= MIN(h, w) && h % side == 0 && w % side == 0))
    return;
  Val blocks = Transpose(Reshape(x, &SHAPE(n, depth, h / side, side, w / side, side)), &SHAPE(0, 3, 5, 1, 2, 4));
  c->out[0] = Reshape(blocks, &SHAPE(n, depth * side * side, h / side, w / side));
}

static const Op op_depth_to_space = {
    "depth_to_space", .attrs = &block_attrs, .inputs = "data", .body = depth_to_space_body,
    .doc = "Spreads the channels of (N, C, H, W) images over square blocks of pixels."};
static const Op op_space_to_depth = {"space_to_depth", .attrs = &block_attrs, .inputs = "data",
                                     .body = space_to_depth_body,
                                     .doc = "Gathers square blocks of pixels of (N, C, H, W) images into channels."};

Val Transpose(Val x, const Shape *axes) { return APPLY(&op_transpose.op, &(AxesAttrs){*axes}, x); }
Val SwapAxes(Val x, int a, int b) { return APPLY(&op_swap_axes.op, (&(SwapAttrs){a, b}), x); }
Val Flip(Val x, int axis) { return APPLY(&op_reverse.op, &(AxesAttrs){SHAPE(axis)}, x); }

Val MoveAxis(Val x, int from, int to) {
  Scope *s = x.scope;
  from = resolve_axis(s, "axis", from, ndim_of(x));
  to = resolve_axis(s, "axis", to, ndim_of(x));
  if (from == to) return x;
  Shape axes = axes_in_order(ndim_of(x));
  shape_remove(&axes, from);
  shape_insert(s, &axes, to, from);
  return Transpose(x, &axes);
}

OPERATORS(transpose, &op_transpose.op, &op_swap_axes.op, &op_reverse.op, &op_diag, &op_depth_to_space,
          &op_space_to_depth);
