#include "ops/nn/pool_windows.h"

#include "base/parallel.h"
#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "kernels/pool.h"
#include "ops/primitive/batching.h"

ATTRS(pooling_attrs, PoolingAttrs, POOLING_ATTRS);
static ATTRS(unpooling_attrs, PoolingAttrs, POOLING_ATTRS,
             ATTR(PoolingAttrs, shape, TUPLE, REQUIRED, "The shape of the array that was pooled."));

static bool check_pooling(Scope *s, const PoolingAttrs *a, const Shape *data) {
  int axes = data->ndim - 2;
  if (!REQUIRE(s, axes >= 1 && axes <= SPATIAL_AXES, "data: expected 3 to 5 dimensions, got shape %s",
               shape_text(data).text) ||
      !check_layout(s, a->layout, axes))
    return false;
  if (a->global_pool) return true;
  bool same = a->pooling_convention == POOL_SAME;
  for (int k = 0; same && k < a->pad.ndim; k++)
    if (a->pad.dim[k] != 0) fail(s, "pad: expected none with the 'same' convention, got %s", shape_text(&a->pad).text);
  return REQUIRE(s, a->kernel.ndim == axes, "kernel: expected %d size%s for data of shape %s, got %s", axes,
                 axes == 1 ? "" : "s", shape_text(data).text, shape_text(&a->kernel).text) &&
         check_per_axis(s, "kernel", &a->kernel, axes, 1) && check_per_axis(s, "stride", &a->stride, axes, 1) &&
         (same || check_per_axis(s, "pad", &a->pad, axes, 0));
}

ConvolutionAxis pooled_axis(const PoolingAttrs *a, int k, int64_t input) {
  if (a->global_pool) return (ConvolutionAxis){input, 1, input, 1, 1, 0};
  bool same = a->pooling_convention == POOL_SAME;
  int64_t stride = value_or(&a->stride, k, 1), pad = same ? 0 : value_or(&a->pad, k, 0);
  int64_t room = MIN(input, MAX_ELEMENTS) + 2 * pad - (same ? 1 : a->kernel.dim[k]);
  if (a->pooling_convention == POOL_FULL) room += stride - 1;
  return (ConvolutionAxis){input, room < 0 ? UNKNOWN : room / stride + 1, a->kernel.dim[k], stride, 1, pad};
}

Shape pooled_shape(Scope *s, const PoolingAttrs *a, const Shape *data) {
  Shape out = *data;
  if (!check_pooling(s, a, data)) return out;
  for (int k = 0; k < data->ndim - 2; k++) {
    int axis = first_pooled_axis(a) + k;
    if (data->dim[axis] == UNKNOWN && !a->global_pool) continue;
    out.dim[axis] = pooled_axis(a, k, data->dim[axis]).output;
    if (out.dim[axis] == UNKNOWN)
      fail(s, "kernel: expected a window that fits data of shape %s once padded, got %s", shape_text(data).text,
           shape_text(&a->kernel).text);
  }
  return out;
}

/* pooled_shape(), for the kernels, which number the places within one image with an int32. */
static Shape planes_shape(Scope *s, const PoolingAttrs *a, const Shape *data) {
  Shape out = check_shape(s, data) ? pooled_shape(s, a, data) : *data;
  int first = first_pooled_axis(a);
  if (!s->failed && MAX(shape_product(data, first, data->ndim), shape_product(&out, first, out.ndim)) >= INT32_MAX)
    fail(s, "data: expected images of fewer than 2^31 elements, before and after pooling, got shape %s",
         shape_text(data).text);
  return out;
}

static void pool_shape(const Call *c, Shape *out) {
  out[0] = out[c->num_out - 1] = planes_shape(c->scope, c->attrs, shape_of(c->in[0]));
}

static void check_choices(const Call *c, const Shape *pooled) {
  if (c->num_in > 1 && require_shape(c, 1, pooled)) require_dtype(c, 1, INT32);
}

static void repool_shape(const Call *c, Shape *out) {
  pool_shape(c, out);
  check_choices(c, &out[0]);
}

static void unpool_shape(const Call *c, Shape *out) {
  out[0] = ((const PoolingAttrs *)c->attrs)->shape;
  Shape pooled = planes_shape(c->scope, c->attrs, &out[0]);
  if (require_shape(c, 0, &pooled)) check_choices(c, &pooled);
}

