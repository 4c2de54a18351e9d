/* Losses. One that is reduced has shape (1,), like any classic reduction. */
#include <math.h>

#include "ops/array/checked_indices.h"
#include "ops/array/indexing.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/nn/softmax.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "services/module/layer.h"

enum { NO_REDUCTION, MEAN_OF_LOSSES, SUM_OF_LOSSES };
enum { INPUT, TARGET, WEIGHT, POS_WEIGHT };

typedef struct {
  int reduction;
  int64_t ignore_index, blank;
  double label_smoothing, delta;
  bool zero_infinity;
} LossOptions;

#define REDUCTION_OPTION \
  CHOICE_ATTR(LossOptions, reduction, "none,mean,sum", "mean", "How the losses are combined: mean, sum or none.")
#define IGNORE_OPTION \
  ATTR(LossOptions, ignore_index, INT, "-100", "A label that adds nothing, and does not count in a mean.")
#define BEND_OPTION(name) NAMED_ATTR(name, LossOptions, delta, FLOAT, "1", "The error at which the loss turns linear.")
static ATTRS(plain_options, LossOptions, REDUCTION_OPTION);
static ATTRS(likelihood_options, LossOptions, IGNORE_OPTION, REDUCTION_OPTION);
static ATTRS(entropy_options, LossOptions, IGNORE_OPTION, REDUCTION_OPTION,
             ATTR(LossOptions, label_smoothing, FLOAT, "0",
                  "The share of each target that is spread over all classes."));
static ATTRS(huber_options, LossOptions, REDUCTION_OPTION, BEND_OPTION("delta"));
static ATTRS(smooth_options, LossOptions, REDUCTION_OPTION, BEND_OPTION("beta"));
static ATTRS(ctc_options, LossOptions,
             ATTR(LossOptions, blank, INT, "0", "The blank class, which must be the first or the last."),
             REDUCTION_OPTION,
             ATTR(LossOptions, zero_infinity, BOOL, "False",
                  "Whether a target that is too long for its frames has a loss of 0."));

static const LossOptions *options_of(const LayerCall *c) { return c->options; }

/* The input, in float32 if it is float16: the sum of a batch's losses may not fit that. */
static Val scores_of(const LayerCall *c) {
  require_float(c->scope, "input", dtype_of(c->in[INPUT]));
  return Cast(c->in[INPUT], accumulator_dtype(dtype_of(c->in[INPUT])));
}

static Val total(Val x) { return Sum(Reshape(x, &SHAPE(size_of(x))), AXIS(0)); }

/* A mean divides by the sum of `shares`, or by the number of losses if that is absent. */
static void finish(const LayerCall *c, Val losses, Val shares) {
  int reduction = options_of(c)->reduction;
  Val result = reduction == NO_REDUCTION ? losses : total(losses);
  if (reduction == MEAN_OF_LOSSES)
    result = Div(result, present(shares) ? total(shares) : Like(result, (double)size_of(losses)));
  c->out[0] = Cast(result, dtype_of(c->in[INPUT]));
}

/* ---- Classes ---- */

static void entropy_describe(Layout *l) {
  require_share(l->scope, "label_smoothing", ((const LossOptions *)l->options)->label_smoothing);
}

/* The log-probabilities, each times its class's weight if there are weights. */
static Val weighted_by_class(const LayerCall *c, Val logs, int axis) {
  if (!present(c->in[WEIGHT]) || !require_input_shape(c, WEIGHT, &SHAPE(dim_of(logs, axis)))) return logs;
  Shape column = {.ndim = ndim_of(logs) - axis};
  for (int k = 0; k < column.ndim; k++) column.dim[k] = k == 0 ? dim_of(logs, axis) : 1;
  return Mul(logs, Reshape(Cast(c->in[WEIGHT], dtype_of(logs)), &column));
}

