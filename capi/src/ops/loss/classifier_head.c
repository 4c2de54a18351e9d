/* Losses on class labels. */
#include "base/warning.h"
#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/activation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/loss/loss_head.h"
#include "ops/nn/softmax.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/range.h"
#include "ops/primitive/reduction.h"

/* For scores of shape (examples, classes, positions): one class for each example and position, as whole numbers. */
static Val classes_of(Val label, const Shape *scores) {
  return Cast(labels_as(Detach(label), &SHAPE(scores->dim[0], 1, scores->dim[2])), INT64);
}

static Shape without_last_axis(Shape data) {
  return data.ndim > 1 ? classic_reduced_shape(&data, AXIS(data.ndim - 1), false) : data;
}

/* For data of shape (2, 5, 1), MXNet infers labels of shape (2, 5), yet classifies each of the 2 examples as a whole
 * and reads only the first 2 labels. */
static Val labels_of_examples(Val label, Val data) {
  Shape inferred = without_last_axis(*shape_of(data));
  int64_t examples = dim_of(data, 0);
  if (!shape_equal(shape_of(label), &inferred) || size_of(label) <= examples) return label;
  if (!label.scope->failed)
    warn(label.scope, "label: only the first %lld of shape %s count, one for each example; flatten the data first",
         (long long)examples, shape_text(&inferred).text);
  return SliceAxis(Reshape(label, &SHAPE(size_of(label))), 0, 0, examples);
}

/* 1 at each label's class, else 0. */
static Val indicator(Val classes, Val scores) {
  int64_t count = dim_of(scores, 1);
  return Cast(Equal(classes, Reshape(Arange(scores.scope, count, INT64), &SHAPE(count, 1))), dtype_of(scores));
}

static Shape one_line_per_example(const Shape *data) {
  return SHAPE(data->ndim > 0 ? data->dim[0] : 1, shape_product(data, 1, data->ndim), 1);
}

/* ---- SoftmaxOutput ---- */

typedef struct {
  double grad_scale, ignore_label, smooth_alpha;
  bool multi_output, use_ignore, preserve_shape, out_grad;
  int normalization;
} SoftmaxOutputAttrs;
static ATTRS(softmax_output_attrs, SoftmaxOutputAttrs, GRAD_SCALE_ATTR(SoftmaxOutputAttrs),
             ATTR(SoftmaxOutputAttrs, ignore_label, FLOAT, "-1", "The label of entries that are not valid."),
             ATTR(SoftmaxOutputAttrs, multi_output, BOOL, "False", "Classify each position, along axis 1."),
             ATTR(SoftmaxOutputAttrs, use_ignore, BOOL, "False", "Entries that are not valid get no gradient."),
             ATTR(SoftmaxOutputAttrs, preserve_shape, BOOL, "False", "Classify each position, along the last axis."),
             NORMALIZATION_ATTR(SoftmaxOutputAttrs),
             ATTR(SoftmaxOutputAttrs, out_grad, BOOL, "False", "Multiply by the gradient that arrives."),
             ATTR(SoftmaxOutputAttrs, smooth_alpha, FLOAT, "0",
                  "The share of a label's probability that goes to the other classes. Not with multi_output."));

static Shape score_shape(const Shape *data, const SoftmaxOutputAttrs *attrs) {
  if (!attrs->multi_output && !attrs->preserve_shape) return one_line_per_example(data);
  AxisSplit split = split_at_axis(data, attrs->multi_output ? 1 : MAX(data->ndim - 1, 0));
  return SHAPE(split.outer, split.length, split.inner);
}

static Shape usual_label_shape(const Shape *data, const SoftmaxOutputAttrs *attrs) {
  if (!attrs->multi_output) return without_last_axis(*data);
  if (!shape_is_known(data)) return UNKNOWN_SHAPE;
  Shape scores = score_shape(data, attrs);
  return SHAPE(scores.dim[0], scores.dim[2]);
}

static void softmax_output_infer(const Inference *i) {
  infer_like_first(i);
  infer_label(i, usual_label_shape(&i->in[DATA], i->attrs));
}

static Val probabilities(Val x, const SoftmaxOutputAttrs *attrs) {
  Shape scores = score_shape(shape_of(x), attrs);
  return Softmax(Reshape(x, &scores), 1);
}

static bool has_soft_labels(const Val *in) { return shape_equal(shape_of(in[DATA]), shape_of(in[LABEL])); }

static void softmax_output_body(const Call *c) {
  Val x = c->in[DATA], y = probabilities(x, c->attrs);
  Shape usual = usual_label_shape(shape_of(x), c->attrs);
  if (!has_soft_labels(c->in) && !shape_equal(shape_of(c->in[LABEL]), &usual))
    labels_as(c->in[LABEL], &SHAPE(dim_of(y, 0), dim_of(y, 2)));
  c->out[0] = Reshape(y, shape_of(x));
}

