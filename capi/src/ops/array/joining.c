#include "ops/array/joining.h"

#include <math.h>

#include "base/text.h"
#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/array/slicing.h"
#include "ops/primitive/batching.h"

/* With the axes before `axis` as rows, the whole is its parts side by side. Copies or adds them in, or copies them out.
 */
static void move_parts(Val whole, const Val *parts, int count, int axis, bool into_whole, bool accumulate) {
  DType dtype = dtype_of(whole);
  int64_t rows = shape_product(shape_of(whole), 0, axis), width = size_of(whole) / rows;
  char *at = data_of(whole);
  for (int k = 0; k < count; k++) {
    int64_t columns = size_of(parts[k]) / rows;
    if (into_whole)
      (accumulate ? add_strided : copy_strided)((StridedWalk){2, {rows, columns}, {width, 1}, {columns, 1}}, at,
                                                data_of(parts[k]), dtype);
    else
      copy_strided((StridedWalk){2, {rows, columns}, {columns, 1}, {width, 1}}, data_of(parts[k]), at, dtype);
    at += (size_t)columns * dtype_bytes(dtype);
  }
}

#define COUNT_ATTR ATTR(JoinAttrs, num_args, INT, "0", "How many inputs there are.")
static ATTRS(concat_attrs, JoinAttrs, COUNT_ATTR,
             NAMED_ATTR("dim", JoinAttrs, axis, INT, "1", "The axis to join along."));
static ATTRS(stack_attrs, JoinAttrs, ATTR(JoinAttrs, axis, INT, "0", "Where the new axis is in the result."),
             COUNT_ATTR);

static int joined_axis(Scope *s, const Op *op, const void *attrs, int ndim) {
  return resolve_axis(s, op->attrs == &stack_attrs ? "axis" : "dim", ((const JoinAttrs *)attrs)->axis, ndim);
}

static void concat_shape(const Call *c, Shape *out) {
  int axis = joined_axis(c->scope, c->op, c->attrs, ndim_of(c->in[0]));
  int64_t total = 0;
  out[0] = *shape_of(c->in[0]);
  for (int k = 0; k < c->num_in && total <= MAX_ELEMENTS; k++) {
    total += out[0].dim[axis] = dim_of(c->in[k], axis);
    require_shape(c, k, &out[0]);
  }
  out[0].dim[axis] = total;
}

static void stack_shape(const Call *c, Shape *out) {
  shape_all_same(c, out);
  shape_insert(c->scope, &out[0], joined_axis(c->scope, c->op, c->attrs, out[0].ndim + 1), c->num_in);
}

static void join_kernel(const Call *c) {
  int axis = joined_axis(c->scope, c->op, c->attrs, ndim_of(c->out[0]));
  move_parts(c->out[0], c->in, c->num_in, axis, true, c->accumulate);
}

static void join_vjp(const Backward *b);

/* The inputs and the output agree on every axis but the joined one. Returns that axis, or UNKNOWN. */
static int infer_other_axes(const Inference *i) {
  int ndim = i->out[0].ndim;
  for (int k = 0; k < i->num_in; k++) ndim = MAX(ndim, i->in[k].ndim);
  if (ndim == UNKNOWN) return UNKNOWN;
  int axis = joined_axis(i->scope, i->op, i->attrs, ndim);
  Shape common = UNKNOWN_SHAPE;
  unify_rank(i->scope, "output", &common, ndim);
  for (int round = 0; round < 2; round++) {
    for (int k = 0; k < i->num_in; k++) {
      unify_input(i, k, &common);
      common.dim[axis] = UNKNOWN;
    }
    unify_shapes(i->scope, "output", &i->out[0], &common);
    common.dim[axis] = UNKNOWN;
  }
  return i->scope->failed ? UNKNOWN : axis;
}

/* What the inputs of unknown length share: one takes the rest. With `pair`, two take half of it each. */
static void infer_lengths(const Inference *i, bool pair) {
  int axis = infer_other_axes(i), open = 0;
  if (axis == UNKNOWN) return;
  int64_t known = 0, *total = &i->out[0].dim[axis];
  for (int k = 0; k < i->num_in && known <= MAX_ELEMENTS; k++) {
    open += i->in[k].dim[axis] == UNKNOWN;
    known += MAX(i->in[k].dim[axis], 0);
  }
  if (open == 0) unify_sizes(i->scope, "output", total, &known);
  if (open == 0 || *total < known || open > (pair ? 2 : 1)) return;
  for (int k = 0; k < i->num_in; k++)
    if (i->in[k].dim[axis] == UNKNOWN) i->in[k].dim[axis] = (*total - known) / open;
}

static void concat_infer(const Inference *i) { infer_lengths(i, false); }

void infer_joined(Inference i, int64_t axis) {
  i.attrs = &(JoinAttrs){i.num_in, axis};
  concat_infer(&i);
}

