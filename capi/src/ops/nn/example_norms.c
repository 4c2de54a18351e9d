/* Normalisations that treat each example by itself. */
#include "dispatch/registry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "ops/primitive/standardize.h"

typedef struct {
  int64_t axis, num_groups;
  double eps;
  bool output_mean_var;
} NormAttrs;
#define EPS_ATTR(fallback) ATTR(NormAttrs, eps, FLOAT, fallback, "Added to the variance.")
#define STATISTICS_ATTR \
  ATTR(NormAttrs, output_mean_var, BOOL, "False", "Also return the mean, and sqrt(variance + eps).")

enum { DATA, GAMMA, BETA, INPUT_COUNT };
enum { OUTPUT, MEAN, STD, OUTPUT_COUNT };

static int count_visible(const void *attrs) { return ((const NormAttrs *)attrs)->output_mean_var ? OUTPUT_COUNT : 1; }

#define WITH_STATISTICS .inputs = "data,gamma,beta", .outputs = "output,mean,std", .arity.count_visible = count_visible

/* A variance may not fit in float16. */
static Val wide(Val x) { return Cast(x, accumulator_dtype(dtype_of(x))); }

static void set_outputs(const Call *c, Standardized result, const Shape *statistics) {
  DType dtype = dtype_of(c->in[DATA]);
  c->out[OUTPUT] = Cast(Reshape(result.y, shape_of(c->in[DATA])), dtype);
  if (c->num_out == 1) return;
  c->out[MEAN] = Cast(Reshape(result.mean, statistics), dtype);
  c->out[STD] = Cast(Reshape(Sqrt(AddScalar(result.var, ((const NormAttrs *)c->attrs)->eps)), statistics), dtype);
}

/* ---- LayerNorm ---- */

static ATTRS(layer_norm_attrs, NormAttrs, ATTR(NormAttrs, axis, INT, "-1", "The axis to normalise along."),
             EPS_ATTR("1e-5"), STATISTICS_ATTR);

static void layer_norm_body(const Call *c) {
  const NormAttrs *attrs = c->attrs;
  Val x = c->in[DATA];
  int axis = resolve_axis(c->scope, "axis", attrs->axis, ndim_of(x));
  if (!require_parameters(c, GAMMA, INPUT_COUNT, dim_of(x, axis))) return;
  Standardized result = StandardizeLayers(wide(x), wide(c->in[GAMMA]), wide(c->in[BETA]), axis, attrs->eps);
  set_outputs(c, result, shape_of(result.mean));
}

static void layer_norm_infer(const Inference *i) { infer_parameters(i, ((const NormAttrs *)i->attrs)->axis); }

static const Op op_layer_norm = {"LayerNorm",
                                 "_npx_layer_norm",
                                 .attrs = &layer_norm_attrs,
                                 WITH_STATISTICS,
                                 .infer = layer_norm_infer,
                                 .body = layer_norm_body,
                                 .doc = "Normalises along one axis, then scales and shifts each position on it."};

/* ---- GroupNorm and InstanceNorm ---- */

static Val for_each_example(Val parameter, const Shape *statistics) {
  return Reshape(BroadcastTo(wide(parameter), statistics), &SHAPE(shape_size(statistics)));
}

/* Each group of each example is a channel of its own. */
static void normalize_groups(const Call *c, int64_t groups) {
  Val x = c->in[DATA];
  if (!require_parameters(c, GAMMA, INPUT_COUNT, groups)) return;
  Shape statistics = SHAPE(dim_of(x, 0), groups);
  Shape lines = SHAPE(shape_size(&statistics), shape_product(shape_of(x), 1, ndim_of(x)) / MAX(groups, 1));
  Standardized result =
      StandardizeChannels(Reshape(wide(x), &lines), for_each_example(c->in[GAMMA], &statistics),
                          for_each_example(c->in[BETA], &statistics), 0, ((const NormAttrs *)c->attrs)->eps);
  set_outputs(c, result, &statistics);
}