static Pool describe_pool(const PoolingAttrs *a, Val input, Val output) {
  int first = first_pooled_axis(a), ndim = ndim_of(input), axes = ndim - 2;
  Pool pool = {shape_product(shape_of(input), 0, first),
               first + axes < ndim ? dim_of(input, -1) : 1,
               shape_product(shape_of(input), first, ndim),
               shape_product(shape_of(output), first, ndim),
               {UNUSED_CONVOLUTION_AXIS, UNUSED_CONVOLUTION_AXIS, UNUSED_CONVOLUTION_AXIS},
               .input = data_of(input),
               .output = data_of(output)};
  for (int k = 0; k < axes; k++) pool.axis[SPATIAL_AXES - axes + k] = pooled_axis(a, k, dim_of(input, first + k));
  return pool;
}

static double counted_positions(const PoolingAttrs *a, const ConvolutionAxis *axis, int64_t o) {
  Span span = window_span(axis, o, a->count_include_pad == false ? 0 : axis->pad);
  return a->pool_type == POOL_AVG ? (double)MAX(span.end - span.begin, 1) : 1;
}

static const void *window_weights(Scope *s, const PoolingAttrs *a, const Pool *pool, DType dtype) {
  const ConvolutionAxis *axis = pool->axis;
  void *weights =
      scope_alloc_zeroed(s, (size_t)(pool->output_size / pool->channels + WEIGHT_SLACK), dtype_bytes(dtype));
  for (int64_t d = 0, at = 0; weights && d < axis[0].output; d++)
    for (int64_t h = 0; h < axis[1].output; h++) {
      double rows = counted_positions(a, &axis[0], d) * counted_positions(a, &axis[1], h);
      for (int64_t w = 0; w < axis[2].output; w++, at++) {
        double weight = 1 / (rows * counted_positions(a, &axis[2], w));
        if (dtype == FLOAT64)
          ((double *)weights)[at] = weight;
        else
          ((float *)weights)[at] = (float)weight;
      }
    }
  return weights;
}

typedef struct {
  PoolLoop loop;
  Pool pool;
} PoolJob;

static void pool_task(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const PoolJob *job = context;
  job->loop(&job->pool, begin, end);
}

/* Without `choices`, windows are weighted. */
static void run_pool(const Call *c, PoolLoop loop, Val input, Val output, Val choices) {
  const double nanoseconds_per_element = 0.4;
  PoolJob job = {loop, describe_pool(c->attrs, input, output)};
  /* An image without elements may still have many rows, as (2^30, 0) does. Its windows must not visit them. */
  for (int k = 0; size_of(input) == 0 && k < SPATIAL_AXES; k++) job.pool.axis[k].input = 0;
  if (present(choices))
    job.pool.choices = data_of(choices);
  else
    job.pool.weights = window_weights(c->scope, c->attrs, &job.pool, dtype_of(input));
  if (!c->scope->failed)
    parallel_for(parallel_workers((double)(size_of(input) + size_of(output)) * nanoseconds_per_element),
                 job.pool.planes, pool_task, &job);
}

static const PoolKernels *loops(const Call *c) { return pool_kernels(dtype_of(c->out[0])); }
static void max_kernel(const Call *c) { run_pool(c, loops(c)->max, c->in[0], c->out[0], c->out[1]); }
static void gather_kernel(const Call *c) { run_pool(c, loops(c)->gather, c->in[0], c->out[0], c->in[1]); }
static void scatter_kernel(const Call *c) { run_pool(c, loops(c)->scatter, c->out[0], c->in[0], c->in[1]); }
static void sum_kernel(const Call *c) { run_pool(c, loops(c)->sum, c->in[0], c->out[0], NO_VAL); }
static void spread_kernel(const Call *c) { run_pool(c, loops(c)->spread, c->out[0], c->in[0], NO_VAL); }

static const Op op_max_repool, op_max_unpool, op_sum_pool, op_sum_unpool;

static void apply_adjoint(const Backward *b, const Op *adjoint, Val choices) {
  PoolingAttrs a = *(const PoolingAttrs *)b->attrs;
  a.shape = *shape_of(b->in[0]);
  apply_as_gradient(b, 0, adjoint, &a, (Val[]){gradient_of(b, 0), choices}, present(choices) ? 2 : 1);
}

