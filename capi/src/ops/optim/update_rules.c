/* The optimizer steps beyond SGD and Adam, each as its formula. */
#include <math.h>

#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/optim/update.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"
#include "tensor/sparse.h"

enum { WEIGHT, GRADIENT, STATE };
#define STATES(count) (AT(STATE + (count)) - AT(STATE))

/* Adds `x` to `state`, and returns its new value. */
static Val Accumulate(Val state, Val x) {
  Val total = Add(state, x);
  Assign(state, total);
  return total;
}

static Val OverRoot(Val x, Val square, double epsilon) { return Div(x, Sqrt(AddScalar(square, epsilon))); }

/* The share of a running mean that its terms make up after `t` steps from zero. */
static double filled_share(const Call *c, double decay) {
  int64_t t = ((const UpdateAttrs *)c->attrs)->t;
  return REQUIRE(c->scope, t >= 1, "t: expected 1 or more, got %lld", (long long)t) ? 1 - pow(decay, (double)t) : 1;
}

static void nag_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  if (!check_step(c, c->num_in)) return;
  Val weight = c->in[WEIGHT], g = AddMultiple(ClippedGradient(s, c->in[GRADIENT]), s->wd, weight);
  Val descent = MulScalar(g, -s->lr), velocity = AddMultiple(descent, s->momentum, c->in[STATE]);
  Assign(c->in[STATE], velocity);
  c->out[0] = Add(weight, AddMultiple(descent, s->momentum, velocity));
}

static void nag_kernel(const Call *c) { run_step(c, step_loops(c)->nesterov, step_settings(c), c->num_in); }

ATTRS(nag_attrs, UpdateAttrs, LR_ATTR, MOMENTUM_ATTR, GRADIENT_ATTRS);
const Op op_nag_update = {"nag_mom_update", SAME_SHAPE_STEP(nag_attrs, "weight,grad,mom", STATES(1)),
                          IN_ONE_PASS(nag_kernel), .body = nag_body,
                          .doc = "A step of gradient descent with Nesterov's momentum."};

static void signsgd_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  if (check_step(c, c->num_in))
    c->out[0] = AddMultiple(c->in[WEIGHT], -s->lr, AddMultiple(Sign(c->in[GRADIENT]), s->wd, c->in[WEIGHT]));
}

static void signsgd_kernel(const Call *c) { run_step(c, step_loops(c)->signsgd, step_settings(c), c->num_in); }

static ATTRS(signsgd_attrs, UpdateAttrs, LR_ATTR, GRADIENT_ATTRS);
static const Op op_signsgd_update = {
    "signsgd_update", SAME_SHAPE_STEP(signsgd_attrs, "weight,grad", 0), IN_ONE_PASS(signsgd_kernel),
    .body = signsgd_body, .doc = "A step against the gradient's sign: weight - lr (sign(grad) + wd weight)."};

static void signum_body(const Call *c) {
  const UpdateAttrs *a = c->attrs;
  if (!check_step(c, c->num_in)) return;
  Val weight = c->in[WEIGHT], g = AddMultiple(ClippedGradient(&a->step, c->in[GRADIENT]), a->step.wd, weight);
  Val velocity = UpdateAverage(c->in[STATE], a->step.momentum, Neg(g));
  c->out[0] = AddMultiple(weight, a->step.lr, AddMultiple(Sign(velocity), -a->step.wd_lh, weight));
}

static void signum_kernel(const Call *c) { run_step(c, step_loops(c)->signum, step_settings(c), c->num_in); }

static ATTRS(signum_attrs, UpdateAttrs, LR_ATTR, MOMENTUM_ATTR, GRADIENT_ATTRS,
             STEP_ATTR(wd_lh, "0", "Weight decay that bypasses the momentum."));
static const Op op_signum_update = {"signum_update", SAME_SHAPE_STEP(signum_attrs, "weight,grad,mom", STATES(1)),
                                    IN_ONE_PASS(signum_kernel), .body = signum_body,
                                    .doc = "A step against the sign of the gradient's running mean."};

