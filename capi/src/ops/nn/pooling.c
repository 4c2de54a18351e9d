/* The pooling layers, spelled with the windows of pool_windows.h. */
#include "dispatch/registry.h"
#include "ops/array/padding.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/nn/pool_windows.h"
#include "ops/primitive/reduction.h"

static bool is_whole_image(const PoolingAttrs *a, Val x) {
  bool whole = true;
  for (int k = 0; !a->global_pool && k < a->kernel.ndim; k++)
    whole &= a->pooling_convention != POOL_SAME && a->kernel.dim[k] == dim_of(x, first_pooled_axis(a) + k) &&
             value_or(&a->pad, k, 0) == 0;
  return whole;
}

static Val sum_or_average(Val x, const PoolingAttrs *a) {
  if (!is_whole_image(a, x)) return SumPool(x, a);
  Axes image = axis_range(first_pooled_axis(a), first_pooled_axis(a) + ndim_of(x) - 2);
  return a->pool_type == POOL_AVG ? Mean(x, image) : Sum(x, image);
}

/* Odd powers and their roots keep the sign. Where the sum is zero, so is the gradient. */
static Val lp_pool(Val x, const PoolingAttrs *a) {
  if (!REQUIRE(x.scope, a->p_value >= 1, "p_value: expected 1 or more for lp pooling, got %s",
               a->p_value == NONE ? "None" : "less"))
    return x;
  if (a->p_value == 1) return sum_or_average(x, a);
  double p = (double)a->p_value;
  Val sum = sum_or_average(p == 2 ? Square(x) : Power(x, Like(x, p)), a);
  Val magnitude = Where(sum, Abs(sum), Like(x, 1));
  return Mul(Sign(sum), p == 2 ? Sqrt(magnitude) : Power(magnitude, Like(x, 1 / p)));
}

static Val pooled(Val x, const PoolingAttrs *a) {
  pooled_shape(x.scope, a, shape_of(x));
  if (x.scope->failed) return x;
  return a->pool_type == POOL_MAX ? MaxPool(x, a) : a->pool_type == POOL_LP ? lp_pool(x, a) : sum_or_average(x, a);
}

static void pooling_body(const Call *c) { c->out[0] = pooled(c->in[0], c->attrs); }

static void pooling_infer(const Inference *i) {
  const PoolingAttrs *a = i->attrs;
  Shape *data = &i->in[0];
  if (data->ndim == UNKNOWN) return;
  Shape out = pooled_shape(i->scope, a, data);
  if (i->scope->failed || !unify_shapes(i->scope, "output", &i->out[0], &out)) return;
  int channels = first_pooled_axis(a) == 1 ? data->ndim - 1 : 1;
  data->dim[0] = out.dim[0];
  data->dim[channels] = out.dim[channels];
}

static const Op op_pooling = {
    "Pooling",
    "_npx_pooling",
    .attrs = &pooling_attrs,
    .inputs = "data",
    .infer = pooling_infer,
    .body = pooling_body,
    .doc =
        "Summarises each window of each channel, in 1 to 3 dimensions. Of equal maxima, the first gets the gradient."};

static ATTRS(pooling_v1_attrs, PoolingAttrs, POOL_KERNEL_ATTR, POOL_TYPE_ATTR("max,avg,sum"), GLOBAL_POOL_ATTR,
             POOL_PLACEMENT_ATTRS("valid,full"));

static void pooling_v1_body(const Call *c) {
  PoolingAttrs a = *(const PoolingAttrs *)c->attrs;
  Val x = c->in[0];
  pooled_shape(c->scope, &a, shape_of(x));
  if (c->scope->failed) return;
  Shape margins = {.ndim = ndim_of(x)};
  for (int k = 0; !a.global_pool && k < a.pad.ndim; k++) margins.dim[first_pooled_axis(&a) + k] = a.pad.dim[k];
  a.pad = SCALAR_SHAPE;
  bool divides = a.pool_type == POOL_AVG && !a.global_pool;
  if (divides) a.pool_type = POOL_SUM;
  Val y = pooled(Pad(x, &margins, &margins, 0), &a);
  c->out[0] = divides ? Div(y, Like(y, (double)shape_size(&a.kernel))) : y;
}

static const Op op_pooling_v1 = {
    "Pooling_v1",
    .attrs = &pooling_v1_attrs,
    .inputs = "data",
    .infer = pooling_infer,
    .body = pooling_v1_body,
    .doc =
        "The older Pooling: padding is zeros, for a maximum too, and an average divides by the whole window's size."};

OPERATORS(pooling, &op_pooling, &op_pooling_v1);