/* The variant is 1 if the input holds scores, and 0 if it holds log-probabilities. */
static void class_forward(const LayerCall *c) {
  const LossOptions *o = c->options;
  if (!require_input_rank(c, 1, MAX_DIMS, "(batch, classes, ...)")) return;
  Val x = scores_of(c), target = c->in[TARGET];
  int axis = ndim_of(x) > 1;
  double spread = o->label_smoothing / (double)dim_of(x, axis);
  Val logs = weighted_by_class(c, c->type->variant ? LogSoftmax(x, axis) : x, axis);
  Shape each = *shape_of(x);
  shape_remove(&each, axis);
  if (c->type->variant && shape_equal(shape_of(target), shape_of(x)) && dtype_is_float(dtype_of(target))) {
    Val shares = AddScalar(Scaled(Cast(target, dtype_of(x)), 1 - o->label_smoothing), spread);
    finish(c, Reshape(Neg(Sum(Mul(logs, shares), AXIS(axis))), axis ? &each : &SHAPE(1)), NO_VAL);
    return;
  }
  if (axis == 0 && size_of(target) == 1) each = *shape_of(target); /* one example's label is () or (1,) */
  if (!require_input_shape(c, TARGET, &each)) return;
  Val labels = CheckedIndices(target, dim_of(x, axis), o->ignore_index, "target");
  Val counts = Cast(NotEqual(labels, Like(labels, (double)o->ignore_index)), dtype_of(x));
  Val losses = MulScalar(Reshape(Pick(logs, labels, axis, true), &each), o->label_smoothing - 1);
  if (spread > 0) losses = Sub(losses, MulScalar(Reshape(Sum(logs, AXIS(axis)), &each), spread));
  Val weights = c->in[WEIGHT];
  finish(c, Mask(counts, losses),
         present(weights) ? Mask(counts, Take(Cast(weights, dtype_of(x)), labels, 0)) : counts);
}

/* ---- Element by element ---- */

/* It must have the input's shape: with (n, 1) against (n,), broadcasting would compare every pair. */
static Val target_like(const LayerCall *c, Val x) {
  require_input_shape(c, TARGET, shape_of(x));
  return Cast(c->in[TARGET], dtype_of(x));
}

static Val times_input(const LayerCall *c, Val losses, int input) {
  if (!present(c->in[input])) return losses;
  Val product = Mul(losses, Cast(c->in[input], dtype_of(losses)));
  if (!shape_equal(shape_of(product), shape_of(losses))) require_input_shape(c, input, shape_of(losses));
  return product;
}

static Val errors_of(const LayerCall *c) {
  Val x = scores_of(c);
  return Sub(x, target_like(c, x));
}

static void squared_forward(const LayerCall *c) { finish(c, Square(errors_of(c)), NO_VAL); }
static void absolute_forward(const LayerCall *c) { finish(c, Abs(errors_of(c)), NO_VAL); }

static void huber_describe(Layout *l) {
  double delta = ((const LossOptions *)l->options)->delta;
  if (!(delta > 0 && isfinite(delta)))
    fail(l->scope, "%s: expected a number above 0, got %s", l->type->options->attrs[1].name, number_text(delta).text);
}

/* The variant is 1 to divide by delta. */
static void huber_forward(const LayerCall *c) {
  double delta = options_of(c)->delta;
  Val error = errors_of(c), near = Clip(error, -delta, delta);
  finish(c, Scaled(Mul(near, Sub(error, MulScalar(near, 0.5))), c->type->variant ? 1 / delta : 1), NO_VAL);
}

/* As in PyTorch, a certain mistake costs 100, not infinity. */
static Val surprise(Val p) { return Where(p, Minimum(Neg(Log(Where(p, p, Like(p, 1)))), Like(p, 100)), Like(p, 100)); }

/* The variant is 1 if the input holds scores, and 0 if it holds probabilities. */
static void binary_forward(const LayerCall *c) {
  Val x = scores_of(c), target = target_like(c, x), one = Like(x, 1);
  Val if_true = c->type->variant ? times_input(c, Softplus(Neg(x)), POS_WEIGHT) : surprise(x);
  Val if_false = c->type->variant ? Softplus(x) : surprise(Sub(one, x));
  finish(c, times_input(c, Add(Mul(target, if_true), Mul(Sub(one, target), if_false)), WEIGHT), NO_VAL);
}