static ATTRS(group_norm_attrs, NormAttrs,
             ATTR(NormAttrs, num_groups, INT, "1", "How many groups the channels, on axis 1, fall into."),
             EPS_ATTR("1e-5"), STATISTICS_ATTR);

static bool check_groups(Scope *s, int64_t groups) {
  return REQUIRE(s, groups >= 1, "num_groups: expected 1 or more, got %lld", (long long)groups);
}

static void group_norm_body(const Call *c) {
  int64_t groups = ((const NormAttrs *)c->attrs)->num_groups, channels = dim_of(c->in[DATA], 1);
  if (require_rank(c, DATA, 2, MAX_DIMS) && check_groups(c->scope, groups) &&
      REQUIRE(c->scope, channels % groups == 0, "num_groups: expected a divisor of the %lld channels, got %lld",
              (long long)channels, (long long)groups))
    normalize_groups(c, groups);
}

static void group_norm_infer(const Inference *i) {
  Shape vector = SHAPE(((const NormAttrs *)i->attrs)->num_groups);
  infer_like_first(i);
  if (check_groups(i->scope, vector.dim[0]) && unify_input(i, GAMMA, &vector)) unify_input(i, BETA, &vector);
}

static const Op op_group_norm = {
    "GroupNorm",
    .attrs = &group_norm_attrs,
    WITH_STATISTICS,
    .infer = group_norm_infer,
    .body = group_norm_body,
    .doc = "Normalises each group of channels in each example. gamma and beta have one entry for each group."};

static ATTRS(instance_norm_attrs, NormAttrs, EPS_ATTR("0.001"));

static void instance_norm_body(const Call *c) {
  if (require_rank(c, DATA, 3, MAX_DIMS)) normalize_groups(c, dim_of(c->in[DATA], 1));
}

static void instance_norm_infer(const Inference *i) { infer_parameters(i, 1); }

static const Op op_instance_norm = {"InstanceNorm",
                                    .attrs = &instance_norm_attrs,
                                    .inputs = "data,gamma,beta",
                                    .infer = instance_norm_infer,
                                    .body = instance_norm_body,
                                    .doc = "Normalises each channel, on axis 1, of each example."};

/* ---- L2Normalization ---- */

enum { OVER_INSTANCE, OVER_CHANNELS, OVER_SPACE };
typedef struct {
  double eps;
  int mode;
} L2Attrs;
static ATTRS(l2_attrs, L2Attrs, ATTR(L2Attrs, eps, FLOAT, "1e-10", "Added to the sum of squares."),
             CHOICE_ATTR(L2Attrs, mode, "instance,channel,spatial", "instance",
                         "Take norms over all axes but the first, over axis 1, or over the axes after it."));

static void l2_normalization_body(const Call *c) {
  const L2Attrs *attrs = c->attrs;
  int first_axis = attrs->mode == OVER_SPACE ? 2 : 1;
  if (!require_rank(c, DATA, first_axis + 1, MAX_DIMS) || !require_float(c->scope, "data", dtype_of(c->in[DATA])))
    return;
  Val x = wide(c->in[DATA]);
  Axes axes = attrs->mode == OVER_CHANNELS ? AXIS(1) : axis_range(first_axis, ndim_of(x));
  Val squares = AddScalar(SquareSum(x, axes), attrs->eps);
  Shape norms = classic_reduced_shape(shape_of(x), axes, false);
  c->out[0] = Cast(Mul(x, Rsqrt(squares)), dtype_of(c->in[DATA]));
  c->out[1] = Cast(Reshape(Sqrt(squares), &norms), dtype_of(c->in[DATA]));
}

static const Op op_l2_normalization = {"L2Normalization",
                                       .attrs = &l2_attrs,
                                       .inputs = "data",
                                       .outputs = "output,norm",
                                       .arity.hidden_outputs = 1,
                                       .infer = infer_like_first,
                                       .body = l2_normalization_body,
                                       .doc = "Divides by sqrt(sum of squares + eps)."};

OPERATORS(example_norms, &op_layer_norm, &op_group_norm, &op_instance_norm, &op_l2_normalization);
