#include "ops/nn/softmax.h"

#include <math.h>

#include "dispatch/registry.h"
#include "kernels/convert.h"
#include "kernels/lines.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/exponential.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/reduction.h"

/* ---- the gradient ---- */

/* softmax(scale * x), or its logarithm. */
typedef struct {
  int64_t axis;
  double scale;
  bool logarithm;
} Form;
static ATTRS(form_attrs, Form, ATTR(Form, axis, INT, "-1", "The axis that sums to 1."),
             ATTR(Form, scale, FLOAT, "1", "What the input was multiplied by."),
             ATTR(Form, logarithm, BOOL, "False", "Whether the output is a logarithm."));

static int form_axis(const Call *c, const Form *form) {
  return resolve_axis(c->scope, "axis", form->axis, ndim_of(c->in[0]));
}

static SoftmaxJob softmax_job(const Call *c, const Form *form, Val from) {
  return (SoftmaxJob){split_at_axis(shape_of(from), form_axis(c, form)), form->scale, form->logarithm,
                      data_of(c->out[0]), .from = data_of(from)};
}

static void softmax_grad_shape(const Call *c, Shape *out) {
  form_axis(c, c->attrs);
  shape_all_same(c, out);
}

static void softmax_grad_body(const Call *c) {
  const Form *form = c->attrs;
  Val g = c->in[0], y = c->in[1];
  Axes axes = AXIS(form_axis(c, form));
  require_shape(c, 1, shape_of(g));
  Val gradient = form->logarithm ? Sub(g, Mul(Exp(y), Sum(g, axes))) : Mul(y, Sub(g, Sum(Mul(g, y), axes)));
  c->out[0] = Scaled(gradient, form->scale);
}

static void softmax_grad_kernel(const Call *c) {
  SoftmaxJob job = softmax_job(c, c->attrs, c->in[1]);
  job.gradient = data_of(c->in[0]);
  softmax_lines(&job, dtype_of(c->out[0]));
}

static const Op op_softmax_grad = {
    "_softmax_grad",
    .attrs = &form_attrs,
    .inputs = "grad,output",
    .shape = softmax_grad_shape,
    .infer = infer_all_same,
    .kernel = softmax_grad_kernel,
    .body = softmax_grad_body,
    .batch = batch_along_axis,
    .shortcuts.in_place = true,
    .doc = "The gradient of a softmax's input, from its output and that one's gradient."};

/* ---- softmax, log_softmax and softmin ---- */

typedef struct {
  int64_t axis;
  double temperature;
  DType dtype;
  int use_length;
} SoftmaxAttrs;
static ATTRS(softmax_attrs, SoftmaxAttrs, ATTR(SoftmaxAttrs, axis, INT, "-1", "The axis that sums to 1."),
             ATTR(SoftmaxAttrs, temperature, OPTIONAL_FLOAT, "None", "Divides the input first."),
             ATTR(SoftmaxAttrs, dtype, DTYPE, "None", "The type of the result; None is the input's."),
             ATTR(SoftmaxAttrs, use_length, OPTIONAL_BOOL, "False",
                  "For softmax alone: positions from `length` on are left out and give 0."));

static const Op op_softmax, op_log_softmax, op_softmin;

static Form form_of(const Op *op, const SoftmaxAttrs *attrs) {
  double scale = is_none(attrs->temperature) ? 1 : 1 / attrs->temperature;
  return (Form){attrs->axis, op == &op_softmin ? -scale : scale, op == &op_log_softmax};
}

static bool uses_length(const void *attrs) { return ((const SoftmaxAttrs *)attrs)->use_length > 0; }
static const char *softmax_inputs(const void *attrs) { return uses_length(attrs) ? "data,length" : "data"; }

static Shape length_shape(Scope *s, const Shape *data, const SoftmaxAttrs *attrs) {
  return classic_reduced_shape(data, AXIS(resolve_axis(s, "axis", attrs->axis, data->ndim)), false);
}

static void softmax_shape(const Call *c, Shape *out) {
  Scope *s = c->scope;
  Shape length = length_shape(s, shape_of(c->in[0]), c->attrs);
  require_float(s, "dtype", dtype_from_attr(c->op, c->attrs, dtype_of(c->in[0]), 0));
  if (uses_length(c->attrs) && REQUIRE(s, c->num_in == 2, "use_length: expected False; only softmax takes lengths"))
    require_shape(c, 1, &length);
  shape_like_first(c, out);
}

static void softmax_infer(const Inference *i) {
  infer_like_first(i);
  if (i->num_in < 2 || i->in[0].ndim == UNKNOWN) return;
  Shape length = length_shape(i->scope, &i->in[0], i->attrs);
  unify_input(i, 1, &length);
}

