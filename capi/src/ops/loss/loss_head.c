#include "ops/loss/loss_head.h"

#include "dispatch/batch.h"
#include "dispatch/registry.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

/* A count may not fit in float16. */
Val over_valid_count(Val gradient, Val valid) {
  DType wide = accumulator_dtype(dtype_of(gradient));
  Val count = Reshape(Sum(Cast(valid, wide), all_axes(valid)), &SCALAR_SHAPE);
  return Cast(Div(Cast(gradient, wide), Maximum(count, Like(count, 1))), dtype_of(gradient));
}

bool always_ignored(const void *attrs UNUSED) { return true; }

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

OPERATORS(loss_head, &op_make_loss, &op_scaled_loss, &op_linear_regression, &op_logistic_regression,
          &op_absolute_regression);