/* A recurrent layer's input weights wait for the size of the data: one array per direction. */
static void rnn_concat_infer(const Inference *i) { infer_lengths(i, true); }

static void stack_infer(const Inference *i) {
  Shape part = i->out[0];
  if (part.ndim != UNKNOWN) shape_remove(&part, joined_axis(i->scope, i->op, i->attrs, part.ndim));
  for (int round = 0; round < 2; round++)
    for (int k = 0; k < i->num_in; k++) unify_input(i, k, &part);
  if (part.ndim == UNKNOWN) return;
  shape_insert(i->scope, &part, joined_axis(i->scope, i->op, i->attrs, part.ndim + 1), i->num_in);
  unify_shapes(i->scope, "output", &i->out[0], &part);
}

#define JOINS                                                                                  \
  .inputs = "data", .arity.variadic = true, .kernel = join_kernel, .dtypes.kernel = ANY_DTYPE, \
  .shortcuts.accumulates = true, .vjp = join_vjp, .batch = batch_along_axis, .jvp = linear_jvp

static const Op op_concat = {"Concat",
                             "concat,_sparse_concat",
                             .attrs = &concat_attrs,
                             JOINS,
                             .shape = concat_shape,
                             .infer = concat_infer,
                             .sparse.apply = sparse_stays_csr,
                             .doc = "Joins arrays along an axis that they have."};
static const Op op_rnn_concat = {"_rnn_param_concat",
                                 "_npi_rnn_param_concat",
                                 .attrs = &concat_attrs,
                                 JOINS,
                                 .shape = concat_shape,
                                 .infer = rnn_concat_infer,
                                 .doc = "Concat for the parameters of RNN, whose sizes it infers from the total."};
const Op op_stack = {"stack",
                     .attrs = &stack_attrs,
                     JOINS,
                     .shape = stack_shape,
                     .infer = stack_infer,
                     .doc = "Joins arrays of one shape along a new axis."};

/* Either `sections` equal parts, or a part from each of `indices` on. */
typedef struct {
  int64_t sections, axis;
  Numbers indices;
  bool squeeze_axis;
} SplitAttrs;
#define SPLIT_AXIS_ATTRS                                      \
  ATTR(SplitAttrs, axis, INT, "1", "The axis to cut along."), \
      ATTR(SplitAttrs, squeeze_axis, BOOL, "False", "Remove that axis, which must have size 1 in each part.")
static ATTRS(split_attrs, SplitAttrs,
             NAMED_ATTR("num_outputs", SplitAttrs, sections, INT, REQUIRED, "How many parts to make."),
             SPLIT_AXIS_ATTRS);
static ATTRS(split_at_attrs, SplitAttrs,
             ATTR(SplitAttrs, indices, NUMBERS, REQUIRED, "Where each part starts, from 0."), SPLIT_AXIS_ATTRS,
             ATTR(SplitAttrs, sections, INT, "0", "If above 0, make so many equal parts instead."));

static int count_parts(const void *attrs) {
  const SplitAttrs *a = attrs;
  int64_t count = a->sections > 0 ? a->sections : a->indices.count;
  return count > 0 ? (int)MIN(count, INT32_MAX) : 1;
}

static int64_t part_length(Scope *s, const SplitAttrs *a, int64_t size, int part) {
  if (a->sections > 0 || a->indices.count == 0)
    return REQUIRE(s, a->sections > 0 && size % a->sections == 0,
                   "expected a number of parts that divides the %lld positions of the axis, got %lld", (long long)size,
                   (long long)a->sections)
               ? size / a->sections
               : 0;
  double begin = a->indices.items[part], end = part + 1 < a->indices.count ? a->indices.items[part + 1] : (double)size;
  return REQUIRE(s, (part > 0 || begin == 0) && begin <= end && end <= (double)size && end == floor(end),
                 "indices: expected whole numbers that rise from 0 to at most %lld, got a part from %s to %s",
                 (long long)size, number_text(begin).text, number_text(end).text)
             ? (int64_t)(end - begin)
             : 0;
}

static Shape part_shape(Scope *s, const SplitAttrs *a, const Shape *whole, int part) {
  Shape shape = *whole;
  int axis = resolve_axis(s, "axis", a->axis, whole->ndim);
  if (s->failed) return shape;
  int64_t length = shape.dim[axis] == UNKNOWN ? UNKNOWN : part_length(s, a, shape.dim[axis], part);
  shape.dim[axis] = length;
  if (a->squeeze_axis && REQUIRE(s, length == 1 || length == UNKNOWN,
                                 "squeeze_axis: expected parts of size 1 along the axis, got %lld", (long long)length))
    shape_remove(&shape, axis);
  return shape;
}

static void split_shape(const Call *c, Shape *out) {
  for (int k = 0; k < c->num_out; k++) out[k] = part_shape(c->scope, c->attrs, shape_of(c->in[0]), k);
}

