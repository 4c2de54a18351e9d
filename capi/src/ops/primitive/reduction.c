#include "ops/primitive/reduction.h"

#include "dispatch/forward.h"
#include "dispatch/mxnet_storage.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/scan.h"

/* ---- axes and shapes ---- */

ATTRS(reduce_attrs, ReduceAttrs,
      ATTR(ReduceAttrs, axis, TUPLE, "None", "The axes to reduce; None or () for all of them."),
      ATTR(ReduceAttrs, keepdims, BOOL, "False", "Keep the reduced axes, with size 1."),
      ATTR(ReduceAttrs, exclude, BOOL, "False", "Reduce the axes that are not listed instead."));

ReduceAttrs keeping_axes(Axes axes) {
  ReduceAttrs attrs = {.keepdims = true};
  for (int axis = 0; axis < MAX_DIMS; axis++)
    if (has_axis(axes, axis)) attrs.axis.dim[attrs.axis.ndim++] = axis;
  return attrs;
}

Axes chosen_axes(Scope *s, const ReduceAttrs *attrs, int ndim) {
  Axes all = axis_range(0, ndim), listed = 0;
  if (attrs->axis.ndim <= 0) return all;
  for (int i = 0; i < attrs->axis.ndim; i++) {
    int axis = resolve_axis(s, "axis", attrs->axis.dim[i], ndim);
    if (has_axis(listed, axis)) fail(s, "axis: expected each axis once, got %s", shape_text(&attrs->axis).text);
    listed |= AXIS(axis);
  }
  return attrs->exclude ? all & ~listed : listed;
}

Shape reduced_shape(const Shape *shape, Axes axes, bool keepdims) {
  Shape reduced = SCALAR_SHAPE;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (keepdims || !has_axis(axes, axis)) reduced.dim[reduced.ndim++] = has_axis(axes, axis) ? 1 : shape->dim[axis];
  return reduced;
}

Shape classic_reduced_shape(const Shape *shape, Axes axes, bool keepdims) {
  Shape reduced = reduced_shape(shape, axes, keepdims);
  return reduced.ndim == 0 && !keepdims ? SHAPE(1) : reduced;
}

int64_t reduced_count(const Shape *shape, Axes axes) {
  int64_t count = 1;
  for (int axis = 0; axis < shape->ndim; axis++)
    if (has_axis(axes, axis)) count *= shape->dim[axis];
  return count;
}

static Axes call_axes(const Call *c) { return chosen_axes(c->scope, c->attrs, ndim_of(c->in[0])); }
static Axes rule_axes(const Backward *b) { return chosen_axes(b->scope, b->attrs, ndim_of(b->in[0])); }

void shape_reduced(const Call *c, Shape *out) {
  out[0] = classic_reduced_shape(shape_of(c->in[0]), call_axes(c), ((const ReduceAttrs *)c->attrs)->keepdims);
}

Val with_reduced_axes(const Backward *b, Val reduced) {
  Shape kept = reduced_shape(shape_of(b->in[0]), rule_axes(b), true);
  return Reshape(reduced, &kept);
}

/* ---- the kernel ---- */

static void divide_in_place(Val x, int64_t divisor) {
  int64_t count = size_of(x);
  if (dtype_of(x) == FLOAT32)
    for (float *at = data_of(x), *end = at + count; at < end; at++) *at /= (float)divisor;
  else if (dtype_of(x) == FLOAT64)
    for (double *at = data_of(x), *end = at + count; at < end; at++) *at /= (double)divisor;
  else if (divisor != 0)
    for (int64_t *at = data_of(x), *end = at + count; at < end; at++) *at /= divisor;
}

void run_reduction(const Call *c, Reduction reduction, Axes axes, int64_t divisor) {
  Scope *s = c->scope;
  Val x = c->in[0], y = c->out[0];
  DType wide = accumulator_dtype(dtype_of(x));
  bool is_direct = wide == dtype_of(y) && !c->accumulate;
  Val result = is_direct ? y : new_array(s, shape_of(y), wide);
  if (!s->failed)
    reduce_axes(s, reduction, ndim_of(x), shape_of(x)->dim, axes, data_of(result), data_of(x), dtype_of(x));
  if (divisor != 1 && !s->failed) divide_in_place(result, divisor);
  if (c->accumulate)
    add_in_place(y, in_dtype(result, dtype_of(y)));
  else if (!is_direct)
    copy_values(y, result);
}

