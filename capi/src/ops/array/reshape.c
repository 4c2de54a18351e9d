#include "ops/array/reshape.h"

#include "dispatch/batch.h"
#include "dispatch/forward.h"
#include "dispatch/registry.h"

#define CHANGES_SHAPE .view = whole_view, .vjp = reshape_vjp, .batch = batch_reshape, .jvp = reshape_jvp

enum { KEEP_SIZE = 0, WHAT_IS_LEFT = -1, KEEP_REST = -2, MERGE_TWO = -3, SPLIT_IN_TWO = -4 };

/* UNKNOWN if any of sizes [begin, end) is. */
static int64_t known_product(const Shape *shape, int begin, int end) {
  for (int axis = begin; axis < end; axis++)
    if (shape->dim[axis] == UNKNOWN) return UNKNOWN;
  return shape_product(shape, begin, end);
}

static bool append_split(Scope *s, Shape *to, int64_t size, int64_t first, int64_t second) {
  int64_t given = MAX(first, second);
  if (given <= 0 || MIN(first, second) < WHAT_IS_LEFT) return false;
  int64_t rest = size == UNKNOWN ? UNKNOWN : size / given;
  shape_append(s, to, first == WHAT_IS_LEFT ? rest : first);
  shape_append(s, to, second == WHAT_IS_LEFT ? rest : second);
  return !s->failed && (size == UNKNOWN || shape_product(to, to->ndim - 2, to->ndim) == size);
}

/* A plain size uses up an axis of `from` too. False if a code is unknown or finds no axis to work on. */
static bool follow_codes(Scope *s, const Shape *from, const Shape *codes, Shape *to) {
  int axis = 0, open = -1;
  for (int k = 0; k < codes->ndim && !s->failed; k++) {
    int64_t code = codes->dim[k];
    if (code == KEEP_REST) {
      while (axis < from->ndim) shape_append(s, to, from->dim[axis++]);
    } else if (code == MERGE_TWO && axis + 2 <= from->ndim) {
      shape_append(s, to, known_product(from, axis, axis + 2));
      axis += 2;
    } else if (code == SPLIT_IN_TWO && axis < from->ndim && k + 2 < codes->ndim) {
      if (!append_split(s, to, from->dim[axis++], codes->dim[k + 1], codes->dim[k + 2])) return false;
      k += 2;
    } else if (code == KEEP_SIZE && axis < from->ndim) {
      shape_append(s, to, from->dim[axis++]);
    } else if (code > 0 || (code == WHAT_IS_LEFT && open < 0)) {
      if (code == WHAT_IS_LEFT) open = to->ndim;
      shape_append(s, to, MAX(code, 1));
      axis++;
    } else {
      return false;
    }
  }
  if (open < 0 || s->failed) return true;
  int64_t total = known_product(from, 0, from->ndim), others = known_product(to, 0, to->ndim);
  to->dim[open] = total == UNKNOWN || others == UNKNOWN ? UNKNOWN : total / MAX(others, 1);
  return true;
}

Shape decode_reshape(Scope *s, const Shape *from, const Shape *codes, bool reverse) {
  Shape to = SCALAR_SHAPE, source = reverse ? shape_reversed(*from) : *from,
        list = reverse ? shape_reversed(*codes) : *codes;
  if (!follow_codes(s, &source, &list, &to))
    fail(s, "shape: expected sizes and codes (0, one -1, -2, -3, -4) that fit %s, got %s", shape_text(from).text,
         shape_text(codes).text);
  return reverse ? shape_reversed(to) : to;
}

typedef struct {
  Shape shape, target_shape;
  bool reverse, keep_highest;
} ReshapeAttrs;
static ATTRS(reshape_attrs, ReshapeAttrs,
             ATTR(ReshapeAttrs, shape, TUPLE, "()",
                  "The new sizes. 0 keeps a size, -1 takes what is left, -2 keeps all further sizes, -3 merges two "
                  "axes, and -4 splits one into the next two entries."),
             ATTR(ReshapeAttrs, reverse, BOOL, "False", "Match the entries to the axes from the right."),
             ATTR(ReshapeAttrs, target_shape, TUPLE, "()", "The old form of `shape`, in which 0 takes what is left."),
             ATTR(ReshapeAttrs, keep_highest, BOOL, "False", "With `target_shape`: keep the first size."));