static void learn_from_part(const Inference *i, Shape whole) {
  const SplitAttrs *a = i->attrs;
  int axis = resolve_axis(i->scope, "axis", a->axis, whole.ndim + a->squeeze_axis);
  if (a->squeeze_axis) shape_insert(i->scope, &whole, axis, 1);
  int64_t *length = &whole.dim[axis];
  *length = a->sections > 0 && *length != UNKNOWN ? shape_size(&SHAPE(*length, a->sections)) : UNKNOWN;
  unify_input(i, 0, &whole);
}

static void split_infer(const Inference *i) {
  for (int k = 0; k < i->num_out && !i->scope->failed; k++)
    if (i->out[k].ndim != UNKNOWN) learn_from_part(i, i->out[k]);
  for (int k = 0; k < i->num_out && i->in[0].ndim != UNKNOWN; k++) {
    Shape shape = part_shape(i->scope, i->attrs, &i->in[0], k);
    unify_shapes(i->scope, "output", &i->out[k], &shape);
  }
}

static void split_kernel(const Call *c) {
  int axis = resolve_axis(c->scope, "axis", ((const SplitAttrs *)c->attrs)->axis, ndim_of(c->in[0]));
  move_parts(c->in[0], c->out, c->num_out, axis, false, false);
}

enum { FEW_PARTS = 8 };

static void split_vjp(const Backward *b) {
  const SplitAttrs *a = b->attrs;
  Val few[FEW_PARTS], *gradients = LOCAL_OR_SCRATCH(b->scope, few, b->num_out);
  if (!gradients) return;
  for (int k = 0; k < b->num_out; k++) gradients[k] = gradient_of(b, k);
  apply_as_gradient(b, 0, a->squeeze_axis ? &op_stack : &op_concat, &(JoinAttrs){b->num_out, a->axis}, gradients,
                    b->num_out);
}

#define SPLITS                                                                                      \
  .inputs = "data", .outputs = "output0", .arity.count_outputs = count_parts, .shape = split_shape, \
  .infer = split_infer, .kernel = split_kernel, .dtypes.kernel = ANY_DTYPE, .vjp = split_vjp,       \
  .batch = batch_along_axis, .jvp = linear_jvp

static const Op op_split = {"SliceChannel", "split", .attrs = &split_attrs, SPLITS,
                            .doc = "Cuts an array into equal parts along an axis."};
static const Op op_split_at = {"_split_v2", .attrs = &split_at_attrs, SPLITS,
                               .doc = "Cuts an array along an axis, at given positions or into equal parts."};

/* A few slices are cheapest, and often views. But the gradient of each is as large as the whole, so when the rule
 * is itself differentiated, many parts go through one split. */
static void join_vjp(const Backward *b) {
  Scope *s = b->scope;
  Val g = b->out_grad[0];
  bool stacked = b->op == &op_stack;
  int axis = joined_axis(s, b->op, b->attrs, ndim_of(g));
  if (b->num_in > FEW_PARTS && s->mode.recording) {
    double *starts = SCRATCH(s, double, b->num_in), at = 0;
    if (!starts) return;
    for (int k = 0; k < b->num_in; at += stacked ? 1 : (double)dim_of(b->in[k], axis), k++) starts[k] = at;
    apply_all(s, &op_split_at, &(SplitAttrs){0, axis, {b->num_in, starts}, stacked}, &g, 1, b->in_grad);
    return;
  }
  int64_t begin = 0;
  for (int k = 0; k < b->num_in; k++) {
    int64_t end = begin + (stacked ? 1 : dim_of(b->in[k], axis));
    if (b->wanted[k]) b->in_grad[k] = Reshape(SliceAxis(g, axis, begin, end), shape_of(b->in[k]));
    begin = end;
  }
}

Val Concat(const Val *parts, int count, int axis) {
  return count == 1 ? parts[0] : apply_to(&op_concat, &(JoinAttrs){count, axis}, parts, count);
}

Val Stack(const Val *parts, int count, int axis) {
  return apply_to(&op_stack, &(JoinAttrs){count, axis}, parts, count);
}

void Split(Val x, int axis, int count, Val *parts) {
  apply_all(x.scope, &op_split, &(SplitAttrs){.sections = count, .axis = axis}, &x, 1, parts);
}

void SplitAt(Val x, int axis, Numbers starts, Val *parts) {
  apply_all(x.scope, &op_split_at, &(SplitAttrs){.axis = axis, .indices = starts}, &x, 1, parts);
}

void Unstack(Val x, int axis, Val *parts) {
  if (dim_of(x, axis) == 0) return;
  apply_all(x.scope, &op_split, &(SplitAttrs){dim_of(x, axis), axis, .squeeze_axis = true}, &x, 1, parts);
}

OPERATORS(joining, &op_concat, &op_rnn_concat, &op_stack, &op_split, &op_split_at);
