#include "ops/loss/loss_head.h"

#include "dispatch/batch.h"
#include "dispatch/registry.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/nn/batch_norm.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

/* A count may not fit in float16. */
Val over_valid_count(Val gradient, Val valid) {
  DType wide = accumulator_dtype(dtype_of(gradient));
  Val count = Reshape(Sum(Cast(valid, wide), all_axes(valid)), &SCALAR_SHAPE);
  return Cast(Div(Cast(gradient, wide), Maximum(count, Like(count, 1))), dtype_of(gradient));
}

bool always_ignored(const void *attrs) {
  (void)attrs;
  return true;
}

void infer_label(const Inference *i, Shape usual) {
  const Shape *label = &i->in[LABEL];
  if (label->ndim == UNKNOWN || (!shape_is_known(label) && label->ndim == usual.ndim)) unify_input(i, LABEL, &usual);
}

Val labels_as(Val label, const Shape *shape) {
  if (size_of(label) != shape_size(shape))
    fail(label.scope, "label: expected as many entries as shape %s, got shape %s", shape_text(shape).text,
         shape_text(shape_of(label)).text);
  return Reshape(label, shape);
}

#define IS_IDENTITY PASSES_DATA_ON, .view = whole_view

/* ---- make_loss and MakeLoss ---- */

static void unit_gradient(const Backward *b) { b->in_grad[DATA] = Like(b->in[DATA], 1); }

static const Op op_make_loss = {"make_loss",
                                "_sparse_make_loss",
                                IS_IDENTITY,
                                .outputs = "loss",
                                .vjp = unit_gradient,
                                .batch = batch_passing_on,
                                .gradient.ignores_head = always_ignored,
                                .doc = "The input, as a loss: its gradient is 1 everywhere."};

typedef struct {
  double grad_scale, valid_thresh;
  int normalization;
} MakeLossAttrs;
static ATTRS(make_loss_attrs, MakeLossAttrs, GRAD_SCALE_ATTR(MakeLossAttrs),
             ATTR(MakeLossAttrs, valid_thresh, FLOAT, "0", "Entries above this are the valid ones."),
             NORMALIZATION_ATTR(MakeLossAttrs));

static Saves scaled_loss_saves(const Call *c) {
  return (Saves){.inputs = ((const MakeLossAttrs *)c->attrs)->normalization == BY_VALID ? AT(DATA) : 0};
}

static void scaled_loss_vjp(const Backward *b) {
  const MakeLossAttrs *attrs = b->attrs;
  Val x = b->in[DATA],
      gradient = Like(x, attrs->grad_scale / (attrs->normalization == BY_BATCH ? (double)dim_of(x, 0) : 1));
  if (attrs->normalization == BY_VALID) gradient = over_valid_count(gradient, Greater(x, Like(x, attrs->valid_thresh)));
  b->in_grad[DATA] = gradient;
}

static const Op op_scaled_loss = {"MakeLoss",
                                  .attrs = &make_loss_attrs,
                                  IS_IDENTITY,
                                  .vjp = scaled_loss_vjp,
                                  .gradient.choose_saves = scaled_loss_saves,
                                  .gradient.ignores_head = always_ignored,
                                  .doc = "The input, as a loss: its gradient is `grad_scale` everywhere."};

/* ---- regression ---- */

typedef struct {
  double grad_scale;
} RegressionAttrs;
static ATTRS(regression_attrs, RegressionAttrs, GRAD_SCALE_ATTR(RegressionAttrs));

static void regression_infer(const Inference *i) {
  infer_like_first(i);
  Shape data = i->in[DATA];
  infer_label(i, data.ndim == 2 && data.dim[1] == 1 ? SHAPE(data.dim[0]) : data);
}

static void linear_body(const Call *c) {
  labels_as(c->in[LABEL], shape_of(c->in[DATA]));
  c->out[0] = c->in[DATA];
}

static void logistic_body(const Call *c) {
  linear_body(c);
  c->out[0] = Sigmoid(c->out[0]);
}

static Val error_of(const Backward *b, Val prediction) {
  return Sub(prediction, labels_as(Detach(b->in[LABEL]), shape_of(prediction)));
}

static void set_regression_gradient(const Backward *b, Val slope) {
  int64_t per_example = shape_product(shape_of(slope), 1, ndim_of(slope));
  b->in_grad[DATA] = MulScalar(slope, ((const RegressionAttrs *)b->attrs)->grad_scale / (double)per_example);
}

static void linear_vjp(const Backward *b) { set_regression_gradient(b, error_of(b, b->in[DATA])); }
static void logistic_vjp(const Backward *b) { set_regression_gradient(b, error_of(b, Sigmoid(b->in[DATA]))); }
/* As in MXNet, an error of zero counts as negative. */
static void absolute_vjp(const Backward *b) {
  Val error = error_of(b, b->in[DATA]);
  set_regression_gradient(b, Where(Greater(error, Like(error, 0)), Like(error, 1), Like(error, -1)));
}

