/* A convolution is linear in its input and in its weight, so it and its two adjoints are each other's gradients. */
#include "ops/nn/convolution.h"

#include "dispatch/intrinsics.h"
#include "dispatch/registry.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/bilinear.h"
#include "ops/primitive/broadcast.h"

typedef bool (*ConvolutionKernel)(Scope *s, const Convolution *conv, const void *first, const void *second,
                                  ConvolutionResult result);

/* Weights, like images, have one leading axis, the channels and the spatial axes. */
static void move_channels(Val to, Val from, bool to_last) {
  int64_t channels = dim_of(from, -1), positions = shape_product(shape_of(from), 1, ndim_of(from) - 1);
  if (to.scope->failed || size_of(from) == 0) return;
  int64_t rows = to_last ? positions : channels, columns = to_last ? channels : positions;
  StridedWalk walk = {3, {dim_of(from, 0), rows, columns}, {rows * columns, columns, 1}, {rows * columns, 1, rows}};
  copy_strided(walk, data_of(to), data_of(from), dtype_of(from));
}

/* The copy keeps the shape of `x`, though not its order. */
static Val with_channels_first(Val x, bool keep_values) {
  Val copy = new_array(x.scope, shape_of(x), dtype_of(x));
  if (keep_values) move_channels(copy, x, false);
  return copy;
}

static void run(const Call *c, ConvolutionKernel kernel, Val input, Val output) {
  Convolution conv = describe_convolution(c->attrs, input, output);
  Val first = c->in[0], second = c->in[1], result = c->out[0];
  bool reordered = has_channels_last(c->attrs);
  if (reordered) {
    first = with_channels_first(first, true);
    second = with_channels_first(second, true);
    result = with_channels_first(result, c->accumulate);
  }
  kernel(c->scope, &conv, data_of(first), data_of(second),
         (ConvolutionResult){data_of(result), c->accumulate, c->num_in > 2 ? data_of(c->in[2]) : NULL});
  if (reordered) move_channels(c->out[0], result, true);
}

static void convolution_kernel(const Call *c) { run(c, convolve, c->in[0], c->out[0]); }
static void deconvolution_kernel(const Call *c) { run(c, convolve_to_input, c->out[0], c->in[0]); }
static void convolution_weight_kernel(const Call *c) { run(c, convolve_to_weight, c->in[0], c->in[1]); }

static const Op op_convolution_weight;

/* Each of the three arrays of a convolution, made from the other two, as the gradient at its position. */
typedef struct {
  int input, weight, output;
} Roles;
enum { RESULT = -1 };

static void trio_vjp(const Backward *b, Roles at) {
  Val g = b->out_grad[0];
  Val input = at.input == RESULT ? g : b->in[at.input], weight = at.weight == RESULT ? g : b->in[at.weight];
  Val output = at.output == RESULT ? g : b->in[at.output];
  ConvolutionAttrs forwards = convolution_between(b->attrs, input, output);
  ConvolutionAttrs backwards = deconvolution_between(b->attrs, input, output);
  if (at.input != RESULT && b->wanted[at.input])
    apply_as_gradient(b, at.input, &op_deconvolution, &backwards, (Val[]){output, weight}, 2);
  if (at.output != RESULT && b->wanted[at.output])
    apply_as_gradient(b, at.output, &op_convolution, &forwards, (Val[]){input, weight}, 2);
  if (at.weight != RESULT && b->wanted[at.weight])
    apply_as_gradient(b, at.weight, &op_convolution_weight, &forwards, (Val[]){input, output}, 2);
  if (b->num_in < 3 || !b->wanted[2]) return;
  Shape per_channel = *shape_of(g);
  for (int axis = 0; axis < per_channel.ndim; axis++)
    if (axis != channel_axis(b->attrs)) per_channel.dim[axis] = 1;
  b->in_grad[2] = Reshape(SumTo(g, &per_channel), shape_of(b->in[2]));
}

static void convolution_vjp(const Backward *b) { trio_vjp(b, (Roles){.input = 0, .weight = 1, .output = RESULT}); }
static void deconvolution_vjp(const Backward *b) { trio_vjp(b, (Roles){.input = RESULT, .weight = 1, .output = 0}); }
static void convolution_weight_vjp(const Backward *b) {
  trio_vjp(b, (Roles){.input = 0, .weight = RESULT, .output = 1});
}

/* Items that share their filters become more examples of one call. */
static bool batch_as_examples(const Batch *b) {
  Val in[] = {Folded(b->in[0], 0), b->in[1], b->num_in > 2 ? b->in[2] : NO_VAL};
  b->out[0] = apply(b->scope, b->op, b->attrs, in, b->num_in);
  return true;
}

