#include "ops/primitive/scan.h"

#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"

/* ---- cumulative sums ---- */

typedef struct {
  int64_t axis;
  bool reverse;
} RunningSumAttrs;
static ATTRS(running_sum_attrs, RunningSumAttrs, ATTR(RunningSumAttrs, axis, INT, REQUIRED, "The axis to sum along."),
             ATTR(RunningSumAttrs, reverse, BOOL, "False", "Start from the end."));

/* Fewer columns than NARROW are summed one by one. */
enum { RUNNING_TOTALS = 256, NARROW = 4 };

/* Keeps the totals in a wider type. `to` and `from` point at the first row to visit, and rows lie `step` apart. */
#define RUNNING_SUM_LOOP(name, Type, Total)                                                                     \
  static void name(AxisSplit split, int64_t step, void *to, const void *from) {                                 \
    Type *restrict y = to;                                                                                      \
    const Type *restrict x = from;                                                                              \
    int64_t block = split.length * split.inner, size = split.outer * block;                                     \
    for (int64_t column = 0; split.inner < NARROW && column < split.inner; column++)                            \
      for (int64_t start = column; start < size; start += block) {                                              \
        Total total = 0;                                                                                        \
        for (int64_t at = start; at != start + split.length * step; at += step) y[at] = (Type)(total += x[at]); \
      }                                                                                                         \
    for (int64_t start = 0; split.inner >= NARROW && start < size; start += block)                              \
      for (int64_t column = 0; column < split.inner; column += RUNNING_TOTALS) {                                \
        int64_t width = MIN(RUNNING_TOTALS, split.inner - column);                                              \
        Total totals[RUNNING_TOTALS];                                                                           \
        memset(totals, 0, (size_t)width * sizeof(Total));                                                       \
        for (int64_t i = 0, at = start + column; i < split.length; i++, at += step)                             \
          for (int64_t k = 0; k < width; k++) y[at + k] = (Type)(totals[k] += x[at + k]);                       \
      }                                                                                                         \
  }
RUNNING_SUM_LOOP(running_sum_32, float, double)
RUNNING_SUM_LOOP(running_sum_64, double, double)
RUNNING_SUM_LOOP(running_sum_integer, uint64_t, uint64_t)

static int running_axis(const Call *c) {
  return resolve_axis(c->scope, "axis", ((const RunningSumAttrs *)c->attrs)->axis, ndim_of(c->in[0]));
}

static void running_sum_shape(const Call *c, Shape *out) {
  running_axis(c);
  shape_like_first(c, out);
}

static void running_sum_kernel(const Call *c) {
  Val x = in_dtype(c->in[0], accumulator_dtype(dtype_of(c->in[0])));
  DType dtype = dtype_of(x);
  Val y = dtype == dtype_of(c->out[0]) ? c->out[0] : new_array(c->scope, shape_of(x), dtype);
  if (c->scope->failed) return;
  AxisSplit split = split_at_axis(shape_of(x), running_axis(c));
  bool reverse = ((const RunningSumAttrs *)c->attrs)->reverse;
  int64_t start = reverse ? (split.length - 1) * split.inner * (int64_t)dtype_bytes(dtype) : 0;
  __typeof__(&running_sum_32) loop = dtype == FLOAT32   ? running_sum_32
                                     : dtype == FLOAT64 ? running_sum_64
                                                        : running_sum_integer;
  loop(split, reverse ? -split.inner : split.inner, y.t->data + start, x.t->data + start);
  if (y.t != c->out[0].t) copy_values(c->out[0], y);
}

static void running_sum_vjp(const Backward *b) {
  RunningSumAttrs opposite = *(const RunningSumAttrs *)b->attrs;
  opposite.reverse = !opposite.reverse;
  apply_as_gradient(b, 0, b->op, &opposite, b->out_grad, 1);
}

static const Op op_running_sum = {"_running_sum",
                                  .attrs = &running_sum_attrs,
                                  .inputs = "data",
                                  .shape = running_sum_shape,
                                  .infer = infer_like_first,
                                  .kernel = running_sum_kernel,
                                  .dtypes.kernel = ANY_DTYPE,
                                  .vjp = running_sum_vjp,
                                  .batch = batch_along_axis,
                                  .jvp = linear_jvp,
                                  .doc = "Cumulative sums along an axis, in either direction."};

Val CumSum(Val x, int axis) { return APPLY(&op_running_sum, &(RunningSumAttrs){.axis = axis}, x); }

typedef struct {
  int64_t axis;
  DType dtype;
} CumSumAttrs;
static ATTRS(cumsum_attrs, CumSumAttrs,
             ATTR(CumSumAttrs, axis, OPTIONAL_INT, "None", "The axis to sum along; None flattens the input."),
             ATTR(CumSumAttrs, dtype, DTYPE, "None",
                  "The type of the result; None is the input's, or int64 for bool."));

