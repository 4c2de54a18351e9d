#include "ops/array/slicing.h"

#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/array/reshape.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/window.h"

typedef struct {
  Shape begin, end, step;
  double scalar;
} SliceAttrs;

#define RANGE_ATTRS                                                                                    \
  ATTR(SliceAttrs, begin, SLICE_TUPLE, REQUIRED, "The first position on each leading axis, or None."), \
      ATTR(SliceAttrs, end, SLICE_TUPLE, REQUIRED, "The position to stop before, or None."),           \
      ATTR(SliceAttrs, step, SLICE_TUPLE, "()", "The step, which may be negative; 1 by default.")

static ATTRS(slice_attrs, SliceAttrs, RANGE_ATTRS);
static ATTRS(slice_scalar_attrs, SliceAttrs, ATTR(SliceAttrs, scalar, FLOAT, "0", "The value to write."), RANGE_ATTRS);

/* Python's rule for one end of a slice. Going backwards, -1 stands for "before the first". */
static int64_t clamp_bound(int64_t bound, int64_t size, bool backwards, bool is_begin) {
  int64_t lowest = backwards ? -1 : 0, highest = lowest + size;
  if (bound == NONE) return is_begin == backwards ? highest : lowest;
  if (bound < 0) bound += size;
  return MAX(lowest, MIN(bound, highest));
}

int64_t slice_length(int64_t size, int64_t begin, int64_t end, int64_t step, int64_t *first) {
  *first = clamp_bound(begin, size, step < 0, true);
  int64_t span = clamp_bound(end, size, step < 0, false) - *first;
  if (step > 0 && span > 0) return (span - 1) / step + 1;
  return step < 0 && span < 0 ? (span + 1) / step + 1 : 0;
}

/* An axis of unknown size stays unknown, so this serves inference too. */
static void narrow_to_ranges(Scope *s, Window *window, const SliceAttrs *a) {
  int count = a->begin.ndim;
  if (!REQUIRE(s, count >= 0 && count <= window->whole.ndim && a->end.ndim == count,
               "begin and end: expected as many entries in each, and at most %d, got %d and %d", window->whole.ndim,
               count, a->end.ndim) ||
      !REQUIRE(s, a->step.ndim <= 0 || a->step.ndim == count, "step: expected %d entries or none, got %d", count,
               a->step.ndim))
    return;
  for (int axis = 0; axis < count; axis++) {
    int64_t size = window->whole.dim[axis],
            step = a->step.ndim > 0 && a->step.dim[axis] != NONE ? a->step.dim[axis] : 1;
    if (!REQUIRE(s, step != 0, "step: expected a step other than 0 on axis %d", axis) || size == UNKNOWN) continue;
    int64_t first, length = slice_length(size, a->begin.dim[axis], a->end.dim[axis], step, &first);
    narrow_window(window, axis, first, length, step);
  }
}

static Window slice_window(const Val *in, const void *attrs) {
  Window window = whole_window(shape_of(in[0]));
  narrow_to_ranges(in[0].scope, &window, attrs);
  return window;
}

static void slice_infer(const Inference *i) {
  if (i->in[0].ndim == UNKNOWN) return;
  Window window = {.whole = i->in[0], .extent = i->in[0]};
  narrow_to_ranges(i->scope, &window, i->attrs);
  unify_shapes(i->scope, "output", &i->out[0], &window.extent);
}

/* A run of whole rows, such as a batch, costs what it stores. */
static bool slice_sparse(const Call *c) {
  Val x = c->in[0];
  if (storage_type_of(x) != CSR) return false;
  Window window = slice_window(c->in, c->attrs);
  SparseParts parts = sparse_parts(x);
  int64_t rows = window.extent.dim[0], columns = dim_of(x, 1);
  if (c->scope->failed || size_of(x) == 0 || window.extent.dim[1] != columns || window.stride.dim[0] != columns ||
      window.stride.dim[1] != 1)
    return give_result_as(c, CSR);
  Val indptr = converted_copy(view_of(parts.indptr, &SHAPE(rows + 1), window.offset / columns), INT64);
  if (c->scope->failed) return true;
  int64_t *starts = data_of(indptr), first = starts[0];
  for (int64_t row = 0; row <= rows; row++) starts[row] -= first;
  Val values = converted_copy(view_of(parts.values, &SHAPE(starts[rows]), first), dtype_of(x));
  Val indices = view_of(parts.indices, &SHAPE(starts[rows]), first);
  return give_result(c, new_sparse(CSR, &window.extent, (SparseParts){values, indices, indptr}));
}

