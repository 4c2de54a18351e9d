#include "ops/nn/convolution_shape.h"

bool check_per_axis(Scope *s, const char *name, const Shape *values, int axes, int lowest) {
  bool fits = values->ndim <= 0 || values->ndim == axes;
  for (int k = 0; k < values->ndim; k++) fits &= values->dim[k] >= lowest && values->dim[k] <= INT32_MAX;
  return REQUIRE(s, fits, "%s: expected %d value%s from %d to %d, one for each axis of the kernel, got %s", name, axes,
                 axes == 1 ? "" : "s", lowest, INT32_MAX, shape_text(values).text);
}

bool check_layout(Scope *s, int layout, int axes) {
  int layout_axes = (layout - LAYOUT_NCW) % SPATIAL_AXES + 1;
  return REQUIRE(s, layout == LAYOUT_DEFAULT || layout_axes == axes,
                 "layout: expected one with %d spatial axes, got one with %d", axes, layout_axes);
}

static bool check_attrs(Scope *s, const ConvolutionAttrs *a) {
  int axes = a->kernel.ndim;
  return REQUIRE(s, axes >= 1 && axes <= SPATIAL_AXES, "kernel: expected 1 to 3 sizes, got %s",
                 shape_text(&a->kernel).text) &&
         check_per_axis(s, "kernel", &a->kernel, axes, 1) && check_per_axis(s, "stride", &a->stride, axes, 1) &&
         check_per_axis(s, "dilate", &a->dilate, axes, 1) && check_per_axis(s, "pad", &a->pad, axes, 0) &&
         check_per_axis(s, "adj", &a->adj, axes, 0) && check_per_axis(s, "target_shape", &a->target_shape, axes, 0) &&
         check_layout(s, a->layout, axes) &&
         REQUIRE(s, a->num_group >= 1, "num_group: expected 1 or more, got %lld", (long long)a->num_group) &&
         REQUIRE(s, a->num_filter >= 0 && a->num_filter % a->num_group == 0,
                 "num_filter: expected 0 or more, and a multiple of num_group (%lld), got %lld",
                 (long long)a->num_group, (long long)a->num_filter);
}

static ConvolutionAxis axis_of(const ConvolutionAttrs *a, int k) {
  return (ConvolutionAxis){.kernel = a->kernel.dim[k],
                           .stride = value_or(&a->stride, k, 1),
                           .dilation = value_or(&a->dilate, k, 1),
                           .pad = value_or(&a->pad, k, 0)};
}

static int64_t kernel_span(const ConvolutionAxis *axis) { return (axis->kernel - 1) * axis->dilation + 1; }

/* The input that `outputs` windows cover, padding included. */
static int64_t covered_size(const ConvolutionAxis *axis, int64_t outputs) {
  return (outputs - 1) * axis->stride + kernel_span(axis);
}

static bool has_target(const ConvolutionAttrs *a) {
  for (int k = 0; k < a->target_shape.ndim; k++)
    if (a->target_shape.dim[k] != 0) return true;
  return false;
}

static int64_t convolved_size(Scope *s, const ConvolutionAttrs *a, int k, int64_t input) {
  ConvolutionAxis axis = axis_of(a, k);
  int64_t padded = MIN(input, MAX_ELEMENTS) + 2 * axis.pad;
  bool fits = REQUIRE(s, padded >= kernel_span(&axis),
                      "data: expected a padded size of at least %lld along axis %d, which the kernel spans, got %lld",
                      (long long)kernel_span(&axis), spatial_axis(a, k), (long long)padded);
  return fits ? (padded - kernel_span(&axis)) / axis.stride + 1 : UNKNOWN;
}

