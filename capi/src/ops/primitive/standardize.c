#include "ops/primitive/standardize.h"

#include "dispatch/registry.h"
#include "kernels/lines.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/power.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/reduction.h"

bool require_parameters(const Call *c, int begin, int end, int64_t size) {
  for (int i = begin; i < end; i++) require_shape(c, i, &SHAPE(size));
  return require_float(c->scope, "data", dtype_of(c->in[0]));
}

/* The first round gathers the size, and the second hands it out. */
void infer_parameters(const Inference *i, int64_t axis) {
  infer_like_first(i);
  if (i->in[0].ndim == UNKNOWN) return;
  int64_t *size = &i->in[0].dim[resolve_axis(i->scope, "axis", axis, i->in[0].ndim)];
  Shape vector = SHAPE(*size);
  for (int round = 0; round < 2; round++)
    for (int k = 1; k < i->num_in; k++) unify_input(i, k, &vector);
  if (!i->scope->failed) *size = vector.dim[0];
  infer_like_first(i);
}

enum { PER_LAYER, PER_CHANNEL, GIVEN };
typedef struct {
  int64_t axis;
  double eps;
  int statistics;
} StandardizeAttrs;
#define AXIS_AND_EPS                                                                      \
  ATTR(StandardizeAttrs, axis, INT, REQUIRED, "The axis that gamma and beta lie along."), \
      ATTR(StandardizeAttrs, eps, FLOAT, REQUIRED, "Added to the variance.")
#define STATISTICS_ATTR(choices) \
  CHOICE_ATTR(StandardizeAttrs, statistics, choices, REQUIRED, "Taken along that axis, or for each channel on it.")
static ATTRS(given_attrs, StandardizeAttrs, AXIS_AND_EPS);
static ATTRS(standardize_attrs, StandardizeAttrs, AXIS_AND_EPS, STATISTICS_ATTR("layer,channel"));
static ATTRS(gradient_attrs, StandardizeAttrs, AXIS_AND_EPS, STATISTICS_ATTR("layer,channel,given"));

/* The same order for all three operators. The gradient's has that of y in the place of beta. */
enum { DATA, GAMMA, BETA, MEAN, VAR, GRADIENT = BETA };

typedef struct {
  int axis;
  Axes others, reduced;
  Shape parameter, statistic; /* both broadcast against the data */
  double share;               /* of one element in a mean */
} Layout;

static Layout layout_of(Val x, const StandardizeAttrs *attrs) {
  Layout layout = {.axis = resolve_axis(x.scope, "axis", attrs->axis, ndim_of(x))};
  layout.others = all_axes(x) & ~AXIS(layout.axis);
  layout.reduced = attrs->statistics == PER_LAYER ? AXIS(layout.axis) : layout.others;
  layout.parameter = reduced_shape(shape_of(x), layout.others, true);
  layout.statistic = reduced_shape(shape_of(x), layout.reduced, true);
  layout.share = 1.0 / (double)MAX(reduced_count(shape_of(x), layout.reduced), 1);
  return layout;
}

static NormalizeJob job_of(const Call *c, const Val *in, Val mean, Val var) {
  const StandardizeAttrs *attrs = c->attrs;
  Val x = in[DATA];
  return (NormalizeJob){.split = split_at_axis(shape_of(x), resolve_axis(c->scope, "axis", attrs->axis, ndim_of(x))),
                        .per_channel = attrs->statistics != PER_LAYER,
                        .given_statistics = attrs->statistics == GIVEN,
                        .eps = attrs->eps,
                        .x = data_of(x),
                        .gamma = data_of(in[GAMMA]),
                        .beta = data_of(in[BETA]),
                        .mean = data_of(mean),
                        .var = data_of(var),
                        .to = data_of(c->out[0])};
}

static Val parameter_gradient(Val terms, const Layout *layout) {
  return Reshape(Sum(terms, layout->others), &SHAPE(dim_of(terms, layout->axis)));
}

/* ---- the gradient ---- */

static void gradient_shape(const Call *c, Shape *out) {
  Layout layout = layout_of(c->in[DATA], c->attrs);
  require_parameters(c, GAMMA, GAMMA + 1, dim_of(c->in[DATA], layout.axis));
  require_shape(c, GRADIENT, shape_of(c->in[DATA]));
  require_shape(c, MEAN, &layout.statistic);
  require_shape(c, VAR, &layout.statistic);
  out[DATA] = *shape_of(c->in[DATA]);
  out[GAMMA] = out[BETA] = *shape_of(c->in[GAMMA]);
}