static const WindowOp op_slice = {{"slice", "crop,_npi_slice,_npx_slice,_sparse_slice", .attrs = &slice_attrs,
                                   .inputs = "data", READS_WINDOW, .infer = slice_infer, .sparse.apply = slice_sparse,
                                   .doc = "data[begin:end:step] on each leading axis, as in Python."},
                                  slice_window};

typedef struct {
  int64_t axis, begin, end;
} SliceAxisAttrs;
static ATTRS(slice_axis_attrs, SliceAxisAttrs, ATTR(SliceAxisAttrs, axis, INT, REQUIRED, "The axis to cut."),
             ATTR(SliceAxisAttrs, begin, INT, REQUIRED, "The first position; a negative one counts from the end."),
             ATTR(SliceAxisAttrs, end, OPTIONAL_INT, REQUIRED, "The position to stop before, or None for the end."));

static void narrow_to_range(Scope *s, Window *window, const SliceAxisAttrs *a) {
  int axis = resolve_axis(s, "axis", a->axis, window->whole.ndim);
  if (s->failed || window->whole.dim[axis] == UNKNOWN) return;
  int64_t size = window->whole.dim[axis], begin = a->begin < 0 ? a->begin + size : a->begin;
  int64_t end = a->end == NONE ? size : a->end < 0 ? a->end + size : a->end;
  if (REQUIRE(s, 0 <= begin && begin <= end && end <= size,
              "begin and end: expected a range within the %lld positions of axis %d, got %lld to %lld", (long long)size,
              axis, (long long)begin, (long long)end))
    narrow_window(window, axis, begin, end - begin, 1);
}

static Window slice_axis_window(const Val *in, const void *attrs) {
  Window window = whole_window(shape_of(in[0]));
  narrow_to_range(in[0].scope, &window, attrs);
  return window;
}

static void slice_axis_infer(const Inference *i) {
  if (i->in[0].ndim == UNKNOWN) return;
  Window window = {.whole = i->in[0], .extent = i->in[0]};
  narrow_to_range(i->scope, &window, i->attrs);
  unify_shapes(i->scope, "output", &i->out[0], &window.extent);
}

static const WindowOp op_slice_axis = {{"slice_axis", .attrs = &slice_axis_attrs, .inputs = "data", READS_WINDOW,
                                        .infer = slice_axis_infer, .doc = "Positions [begin, end) of one axis."},
                                       slice_axis_window};

typedef struct {
  Shape axes;
} SliceLikeAttrs;
static ATTRS(slice_like_attrs, SliceLikeAttrs, ATTR(SliceLikeAttrs, axes, TUPLE, "()", "The axes to cut; () for all."));

static Window slice_like_window(const Val *in, const void *attrs) {
  Scope *s = in[0].scope;
  const Shape *axes = &((const SliceLikeAttrs *)attrs)->axes, *from = shape_of(in[0]), *like = shape_of(in[1]);
  Window window = whole_window(from);
  bool all = axes->ndim <= 0, fits = !all || like->ndim == from->ndim;
  for (int k = 0; fits && k < (all ? from->ndim : axes->ndim); k++) {
    int axis = all ? k : resolve_axis(s, "axes", axes->dim[k], from->ndim);
    fits = axis < like->ndim && like->dim[axis] <= from->dim[axis];
    if (fits) window.extent.dim[axis] = like->dim[axis];
  }
  if (!fits)
    fail(s, "shape_like: expected the axes to cut, none longer than in %s, got shape %s", shape_text(from).text,
         shape_text(like).text);
  return window;
}