static DType cumsum_dtype(const Op *op, const void *attrs, DType input, int output) {
  return dtype_from_attr(op, attrs, input == BOOL ? INT64 : input, output);
}

static void cumsum_body(const Call *c) {
  int64_t axis = ((const CumSumAttrs *)c->attrs)->axis;
  Val x = Cast(c->in[0], cumsum_dtype(c->op, c->attrs, dtype_of(c->in[0]), 0));
  if (axis == NONE || ndim_of(x) == 0) x = Reshape(x, &SHAPE(size_of(x)));
  c->out[0] = CumSum(x, axis == NONE ? 0 : resolve_axis(c->scope, "axis", axis, ndim_of(x)));
}

static const Op op_cumsum = {"_np_cumsum",
                             "cumsum",
                             .attrs = &cumsum_attrs,
                             .inputs = "a",
                             .dtypes.output = cumsum_dtype,
                             .body = cumsum_body,
                             .doc = "Cumulative sums along an axis."};

/* ---- linear recurrences ----
 *
 * A carry starts at `initial` and visits the elements along some axes in row-major order, or against it. Each result
 * is the carry on arrival; it leaves as carry * factor + term. The adjoint is the same recurrence run the other way. */

typedef struct {
  Shape axis;
  double initial;
  bool reverse;
} RecurrenceAttrs;
static ATTRS(recurrence_attrs, RecurrenceAttrs,
             ATTR(RecurrenceAttrs, axis, TUPLE, "None", "The axes to run along; None for all of them."),
             ATTR(RecurrenceAttrs, initial, FLOAT, "0", "The first result."),
             ATTR(RecurrenceAttrs, reverse, BOOL, "False", "Start from the end."));

/* One run of the last axis, along which there is either one carry or one for each element. A single carry takes two
 * steps at once, which halves the chain of operations that wait for each other. It takes them singly if the product
 * of their factors is not a normal number: that may have overflowed, or would turn a term of 0 into NaN. */
#define RECURRENCE_LOOP(name, Type)                                                                          \
  static void name(const Call *c, int64_t at, int64_t length, bool shares_carry, void *carries) {            \
    Type *restrict y = (Type *)data_of(c->out[0]) + at, *restrict carry = carries;                           \
    const Type *factor = (const Type *)data_of(c->in[0]) + at, *term = (const Type *)data_of(c->in[1]) + at; \
    if (!shares_carry) {                                                                                     \
      for (int64_t i = 0; i < length; i++) y[i] = carry[i], carry[i] = carry[i] * factor[i] + term[i];       \
      return;                                                                                                \
    }                                                                                                        \
    int64_t step = ((const RecurrenceAttrs *)c->attrs)->reverse ? -1 : 1, i = step < 0 ? length - 1 : 0;     \
    Type value = *carry;                                                                                     \
    for (; length > 1; length -= 2, i += 2 * step) {                                                         \
      y[i] = value, y[i + step] = value * factor[i] + term[i];                                               \
      Type both = factor[i] * factor[i + step];                                                              \
      value = LIKELY(isnormal(both)) ? value * both + (term[i] * factor[i + step] + term[i + step])          \
                                     : y[i + step] * factor[i + step] + term[i + step];                      \
    }                                                                                                        \
    if (length) y[i] = value, value = value * factor[i] + term[i];                                           \
    *carry = value;                                                                                          \
  }
RECURRENCE_LOOP(recurrence_32, float)
RECURRENCE_LOOP(recurrence_64, double)

static Axes recurrence_axes(const Call *c) {
  return chosen_axes(c->scope, &(ReduceAttrs){.axis = ((const RecurrenceAttrs *)c->attrs)->axis}, ndim_of(c->in[0]));
}

static void recurrence_shape(const Call *c, Shape *out) {
  recurrence_axes(c);
  shape_all_same(c, out);
}

static void recurrence_kernel(const Call *c) {
  const RecurrenceAttrs *attrs = c->attrs;
  Val y = c->out[0];
  Shape kept = reduced_shape(shape_of(y), recurrence_axes(c), true);
  Val carries = new_array(c->scope, &kept, dtype_of(y));
  fill_values(carries, attrs->initial);
  if (c->scope->failed) return;
  StridedWalk walk = broadcast_walk(&kept, shape_of(y));
  int last = walk.ndim - 1;
  int64_t length = walk.extent[last], runs = size_of(y) / length;
  for (int64_t i = 0; i < runs; i++) {
    int64_t run = attrs->reverse ? runs - 1 - i : i, at = run * length, carry = 0;
    for (int axis = last - 1; axis > 0; run /= walk.extent[axis--])
      carry += run % walk.extent[axis] * walk.from_stride[axis];
    carry += run * walk.from_stride[0];
    (dtype_of(y) == FLOAT32 ? recurrence_32 : recurrence_64)(
        c, at, length, walk.from_stride[last] == 0, carries.t->data + (size_t)carry * dtype_bytes(dtype_of(y)));
  }
}