/* The variant of Graves (2013) has three states: it centres the second moment, and adds momentum. */
static void rmsprop_body(const Call *c) {
  enum { SQUARE = STATE, MEAN, VELOCITY };
  const UpdateAttrs *a = c->attrs;
  if (!check_step(c, c->num_in)) return;
  bool centred = c->num_in > MEAN;
  Val g = ClippedWithDecay(&a->step, c->in[GRADIENT], c->in[WEIGHT]);
  Val square = UpdateAverage(c->in[SQUARE], a->step.gamma1, Square(g));
  if (centred) square = Sub(square, Square(UpdateAverage(c->in[MEAN], a->step.gamma1, g)));
  Val step = MulScalar(OverRoot(g, square, a->step.epsilon), -a->step.lr);
  if (centred) {
    step = AddMultiple(step, a->step.gamma2, c->in[VELOCITY]);
    Assign(c->in[VELOCITY], step);
  }
  c->out[0] = Bounded(Add(c->in[WEIGHT], step), a->step.clip_weights);
}

static void rmsprop_kernel(const Call *c) {
  run_step(c, c->num_in > STATE + 1 ? step_loops(c)->centred_rmsprop : step_loops(c)->rmsprop, step_settings(c),
           c->num_in);
}

#define GAMMA1_ATTR STEP_ATTR(gamma1, "0.95", "The decay of the running means.")
#define RMSPROP_ATTRS                   \
  EPSILON_ATTR("1e-8"), GRADIENT_ATTRS, \
      STEP_ATTR(clip_weights, "-1", "Bounds the new weight's magnitude, unless negative.")

static ATTRS(rmsprop_attrs, UpdateAttrs, LR_ATTR, GAMMA1_ATTR, RMSPROP_ATTRS);
static const Op op_rmsprop_update = {"rmsprop_update", SAME_SHAPE_STEP(rmsprop_attrs, "weight,grad,n", STATES(1)),
                                     IN_ONE_PASS(rmsprop_kernel), .body = rmsprop_body,
                                     .doc = "A step of RMSProp; n is the running mean of the squared gradient."};

static ATTRS(rmspropalex_attrs, UpdateAttrs, LR_ATTR, GAMMA1_ATTR,
             STEP_ATTR(gamma2, "0.9", "How much of the last step carries over."), RMSPROP_ATTRS);
static const Op op_rmspropalex_update = {
    "rmspropalex_update", SAME_SHAPE_STEP(rmspropalex_attrs, "weight,grad,n,g,delta", STATES(3)),
    IN_ONE_PASS(rmsprop_kernel), .body = rmsprop_body,
    .doc = "A step of centred RMSProp with momentum; g is the gradient's running mean, and delta the last step."};

static void ftrl_body(const Call *c) {
  enum { Z = STATE, N };
  const UpdateAttrs *a = c->attrs;
  if (!check_step(c, c->num_in)) return;
  Val g = ClippedGradient(&a->step, c->in[GRADIENT]), old_root = Sqrt(c->in[N]);
  Val root = Sqrt(Accumulate(c->in[N], Square(g)));
  Val z = Accumulate(c->in[Z], AddMultiple(g, -1 / a->step.lr, Mul(Sub(root, old_root), c->in[WEIGHT])));
  Val excess = Sub(Clip(z, -a->step.lamda1, a->step.lamda1), z);
  c->out[0] =
      Mask(excess, Div(excess, AddScalar(MulScalar(root, 1 / a->step.lr), a->step.beta / a->step.lr + a->step.wd)));
}

static void ftrl_kernel(const Call *c) { run_step(c, step_loops(c)->ftrl, step_settings(c), c->num_in); }

/* A full step zeroes the rows that have had no gradient, so a dense weight must get one whatever the gradient's type.
 */
static bool ftrl_sparse(const Call *c) { return storage_type_of(c->in[0]) == ROW_SPARSE && step_as_states_ask(c); }

static ATTRS(ftrl_attrs, UpdateAttrs, LR_ATTR, STEP_ATTR(lamda1, "0.01", "The strength of the L1 penalty."),
             STEP_ATTR(beta, "1", "Damps the learning rate of rarely seen weights."), GRADIENT_ATTRS);
static const Op op_ftrl_update = {"ftrl_update",
                                  "_sparse_ftrl_update",
                                  SAME_SHAPE_STEP(ftrl_attrs, "weight,grad,z,n", STATES(2)),
                                  IN_ONE_PASS(ftrl_kernel),
                                  .body = ftrl_body,
                                  .sparse.apply = ftrl_sparse,
                                  .doc = "A step of FTRL-Proximal (follow the regularised leader)."};