static Val reduce_keeping(const Op *op, Val x, Axes axes) {
  ReduceAttrs attrs = keeping_axes(axes);
  return axes ? APPLY(op, &attrs, x) : x;
}

/* An empty list of axes would reduce the items' axis too, so an item with nothing to reduce gets an axis of size 1. */
bool batch_reduction(const Batch *b) {
  Val x = b->in[0];
  Axes axes = chosen_axes(b->scope, b->attrs, ndim_of(b->item_in[0]));
  ReduceAttrs attrs = keeping_axes(axes ? axes << 1 : AXIS(1));
  b->out[0] = APPLY(b->op, &attrs, axes ? x : Reshape(x, &SHAPE(size_of(x), 1)));
  return true;
}

#define REDUCES .attrs = &reduce_attrs, .inputs = "data", .batch = batch_reduction
#define REDUCES_WITH(loop, rule) \
  REDUCES, .kernel = (loop), .dtypes.kernel = ANY_DTYPE, .shortcuts.accumulates = true, .vjp = (rule)

/* ---- sums ---- */

static void sum_kernel(const Call *c) { run_reduction(c, REDUCE_SUM, call_axes(c), 1); }
static void sum_vjp(const Backward *b) { b->in_grad[0] = with_reduced_axes(b, b->out_grad[0]); }
const Op op_sum = {"sum",
                   "sum_axis,_sparse_sum",
                   REDUCES_WITH(sum_kernel, sum_vjp),
                   .jvp = linear_jvp,
                   .shape = shape_reduced,
                   .doc = "The sum over the given axes."};
Val Sum(Val x, Axes axes) { return reduce_keeping(&op_sum, x, axes); }

static void mean_kernel(const Call *c) {
  Axes axes = call_axes(c);
  run_reduction(c, REDUCE_SUM, axes, reduced_count(shape_of(c->in[0]), axes));
}

static void mean_vjp(const Backward *b) {
  int64_t count = reduced_count(shape_of(b->in[0]), rule_axes(b));
  b->in_grad[0] = MulScalar(with_reduced_axes(b, b->out_grad[0]), 1.0 / (double)MAX(count, 1));
}

const Op op_mean = {"mean",
                    "_sparse_mean",
                    REDUCES_WITH(mean_kernel, mean_vjp),
                    .jvp = linear_jvp,
                    .shape = shape_reduced,
                    .doc = "The mean over the given axes. Integer results are truncated."};
Val Mean(Val x, Axes axes) { return reduce_keeping(&op_mean, x, axes); }

static void square_sum_kernel(const Call *c) { run_reduction(c, REDUCE_SQUARES, call_axes(c), 1); }
static void square_sum_vjp(const Backward *b) {
  b->in_grad[0] = Mul(b->in[0], MulScalar(with_reduced_axes(b, b->out_grad[0]), 2));
}
static bool square_sum_sparse(const Call *c) {
  Val x = c->in[0];
  if (!follows_mxnet_storage(c->scope) || storage_type_of(x) != ROW_SPARSE ||
      !((const ReduceAttrs *)c->attrs)->keepdims || (call_axes(c) & AXIS(0)))
    return false;
  if (is_recorded(c)) return give_result_as(c, ROW_SPARSE);
  Shape shape = reduced_shape(shape_of(x), call_axes(c), true);
  Val rows = entry_keys(x);
  return give_result(c,
                     from_entries(ROW_SPARSE, &shape, rows, APPLY(c->op, c->attrs, entries_at(x, ROW_SPARSE, rows))));
}
static const Op op_square_sum = {"_square_sum",
                                 REDUCES_WITH(square_sum_kernel, square_sum_vjp),
                                 .shape = shape_reduced,
                                 .saves = {.inputs = AT(0)},
                                 .sparse.apply = square_sum_sparse,
                                 .doc = "The sum of squares over the given axes."};