static void recurrence_vjp(const Backward *b) {
  const RecurrenceAttrs *attrs = b->attrs;
  RecurrenceAttrs opposite = {attrs->axis, 0, !attrs->reverse};
  b->in_grad[1] = APPLY(b->op, &opposite, b->in[0], b->out_grad[0]);
  if (b->wanted[0]) b->in_grad[0] = Mul(b->in_grad[1], b->out[0]);
}

static bool recurrence_batch(const Batch *b) {
  RecurrenceAttrs attrs = *(const RecurrenceAttrs *)b->attrs;
  Axes axes = chosen_axes(b->scope, &(ReduceAttrs){.axis = attrs.axis}, ndim_of(b->item_in[0]));
  attrs.axis = keeping_axes(axes << 1).axis;
  return axes && apply_to_stacks(b, &attrs);
}

static const Op op_recurrence = {
    "_recurrence",           .attrs = &recurrence_attrs,
    .inputs = "factor,term", .shape = recurrence_shape,
    .infer = infer_all_same, .kernel = recurrence_kernel,
    .vjp = recurrence_vjp,   .batch = recurrence_batch,
    .saves = {AT(0), AT(0)}, .doc = "y[0] = initial and y[i + 1] = y[i] * factor[i] + term[i]."};

Val Recurrence(Val factor, Val term, int axis) {
  return APPLY(&op_recurrence, &(RecurrenceAttrs){.axis = SHAPE(axis)}, factor, term);
}

Val ProductOfOthers(Val x, Axes axes) {
  if (!axes) return OnesLike(x);
  RecurrenceAttrs before = {keeping_axes(axes).axis, 1, false}, after = {before.axis, 1, true};
  Val zeros = ZerosLike(x);
  return Mul(APPLY(&op_recurrence, &before, x, zeros), APPLY(&op_recurrence, &after, x, zeros));
}

/* ---- cumulative products ---- */

static ATTRS(running_product_attrs, RunningSumAttrs,
             ATTR(RunningSumAttrs, axis, INT, REQUIRED, "The axis to go along."));

#define RUNNING_PRODUCT_LOOP(name, Type)                                                                  \
  static void name(AxisSplit split, Type *y) {                                                            \
    for (int64_t block = 0; block < split.outer; block++, y += split.length * split.inner)                \
      for (int64_t at = split.inner; at < split.length * split.inner; at++) y[at] *= y[at - split.inner]; \
  }
RUNNING_PRODUCT_LOOP(running_product_32, float)
RUNNING_PRODUCT_LOOP(running_product_64, double)
RUNNING_PRODUCT_LOOP(running_product_integer, uint64_t)

static void running_product_kernel(const Call *c) {
  Val y = converted_copy(c->in[0], accumulator_dtype(dtype_of(c->in[0])));
  if (c->scope->failed) return;
  AxisSplit split = split_at_axis(shape_of(y), running_axis(c));
  if (dtype_of(y) == FLOAT32)
    running_product_32(split, data_of(y));
  else if (dtype_of(y) == FLOAT64)
    running_product_64(split, data_of(y));
  else
    running_product_integer(split, data_of(y));
  copy_values(c->out[0], y);
}

/* An element's gradient is the product before it, times what the later results owe to it. Nothing is divided. */
static void running_product_vjp(const Backward *b) {
  Shape axis = SHAPE(((const RunningSumAttrs *)b->attrs)->axis);
  Val x = b->in[0], g = b->out_grad[0];
  Val before = APPLY(&op_recurrence, (&(RecurrenceAttrs){axis, 1, false}), x, ZerosLike(x));
  Val later = APPLY(&op_recurrence, (&(RecurrenceAttrs){axis, 0, true}), x, Mul(g, x));
  b->in_grad[0] = Mul(before, Add(g, later));
}

static const Op op_running_product = {"_running_product",
                                      .attrs = &running_product_attrs,
                                      .inputs = "data",
                                      .shape = running_sum_shape,
                                      .infer = infer_like_first,
                                      .kernel = running_product_kernel,
                                      .dtypes.kernel = ANY_DTYPE,
                                      .vjp = running_product_vjp,
                                      .batch = batch_along_axis,
                                      .saves = {.inputs = AT(0)},
                                      .doc = "Cumulative products along an axis."};

Val CumProd(Val x, int axis) { return APPLY(&op_running_product, &(RunningSumAttrs){.axis = axis}, x); }

OPERATORS(scan, &op_running_sum, &op_running_product, &op_cumsum, &op_recurrence);