static void ftml_body(const Call *c) {
  enum { D = STATE, V, Z };
  const StepSettings *s = step_settings(c);
  double first_share = filled_share(c, s->beta1), second_share = filled_share(c, s->beta2);
  if (!check_step(c, c->num_in)) return;
  Val g = ClippedWithDecay(s, c->in[GRADIENT], c->in[WEIGHT]);
  Val square = MulScalar(UpdateAverage(c->in[V], s->beta2, Square(g)), 1 / second_share);
  Val d = MulScalar(AddScalar(Sqrt(square), s->epsilon), first_share / s->lr);
  Val pull = Mul(AddMultiple(d, -s->beta1, c->in[D]), c->in[WEIGHT]);
  Val z = Sub(AddMultiple(MulScalar(c->in[Z], s->beta1), 1 - s->beta1, g), pull);
  Assign(c->in[D], d);
  Assign(c->in[Z], z);
  c->out[0] = Neg(Div(z, d));
}

static ATTRS(ftml_attrs, UpdateAttrs, LR_ATTR, MOMENT_ATTRS("0.6", "1e-8"), STEP_NUMBER_ATTR, WD_ATTR("0"),
             RESCALE_ATTR, NAMED_CLIP_ATTR("clip_grad"));
static const Op op_ftml_update = {"ftml_update", SAME_SHAPE_STEP(ftml_attrs, "weight,grad,d,v,z", STATES(3)),
                                  .body = ftml_body, .doc = "A step of FTML (follow the moving leader)."};

static void adagrad_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  if (!check_step(c, c->num_in)) return;
  Val g = ClippedGradient(s, c->in[GRADIENT]), history = Accumulate(c->in[STATE], Square(g));
  c->out[0] = AddMultiple(c->in[WEIGHT], -s->lr, AddMultiple(OverRoot(g, history, s->epsilon), s->wd, c->in[WEIGHT]));
}

static ATTRS(adagrad_attrs, UpdateAttrs, LR_ATTR, EPSILON_ATTR("1e-7"), GRADIENT_ATTRS);
static const Op op_adagrad_update = {
    "_sparse_adagrad_update", SAME_SHAPE_STEP(adagrad_attrs, "weight,grad,history", STATES(1)), .body = adagrad_body,
    .sparse.apply = step_on_rows, .doc = "A step of AdaGrad; history is the sum of the squared gradients."};

static void group_adagrad_body(const Call *c) {
  const StepSettings *s = step_settings(c);
  Val weight = c->in[WEIGHT], history = c->in[STATE];
  if (!check_step(c, STATE) || !require_rank(c, WEIGHT, 2, MAX_DIMS) ||
      !REQUIRE(c->scope, size_of(history) == dim_of(weight, 0),
               "history: expected one value for each of %lld rows, got shape %s", (long long)dim_of(weight, 0),
               shape_text(shape_of(history)).text))
    return;
  Val g = ClippedGradient(s, c->in[GRADIENT]), square = Mean(Square(g), axis_range(1, ndim_of(g)));
  Val total = Reshape(Accumulate(history, Reshape(square, shape_of(history))), shape_of(square));
  c->out[0] = AddMultiple(weight, -s->lr, OverRoot(g, total, s->epsilon));
}

static ATTRS(group_adagrad_attrs, UpdateAttrs, LR_ATTR, RESCALE_ATTR, CLIP_ATTR, EPSILON_ATTR("1e-5"));
static const Op op_group_adagrad_update = {"_contrib_group_adagrad_update",
                                           .attrs = &group_adagrad_attrs,
                                           .inputs = "weight,grad,history",
                                           .infer = infer_like_first,
                                           .effects.mutates = STATES(1),
                                           .body = group_adagrad_body,
                                           .doc = "A step of AdaGrad with one learning rate for each row."};

static void require_number(const Call *c, int input) {
  if (size_of(c->in[input]) != 1) require_shape(c, input, &SHAPE(1));
}

/* An input that holds one number, as a scalar of the weight's type. */
static Val number_input(const Call *c, int input) {
  require_number(c, input);
  return Cast(Reshape(c->in[input], &SCALAR_SHAPE), dtype_of(c->in[WEIGHT]));
}