Val SquareSum(Val x, Axes axes) { return axes ? reduce_keeping(&op_square_sum, x, axes) : Mul(x, x); }

/* ---- products ---- */

static void prod_kernel(const Call *c) { run_reduction(c, REDUCE_PRODUCT, call_axes(c), 1); }
static void prod_vjp(const Backward *b) {
  b->in_grad[0] = Mul(with_reduced_axes(b, b->out_grad[0]), ProductOfOthers(b->in[0], rule_axes(b)));
}
const Op op_prod = {"prod", REDUCES_WITH(prod_kernel, prod_vjp), .shape = shape_reduced, .saves = {.inputs = AT(0)},
                    .doc = "The product over the given axes."};

/* ---- without NaN ---- */

static Val replace_nan(Val x, double value) { return Where(Equal(x, x), x, Like(x, value)); }

static void nansum_body(const Call *c) { c->out[0] = APPLY(&op_sum, c->attrs, replace_nan(c->in[0], 0)); }
static void nansum_kernel(const Call *c) { run_reduction(c, REDUCE_SUM_OF_NUMBERS, call_axes(c), 1); }
static const Op op_nansum = {"nansum",
                             REDUCES,
                             .body = nansum_body,
                             .shape = shape_reduced,
                             .kernel = nansum_kernel,
                             .dtypes.kernel = ANY_DTYPE,
                             .doc = "The sum over the given axes, counting NaN as 0."};

static void nanprod_body(const Call *c) { c->out[0] = APPLY(&op_prod, c->attrs, replace_nan(c->in[0], 1)); }
static void nanprod_kernel(const Call *c) { run_reduction(c, REDUCE_PRODUCT_OF_NUMBERS, call_axes(c), 1); }
static const Op op_nanprod = {"nanprod",
                              REDUCES,
                              .body = nanprod_body,
                              .shape = shape_reduced,
                              .kernel = nanprod_kernel,
                              .dtypes.kernel = ANY_DTYPE,
                              .doc = "The product over the given axes, counting NaN as 1."};

/* ---- extremes ---- */

bool require_elements(Val data, Axes axes) {
  return REQUIRE(data.scope, reduced_count(shape_of(data), axes) > 0,
                 "data: expected elements along the reduced axes, got shape %s", shape_text(shape_of(data)).text);
}

static void extreme_shape(const Call *c, Shape *out) {
  shape_reduced(c, out);
  require_elements(c->in[0], call_axes(c));
}

/* A NaN result equals no element, so it has no winners to count. float16 could not count 70,000 of them. */
static void extreme_vjp(const Backward *b) {
  Val x = b->in[0], wins = Equal(x, with_reduced_axes(b, b->out[0]));
  DType wide = dtype_of(x) == FLOAT16 ? FLOAT32 : dtype_of(x);
  Val winners = Sum(Cast(wins, wide), rule_axes(b)), total = Cast(with_reduced_axes(b, b->out_grad[0]), wide);
  b->in_grad[0] = Mask(wins, Cast(Div(total, Maximum(winners, Like(winners, 1))), dtype_of(x)));
}

#define FINDS_EXTREME(loop) REDUCES_WITH(loop, extreme_vjp), .shape = extreme_shape, .saves = {AT(0), AT(0)}

static void max_kernel(const Call *c) { run_reduction(c, REDUCE_MAX, call_axes(c), 1); }
const Op op_max = {"max", "max_axis", FINDS_EXTREME(max_kernel),
                   .doc = "The largest element over the given axes. Ties share the gradient."};
Val Max(Val x, Axes axes) { return reduce_keeping(&op_max, x, axes); }

static void min_kernel(const Call *c) { run_reduction(c, REDUCE_MIN, call_axes(c), 1); }
const Op op_min = {"min", "min_axis", FINDS_EXTREME(min_kernel),
                   .doc = "The smallest element over the given axes. Ties share the gradient."};
Val Min(Val x, Axes axes) { return reduce_keeping(&op_min, x, axes); }

OPERATORS(reduction, &op_sum, &op_mean, &op_square_sum, &op_prod, &op_nansum, &op_nanprod, &op_max, &op_min);
