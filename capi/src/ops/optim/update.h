/* What the optimizer steps share. A step takes a weight, its gradient and states. It returns the new weight, which
 * callers send to `out=weight`, and overwrites the states. */
#pragma once

#include "dispatch/intrinsics.h"
#include "kernels/update.h"

/* One structure serves every step; each table lists the fields that its operator reads. */
typedef struct {
  StepSettings step;
  double lower_bound, upper_bound;
  int64_t t;
  bool bias_correction, lazy_update;
  Numbers lrs, wds, etas, step_count; /* per weight, in the steps that take several */
  int64_t num_weights;
} UpdateAttrs;

#define STEP_ATTR(field, fallback, doc) NAMED_ATTR(#field, UpdateAttrs, step.field, FLOAT, fallback, doc)
#define LR_ATTR STEP_ATTR(lr, REQUIRED, "The learning rate.")
#define WD_ATTR(fallback) STEP_ATTR(wd, fallback, "Weight decay: the multiple of the weight that joins the step.")
#define RESCALE_ATTR STEP_ATTR(rescale_grad, "1", "The gradient is first multiplied by this.")
#define NAMED_CLIP_ATTR(name) \
  NAMED_ATTR(name, UpdateAttrs, step.clip_gradient, FLOAT, "-1", "Bounds the gradient's magnitude, unless negative.")
#define CLIP_ATTR NAMED_CLIP_ATTR("clip_gradient")
#define GRADIENT_ATTRS WD_ATTR("0"), RESCALE_ATTR, CLIP_ATTR
#define MOMENTUM_ATTR STEP_ATTR(momentum, "0", "How much of the last step carries over.")
#define EPSILON_ATTR(fallback) STEP_ATTR(epsilon, fallback, "Keeps the divisor away from zero.")
#define MOMENT_ATTRS(first_decay, small)                                      \
  STEP_ATTR(beta1, first_decay, "The decay of the gradient's running mean."), \
      STEP_ATTR(beta2, "0.999", "The decay of its square's running mean."), EPSILON_ATTR(small)
#define STEP_NUMBER_ATTR ATTR(UpdateAttrs, t, INT, REQUIRED, "The number of this step, from 1.")
#define BIAS_CORRECTION_ATTR \
  ATTR(UpdateAttrs, bias_correction, BOOL, "True", "Make up for running means that started at zero.")
#define BOUND_ATTRS                                                                              \
  ATTR(UpdateAttrs, lower_bound, FLOAT, "-1", "The least norm of the weight, unless negative."), \
      ATTR(UpdateAttrs, upper_bound, FLOAT, "-1", "The greatest norm of the weight, unless negative.")

/* For a step whose inputs and output all have one shape. */
#define SAME_SHAPE_STEP(table, names, states) \
  .attrs = &(table), .inputs = (names), .infer = infer_all_same, .effects.mutates = (states)

static inline const StepSettings *step_settings(const Call *c) { return &((const UpdateAttrs *)c->attrs)->step; }

/* Fails unless the first `count` inputs, and `out`, are floats of one shape. */
bool check_step(const Call *c, int count);

/* For a step that also has a kernel. That calls run_step(), with the number of inputs that have the weight's shape. */
#define IN_ONE_PASS(function) .shape = step_shape, .kernel = (function), .shortcuts.in_place = true
void step_shape(const Call *c, Shape *out);
void run_step(const Call *c, StepLoop loop, const StepSettings *settings, int count);
static inline const UpdateKernels *step_loops(const Call *c) { return update_kernels(dtype_of(c->in[0])); }

/* The `sparse.apply` hook of a step that, given a row_sparse gradient, changes only those rows of the weight and the
 * states. */
bool step_on_rows(const Call *c);
/* The same if the weight and its states are all dense or all row_sparse. Giving a row_sparse weight a dense state is
 * MXNet's way to ask for a full step, whose result is still stored like the weight. */
bool step_as_states_ask(const Call *c);

/* `x` within [-bound, bound], unless the bound is negative. */
Val Bounded(Val x, double bound);
/* The gradient, rescaled and clipped. */
Val ClippedGradient(const StepSettings *s, Val gradient);
/* The same, but weight decay joins it before it is clipped. */
Val ClippedWithDecay(const StepSettings *s, Val gradient, Val weight);
/* x + factor y */
Val AddMultiple(Val x, double factor, Val y);
/* Moves `state` towards `x`, keeping a share `decay` of it, and returns its new value. */
Val UpdateAverage(Val state, double decay, Val x);
/* mean / (sqrt(square) + epsilon) */
Val Normalized(Val mean, Val square, double epsilon);
/* The weight after a step of SGD. `velocity` is NO_VAL for none. */
Val SgdStep(const StepSettings *s, Val weight, Val gradient, Val velocity, Val lr, Val wd);

extern const AttrTable sgd_attrs, sgd_mom_attrs, nag_attrs, adamw_attrs, lamb_direction_attrs, lamb_step_attrs;
extern const Op op_sgd_update, op_sgd_mom_update, op_nag_update, op_adamw_update, op_lamb_direction, op_lamb_step;