static Val average_if(Val condition, Val state, double decay, Val x) {
  Val average = Where(condition, AddMultiple(MulScalar(state, decay), 1 - decay, x), state);
  Assign(state, average);
  return average;
}

enum { RESCALE = STATE + 2 };

static void adamw_body(const Call *c) {
  enum { MEAN = STATE, SQUARE };
  const UpdateAttrs *a = c->attrs;
  const StepSettings *s = &a->step;
  Val weight = c->in[WEIGHT], rescale = number_input(c, RESCALE);
  if (!check_step(c, RESCALE)) return;
  Val usable = And(rescale, IsFinite(rescale));
  Val g = Bounded(Mul(c->in[GRADIENT], rescale), s->clip_gradient);
  Val mean = average_if(usable, c->in[MEAN], s->beta1, g);
  Val square = average_if(usable, c->in[SQUARE], s->beta2, Square(g));
  Val step = AddMultiple(MulScalar(Normalized(mean, square, s->epsilon), s->lr), s->wd, weight);
  c->out[0] = Where(usable, AddMultiple(weight, -a->step.eta, step), weight);
}

static void adamw_shape(const Call *c, Shape *out) {
  require_number(c, RESCALE);
  check_step(c, RESCALE);
  shape_like_first(c, out);
}

static void adamw_kernel(const Call *c) {
  StepSettings s = *step_settings(c);
  s.rescale_grad = read_element(data_of(c->in[RESCALE]), dtype_of(c->in[RESCALE]), 0);
  if (dtype_of(c->in[WEIGHT]) == FLOAT32) s.rescale_grad = (float)s.rescale_grad;
  if (s.rescale_grad != 0 && isfinite(s.rescale_grad))
    run_step(c, step_loops(c)->adamw, &s, RESCALE);
  else
    copy_values(c->out[0], c->in[WEIGHT]);
}

ATTRS(adamw_attrs, UpdateAttrs, LR_ATTR, MOMENT_ATTRS("0.9", "1e-8"), WD_ATTR("0"),
      STEP_ATTR(eta, REQUIRED, "The schedule's factor for the whole step."), CLIP_ATTR);
const Op op_adamw_update = {
    "_adamw_update",
    .attrs = &adamw_attrs,
    .inputs = "weight,grad,mean,var,rescale_grad",
    .infer = infer_like_first,
    .dtypes.free_inputs = AT(4),
    .effects.mutates = STATES(2),
    .shape = adamw_shape,
    .kernel = adamw_kernel,
    .shortcuts.in_place = true,
    .body = adamw_body,
    .doc = "A step of Adam with decoupled weight decay. Nothing changes if rescale_grad is zero or not finite."};

static StepSettings lamb_settings(const Call *c) {
  StepSettings s = *step_settings(c);
  bool corrects = ((const UpdateAttrs *)c->attrs)->bias_correction;
  s.mean_scale = corrects ? 1 / filled_share(c, s.beta1) : 1;
  s.square_scale = corrects ? 1 / filled_share(c, s.beta2) : 1;
  return s;
}

static void lamb_direction_body(const Call *c) {
  enum { MEAN = STATE, SQUARE };
  const StepSettings s = lamb_settings(c);
  if (!check_step(c, c->num_in)) return;
  Val g = ClippedGradient(&s, c->in[GRADIENT]);
  Val mean = MulScalar(UpdateAverage(c->in[MEAN], s.beta1, g), s.mean_scale);
  Val square = MulScalar(UpdateAverage(c->in[SQUARE], s.beta2, Square(g)), s.square_scale);
  c->out[0] = AddMultiple(Normalized(mean, square, s.epsilon), s.wd, c->in[WEIGHT]);
}

static void lamb_direction_shape(const Call *c, Shape *out) {
  lamb_settings(c);
  step_shape(c, out);
}

static void lamb_direction_kernel(const Call *c) {
  const StepSettings s = lamb_settings(c);
  run_step(c, step_loops(c)->lamb_direction, &s, c->num_in);
}

ATTRS(lamb_direction_attrs, UpdateAttrs, MOMENT_ATTRS("0.9", "1e-6"), STEP_NUMBER_ATTR, BIAS_CORRECTION_ATTR,
      WD_ATTR(REQUIRED), RESCALE_ATTR, CLIP_ATTR);
