/* Normalisation layers. */
#include <float.h>
#include <math.h>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/nn/batch_norm.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "ops/primitive/standardize.h"
#include "services/module/layer.h"

typedef struct {
  int64_t channels, num_groups;
  Shape normalized_shape;
  double eps, momentum;
  bool affine, bias, track_running_stats;
  DType dtype;
} NormOptions;

#define EPS_OPTION ATTR(NormOptions, eps, FLOAT, "1e-5", "The number that is added to the variance.")
#define AFFINE_OPTION(name) \
  NAMED_ATTR(name, NormOptions, affine, BOOL, "True", "Whether to learn to scale and shift the result.")
#define CHANNELS_OPTION(name) \
  NAMED_ATTR(name, NormOptions, channels, OPTIONAL_INT, "None", "The size of the input's axis 1.")
#define SHAPE_OPTION                                 \
  ATTR(NormOptions, normalized_shape, TUPLE, "None", \
       "The sizes of the last axes, to normalise over. By default it is the last axis alone.")

enum { WEIGHT, BIAS, RUNNING_MEAN, RUNNING_VAR };

static void add_scale_and_shift(Layout *l, Shape shape, bool shifts) {
  const NormOptions *o = l->options;
  if (o->eps < 0) fail(l->scope, "eps: expected 0 or more, got %s", number_text(o->eps).text);
  add_array(l, (ArraySpec){o->affine ? "weight" : NULL, shape, FILLED, .value = 1});
  add_array(l, (ArraySpec){o->affine && shifts ? "bias" : NULL, shape, FILLED, .value = 0});
}

static Val or_filled(Val parameter, Val x, int64_t size, double value) {
  return present(parameter) ? parameter : literal(x.scope, &SHAPE(size), dtype_of(x), value);
}

/* A variance may not fit in float16. */
static Val widened(Val x) { return Cast(x, accumulator_dtype(dtype_of(x))); }

/* ---- BatchNorm ---- */

static ATTRS(batch_options, NormOptions, CHANNELS_OPTION("num_features"), EPS_OPTION,
             ATTR(NormOptions, momentum, FLOAT, "0.1", "The share of a batch in the running statistics."),
             AFFINE_OPTION("affine"),
             ATTR(NormOptions, track_running_stats, BOOL, "True",
                  "Whether to keep running statistics, and predict with them."),
             DTYPE_OPTION(NormOptions));

static void batch_describe(Layout *l) {
  const NormOptions *o = l->options;
  Shape shape = SHAPE(input_size(l, "num_features", o->channels));
  require_share(l->scope, "momentum", o->momentum);
  add_scale_and_shift(l, shape, true);
  add_array(l, (ArraySpec){o->track_running_stats ? "running_mean" : NULL, shape, FILLED, 0, .is_state = true});
  add_array(l, (ArraySpec){o->track_running_stats ? "running_var" : NULL, shape, FILLED, 1, .is_state = true});
}

/* In training the BatchNorm operator will not do, because its moving variance follows the biased one. */
static void batch_forward(const LayerCall *c) {
  const NormOptions *o = c->options;
  Scope *s = c->scope;
  Val x = c->in[0], mean = c->arrays[RUNNING_MEAN], variance = c->arrays[RUNNING_VAR];
  int64_t channels = dim_of(x, 1), count = size_of(x) / channels;
  Val weight = or_filled(c->arrays[WEIGHT], x, channels, 1), bias = or_filled(c->arrays[BIAS], x, channels, 0);
  if (o->track_running_stats && !s->mode.training) {
    const char *settings = scope_print(s, "fix_gamma=False;eps=%s;momentum=%s", number_text(o->eps).text,
                                       number_text(1 - o->momentum).text);
    c->out[0] = OPERATE("BatchNorm", settings, x, weight, bias, mean, variance);
    return;
  }
  if (!require_float(s, "input", dtype_of(x)) ||
      !REQUIRE(s, count != 1,
               "input: expected more than one value for each channel to take statistics of, got shape %s",
               shape_text(shape_of(x)).text))
    return;
  Standardized batch = StandardizeChannels(widened(x), widened(weight), widened(bias), 1, o->eps);
  c->out[0] = Cast(batch.y, dtype_of(x));
  if (!o->track_running_stats || count == 0) return;
  Val unbiased = MulScalar(Detach(batch.var), (double)count / (double)(count - 1));
  update_moving_average(mean, Reshape(batch.mean, shape_of(mean)), 1 - o->momentum);
  update_moving_average(variance, Reshape(unbiased, shape_of(variance)), 1 - o->momentum);
}

/* ---- LayerNorm and RMSNorm ---- */

static ATTRS(layer_options, NormOptions, SHAPE_OPTION, EPS_OPTION, AFFINE_OPTION("elementwise_affine"),
             ATTR(NormOptions, bias, BOOL, "True", "Whether to shift as well as scale."), DTYPE_OPTION(NormOptions));
static ATTRS(rms_options, NormOptions, SHAPE_OPTION,
             ATTR(NormOptions, eps, OPTIONAL_FLOAT, "None",
                  "The number that is added to the mean square. By default it is the dtype's epsilon."),
             AFFINE_OPTION("elementwise_affine"), DTYPE_OPTION(NormOptions));

static void layer_describe(Layout *l) {
  const NormOptions *o = l->options;
  Shape shape = o->normalized_shape.ndim > 0 ? o->normalized_shape : SHAPE(NONE);
  for (int k = 0; k < shape.ndim - 1; k++) require_size(l->scope, "normalized_shape", shape.dim[k]);
  shape.dim[shape.ndim - 1] = input_size(l, "normalized_shape", shape.dim[shape.ndim - 1]);
  add_scale_and_shift(l, shape, o->bias);
}