static int64_t deconvolved_size(Scope *s, const ConvolutionAttrs *a, int k, int64_t data) {
  ConvolutionAxis axis = axis_of(a, k);
  if (!REQUIRE(s, data >= 1 && data <= MAX_ELEMENTS / axis.stride,
               "data: expected a size from 1 to %lld along axis %d, got %lld", (long long)(MAX_ELEMENTS / axis.stride),
               spatial_axis(a, k), (long long)data))
    return UNKNOWN;
  int64_t covered = covered_size(&axis, data), adj = value_or(&a->adj, k, 0);
  if (has_target(a)) {
    int64_t target = a->target_shape.dim[k];
    bool reachable = target <= covered && covered - target <= INT32_MAX && (covered - target) % 2 < axis.stride;
    return REQUIRE(s, reachable, "target_shape: expected %lld along axis %d, less %s padding, got %lld",
                   (long long)covered, spatial_axis(a, k), axis.stride == 1 ? "an even" : "any", (long long)target)
               ? target
               : UNKNOWN;
  }
  bool fits = REQUIRE(s, adj < axis.stride, "adj: expected less than the stride (%lld), got %lld",
                      (long long)axis.stride, (long long)adj) &&
              REQUIRE(s, 2 * axis.pad <= covered + adj,
                      "pad: expected at most %lld along axis %d, which leaves no output, got %lld",
                      (long long)((covered + adj) / 2), spatial_axis(a, k), (long long)axis.pad);
  return fits ? covered + adj - 2 * axis.pad : UNKNOWN;
}

/* A target shape is reached by the least padding that crops enough. */
static ConvolutionAxis axis_between(const ConvolutionAttrs *a, int k, Val input, Val output) {
  ConvolutionAxis axis = axis_of(a, k);
  axis.input = dim_of(input, spatial_axis(a, k));
  axis.output = dim_of(output, spatial_axis(a, k));
  if (has_target(a)) axis.pad = CEIL_DIV(covered_size(&axis, axis.output) - axis.input, 2);
  return axis;
}

Convolution describe_convolution(const ConvolutionAttrs *a, Val input, Val output) {
  Convolution conv = {.dtype = dtype_of(input),
                      .batch = dim_of(input, 0),
                      .groups = a->num_group,
                      .channels = dim_of(input, channel_axis(a)) / a->num_group,
                      .filters = dim_of(output, channel_axis(a)) / a->num_group};
  int unused = SPATIAL_AXES - a->kernel.ndim;
  for (int k = 0; k < SPATIAL_AXES; k++)
    conv.axis[k] = k < unused ? UNUSED_CONVOLUTION_AXIS : axis_between(a, k - unused, input, output);
  return conv;
}

ConvolutionAttrs convolution_between(const ConvolutionAttrs *a, Val input, Val output) {
  ConvolutionAttrs attrs = *a;
  attrs.adj = attrs.target_shape = SCALAR_SHAPE;
  attrs.num_filter = dim_of(output, channel_axis(a));
  attrs.no_bias = true;
  attrs.pad.ndim = a->kernel.ndim;
  for (int k = 0; k < a->kernel.ndim; k++) attrs.pad.dim[k] = axis_between(a, k, input, output).pad;
  return attrs;
}

ConvolutionAttrs deconvolution_between(const ConvolutionAttrs *a, Val input, Val output) {
  ConvolutionAttrs attrs = convolution_between(a, input, output);
  attrs.num_filter = dim_of(input, channel_axis(a));
  attrs.adj.ndim = a->kernel.ndim;
  for (int k = 0; k < a->kernel.ndim; k++) {
    ConvolutionAxis axis = axis_between(a, k, input, output);
    attrs.adj.dim[k] = axis.input + 2 * axis.pad - covered_size(&axis, axis.output);
  }
  return attrs;
}

/* The next two take data of the right rank, in which any size may be UNKNOWN. */

static Shape weight_shape(Scope *s, const ConvolutionAttrs *a, const Shape *data, bool transposed) {
  int64_t channels = data->dim[channel_axis(a)];
  if (channels != UNKNOWN && channels % a->num_group != 0)
    fail(s, "data: expected a multiple of num_group (%lld) channels, got shape %s", (long long)a->num_group,
         shape_text(data).text);
  Shape weight = {.ndim = data->ndim};
  weight.dim[0] = transposed ? channels : a->num_filter;
  weight.dim[channel_axis(a)] = transposed            ? a->num_filter / a->num_group
                                : channels == UNKNOWN ? UNKNOWN
                                                      : channels / a->num_group;
  for (int k = 0; k < a->kernel.ndim; k++) weight.dim[spatial_axis(a, k)] = a->kernel.dim[k];
  return weight;
}