static void max_vjp(const Backward *b) { apply_adjoint(b, &op_max_unpool, Detach(b->out[1])); }
static void gather_vjp(const Backward *b) { apply_adjoint(b, &op_max_unpool, b->in[1]); }
static void scatter_vjp(const Backward *b) { apply_adjoint(b, &op_max_repool, b->in[1]); }
static void sum_vjp(const Backward *b) { apply_adjoint(b, &op_sum_unpool, NO_VAL); }
static void spread_vjp(const Backward *b) { apply_adjoint(b, &op_sum_pool, NO_VAL); }

/* The items become more examples of one call. */
static bool pool_batch(const Batch *b) {
  PoolingAttrs a = *(const PoolingAttrs *)b->attrs;
  if (b->op->attrs == &unpooling_attrs) a.shape.dim[0] *= b->size;
  Val in[2];
  for (int i = 0; i < b->num_in; i++) in[i] = Folded(Stacked(b, i), 0);
  apply_all(b->scope, b->op, &a, in, b->num_in, b->out);
  return true;
}

static void max_jvp(const Forward *f) {
  f->out_tangent[0] = APPLY(&op_max_repool, f->attrs, f->in_tangent[0], Detach(f->out[1]));
}

static DType max_pool_dtype(const Op *op UNUSED, const void *attrs UNUSED, DType input, int output) {
  return output == 0 ? input : INT32;
}

static const Op op_max_pool = {"_max_pool",
                               .attrs = &pooling_attrs,
                               .inputs = "data",
                               .outputs = "output,choices",
                               .shape = pool_shape,
                               .dtypes.output = max_pool_dtype,
                               .dtypes.free_outputs = AT(1),
                               .kernel = max_kernel,
                               .vjp = max_vjp,
                               .batch = pool_batch,
                               .jvp = max_jvp,
                               .saves = {.outputs = AT(1)},
                               .doc = "Each window's maximum, and where in its image that is."};

#define WITH_CHOICES \
  .inputs = "data,choices", .dtypes.free_inputs = AT(1), .gradient.never_for = AT(1), .saves = {.inputs = AT(1)}

static const Op op_max_repool = {
    "_max_repool",         .attrs = &pooling_attrs, WITH_CHOICES,
    .shape = repool_shape, .kernel = gather_kernel, .vjp = gather_vjp,
    .batch = pool_batch,   .jvp = linear_jvp,       .doc = "The elements at the places that _max_pool chose."};
static const Op op_max_unpool = {
    "_max_unpool",         .attrs = &unpooling_attrs, WITH_CHOICES,
    .shape = unpool_shape, .kernel = scatter_kernel,  .vjp = scatter_vjp,
    .batch = pool_batch,   .jvp = linear_jvp,         .doc = "Adds each element to the place that _max_pool chose."};
static const Op op_sum_pool = {
    "_sum_pool",         .attrs = &pooling_attrs, .inputs = "data",
    .shape = pool_shape, .kernel = sum_kernel,    .vjp = sum_vjp,
    .batch = pool_batch, .jvp = linear_jvp,       .doc = "Each window's sum or, for pool_type avg, its average."};
static const Op op_sum_unpool = {"_sum_unpool",
                                 .attrs = &unpooling_attrs,
                                 .inputs = "data",
                                 .shape = unpool_shape,
                                 .kernel = spread_kernel,
                                 .vjp = spread_vjp,
                                 .batch = pool_batch,
                                 .jvp = linear_jvp,
                                 .doc = "Adds each element to its whole window: _sum_pool's adjoint."};

Val MaxPool(Val x, const PoolingAttrs *a) { return APPLY(&op_max_pool, a, x); }
Val SumPool(Val x, const PoolingAttrs *a) { return APPLY(&op_sum_pool, a, x); }

Val SumUnpool(Val y, const PoolingAttrs *a, const Shape *shape) {
  PoolingAttrs unpooling = *a;
  unpooling.shape = *shape;
  return APPLY(&op_sum_unpool, &unpooling, y);
}

OPERATORS(pool_windows, &op_max_pool, &op_max_repool, &op_max_unpool, &op_sum_pool, &op_sum_unpool);