/* ---- Sequences ---- */

static void ctc_forward(const LayerCall *c) {
  enum { FRAMES = 2, LENGTHS };
  const LossOptions *o = c->options;
  Scope *s = c->scope;
  Val x = scores_of(c), lattice[MAX_NAMED_OUTPUTS];
  if (!require_input_rank(c, 3, 3, "(frames, batch, classes)") ||
      !REQUIRE(s, o->blank == 0 || o->blank == dim_of(x, 2) - 1, "blank: expected 0 or the last class, %lld, got %lld",
               (long long)dim_of(x, 2) - 1, (long long)o->blank))
    return;
  const char *settings = o->blank == 0 ? "use_data_lengths=1;use_label_lengths=1"
                                       : "use_data_lengths=1;use_label_lengths=1;blank_label=last";
  Val losses = OPERATE("CTCLoss", settings, x, c->in[TARGET], c->in[FRAMES], c->in[LENGTHS]);
  Val lengths = Cast(c->in[LENGTHS], dtype_of(x));
  if (!o->zero_infinity) {
    /* The operator gives 0 for a target that does not fit, and its lattice then has no frames. */
    apply_named("_ctc_lattices", settings, (Val[]){Detach(x), c->in[TARGET], c->in[FRAMES], c->in[LENGTHS]}, 4,
                lattice);
    losses = Where(lattice[FRAMES], losses, Where(lengths, Like(x, INFINITY), losses));
  }
  finish(c, o->reduction == MEAN_OF_LOSSES ? Div(losses, Maximum(lengths, Like(x, 1))) : losses, NO_VAL);
}

#define WITH_TARGET .inputs = "input,target"
#define WITH_WEIGHT .inputs = "input,target,weight", .num_optional = 1

const LayerType loss_layers[] = {
    {"CrossEntropyLoss",
     "Computes the cross entropy of scores of shape (batch, classes, ...). target holds labels, or is shaped like "
     "input and holds "
     "probabilities. A label outside the classes is an error. weight has a factor for each class.",
     &entropy_options, class_forward, entropy_describe, WITH_WEIGHT, .variant = 1},
    {"NLLLoss", "Works as CrossEntropyLoss does, but on log-probabilities, and only with labels.", &likelihood_options,
     class_forward, WITH_WEIGHT},
    {"BCEWithLogitsLoss",
     "Computes the binary cross entropy of scores before a sigmoid. weight multiplies the losses, and pos_weight "
     "multiplies the part that comes from positive targets.",
     &plain_options, binary_forward, .inputs = "input,target,weight,pos_weight", .num_optional = 2, .variant = 1},
    {"BCELoss", "Computes the binary cross entropy of probabilities. weight multiplies the losses.", &plain_options,
     binary_forward, WITH_WEIGHT},
    {"MSELoss", "Computes the squared error.", &plain_options, squared_forward, WITH_TARGET},
    {"L1Loss", "Computes the absolute error.", &plain_options, absolute_forward, WITH_TARGET},
    {"HuberLoss", "Gives half the squared error up to an error of delta, and grows linearly beyond that.",
     &huber_options, huber_forward, huber_describe, WITH_TARGET},
    {"SmoothL1Loss", "Computes HuberLoss with beta as its delta, and divides that by beta.", &smooth_options,
     huber_forward, huber_describe, WITH_TARGET, .variant = 1},
    {"CTCLoss",
     "Computes the loss of connectionist temporal classification. log_probs has shape (frames, batch, classes), and "
     "may "
     "also hold scores before a softmax. targets is padded to shape (batch, longest). A mean divides each loss by its "
     "target's length first.",
     &ctc_options, ctc_forward, .inputs = "log_probs,targets,input_lengths,target_lengths"},
    {0},
};