static Val class_gradient(Val y, Val label, const SoftmaxOutputAttrs *attrs) {
  Val classes = classes_of(label, shape_of(y)), target = indicator(classes, y);
  if (attrs->smooth_alpha != 0 && !attrs->multi_output)
    target = Where(target, Like(y, 1 - attrs->smooth_alpha), Like(y, attrs->smooth_alpha / (double)(dim_of(y, 1) - 1)));
  Val gradient = Sub(y, target), valid = NotEqual(classes, Like(classes, attrs->ignore_label));
  if (attrs->use_ignore) gradient = Mask(valid, gradient);
  if (attrs->normalization == BY_VALID) return over_valid_count(MulScalar(gradient, attrs->grad_scale), valid);
  int64_t count = dim_of(y, 2) * (attrs->normalization == BY_BATCH ? dim_of(y, 0) : 1);
  return MulScalar(gradient, attrs->grad_scale / (double)count);
}

static void softmax_output_vjp(const Backward *b) {
  const SoftmaxOutputAttrs *attrs = b->attrs;
  Val x = b->in[DATA], label = b->in[LABEL], y = probabilities(x, attrs);
  if (!attrs->multi_output && !attrs->preserve_shape) label = labels_of_examples(label, x);
  Val gradient = has_soft_labels(b->in) ? MulScalar(Sub(y, Reshape(Detach(label), shape_of(y))), attrs->grad_scale)
                                        : class_gradient(y, label, attrs);
  gradient = Reshape(gradient, shape_of(x));
  b->in_grad[DATA] = attrs->out_grad ? Mul(gradient, b->out_grad[0]) : gradient;
}

static bool ignored_unless_asked(const void *attrs) { return !((const SoftmaxOutputAttrs *)attrs)->out_grad; }

static const Op op_softmax_output = {
    "SoftmaxOutput",
    "Softmax",
    .attrs = &softmax_output_attrs,
    LABELLED_HEAD,
    .infer = softmax_output_infer,
    .body = softmax_output_body,
    .vjp = softmax_output_vjp,
    .gradient.ignores_head = ignored_unless_asked,
    .doc =
        "Softmax over each example, with the gradient of its cross-entropy. Labels are classes, or probabilities in "
        "the shape of the data, to which only grad_scale and out_grad apply."};

/* ---- SVMOutput ---- */

typedef struct {
  double margin, regularization_coefficient;
  bool use_linear;
} HingeAttrs;
static ATTRS(hinge_attrs, HingeAttrs, ATTR(HingeAttrs, margin, FLOAT, "1", "How far from 0 each score should be."),
             ATTR(HingeAttrs, regularization_coefficient, FLOAT, "1", "Multiplies the gradient."),
             ATTR(HingeAttrs, use_linear, BOOL, "False", "Use the hinge loss instead of its square."));

static void hinge_infer(const Inference *i) {
  infer_like_first(i);
  infer_label(i, without_last_axis(i->in[DATA]));
}

static void hinge_body(const Call *c) {
  Shape usual = without_last_axis(*shape_of(c->in[DATA]));
  if (!shape_equal(shape_of(c->in[LABEL]), &usual)) labels_as(c->in[LABEL], &SHAPE(dim_of(c->in[DATA], 0)));
  c->out[0] = c->in[DATA];
}

static void hinge_vjp(const Backward *b) {
  const HingeAttrs *attrs = b->attrs;
  Shape scores = one_line_per_example(shape_of(b->in[DATA]));
  Val x = Reshape(b->in[DATA], &scores);
  Val wrong_way =
      Where(indicator(classes_of(labels_of_examples(b->in[LABEL], b->in[DATA]), &scores), x), Like(x, -1), Like(x, 1));
  Val shortfall = Relu(AddScalar(Mul(wrong_way, x), attrs->margin));
  Val slope = Mul(wrong_way, attrs->use_linear ? Sign(shortfall) : MulScalar(shortfall, 2));
  b->in_grad[DATA] = Reshape(MulScalar(slope, attrs->regularization_coefficient), shape_of(b->in[DATA]));
}

static const Op op_svm_output = {"SVMOutput",
                                 .attrs = &hinge_attrs,
                                 LABELLED_HEAD,
                                 .infer = hinge_infer,
                                 .body = hinge_body,
                                 .vjp = hinge_vjp,
                                 .gradient.ignores_head = always_ignored,
                                 .doc = "The scores, with the gradient of a one-against-all hinge loss."};

/* ---- softmax_cross_entropy ---- */

static void cross_entropy_body(const Call *c) {
  if (!require_rank(c, DATA, 2, 2) || !require_shape(c, LABEL, &SHAPE(dim_of(c->in[DATA], 0)))) return;
  Val picked = Pick(LogSoftmax(c->in[DATA], 1), c->in[LABEL], 1, false);
  c->out[0] = Neg(Sum(picked, AXIS(0)));
}

static void cross_entropy_infer(const Inference *i) {
  if (i->in[DATA].ndim == 2) unify_input(i, LABEL, &SHAPE(i->in[DATA].dim[0]));
}

static const Op op_cross_entropy = {"softmax_cross_entropy", .inputs = "data,label", .infer = cross_entropy_infer,
                                    .body = cross_entropy_body,
                                    .doc = "The sum over the rows of -log_softmax(data) at each row's label."};

OPERATORS(classifier_head, &op_softmax_output, &op_svm_output, &op_cross_entropy);
