#include "ops/nn/batch_norm.h"

#include "dispatch/registry.h"
#include "kernels/reduce.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/standardize.h"

Val update_moving_average(Val average, Val latest, double momentum) {
  Val earlier = Cast(Detach(average), dtype_of(latest));
  Val updated = Add(MulScalar(earlier, momentum), MulScalar(Detach(latest), 1 - momentum));
  updated = Cast(updated, dtype_of(average));
  Assign(average, updated);
  return updated;
}

typedef struct {
  double eps, momentum;
  bool fix_gamma, use_global_stats, output_mean_var;
  int64_t axis, ndev;
} BatchNormAttrs;

#define SHARED_ATTRS                                                                                              \
  ATTR(BatchNormAttrs, eps, FLOAT, "0.001", "Added to the variance."),                                            \
      ATTR(BatchNormAttrs, momentum, FLOAT, "0.9", "The share of the old value in an updated moving statistic."), \
      ATTR(BatchNormAttrs, fix_gamma, BOOL, "True", "Use 1 for gamma, which then gets a gradient of 0."),         \
      ATTR(BatchNormAttrs, use_global_stats, BOOL, "False", "Use the moving statistics in training too."),        \
      ATTR(BatchNormAttrs, output_mean_var, BOOL, "False", "Also return the statistics that were used.")

static ATTRS(batch_norm_attrs, BatchNormAttrs, SHARED_ATTRS, ATTR(BatchNormAttrs, axis, INT, "1", "The channel axis."),
             IGNORED_ATTR("cudnn_off"), IGNORED_ATTR("min_calib_range"), IGNORED_ATTR("max_calib_range"));
static ATTRS(first_version_attrs, BatchNormAttrs, SHARED_ATTRS);
static ATTRS(synchronized_attrs, BatchNormAttrs, SHARED_ATTRS,
             ATTR(BatchNormAttrs, ndev, INT, "1", "How many devices share the batch. Training supports 1."),
             IGNORED_ATTR("key"));

enum { DATA, GAMMA, BETA, MOVING_MEAN, MOVING_VAR, INPUT_COUNT };
enum { OUTPUT, MEAN, VAR, OUTPUT_COUNT };

static int count_visible(const void *attrs) {
  return ((const BatchNormAttrs *)attrs)->output_mean_var ? OUTPUT_COUNT : 1;
}

static bool uses_batch(const Call *c) {
  return c->scope->mode.training && !((const BatchNormAttrs *)c->attrs)->use_global_stats;
}

/* float16 data is normalised in float32, which is then the type of the statistics. */
static void normalize(const Call *c, int64_t channel_axis) {
  const BatchNormAttrs *attrs = c->attrs;
  int axis = resolve_axis(c->scope, "axis", channel_axis, ndim_of(c->in[DATA]));
  if (!require_parameters(c, GAMMA, INPUT_COUNT, dim_of(c->in[DATA], axis))) return;
  DType dtype = accumulator_dtype(dtype_of(c->in[DATA]));
  check_destination(c, OUTPUT, shape_of(c->in[DATA]), dtype_of(c->in[DATA]));
  for (int k = MEAN; k < c->num_out; k++) check_destination(c, k, shape_of(c->in[BETA]), dtype);
  Val x = Cast(c->in[DATA], dtype), gamma = Cast(c->in[GAMMA], dtype), beta = Cast(c->in[BETA], dtype), y;
  if (attrs->fix_gamma) gamma = Tie(OnesLike(gamma), gamma);
  if (uses_batch(c)) {
    Standardized batch = StandardizeChannels(x, gamma, beta, axis, attrs->eps);
    y = batch.y;
    c->out[MEAN] = Reshape(batch.mean, shape_of(beta));
    c->out[VAR] = Reshape(batch.var, shape_of(beta));
    if (size_of(x) > 0) {
      update_moving_average(c->in[MOVING_MEAN], c->out[MEAN], attrs->momentum);
      update_moving_average(c->in[MOVING_VAR], c->out[VAR], attrs->momentum);
    }
  } else {
    c->out[MEAN] = Cast(StopGradient(c->in[MOVING_MEAN]), dtype);
    c->out[VAR] = Cast(StopGradient(c->in[MOVING_VAR]), dtype);
    y = StandardizeWith(x, gamma, beta, c->out[MEAN], c->out[VAR], axis, attrs->eps);
  }
  c->out[OUTPUT] = Cast(y, dtype_of(c->in[DATA]));
}

static DType batch_norm_dtype(const Op *op UNUSED, const void *attrs UNUSED, DType input, int output) {
  return output == OUTPUT ? input : accumulator_dtype(input);
}

#define NORMALIZES_BATCHES                                                          \
  .inputs = "data,gamma,beta,moving_mean,moving_var", .outputs = "output,mean,var", \
  .arity.count_visible = count_visible, .dtypes.output = batch_norm_dtype,          \
  .dtypes.free_inputs = ALL_POSITIONS & ~AT(DATA), .effects.mutates = AT(MOVING_MEAN) | AT(MOVING_VAR)

static void batch_norm_body(const Call *c) {
  const BatchNormAttrs *attrs = c->attrs;
  normalize(c, attrs->axis);
  c->out[VAR] = Rsqrt(AddScalar(c->out[VAR], attrs->eps));
}

static void batch_norm_infer(const Inference *i) { infer_parameters(i, ((const BatchNormAttrs *)i->attrs)->axis); }

static const Op op_batch_norm = {
    "BatchNorm",
    "_npx_batch_norm",
    .attrs = &batch_norm_attrs,
    NORMALIZES_BATCHES,
    .infer = batch_norm_infer,
    .body = batch_norm_body,
    .doc =
        "Normalises each channel, then scales and shifts it. Training uses the batch's mean and biased variance, "
        "and updates the moving ones; prediction uses those. The output `var` is 1 / sqrt(variance + eps)."};

static void rectified_body(const Call *c) {
  batch_norm_body(c);
  c->out[OUTPUT] = Relu(c->out[OUTPUT]);
}

static const Op op_batch_norm_relu = {"_contrib_BatchNormWithReLU", .attrs = &batch_norm_attrs,
                                      NORMALIZES_BATCHES,           .infer = batch_norm_infer,
                                      .body = rectified_body,       .doc = "BatchNorm, and then relu."};

static void first_version_body(const Call *c) { normalize(c, 1); }
static void first_version_infer(const Inference *i) { infer_parameters(i, 1); }

static const Op op_batch_norm_v1 = {"BatchNorm_v1",
                                    .attrs = &first_version_attrs,
                                    NORMALIZES_BATCHES,
                                    .infer = first_version_infer,
                                    .body = first_version_body,
                                    .doc = "BatchNorm along axis 1, whose output `var` is the variance itself."};

static void synchronized_body(const Call *c) {
  int64_t devices = ((const BatchNormAttrs *)c->attrs)->ndev;
  if (REQUIRE(c->scope, devices == 1 || !uses_batch(c),
              "ndev: expected 1, got %lld; sharing a batch between devices is not supported", (long long)devices))
    first_version_body(c);
}

static const Op op_sync_batch_norm = {
    "_contrib_SyncBatchNorm",  .attrs = &synchronized_attrs,
    NORMALIZES_BATCHES,        .infer = first_version_infer,
    .body = synchronized_body, .doc = "BatchNorm_v1 for a batch that lies on `ndev` devices."};

OPERATORS(batch_norm, &op_batch_norm, &op_batch_norm_relu, &op_batch_norm_v1, &op_sync_batch_norm);
