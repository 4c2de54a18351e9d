/* Pooling layers. A row's variant is POOL_MAX or POOL_AVG. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/nn/pool_windows.h"
#include "ops/primitive/reduction.h"
#include "services/module/layer.h"

typedef struct {
  Shape kernel_size, stride, padding, output_size;
  bool ceil_mode, count_include_pad;
} PoolOptions;

#define WINDOW_OPTIONS                                                                                         \
  ATTR(PoolOptions, kernel_size, TUPLE, REQUIRED, "The size of a window."),                                    \
      ATTR(PoolOptions, stride, TUPLE, "None", "The step between windows. By default it is kernel_size."),     \
      ATTR(PoolOptions, padding, TUPLE, "0", "The padding at both ends of each axis, at most half a window."), \
      ATTR(PoolOptions, ceil_mode, BOOL, "False", "Whether a last window may overhang, to cover the input's end.")
static ATTRS(max_options, PoolOptions, WINDOW_OPTIONS);
static ATTRS(average_options, PoolOptions, WINDOW_OPTIONS,
             ATTR(PoolOptions, count_include_pad, BOOL, "True", "Whether padding counts in an average."));
static ATTRS(adaptive_options, PoolOptions,
             ATTR(PoolOptions, output_size, TUPLE, REQUIRED, "The size of the output along each spatial axis."));

static int spatial_axes(const LayerType *type) { return type->input_rank - 2; }

static PoolingAttrs plain_attrs(const LayerType *type) {
  return (PoolingAttrs){.pool_type = type->variant, .p_value = NONE, .count_include_pad = -1};
}

static PoolingAttrs attrs_of(Scope *s, const LayerType *type, const PoolOptions *o) {
  PoolingAttrs a = plain_attrs(type);
  a.kernel = per_axis(s, "kernel_size", &o->kernel_size, spatial_axes(type), 1);
  a.stride = o->stride.ndim == UNKNOWN ? a.kernel : per_axis(s, "stride", &o->stride, spatial_axes(type), 1);
  a.pad = per_axis(s, "padding", &o->padding, spatial_axes(type), 0);
  a.pooling_convention = o->ceil_mode ? POOL_FULL : POOL_VALID;
  if (type->variant == POOL_AVG) a.count_include_pad = o->count_include_pad;
  for (int k = 0; k < a.pad.ndim && !s->failed; k++)
    if (2 * a.pad.dim[k] > a.kernel.dim[k])
      fail(s, "padding: expected at most half of kernel_size %s, got %s", shape_text(&a.kernel).text,
           shape_text(&a.pad).text);
  return a;
}

static void pool_describe(Layout *l) { attrs_of(l->scope, l->type, l->options); }

static void pool_forward(const LayerCall *c) {
  PoolingAttrs a = attrs_of(c->scope, c->type, c->options);
  Val x = a.pooling_convention == POOL_FULL ? with_fixed_sizes(c->in[0], 2) : c->in[0];
  Val y = APPLY(find_op("Pooling"), &a, x);
  /* The operator keeps an overhanging window even if it starts in the padding, and so holds no input. */
  for (int k = 0; k < a.kernel.ndim && !c->scope->failed; k++)
    if ((dim_of(y, 2 + k) - 1) * a.stride.dim[k] >= dim_of(x, 2 + k) + a.pad.dim[k]) y = SliceAxis(y, 2 + k, 0, -1);
  c->out[0] = y;
}

static Shape output_size(Scope *s, const LayerType *type, const PoolOptions *o) {
  return per_axis(s, "output_size", &o->output_size, spatial_axes(type), 1);
}

static void adaptive_describe(Layout *l) { output_size(l->scope, l->type, l->options); }

/* Windows that differ in size and may overlap. */
static Val pool_unevenly(Val x, int axis, int64_t count, int pool_type) {
  Val *parts = SCRATCH(x.scope, Val, count);
  int64_t length = dim_of(x, axis);
  for (int64_t i = 0; i < count && !x.scope->failed; i++) {
    Val window = SliceAxis(x, axis, i * length / count, ((i + 1) * length + count - 1) / count);
    parts[i] = (pool_type == POOL_MAX ? Max : Mean)(window, AXIS(axis));
  }
  return x.scope->failed ? x : Concat(parts, (int)count, axis);
}

static void adaptive_forward(const LayerCall *c) {
  Shape size = output_size(c->scope, c->type, c->options);
  PoolingAttrs a = plain_attrs(c->type);
  a.global_pool = shape_size(&size) == 1;
  Val x = a.global_pool ? c->in[0] : with_fixed_sizes(c->in[0], 2);
  a.kernel.ndim = size.ndim;
  for (int k = 0; k < size.ndim; k++) {
    if (!require_size(c->scope, "input", dim_of(x, 2 + k)) ||
        !REQUIRE(c->scope, size.dim[k] < MAX_OPERANDS, "output_size: expected less than %d, got more", MAX_OPERANDS))
      return;
    if (dim_of(x, 2 + k) % size.dim[k] != 0) x = pool_unevenly(x, 2 + k, size.dim[k], a.pool_type);
    a.kernel.dim[k] = dim_of(x, 2 + k) / size.dim[k];
  }
  a.stride = a.kernel;
  c->out[0] = APPLY(find_op("Pooling"), &a, x);
}

#define POOL(name, doc, options, functions, kind, positional, axes)                 \
  {                                                                                 \
    name #axes "d", doc, &(options), functions##_forward, functions##_describe,     \
        .variant = (kind), .input_rank = (axes) + 2, .num_positional = (positional) \
  }
#define POOLS(...) POOL(__VA_ARGS__, 1), POOL(__VA_ARGS__, 2), POOL(__VA_ARGS__, 3)

const LayerType pooling_layers[] = {
    POOLS("MaxPool", "Gives the maximum of each window of each channel.", max_options, pool, POOL_MAX, 3),
    POOLS("AvgPool", "Gives the mean of each window of each channel.", average_options, pool, POOL_AVG, 0),
    POOLS("AdaptiveMaxPool", "Gives each window's maximum, and sizes the windows to make output_size.",
          adaptive_options, adaptive, POOL_MAX, 0),
    POOLS("AdaptiveAvgPool", "Gives each window's mean, and sizes the windows to make output_size.", adaptive_options,
          adaptive, POOL_AVG, 0),
    {0},
};