static Shape requested_shape(Scope *s, const Shape *from, const ReshapeAttrs *a) {
  if (a->shape.ndim > 0 || a->target_shape.ndim <= 0) return decode_reshape(s, from, &a->shape, a->reverse);
  Shape codes = a->target_shape;
  for (int k = 0; k < codes.ndim; k++)
    if (codes.dim[k] == 0) codes.dim[k] = WHAT_IS_LEFT;
  if (a->keep_highest) codes.dim[0] = KEEP_SIZE;
  return decode_reshape(s, from, &codes, false);
}

static void require_same_size(const Call *c, const Shape *shape) {
  if (shape_size(shape) != size_of(c->in[0]))
    fail(c->scope, "expected a shape with the %lld elements of %s, got %s", (long long)size_of(c->in[0]),
         shape_text(shape_of(c->in[0])).text, shape_text(shape).text);
}

static void reshape_shape(const Call *c, Shape *out) {
  out[0] = requested_shape(c->scope, shape_of(c->in[0]), c->attrs);
  require_same_size(c, &out[0]);
}

void infer_from_size(Shape *shape, const Shape *other) {
  if (!shape_is_known(other)) return;
  for (int axis = 0; axis < shape->ndim; axis++) {
    Shape rest = *shape;
    rest.dim[axis] = 1;
    if (shape->dim[axis] == UNKNOWN && known_product(&rest, 0, rest.ndim) > 0)
      shape->dim[axis] = shape_size(other) / shape_size(&rest);
  }
}

static void reshape_infer(const Inference *i) {
  const ReshapeAttrs *a = i->attrs;
  if (i->in[0].ndim == UNKNOWN) return;
  infer_from_size(&i->in[0], &i->out[0]);
  Shape shape = requested_shape(i->scope, &i->in[0], a);
  unify_shapes(i->scope, "output", &i->out[0], &shape);
}

static const Op op_reshape = {"Reshape",
                              "reshape",
                              .attrs = &reshape_attrs,
                              .inputs = "data",
                              .shape = reshape_shape,
                              .infer = reshape_infer,
                              CHANGES_SHAPE,
                              .doc = "The same elements in another shape."};

static void flatten_shape(const Call *c, Shape *out) {
  out[0] = SHAPE(dim_of(c->in[0], 0), shape_product(shape_of(c->in[0]), 1, ndim_of(c->in[0])));
}

static void flatten_infer(const Inference *i) {
  Shape *from = &i->in[0];
  if (from->ndim < 1) return;
  if (unify_shapes(i->scope, "output", &i->out[0], &SHAPE(from->dim[0], known_product(from, 1, from->ndim))))
    from->dim[0] = i->out[0].dim[0];
}

static const Op op_flatten = {"Flatten",
                              "flatten,_npx_batch_flatten",
                              .inputs = "data",
                              .shape = flatten_shape,
                              .infer = flatten_infer,
                              CHANGES_SHAPE,
                              .doc = "Merges all axes but the first."};

typedef struct {
  int64_t lhs_begin, lhs_end, rhs_begin, rhs_end;
} ReshapeLikeAttrs;
static ATTRS(reshape_like_attrs, ReshapeLikeAttrs,
             ATTR(ReshapeLikeAttrs, lhs_begin, OPTIONAL_INT, "None", "The first axis of `lhs` to replace."),
             ATTR(ReshapeLikeAttrs, lhs_end, OPTIONAL_INT, "None", "The axis of `lhs` to stop before."),
             ATTR(ReshapeLikeAttrs, rhs_begin, OPTIONAL_INT, "None", "The first axis of `rhs` to take."),
             ATTR(ReshapeLikeAttrs, rhs_end, OPTIONAL_INT, "None", "The axis of `rhs` to stop before."));

typedef struct {
  int begin, end;
} AxisSpan;

static AxisSpan chosen_span(Val x, const char *name, int64_t begin, int64_t end) {
  int ndim = ndim_of(x);
  begin = begin == NONE ? 0 : begin < 0 ? begin + ndim : begin;
  end = end == NONE ? ndim : end < 0 ? end + ndim : end;
  if (!REQUIRE(x.scope, 0 <= begin && begin <= end && end <= ndim,
               "%s_begin and %s_end: expected a range of the %d axes, got %lld to %lld", name, name, ndim,
               (long long)begin, (long long)end))
    return (AxisSpan){0, 0};
  return (AxisSpan){(int)begin, (int)end};
}

static void reshape_like_shape(const Call *c, Shape *out) {
  const ReshapeLikeAttrs *a = c->attrs;
  AxisSpan dropped = chosen_span(c->in[0], "lhs", a->lhs_begin, a->lhs_end);
  AxisSpan taken = chosen_span(c->in[1], "rhs", a->rhs_begin, a->rhs_end);
  out[0] = *shape_of(c->in[0]);
  for (int k = dropped.begin; k < dropped.end; k++) shape_remove(&out[0], dropped.begin);
  for (int k = taken.end - 1; k >= taken.begin; k--)
    shape_insert(c->scope, &out[0], dropped.begin, dim_of(c->in[1], k));
  require_same_size(c, &out[0]);
}

