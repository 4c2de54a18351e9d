/* Joining arrays, and splitting them. */
#include "ops/array/joining.h"

#include <math.h>

#include "ops/array/slicing.h"
#include "ops/numpy/axes.h"
#include "ops/numpy/operator.h"

typedef struct {
  int64_t num_args, axis;
} StackingAttrs;
#define COUNT_ATTR ATTR(StackingAttrs, num_args, INT, "0", "How many inputs there are.")
static ATTRS(list_attrs, StackingAttrs, COUNT_ATTR, IGNORED_ATTR("dim"));
static ATTRS(concatenate_attrs, StackingAttrs, COUNT_ATTR,
             ATTR(StackingAttrs, axis, OPTIONAL_INT, "0", "The axis to join along; None flattens the arrays."));
static ATTRS(stack_attrs, StackingAttrs, ATTR(StackingAttrs, axis, INT, "0", "Where the new axis is in the result."),
             COUNT_ATTR);

/* ---- raising ranks ---- */

static Val as_is(Val x) { return x; }
static Val as_vector(Val x) { return ndim_of(x) < 1 ? Ravel(x) : x; }
static Val as_row(Val x) { return ndim_of(x) < 2 ? Reshape(x, &SHAPE(1, size_of(x))) : x; }
static Val as_column(Val x) { return ndim_of(x) < 2 ? Reshape(x, &SHAPE(size_of(x), 1)) : x; }
static Val as_layer(Val x) { return ndim_of(x) < 3 ? Reshape(x, &SHAPE(dim_of(x, -2), dim_of(x, -1), 1)) : x; }

static int one_per_input(const void *attrs) { return as_count(((const StackingAttrs *)attrs)->num_args); }

#define AT_LEAST(rank, Raise)                                                 \
  static void at_least_##rank(const Call *c) {                                \
    for (int i = 0; i < c->num_out; i++) c->out[i] = Raise(c->in[i]);         \
  }                                                                           \
  static const Op op_at_least_##rank = {"_np_atleast_" #rank "d",             \
                                        .attrs = &list_attrs,                 \
                                        .inputs = "arys",                     \
                                        .outputs = "output0",                 \
                                        .body = at_least_##rank,              \
                                        .arity.variadic = true,               \
                                        .arity.count_inputs = one_per_input,  \
                                        .arity.count_outputs = one_per_input, \
                                        .doc = "Adds axes of size 1 to each array of a rank below " #rank "."}
AT_LEAST(1, as_vector);
AT_LEAST(2, as_row);
AT_LEAST(3, as_layer);

/* ---- joining ---- */

static Val join(const Call *c, Val (*Raise)(Val x), int64_t axis) {
  Val *parts = SCRATCH(c->scope, Val, c->num_in);
  if (!parts) return poison(c->scope);
  for (int i = 0; i < c->num_in; i++) parts[i] = Raise(c->in[i]);
  if (ndim_of(parts[0]) == 0) fail(c->scope, "arg0: expected an array with an axis to join along, got shape ()");
  return Concat(parts, c->num_in, numpy_axis(c->scope, axis, ndim_of(parts[0])));
}

static Val concatenate(const Call *c) {
  int64_t axis = ((const StackingAttrs *)c->attrs)->axis;
  return axis == NONE ? join(c, Ravel, 0) : join(c, as_is, axis);
}

static void concatenate_infer(const Inference *i) {
  int64_t axis = ((const JoinAttrs *)i->attrs)->axis;
  if (axis != NONE) infer_joined(*i, axis);
}

static Val hstack(const Call *c) { return join(c, as_vector, ndim_of(c->in[0]) > 1); }
static Val vstack(const Call *c) { return join(c, as_row, 0); }
static Val dstack(const Call *c) { return join(c, as_layer, 2); }
static Val column_stack(const Call *c) { return join(c, as_column, 1); }

static Val stack(const Call *c) {
  return Stack(c->in, c->num_in, numpy_axis(c->scope, ((const StackingAttrs *)c->attrs)->axis, ndim_of(c->in[0]) + 1));
}

/* ---- splitting ---- */