/* The statistics come with their history as outputs of _standardize, so higher orders see that they depend on x. */
static void gradient_body(const Call *c) {
  Shape shapes[BETA + 1];
  gradient_shape(c, shapes);
  Layout layout = layout_of(c->in[DATA], c->attrs);
  const StandardizeAttrs *attrs = c->attrs;
  Val g = c->in[GRADIENT], scale = Rsqrt(AddScalar(c->in[VAR], attrs->eps));
  Val unit = Mul(Sub(c->in[DATA], c->in[MEAN]), scale), scaled = Mul(g, Reshape(c->in[GAMMA], &layout.parameter));
  if (attrs->statistics != GIVEN)
    scaled = Sub(scaled, Add(Mean(scaled, layout.reduced), Mul(unit, Mean(Mul(scaled, unit), layout.reduced))));
  c->out[DATA] = Mul(scaled, scale);
  c->out[GAMMA] = parameter_gradient(Mul(g, unit), &layout);
  c->out[BETA] = parameter_gradient(g, &layout);
}

static void gradient_kernel(const Call *c) {
  NormalizeJob job = job_of(c, c->in, c->in[MEAN], c->in[VAR]);
  job.gradient = data_of(c->in[GRADIENT]);
  job.gamma_gradient = data_of(c->out[GAMMA]);
  job.beta_gradient = data_of(c->out[BETA]);
  normalize_lines(c->scope, job, dtype_of(c->in[DATA]));
}

static const Op op_standardize_grad = {"_standardize_grad",
                                       .attrs = &gradient_attrs,
                                       .inputs = "data,gamma,grad,mean,var",
                                       .outputs = "data,gamma,beta",
                                       .shape = gradient_shape,
                                       .kernel = gradient_kernel,
                                       .body = gradient_body,
                                       .doc = "The gradients of _standardize's inputs, from that of its first output."};

/* ---- with statistics of the data ---- */

static void standardize_shape(const Call *c, Shape *out) {
  Layout layout = layout_of(c->in[DATA], c->attrs);
  require_parameters(c, GAMMA, c->num_in, dim_of(c->in[DATA], layout.axis));
  for (int i = 0; i < c->num_out; i++) out[i] = i == 0 ? *shape_of(c->in[DATA]) : layout.statistic;
}

static void standardize_kernel(const Call *c) {
  normalize_lines(c->scope, job_of(c, c->in, c->out[1], c->out[2]), dtype_of(c->in[DATA]));
}

static void add_to_data_gradient(const Backward *b, Val term) {
  b->in_grad[DATA] = present(b->in_grad[DATA]) ? Add(b->in_grad[DATA], term) : term;
}

static void standardize_vjp(const Backward *b) {
  Val x = b->in[DATA], mean = b->out[1], var = b->out[2], mean_grad = b->out_grad[1], var_grad = b->out_grad[2];
  if (present(b->out_grad[0]))
    apply_all(b->scope, &op_standardize_grad, b->attrs, (Val[]){x, b->in[GAMMA], b->out_grad[0], mean, var}, VAR + 1,
              b->in_grad);
  double share = layout_of(x, b->attrs).share;
  if (present(mean_grad)) add_to_data_gradient(b, MulScalar(mean_grad, share));
  if (present(var_grad)) add_to_data_gradient(b, Mul(Sub(x, mean), MulScalar(var_grad, 2 * share)));
}

/* The channels of all items become the channels of one call. */
static bool batch_as_channels(const Batch *b) {
  int axis = layout_of(b->item_in[DATA], b->attrs).axis;
  Val in[VAR + 1];
  for (int i = 0; i < b->num_in; i++) in[i] = Folded(Stacked(b, i), i == DATA ? axis : 0);
  apply_all(b->scope, b->op, b->attrs, in, b->num_in, b->out);
  b->out[0] = Unfolded(b->out[0], axis, b->size);
  return true;
}

static bool standardize_batch(const Batch *b) {
  StandardizeAttrs attrs = *(const StandardizeAttrs *)b->attrs;
  if (attrs.statistics == PER_CHANNEL) return batch_as_channels(b);
  Layout layout = layout_of(b->item_in[DATA], &attrs);
  attrs.axis = layout.axis + 1;
  bool shares_parameters = !b->in_batched[GAMMA] && !b->in_batched[BETA];
  Val in[] = {Stacked(b, DATA), shares_parameters ? b->in[GAMMA] : OnesLike(b->item_in[GAMMA]),
              shares_parameters ? b->in[BETA] : ZerosLike(b->item_in[BETA])};
  apply_all(b->scope, b->op, &attrs, in, COUNT_OF(in), b->out);
  if (shares_parameters) return true;
  Shape each = stacked_shape(b->scope, b->size, &layout.parameter);
  b->out[0] = Add(Mul(b->out[0], Reshape(Stacked(b, GAMMA), &each)), Reshape(Stacked(b, BETA), &each));
  return true;
}