static const Op op_reshape_like = {"reshape_like",
                                   "_npx_reshape_like",
                                   .attrs = &reshape_like_attrs,
                                   .inputs = "lhs,rhs",
                                   .shape = reshape_like_shape,
                                   CHANGES_SHAPE,
                                   .dtypes.free_inputs = AT(1),
                                   .gradient.never_for = AT(1),
                                   .doc = "`lhs` in the shape of `rhs`, or with some of its axes in place of its own."};

static const Op op_identity_like = {"_identity_with_attr_like_rhs",
                                    .inputs = "lhs,rhs",
                                    .shape = shape_all_same,
                                    .infer = infer_all_same,
                                    CHANGES_SHAPE,
                                    .dtypes.free_inputs = AT(1),
                                    .gradient.never_for = AT(1),
                                    .doc = "`lhs`, which must have the shape of `rhs`."};

typedef struct {
  int64_t axis;
} ExpandAttrs;
static ATTRS(expand_attrs, ExpandAttrs, ATTR(ExpandAttrs, axis, INT, REQUIRED, "Where the new axis is in the result."));

static Shape with_new_axis(Scope *s, Shape shape, const ExpandAttrs *a) {
  shape_insert(s, &shape, resolve_axis(s, "axis", a->axis, shape.ndim + 1), 1);
  return shape;
}

static void expand_shape(const Call *c, Shape *out) { out[0] = with_new_axis(c->scope, *shape_of(c->in[0]), c->attrs); }

static void expand_infer(const Inference *i) {
  if (i->in[0].ndim != UNKNOWN) {
    Shape expanded = with_new_axis(i->scope, i->in[0], i->attrs);
    unify_shapes(i->scope, "output", &i->out[0], &expanded);
  }
  if (i->out[0].ndim == UNKNOWN) return;
  Shape squeezed = i->out[0];
  shape_remove(&squeezed, resolve_axis(i->scope, "axis", ((const ExpandAttrs *)i->attrs)->axis, squeezed.ndim));
  unify_input(i, 0, &squeezed);
}

static const Op op_expand_dims = {
    "expand_dims",         "_npi_expand_dims",    .attrs = &expand_attrs, .inputs = "data",
    .shape = expand_shape, .infer = expand_infer, CHANGES_SHAPE,          .doc = "Inserts an axis of size 1."};

typedef struct {
  Shape axis;
} SqueezeAttrs;
static ATTRS(squeeze_attrs, SqueezeAttrs, ATTR(SqueezeAttrs, axis, TUPLE, "None", "The axes; None for all of size 1."));

static void squeeze_shape(const Call *c, Shape *out) {
  Scope *s = c->scope;
  const Shape *axes = &((const SqueezeAttrs *)c->attrs)->axis, *from = shape_of(c->in[0]);
  bool named[MAX_DIMS] = {0};
  for (int k = 0; k < axes->ndim; k++) {
    int axis = resolve_axis(s, "axis", axes->dim[k], from->ndim);
    named[axis] =
        REQUIRE(s, from->dim[axis] == 1 && !named[axis], "axis: expected different axes of size 1 in %s, got %s",
                shape_text(from).text, shape_text(axes).text);
  }
  out[0] = SCALAR_SHAPE;
  for (int axis = 0; axis < from->ndim; axis++)
    if (axes->ndim == UNKNOWN ? from->dim[axis] != 1 : !named[axis]) shape_append(s, &out[0], from->dim[axis]);
  if (out[0].ndim == 0) out[0] = SHAPE(1);
}

static const Op op_squeeze = {"squeeze",        .attrs = &squeeze_attrs,
                              .inputs = "data", .shape = squeeze_shape,
                              CHANGES_SHAPE,    .doc = "Removes axes of size 1. At least one axis remains."};

Val ExpandDims(Val x, int axis) { return APPLY(&op_expand_dims, &(ExpandAttrs){axis}, x); }

Val Squeeze(Val x, int axis) {
  Shape shape = *shape_of(x);
  shape_remove(&shape, resolve_axis(x.scope, "axis", axis, shape.ndim));
  return Reshape(x, &shape);
}

OPERATORS(reshape, &op_reshape, &op_flatten, &op_reshape_like, &op_identity_like, &op_expand_dims, &op_squeeze);
