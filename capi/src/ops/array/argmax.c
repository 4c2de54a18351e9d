/* Where the extremes are. The classic operators give positions in the input's dtype, as MXNet does. */
#include "ops/array/argmax.h"

#include "dispatch/registry.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/reduction.h"

typedef struct {
  int64_t axis;
  bool keepdims;
} SearchAttrs;
static ATTRS(search_attrs, SearchAttrs,
             ATTR(SearchAttrs, axis, OPTIONAL_INT, "None", "The axis to search; None for the flattened array."),
             ATTR(SearchAttrs, keepdims, BOOL, "False", "Keep that axis, with size 1."));

/* Finds where each line's extreme first is, in one (length, inner) block. A line with a NaN has NaN as its extreme. */
#define FIND_LOOP(name, Type)                                                                                         \
  static void name(AxisSplit split, int64_t *restrict positions, const void *block, const void *extremes) {           \
    const Type *x = block, *wanted = extremes;                                                                        \
    if (split.inner == 1) {                                                                                           \
      int64_t i = 0;                                                                                                  \
      while (i < split.length - 1 && (x[i] < *wanted || x[i] > *wanted || (*wanted != *wanted && x[i] == x[i]))) i++; \
      *positions = i;                                                                                                 \
      return;                                                                                                         \
    }                                                                                                                 \
    for (int64_t i = split.length - 1; i >= 0; i--)                                                                   \
      for (int64_t k = 0; k < split.inner; k++) {                                                                     \
        Type value = x[i * split.inner + k];                                                                          \
        if (UNLIKELY(value == wanted[k] || value != value) || i == split.length - 1) positions[k] = i;                \
      }                                                                                                               \
  }
FIND_LOOP(find_32, float)
FIND_LOOP(find_64, double)
FIND_LOOP(find_int64, int64_t)
FIND_LOOP(find_int32, int32_t)
FIND_LOOP(find_int8, int8_t)
FIND_LOOP(find_uint8, uint8_t)

typedef void (*FindLoop)(AxisSplit split, int64_t *restrict positions, const void *block, const void *extremes);
static const FindLoop FIND_LOOPS[] = {
    [FLOAT32] = find_32, [FLOAT64] = find_64,  [INT64] = find_int64, [INT32] = find_int32,
    [INT8] = find_int8,  [UINT8] = find_uint8, [BOOL] = find_uint8};

static Axes search_axes(const Call *c) {
  int64_t axis = ((const SearchAttrs *)c->attrs)->axis;
  return axis == NONE ? all_axes(c->in[0]) : AXIS(resolve_axis(c->scope, "axis", axis, ndim_of(c->in[0])));
}

static void search_shape(const Call *c, Shape *out) {
  out[0] = classic_reduced_shape(shape_of(c->in[0]), search_axes(c), ((const SearchAttrs *)c->attrs)->keepdims);
  require_elements(c->in[0], search_axes(c));
}

static void search(const Call *c, Val (*Extreme)(Val x, Axes axes)) {
  Val x = alias_of(dtype_of(c->in[0]) == FLOAT16 ? in_dtype(c->in[0], FLOAT32) : c->in[0]),
      extremes = Extreme(x, search_axes(c));
  Val positions = new_array(c->scope, shape_of(c->out[0]), INT64);
  if (c->scope->failed) return;
  bool is_flat = ((const SearchAttrs *)c->attrs)->axis == NONE;
  AxisSplit split = is_flat ? (AxisSplit){1, size_of(x), 1} : split_at_axis(shape_of(x), __builtin_ctz(search_axes(c)));
  FindLoop find = FIND_LOOPS[dtype_of(x)];
  int64_t bytes = (int64_t)dtype_bytes(dtype_of(x));
  for (int64_t line = 0; line < size_of(positions); line += split.inner)
    find(split, (int64_t *)data_of(positions) + line, x.t->data + line * split.length * bytes,
         extremes.t->data + line * bytes);
  copy_values(c->out[0], positions);
}

static bool search_batch(const Batch *b) {
  if (((const SearchAttrs *)b->attrs)->axis != NONE) return batch_along_axis(b);
  b->out[0] = APPLY(b->op, &(SearchAttrs){.axis = 1}, Reshape(b->in[0], &SHAPE(b->size, size_of(b->item_in[0]))));
  return true;
}

#define SEARCHES \
  .attrs = &search_attrs, .inputs = "data", .shape = search_shape, .batch = search_batch, .dtypes.kernel = ANY_DTYPE

static void argmax_kernel(const Call *c) { search(c, Max); }
static const Op op_argmax = {"argmax", SEARCHES, .kernel = argmax_kernel,
                             .doc = "The position of the first largest element, or of the first NaN."};

static void argmin_kernel(const Call *c) { search(c, Min); }
static const Op op_argmin = {"argmin", SEARCHES, .kernel = argmin_kernel,
                             .doc = "The position of the first smallest element, or of the first NaN."};

static const Op op_position_of_max = {"_position_of_max", SEARCHES, .kernel = argmax_kernel,
                                      .dtypes.output = always_int64, .doc = "argmax, as int64."};
static const Op op_position_of_min = {"_position_of_min", SEARCHES, .kernel = argmin_kernel,
                                      .dtypes.output = always_int64, .doc = "argmin, as int64."};

Val ArgMax(Val x, int axis) { return APPLY(&op_position_of_max, (&(SearchAttrs){axis, true}), x); }
Val ArgMin(Val x, int axis) { return APPLY(&op_position_of_min, (&(SearchAttrs){axis, true}), x); }

static void argmax_channel_body(const Call *c) {
  if (require_rank(c, 0, 2, MAX_DIMS)) c->out[0] = APPLY(&op_argmax, &(SearchAttrs){.axis = 1}, c->in[0]);
}
static const Op op_argmax_channel = {"argmax_channel", .inputs = "data", .body = argmax_channel_body,
                                     .doc = "argmax along axis 1."};

int64_t searched_length(const Call *c) {
  if (c->op == &op_argmax_channel) return dim_of(c->in[0], 1);
  return c->op->attrs == &search_attrs ? reduced_count(shape_of(c->in[0]), search_axes(c)) : 0;
}

OPERATORS(argmax, &op_argmax, &op_argmin, &op_argmax_channel, &op_position_of_max, &op_position_of_min);