static const WindowOp op_slice_like = {
    {"slice_like", .attrs = &slice_like_attrs, .inputs = "data,shape_like", READS_WINDOW, .dtypes.free_inputs = AT(1),
     .gradient.never_for = AT(1), .doc = "The leading corner of `data`, with the sizes of `shape_like`."},
    slice_like_window};

static void assign_shape(const Call *c, Shape *out) {
  Window window = slice_window(c->in, c->attrs);
  if (c->num_in > 1) require_shape(c, 1, &window.extent);
  out[0] = *shape_of(c->in[0]);
}

static void assign_kernel(const Call *c) {
  Val whole = c->out[0], part = c->num_in > 1 ? c->in[1] : Like(whole, ((const SliceAttrs *)c->attrs)->scalar);
  if (overlaps(part, whole)) part = converted_copy(part, dtype_of(part));
  Window window = slice_window(c->in, c->attrs);
  copy_values(whole, c->in[0]);
  write_window(whole, &window, part);
}

static const Op op_assign_scalar;

static void assign_vjp(const Backward *b) {
  SliceAttrs cleared = *(const SliceAttrs *)b->attrs;
  cleared.scalar = 0;
  if (b->wanted[0]) b->in_grad[0] = APPLY(&op_assign_scalar, &cleared, b->out_grad[0]);
  if (b->num_in > 1 && b->wanted[1]) b->in_grad[1] = APPLY(&op_slice.op, b->attrs, b->out_grad[0]);
}

static bool assign_batch(const Batch *b) {
  SliceAttrs attrs = *(const SliceAttrs *)b->attrs;
  shape_insert(b->scope, &attrs.begin, 0, NONE);
  shape_insert(b->scope, &attrs.end, 0, NONE);
  if (attrs.step.ndim > 0) shape_insert(b->scope, &attrs.step, 0, NONE);
  return apply_to_stacks(b, &attrs);
}

#define ASSIGNS_SLICE                                                                                    \
  .shape = assign_shape, .infer = infer_like_first, .kernel = assign_kernel, .dtypes.kernel = ANY_DTYPE, \
  .shortcuts.in_place = true, .vjp = assign_vjp, .batch = assign_batch

static const Op op_assign_array = {"_slice_assign",       "_crop_assign,_npi_slice_assign",
                                   .attrs = &slice_attrs, .inputs = "lhs,rhs",
                                   ASSIGNS_SLICE,         .doc = "`lhs`, with a slice replaced by `rhs`."};
static const Op op_assign_scalar = {"_slice_assign_scalar",
                                    "_crop_assign_scalar,_npi_slice_assign_scalar",
                                    .attrs = &slice_scalar_attrs,
                                    .inputs = "data",
                                    ASSIGNS_SLICE,
                                    .doc = "The input, with a slice set to one number."};

Val SliceAxis(Val x, int axis, int64_t begin, int64_t end) {
  return APPLY(&op_slice_axis.op, (&(SliceAxisAttrs){axis, begin, end}), x);
}

Val Select(Val x, int axis, int64_t position) {
  return Squeeze(SliceAxis(x, axis, position, position == -1 ? NONE : position + 1), axis);
}

Val Slice(Val x, const SliceBounds *box) {
  return APPLY(&op_slice.op, (&(SliceAttrs){box->begin, box->end, box->step, 0}), x);
}

Val WithSlice(Val x, const SliceBounds *box, Val part, const Val *into) {
  SliceAttrs attrs = {box->begin, box->end, box->step, 0};
  Val result;
  apply_into(x.scope, &op_assign_array, &attrs, (Val[]){x, part}, 2, into, &result);
  return result;
}

Val WithSliceFilled(Val x, const SliceBounds *box, double number, const Val *into) {
  Val result;
  apply_into(x.scope, &op_assign_scalar, &(SliceAttrs){box->begin, box->end, box->step, number}, &x, 1, into, &result);
  return result;
}

OPERATORS(slicing, &op_slice.op, &op_slice_axis.op, &op_slice_like.op, &op_assign_array, &op_assign_scalar);