const Op op_lamb_direction = {"lamb_update_phase1",
                              SAME_SHAPE_STEP(lamb_direction_attrs, "weight,grad,mean,var", STATES(2)),
                              .shape = lamb_direction_shape,
                              .kernel = lamb_direction_kernel,
                              .shortcuts.in_place = true,
                              .body = lamb_direction_body,
                              .doc = "Updates LAMB's running means, and returns the direction of its step."};

enum { WEIGHT_NORM = STATE, DIRECTION_NORM };

static Val trusted_rate(const Call *c) {
  const UpdateAttrs *a = c->attrs;
  Val r1 = number_input(c, WEIGHT_NORM), r2 = number_input(c, DIRECTION_NORM), one = Like(r1, 1);
  if (a->lower_bound >= 0) r1 = Maximum(r1, Like(r1, a->lower_bound));
  if (a->upper_bound >= 0) r1 = Minimum(r1, Like(r1, a->upper_bound));
  Val defined = And(r1, r2), trust = Div(Where(defined, r1, one), Where(defined, r2, one));
  return MulScalar(trust, a->step.lr);
}

static void lamb_step_body(const Call *c) {
  Val rate = trusted_rate(c);
  if (check_step(c, STATE)) c->out[0] = Sub(c->in[WEIGHT], Mul(rate, c->in[GRADIENT]));
}

static void lamb_step_shape(const Call *c, Shape *out) {
  require_number(c, WEIGHT_NORM);
  require_number(c, DIRECTION_NORM);
  check_step(c, STATE);
  shape_like_first(c, out);
}

static void lamb_step_kernel(const Call *c) {
  Val rate = trusted_rate(c);
  if (c->scope->failed) return;
  StepSettings s = {.lr = read_element(data_of(rate), dtype_of(rate), 0), .rescale_grad = 1, .clip_gradient = -1};
  run_step(c, step_loops(c)->sgd, &s, STATE);
}

ATTRS(lamb_step_attrs, UpdateAttrs, LR_ATTR, BOUND_ATTRS);
const Op op_lamb_step = {"lamb_update_phase2",
                         .attrs = &lamb_step_attrs,
                         .inputs = "weight,g,r1,r2",
                         .infer = infer_like_first,
                         .shape = lamb_step_shape,
                         .kernel = lamb_step_kernel,
                         .shortcuts.in_place = true,
                         .body = lamb_step_body,
                         .doc =
                             "Takes LAMB's step: weight - lr g r1 / r2, for the norms r1 of the weight and r2 of g. A "
                             "zero norm makes the ratio 1."};

static void lars_body(const Call *c) {
  enum { RATES, WEIGHT_SQUARES, GRADIENT_SQUARES, DECAYS };
  const UpdateAttrs *a = c->attrs;
  if (!check_step(c, c->num_in)) return;
  Val weight_norm = Sqrt(c->in[WEIGHT_SQUARES]), gradient_norm = Sqrt(c->in[GRADIENT_SQUARES]),
      zero = Like(weight_norm, 0);
  Val step_norm = AddMultiple(Mul(c->in[DECAYS], weight_norm), a->step.rescale_grad, gradient_norm);
  Val trust = Div(MulScalar(weight_norm, a->step.eta), AddScalar(step_norm, a->step.epsilon));
  c->out[0] =
      Where(And(Greater(weight_norm, zero), Greater(gradient_norm, zero)), Mul(c->in[RATES], trust), c->in[RATES]);
}

static ATTRS(lars_attrs, UpdateAttrs, STEP_ATTR(eta, REQUIRED, "The trust coefficient."),
             NAMED_ATTR("eps", UpdateAttrs, step.epsilon, FLOAT, REQUIRED, "Keeps the divisor away from zero."),
             RESCALE_ATTR);
static const Op op_multi_lars = {
    "multi_lars", SAME_SHAPE_STEP(lars_attrs, "lrs,weights_sum_sq,grads_sum_sq,wds", 0), .body = lars_body,
    .doc = "Scales each layer's learning rate by LARS's ratio of the weight's norm to the step's."};

OPERATORS(update_rules, &op_nag_update, &op_signsgd_update, &op_signum_update, &op_rmsprop_update,
          &op_rmspropalex_update, &op_ftrl_update, &op_ftml_update, &op_adagrad_update, &op_group_adagrad_update,
          &op_adamw_update, &op_lamb_direction, &op_lamb_step, &op_multi_lars);