/* Items with filters of their own become more groups of one call, whose channels do not mix. */
static bool convolution_batch(const Batch *b) {
  bool gives_weight = b->op == &op_convolution_weight;
  if (!gives_weight && !memchr(b->in_batched + 1, true, (size_t)b->num_in - 1)) return batch_as_examples(b);
  ConvolutionAttrs attrs = *(const ConvolutionAttrs *)b->attrs;
  attrs.num_group *= b->size;
  attrs.num_filter *= b->size;
  int channels = channel_axis(&attrs);
  Val in[3];
  for (int i = 0; i < b->num_in; i++) in[i] = Folded(Stacked(b, i), i == 0 || gives_weight ? channels : 0);
  b->out[0] = Unfolded(apply(b->scope, b->op, &attrs, in, b->num_in), gives_weight ? 0 : channels, b->size);
  return true;
}

static const char *layer_inputs(const void *attrs) {
  return ((const ConvolutionAttrs *)attrs)->no_bias ? "data,weight" : "data,weight,bias";
}

#define WINDOW_ATTRS                                                                                          \
  ATTR(ConvolutionAttrs, kernel, TUPLE, REQUIRED, "The size of a filter along each of 1 to 3 spatial axes."), \
      ATTR(ConvolutionAttrs, stride, TUPLE, "()", "The step between windows; 1 by default."),                 \
      ATTR(ConvolutionAttrs, dilate, TUPLE, "()", "The step between a filter's taps; 1 by default."),         \
      ATTR(ConvolutionAttrs, pad, TUPLE, "()", "The zeros at both ends of each axis; 0 by default.")
#define FILTER_ATTRS                                                                   \
  ATTR(ConvolutionAttrs, num_filter, INT, REQUIRED, "The number of output channels."), \
      ATTR(ConvolutionAttrs, num_group, INT, "1", "Cuts the channels into groups that do not mix.")
#define LAYOUT_ATTR                                                  \
  CHOICE_ATTR(ConvolutionAttrs, layout, CONVOLUTION_LAYOUTS, "None", \
              "The order of the axes of data, weight and output; channels come second by default.")
#define LAYER_ATTRS(no_bias_default)                                                                  \
  IGNORED_ATTR("workspace"), ATTR(ConvolutionAttrs, no_bias, BOOL, no_bias_default, "Take no bias."), \
      IGNORED_ATTR("cudnn_tune"), IGNORED_ATTR("cudnn_off"), LAYOUT_ATTR

static ATTRS(convolution_attrs, ConvolutionAttrs, WINDOW_ATTRS, FILTER_ATTRS, LAYER_ATTRS("False"));
static ATTRS(deconvolution_attrs, ConvolutionAttrs, WINDOW_ATTRS,
             ATTR(ConvolutionAttrs, adj, TUPLE, "()", "Extra outputs at the end of each axis, fewer than the stride."),
             ATTR(ConvolutionAttrs, target_shape, TUPLE, "()",
                  "The output's spatial sizes, which then decide pad and adj."),
             FILTER_ATTRS, LAYER_ATTRS("True"));
static ATTRS(convolution_weight_attrs, ConvolutionAttrs, WINDOW_ATTRS, FILTER_ATTRS, LAYOUT_ATTR);

const Op op_convolution = {"Convolution",
                           .aliases = "Convolution_v1,_npx_convolution",
                           .doc =
                               "Slides filters over 1 to 3 spatial axes, without flipping them. The weight is "
                               "(num_filter, channels / num_group, kernel...).",
                           .attrs = &convolution_attrs,
                           .inputs = "data,weight,bias",
                           .arity.used_inputs = layer_inputs,
                           .shape = convolution_shape,
                           .infer = convolution_infer,
                           .kernel = convolution_kernel,
                           .shortcuts.accumulates = true,
                           .vjp = convolution_vjp,
                           .batch = convolution_batch,
                           .jvp = bilinear_jvp,
                           .gradient.choose_saves = saves_for_bilinear};

const Op op_deconvolution = {"Deconvolution",
                             .aliases = "_npx_deconvolution",
                             .doc =
                                 "The transpose of Convolution: each element spreads through the filters. The weight "
                                 "is (channels, num_filter / num_group, kernel...).",
                             .attrs = &deconvolution_attrs,
                             .inputs = "data,weight,bias",
                             .arity.used_inputs = layer_inputs,
                             .shape = deconvolution_shape,
                             .infer = deconvolution_infer,
                             .kernel = deconvolution_kernel,
                             .shortcuts.accumulates = true,
                             .vjp = deconvolution_vjp,
                             .batch = convolution_batch,
                             .jvp = bilinear_jvp,
                             .gradient.choose_saves = saves_for_bilinear};

static const Op op_convolution_weight = {
    "_convolution_weight",
    .doc = "The gradient of Convolution's weight, from its data and its output's gradient.",
    .attrs = &convolution_weight_attrs,
    .inputs = "data,output_grad",
    .shape = convolution_weight_shape,
    .kernel = convolution_weight_kernel,
    .shortcuts.accumulates = true,
    .vjp = convolution_weight_vjp,
    .batch = convolution_batch,
    .jvp = bilinear_jvp,
    .gradient.choose_saves = saves_for_bilinear};

OPERATORS(convolution, &op_convolution, &op_deconvolution, &op_convolution_weight);
