/* Convolution layers and their transposes. A row's variant is its number of spatial axes. */
#include "ops/nn/convolution.h"

#include "ops/nn/convolution_shape.h"
#include "services/module/layer.h"

typedef struct {
  int64_t in_channels, out_channels, groups;
  Shape kernel_size, stride, padding, output_padding, dilation;
  bool bias;
  DType dtype;
} ConvOptions;

#define WINDOW_OPTIONS                                                                     \
  ATTR(ConvOptions, in_channels, OPTIONAL_INT, "None", "The size of the input's axis 1."), \
      ATTR(ConvOptions, out_channels, INT, REQUIRED, "The size of the output's axis 1."),  \
      ATTR(ConvOptions, kernel_size, TUPLE, REQUIRED, "The size of a filter."),            \
      ATTR(ConvOptions, stride, TUPLE, "1", "The step between windows."),                  \
      ATTR(ConvOptions, padding, TUPLE, "0", "The number of zeros at both ends of each spatial axis.")
#define DILATION_OPTION ATTR(ConvOptions, dilation, TUPLE, "1", "The step between a filter's taps.")
#define GROUPS_AND_BIAS                                                                       \
  ATTR(ConvOptions, groups, INT, "1", "The number of groups of channels, which do not mix."), \
      ATTR(ConvOptions, bias, BOOL, "True", "Whether to add a bias.")

static ATTRS(conv_options, ConvOptions, WINDOW_OPTIONS, DILATION_OPTION, GROUPS_AND_BIAS, DTYPE_OPTION(ConvOptions));
static ATTRS(transpose_options, ConvOptions, WINDOW_OPTIONS,
             ATTR(ConvOptions, output_padding, TUPLE, "0",
                  "The number of extra outputs at the end of each axis. It must be less than the stride."),
             GROUPS_AND_BIAS, DILATION_OPTION, DTYPE_OPTION(ConvOptions));

static bool is_transposed(const LayerType *type) { return type->options == &transpose_options; }

static ConvolutionAttrs attrs_of(Scope *s, const LayerType *type, const ConvOptions *o) {
  int axes = type->variant;
  ConvolutionAttrs a = {.num_filter = o->out_channels, .num_group = o->groups, .no_bias = !o->bias};
  a.kernel = per_axis(s, "kernel_size", &o->kernel_size, axes, 1);
  a.stride = per_axis(s, "stride", &o->stride, axes, 1);
  a.pad = per_axis(s, "padding", &o->padding, axes, 0);
  a.dilate = per_axis(s, "dilation", &o->dilation, axes, 1);
  if (is_transposed(type)) a.adj = per_axis(s, "output_padding", &o->output_padding, axes, 0);
  return a;
}

static void conv_describe(Layout *l) {
  const ConvOptions *o = l->options;
  Scope *s = l->scope;
  Shape shape = attrs_of(s, l->type, o).kernel;
  long long in = input_size(l, "in_channels", o->in_channels), out = o->out_channels, groups = o->groups;
  if (!require_size(s, "out_channels", out) || !require_size(s, "groups", groups) ||
      !REQUIRE(s, out % groups == 0 && (l->is_open || in % groups == 0),
               "groups: expected a divisor of in_channels and of out_channels, got %lld", groups))
    return;
  shape_insert(s, &shape, 0, is_transposed(l->type) ? in : out);
  shape_insert(s, &shape, 1, is_transposed(l->type) ? out / groups : l->is_open ? UNKNOWN : in / groups);
  add_weight_and_bias(l, "weight", shape, o->bias ? "bias" : NULL, out);
}

static void conv_forward(const LayerCall *c) {
  ConvolutionAttrs a = attrs_of(c->scope, c->type, c->options);
  c->out[0] = apply(c->scope, is_transposed(c->type) ? &op_deconvolution : &op_convolution, &a,
                    (Val[]){c->in[0], c->arrays[0], c->arrays[1]}, a.no_bias ? 2 : 3);
}

#define CONV(name, options, axes, doc) \
  { name, doc, &(options), conv_forward, conv_describe, .sized_axis = 1, .variant = (axes), .input_rank = (axes) + 2 }

const LayerType convolution_layers[] = {
    CONV("Conv1d", conv_options, 1, "Convolves an input of shape (batch, channels, length)."),
    CONV("Conv2d", conv_options, 2, "Convolves an input of shape (batch, channels, height, width)."),
    CONV("Conv3d", conv_options, 3, "Convolves an input of shape (batch, channels, depth, height, width)."),
    CONV("ConvTranspose1d", transpose_options, 1, "Is the transpose of Conv1d, and enlarges its input by the stride."),
    CONV("ConvTranspose2d", transpose_options, 2, "Is the transpose of Conv2d, and enlarges its input by the stride."),
    CONV("ConvTranspose3d", transpose_options, 3, "Is the transpose of Conv3d, and enlarges its input by the stride."),
    {0},
};