typedef struct {
  Numbers indices;
  int64_t axis, sections;
  bool squeeze_axis;
} SplitAttrs;
static ATTRS(split_attrs, SplitAttrs, ATTR(SplitAttrs, indices, NUMBERS, "()", "Where each part starts, from 0."),
             ATTR(SplitAttrs, axis, INT, "1", "The axis to cut along."),
             ATTR(SplitAttrs, squeeze_axis, BOOL, "False", "Remove that axis, which must have size 1 in each part."),
             ATTR(SplitAttrs, sections, INT, "0", "If above 0, make so many parts instead, the longer ones first."));

static int count_parts(const void *attrs) {
  const SplitAttrs *a = attrs;
  return (int)MIN(a->sections > 0 ? a->sections : MAX(a->indices.count, 1), INT32_MAX);
}

/* Indices are read as the ends of slices are: a negative one counts from the end, and any is cut to the axis. */
static double part_start(const SplitAttrs *a, int64_t size, int64_t part) {
  if (a->sections > 0) {
    int64_t shortest = size / a->sections;
    return (double)(part * shortest + MIN(part, size % a->sections));
  }
  double index = trunc(a->indices.items[part]);
  return fmin(fmax(index < 0 ? index + (double)size : index, 0), (double)size);
}

/* One SplitAt() is cheaper to differentiate than a slice for each part, whose gradients are each as large as the whole.
 * Slices are needed only where indices fall, as in (0, 3, 1), so that parts overlap. */
static Val split_along(const Call *c, int64_t chosen) {
  Scope *s = c->scope;
  const SplitAttrs *a = c->attrs;
  Val x = c->in[0];
  int axis = numpy_axis(s, chosen, ndim_of(x));
  double *starts = SCRATCH(s, double, c->num_out + 1), size = (double)dim_of(x, axis);
  if (!REQUIRE(s, a->sections > 0 || a->indices.count > 0,
               "expected indices or a positive number of sections, got %lld", (long long)a->sections))
    return x;
  bool covers_once = true;
  for (int k = 0; k <= c->num_out; k++) {
    starts[k] = k < c->num_out ? part_start(a, dim_of(x, axis), k) : size;
    covers_once &= k > 0 ? starts[k] >= starts[k - 1] : starts[0] == 0;
  }
  if (covers_once) SplitAt(x, axis, (Numbers){c->num_out, starts}, c->out);
  for (int k = 0; k < c->num_out; k++) {
    if (!covers_once) c->out[k] = SliceAxis(x, axis, (int64_t)starts[k], (int64_t)fmax(starts[k], starts[k + 1]));
    Shape without_axis = reduced_shape(shape_of(x), AXIS(axis), false);
    if (a->squeeze_axis) c->out[k] = Reshape(c->out[k], &without_axis);
  }
  return c->out[0];
}

static Val split(const Call *c) { return split_along(c, ((const SplitAttrs *)c->attrs)->axis); }
static Val hsplit(const Call *c) { return split_along(c, ndim_of(c->in[0]) > 1); }

#define JOINS(id, table, text) TWINS(id, "_npi_" #id, "data", table, id, ANY_TYPE, .op.arity.variadic = true, DOC(text))
#define SPLITS(body) \
  "data", &split_attrs, body, ANY_TYPE, .op.outputs = "output0", .op.arity.count_outputs = count_parts

/* clang-format off */
OPERATORS(numpy_joining, &op_at_least_1, &op_at_least_2, &op_at_least_3,
  TWINS(concatenate, "_npi_concatenate", "data", &concatenate_attrs, concatenate, ANY_TYPE, .op.arity.variadic = true,
        .op.infer = concatenate_infer, DOC("Joins arrays along an axis that they have.")),
  JOINS(stack, &stack_attrs, "Joins arrays of one shape along a new axis."),
  JOINS(hstack, &list_attrs, "Joins arrays along their second axis, or vectors along their only one."),
  JOINS(vstack, &list_attrs, "Joins arrays along their first axis. A vector is one row."),
  JOINS(dstack, &list_attrs, "Joins arrays along their third axis. A matrix is one layer."),
  JOINS(column_stack, &list_attrs, "Joins arrays along their second axis. A vector is one column."),
  TWINS(split, ALIASED("_npi_split", "_npi_dsplit"), SPLITS(split), DOC("Cuts an array into parts along an axis.")),
  MXNET_ONLY("_npi_hsplit", SPLITS(hsplit),
        DOC("Cuts an array along its second axis, or a vector along its only one.")));
/* clang-format on */