/* The first of the axes to normalise over. */
static int first_normalized_axis(const LayerCall *c) {
  const Shape *wanted = &((const NormOptions *)c->options)->normalized_shape;
  Val x = c->in[0];
  int first = ndim_of(x) - MAX(wanted->ndim, 1);
  for (int k = 0; k < wanted->ndim; k++)
    if (first < 0 || dim_of(x, first + k) != wanted->dim[k])
      fail(c->scope, "input: expected a shape that ends in %s, got %s", shape_text(wanted).text,
           shape_text(shape_of(x)).text);
  return MAX(first, 0);
}

Val layer_normalized(Val x, Val weight, Val bias, double eps) {
  return OPERATE("LayerNorm", scope_print(x.scope, "eps=%s", number_text(eps).text), x,
                 or_filled(weight, x, dim_of(x, -1), 1), or_filled(bias, x, dim_of(x, -1), 0));
}

static Val as_vector(Val x) { return present(x) && ndim_of(x) > 1 ? Reshape(x, &SHAPE(size_of(x))) : x; }

static void layer_forward(const LayerCall *c) {
  Val x = c->in[0], rows = x;
  Shape codes = {.ndim = first_normalized_axis(c) + 1}; /* 0 keeps an axis */
  codes.dim[codes.ndim - 1] = shape_product(shape_of(x), codes.ndim - 1, ndim_of(x));
  if (codes.ndim < ndim_of(x)) rows = OPERATE("Reshape", scope_print(c->scope, "shape=%s", shape_text(&codes).text), x);
  Val y = layer_normalized(rows, as_vector(c->arrays[WEIGHT]), as_vector(c->arrays[BIAS]),
                           ((const NormOptions *)c->options)->eps);
  c->out[0] = codes.ndim < ndim_of(x) ? OPERATE("reshape_like", NULL, y, x) : y;
}

static void rms_forward(const LayerCall *c) {
  double eps = ((const NormOptions *)c->options)->eps;
  if (!require_float(c->scope, "input", dtype_of(c->in[0]))) return;
  Val x = widened(c->in[0]), squares = Mean(Square(x), axis_range(first_normalized_axis(c), ndim_of(x)));
  if (isnan(eps)) eps = dtype_of(x) == FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
  Val y = Cast(Mul(x, Rsqrt(AddScalar(squares, eps))), dtype_of(c->in[0]));
  c->out[0] = present(c->arrays[WEIGHT]) ? Mul(y, c->arrays[WEIGHT]) : y;
}

/* ---- GroupNorm ---- */

static ATTRS(group_options, NormOptions,
             ATTR(NormOptions, num_groups, INT, REQUIRED, "The number of groups of channels."),
             CHANNELS_OPTION("num_channels"), EPS_OPTION, AFFINE_OPTION("affine"), DTYPE_OPTION(NormOptions));

static void group_describe(Layout *l) {
  const NormOptions *o = l->options;
  int64_t channels = input_size(l, "num_channels", o->channels);
  if (require_size(l->scope, "num_groups", o->num_groups) &&
      REQUIRE(l->scope, l->is_open || channels % o->num_groups == 0,
              "num_groups: expected a divisor of the %lld channels, got %lld", (long long)channels,
              (long long)o->num_groups))
    add_scale_and_shift(l, SHAPE(channels), true);
}

/* The operator scales each group, where the layer scales each channel. */
static void group_forward(const LayerCall *c) {
  const NormOptions *o = c->options;
  Val x = c->in[0];
  const char *settings =
      scope_print(c->scope, "num_groups=%lld;eps=%s", (long long)o->num_groups, number_text(o->eps).text);
  Val y =
      OPERATE("GroupNorm", settings, x, or_filled(NO_VAL, x, o->num_groups, 1), or_filled(NO_VAL, x, o->num_groups, 0));
  Shape column = {.ndim = ndim_of(x) - 1};
  for (int k = 0; k < column.ndim; k++) column.dim[k] = k == 0 ? dim_of(x, 1) : 1;
  c->out[0] = o->affine ? Add(Mul(y, Reshape(c->arrays[WEIGHT], &column)), Reshape(c->arrays[BIAS], &column)) : y;
}

#define BATCH_NORM(name, rank, doc) \
  { name, doc, &batch_options, batch_forward, batch_describe, .sized_axis = 1, .input_rank = (rank) }

const LayerType normalization_layers[] = {
    BATCH_NORM("BatchNorm", 0,
               "Normalises each channel on axis 1. It uses the batch's statistics while training, and otherwise its "
               "running ones."),
    BATCH_NORM("BatchNorm1d", 0, "Is BatchNorm, under PyTorch's name for vectors and sequences."),
    BATCH_NORM("BatchNorm2d", 4, "Is BatchNorm for an input of shape (batch, channels, height, width)."),
    BATCH_NORM("BatchNorm3d", 5, "Is BatchNorm for an input of shape (batch, channels, depth, height, width)."),
    {"LayerNorm", "Normalises over the last axes.", &layer_options, layer_forward, layer_describe, .sized_axis = -1},
    {"RMSNorm", "Divides by the root mean square over the last axes.", &rms_options, rms_forward, layer_describe,
     .sized_axis = -1},
    {"GroupNorm", "Normalises each group of channels in each example.", &group_options, group_forward, group_describe,
     .sized_axis = 1},
    {0},
};