static Shape result_shape(Scope *s, const ConvolutionAttrs *a, const Shape *data, bool transposed) {
  Shape result = *data;
  result.dim[channel_axis(a)] = a->num_filter;
  for (int k = 0; k < a->kernel.ndim; k++) {
    int64_t *size = &result.dim[spatial_axis(a, k)];
    if (*size != UNKNOWN)
      *size = transposed ? deconvolved_size(s, a, k, *size) : convolved_size(s, a, k, *size);
    else if (has_target(a))
      *size = a->target_shape.dim[k];
  }
  return result;
}

static bool check_data(const Call *c) {
  const ConvolutionAttrs *a = c->attrs;
  return check_attrs(c->scope, a) && require_rank(c, 0, a->kernel.ndim + 2, a->kernel.ndim + 2);
}

static void layer_shape(const Call *c, Shape *out, bool transposed) {
  const ConvolutionAttrs *a = c->attrs;
  if (!check_data(c)) return;
  Shape weight = weight_shape(c->scope, a, shape_of(c->in[0]), transposed);
  require_shape(c, 1, &weight);
  if (!a->no_bias) require_shape(c, 2, &SHAPE(a->num_filter));
  *out = result_shape(c->scope, a, shape_of(c->in[0]), transposed);
}

void convolution_shape(const Call *c, Shape *out) { layer_shape(c, out, false); }
void deconvolution_shape(const Call *c, Shape *out) { layer_shape(c, out, true); }

void convolution_weight_shape(const Call *c, Shape *out) {
  if (!check_data(c)) return;
  Shape output = result_shape(c->scope, c->attrs, shape_of(c->in[0]), false);
  require_shape(c, 1, &output);
  *out = weight_shape(c->scope, c->attrs, shape_of(c->in[0]), false);
}

/* UNKNOWN if several sizes of the data, or none, give this result. */
static int64_t data_size(const ConvolutionAttrs *a, int k, int64_t result, bool transposed) {
  ConvolutionAxis axis = axis_of(a, k);
  if (result == UNKNOWN || result > MAX_ELEMENTS || has_target(a)) return UNKNOWN;
  if (!transposed) return axis.stride == 1 ? MAX(UNKNOWN, covered_size(&axis, result) - 2 * axis.pad) : UNKNOWN;
  int64_t slack = result + 2 * axis.pad - value_or(&a->adj, k, 0) - kernel_span(&axis);
  return slack >= 0 ? slack / axis.stride + 1 : UNKNOWN;
}

static void layer_infer(const Inference *i, bool transposed) {
  Scope *s = i->scope;
  const ConvolutionAttrs *a = i->attrs;
  Shape *data = &i->in[0], *weight = &i->in[1], *out = &i->out[0];
  int ndim = a->kernel.ndim + 2;
  if (!check_attrs(s, a) || !unify_rank(s, "data", data, ndim) || !unify_rank(s, "weight", weight, ndim) ||
      !unify_rank(s, "output", out, ndim))
    return;
  Shape implied = *out;
  int64_t channels = weight->dim[transposed ? 0 : channel_axis(a)];
  if (!transposed && channels != UNKNOWN) channels = shape_size(&SHAPE(channels, a->num_group));
  implied.dim[channel_axis(a)] = channels;
  for (int k = 0; k < a->kernel.ndim; k++)
    implied.dim[spatial_axis(a, k)] = data_size(a, k, out->dim[spatial_axis(a, k)], transposed);
  for (int axis = 0; axis < ndim; axis++)
    if (data->dim[axis] == UNKNOWN) data->dim[axis] = implied.dim[axis];
  Shape expected = weight_shape(s, a, data, transposed), result = result_shape(s, a, data, transposed);
  unify_input(i, 1, &expected);
  if (!a->no_bias) unify_input(i, 2, &SHAPE(a->num_filter));
  unify_shapes(s, "output", out, &result);
}

void convolution_infer(const Inference *i) { layer_infer(i, false); }
void deconvolution_infer(const Inference *i) { layer_infer(i, true); }