/* A length that is NaN leaves nothing out. */
static void fill_beyond_length(Val y, AxisSplit split, Val lengths, double value) {
  for (int64_t outer = 0; outer < split.outer; outer++)
    for (int64_t inner = 0; inner < split.inner; inner++) {
      double length = trunc(read_element(data_of(lengths), dtype_of(lengths), (size_t)(outer * split.inner + inner)));
      for (int64_t i = split.length - 1; i >= 0 && (double)i >= length; i--) {
        int64_t at = (outer * split.length + i) * split.inner + inner;
        if (dtype_of(y) == FLOAT32)
          ((float *)data_of(y))[at] = (float)value;
        else
          ((double *)data_of(y))[at] = value;
      }
    }
}

static void softmax_kernel(const Call *c) {
  Form form = form_of(c->op, c->attrs);
  Val y = c->out[0], x = c->num_in == 2 ? y : c->in[0];
  SoftmaxJob job = softmax_job(c, &form, x);
  if (c->num_in == 2) {
    memcpy(data_of(x), data_of(c->in[0]), bytes_of(x));
    fill_beyond_length(x, job.split, c->in[1], form.scale < 0 ? INFINITY : -INFINITY);
  }
  softmax_lines(&job, dtype_of(y));
  if (c->num_in == 2) fill_beyond_length(y, job.split, c->in[1], 0);
}

/* What arrives at a position that was left out may be infinite, as it is after a logarithm. */
static void softmax_vjp(const Backward *b) {
  Form form = form_of(b->op, b->attrs);
  Val y = b->out[0], g = b->num_in == 2 ? Mask(y, b->out_grad[0]) : b->out_grad[0];
  if (dtype_of(y) == dtype_of(b->in[0]))
    apply_as_gradient(b, 0, &op_softmax_grad, &form, (Val[]){g, y}, 2);
  else
    b->in_grad[0] = Cast(APPLY(&op_softmax_grad, &form, g, y), dtype_of(b->in[0]));
}

/* The length of a single line has shape (1,), which a stack of lines does not expect. */
static bool softmax_batch(const Batch *b) {
  if (b->num_in == 1 || ndim_of(b->item_in[0]) > 1) return batch_along_axis(b);
  SoftmaxAttrs attrs = *(const SoftmaxAttrs *)b->attrs;
  attrs.axis = 1;
  b->out[0] = APPLY(b->op, &attrs, Stacked(b, 0), Reshape(Stacked(b, 1), &SHAPE(b->size)));
  return true;
}

#define SOFTMAX_FAMILY                                                                                       \
  .attrs = &softmax_attrs, .shape = softmax_shape, .infer = softmax_infer, .dtypes.output = dtype_from_attr, \
  .kernel = softmax_kernel, .vjp = softmax_vjp, .batch = softmax_batch, .saves = {.outputs = AT(0)}

static const Op op_softmax = {"softmax",
                              "_npx_softmax",
                              SOFTMAX_FAMILY,
                              .inputs = "data,length",
                              .arity.used_inputs = softmax_inputs,
                              .dtypes.free_inputs = AT(1),
                              .gradient.never_for = AT(1),
                              .doc = "exp(x), scaled to sum to 1 along an axis."};
static const Op op_log_softmax = {
    "log_softmax",    "_npx_log_softmax",         SOFTMAX_FAMILY,
    .inputs = "data", .shortcuts.in_place = true, .doc = "The logarithm of softmax, without underflow."};
static const Op op_softmin = {"softmin", SOFTMAX_FAMILY, .inputs = "data", .shortcuts.in_place = true,
                              .doc = "Softmax of -x."};

static Val apply_along(const Op *op, Val x, int axis) {
  return APPLY(op, (&(SoftmaxAttrs){axis, NAN, DTYPE_UNKNOWN, false}), x);
}

Val Softmax(Val x, int axis) { return apply_along(&op_softmax, x, axis); }
Val LogSoftmax(Val x, int axis) { return apply_along(&op_log_softmax, x, axis); }

/* ---- SoftmaxActivation ---- */

enum { PER_INSTANCE, PER_POSITION };
typedef struct {
  int mode;
} ActivationAttrs;
static ATTRS(activation_attrs, ActivationAttrs,
             CHOICE_ATTR(ActivationAttrs, mode, "instance,channel", "instance",
                         "Normalise each whole example, or each of its positions along axis 1."));

static Val as_rows(Val x) { return Reshape(x, &SHAPE(dim_of(x, 0), shape_product(shape_of(x), 1, ndim_of(x)))); }

static void softmax_activation_body(const Call *c) {
  Val x = c->in[0];
  bool per_position = ((const ActivationAttrs *)c->attrs)->mode == PER_POSITION;
  if (require_rank(c, 0, per_position ? 2 : 1, MAX_DIMS))
    c->out[0] = Reshape(Softmax(per_position ? x : as_rows(x), 1), shape_of(x));
}

static const Op op_softmax_activation = {"SoftmaxActivation",
                                         .attrs = &activation_attrs,
                                         .inputs = "data",
                                         .infer = infer_like_first,
                                         .body = softmax_activation_body,
                                         .doc = "Softmax over each example, or over the channels at each position."};

OPERATORS(softmax, &op_softmax, &op_log_softmax, &op_softmin, &op_softmax_grad, &op_softmax_activation);