static const Op op_standardize = {"_standardize",
                                  .attrs = &standardize_attrs,
                                  .inputs = "data,gamma,beta",
                                  .outputs = "output,mean,var",
                                  .shape = standardize_shape,
                                  .kernel = standardize_kernel,
                                  .vjp = standardize_vjp,
                                  .batch = standardize_batch,
                                  .saves = {AT(DATA) | AT(GAMMA), AT(1) | AT(2)},
                                  .doc = "(data - mean) / sqrt(var + eps) * gamma + beta, and those statistics."};

static Standardized standardize(Val x, Val gamma, Val beta, StandardizeAttrs attrs) {
  Val out[3];
  apply_all(x.scope, &op_standardize, &attrs, (Val[]){x, gamma, beta}, BETA + 1, out);
  return (Standardized){out[0], out[1], out[2]};
}

Standardized StandardizeChannels(Val x, Val gamma, Val beta, int axis, double eps) {
  return standardize(x, gamma, beta, (StandardizeAttrs){axis, eps, PER_CHANNEL});
}

Standardized StandardizeLayers(Val x, Val gamma, Val beta, int axis, double eps) {
  return standardize(x, gamma, beta, (StandardizeAttrs){axis, eps, PER_LAYER});
}

/* ---- with given statistics ---- */

/* Runs this short would leave vectors mostly empty. With examples enough to pay for it, the parameters are repeated
 * along each run instead, which makes every position a channel. */
enum { SHORT_RUN = 16, MANY_EXAMPLES = 8 };

static void given_kernel(const Call *c) {
  Val in[VAR + 1];
  AxisSplit split = split_at_axis(shape_of(c->in[DATA]), layout_of(c->in[DATA], c->attrs).axis);
  bool repeats = split.inner > 1 && split.inner < SHORT_RUN && split.outer >= MANY_EXAMPLES;
  for (int i = 0; i <= VAR; i++) {
    in[i] = c->in[i];
    if (repeats && i != DATA)
      in[i] = BroadcastTo(view_of(in[i], &SHAPE(split.length, 1), 0), &SHAPE(split.length, split.inner));
  }
  NormalizeJob job = job_of(c, in, in[MEAN], in[VAR]);
  job.per_channel = job.given_statistics = true;
  if (repeats) job.split = (AxisSplit){split.outer, split.length * split.inner, 1};
  if (!c->scope->failed) normalize_lines(c->scope, job, dtype_of(in[DATA]));
}

static void given_vjp(const Backward *b) {
  StandardizeAttrs attrs = *(const StandardizeAttrs *)b->attrs;
  attrs.statistics = GIVEN;
  Shape statistic = layout_of(b->in[DATA], &attrs).statistic;
  Val mean = Reshape(Detach(b->in[MEAN]), &statistic), var = Reshape(Detach(b->in[VAR]), &statistic);
  apply_all(b->scope, &op_standardize_grad, &attrs, (Val[]){b->in[DATA], b->in[GAMMA], b->out_grad[0], mean, var},
            VAR + 1, b->in_grad);
}

static bool given_batch(const Batch *b) {
  if (memchr(b->in_batched + GAMMA, true, VAR)) return batch_as_channels(b);
  StandardizeAttrs attrs = *(const StandardizeAttrs *)b->attrs;
  attrs.axis = stacked_axis(attrs.axis);
  b->out[0] = apply(b->scope, b->op, &attrs, b->in, b->num_in);
  return true;
}

static const Op op_standardize_with = {"_standardize_with",
                                       .attrs = &given_attrs,
                                       .inputs = "data,gamma,beta,mean,var",
                                       .shape = standardize_shape,
                                       .kernel = given_kernel,
                                       .shortcuts.in_place = true,
                                       .vjp = given_vjp,
                                       .batch = given_batch,
                                       .saves = {.inputs = ALL_POSITIONS & ~AT(BETA)},
                                       .gradient.never_for = AT(MEAN) | AT(VAR),
                                       .doc = "(data - mean) / sqrt(var + eps) * gamma + beta, channel by channel."};

Val StandardizeWith(Val x, Val gamma, Val beta, Val mean, Val var, int axis, double eps) {
  return APPLY(&op_standardize_with, (&(StandardizeAttrs){.axis = axis, .eps = eps}), x, gamma, beta, mean, var);
}

OPERATORS(standardize, &op_standardize, &op_standardize_grad, &op_standardize_with);