#define REGRESSES(forward, rule)                                                                          \
  .attrs = &regression_attrs, LABELLED_HEAD, .infer = regression_infer, .body = (forward), .vjp = (rule), \
  .gradient.ignores_head = always_ignored

static const Op op_linear_regression = {
    "LinearRegressionOutput", "_sparse_LinearRegressionOutput", REGRESSES(linear_body, linear_vjp),
    .doc = "The data, with the gradient of half its squared error, averaged within each example."};
static const Op op_logistic_regression = {
    "LogisticRegressionOutput", "_sparse_LogisticRegressionOutput", REGRESSES(logistic_body, logistic_vjp),
    .doc = "The sigmoid of the data, with the gradient of its cross-entropy, averaged within each example."};
static const Op op_absolute_regression = {
    "MAERegressionOutput", "_sparse_MAERegressionOutput", REGRESSES(linear_body, absolute_vjp),
    .doc = "The data, with the gradient of its absolute error, averaged within each example."};

/* ---- gradients that are changed on their way ---- */

typedef struct {
  double scalar;
} MultiplierAttrs;
static ATTRS(multiplier_attrs, MultiplierAttrs, ATTR(MultiplierAttrs, scalar, FLOAT, "1", "Multiplies the gradient."),
             IGNORED_ATTR("is_int"));

static void multiplier_vjp(const Backward *b) {
  b->in_grad[DATA] = MulScalar(b->out_grad[0], ((const MultiplierAttrs *)b->attrs)->scalar);
}

static const Op op_gradient_multiplier = {"_contrib_gradientmultiplier",
                                          .attrs = &multiplier_attrs,
                                          IS_IDENTITY,
                                          .vjp = multiplier_vjp,
                                          .batch = batch_passing_on,
                                          .gradient.takes_compact = true,
                                          .doc = "The input, whose gradient is multiplied by a number."};

enum { SHIFT = 1 };

static void shift_shape(const Call *c, Shape *out) {
  require_rank(c, DATA, 2, 2);
  require_shape(c, SHIFT, &SHAPE(dim_of(c->in[DATA], 1)));
  shape_like_first(c, out);
}

static void shift_vjp(const Backward *b) { b->in_grad[DATA] = Add(b->out_grad[0], Detach(b->in[SHIFT])); }

static const Op op_shift_gradient = {"_shift_gradient",
                                     .inputs = "data,shift",
                                     .shape = shift_shape,
                                     .view = whole_view,
                                     .vjp = shift_vjp,
                                     .saves = {.inputs = AT(SHIFT)},
                                     .gradient.never_for = AT(SHIFT),
                                     .doc = "A matrix, to each row of whose gradient a vector is added."};

typedef struct {
  double sparseness_target, penalty, momentum;
} SparsenessAttrs;
static ATTRS(sparseness_attrs, SparsenessAttrs,
             ATTR(SparsenessAttrs, sparseness_target, FLOAT, "0.1", "The mean activation to aim for."),
             ATTR(SparsenessAttrs, penalty, FLOAT, "0.001", "The weight of the penalty."),
             ATTR(SparsenessAttrs, momentum, FLOAT, "0.9", "The share of the old value in the updated average."));

enum { MOVING_AVERAGE = 1 };

static void sparseness_body(const Call *c) {
  const SparsenessAttrs *attrs = c->attrs;
  Val x = c->in[DATA], average = c->in[MOVING_AVERAGE];
  if (!require_rank(c, DATA, 2, 2) || !require_shape(c, MOVING_AVERAGE, &SHAPE(dim_of(x, 1))) ||
      !check_destination(c, 0, shape_of(x), dtype_of(x)))
    return;
  if (c->scope->mode.training && size_of(x) > 0)
    average = update_moving_average(average, Reshape(Mean(x, AXIS(0)), shape_of(average)), attrs->momentum);
  double target = attrs->sparseness_target;
  Val slope = Sub(Div(Like(x, 1 - target), Sub(Like(x, 1), average)), Div(Like(x, target), average));
  c->out[0] = APPLY(&op_shift_gradient, NULL, x, MulScalar(slope, attrs->penalty));
}

static void sparseness_infer(const Inference *i) {
  infer_like_first(i);
  if (i->in[DATA].ndim == 2) unify_input(i, MOVING_AVERAGE, &SHAPE(i->in[DATA].dim[1]));
}

static const Op op_sparseness = {
    "IdentityAttachKLSparseReg",
    .attrs = &sparseness_attrs,
    .inputs = "data,moving_avg",
    .infer = sparseness_infer,
    .body = sparseness_body,
    .effects.mutates = AT(MOVING_AVERAGE),
    .doc =
        "The input, whose gradient gains a penalty on each unit's moving mean activation: its Kullback-Leibler "
        "divergence from the target. Training updates that mean."};

OPERATORS(loss_head, &op_make_loss, &op_scaled_loss, &op_linear_regression, &op_logistic_regression,
          &op_absolute_regression, &op_gradient_multiplier, &op_shift_gradient, &op_sparseness);
