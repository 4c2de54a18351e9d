/* Enlarging images by a whole factor. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/nn/convolution.h"
#include "ops/nn/pool_windows.h"

enum { NEAREST, BILINEAR };
enum { CONCAT_INPUTS, SUM_INPUTS };
enum { CHANNELS = 1, HEIGHT, WIDTH, IMAGE_RANK };

typedef struct {
  int64_t scale, num_filter, num_args;
  int sample_type, multi_input_mode;
} UpSamplingAttrs;
static ATTRS(upsampling_attrs, UpSamplingAttrs,
             ATTR(UpSamplingAttrs, scale, INT, REQUIRED, "How many times higher and wider the first input becomes."),
             ATTR(UpSamplingAttrs, num_filter, INT, "0", "The number of channels, for bilinear; 0 for the data's."),
             CHOICE_ATTR(UpSamplingAttrs, sample_type, "nearest,bilinear", REQUIRED,
                         "nearest repeats pixels; bilinear takes data and a weight, and deconvolves each channel."),
             CHOICE_ATTR(UpSamplingAttrs, multi_input_mode, "concat,sum", "concat",
                         "How nearest combines its inputs, once they have one size."),
             ATTR(UpSamplingAttrs, num_args, INT, "0", "How many inputs nearest has."), IGNORED_ATTR("workspace"));

static const char *upsampling_inputs(const void *attrs) {
  return ((const UpSamplingAttrs *)attrs)->sample_type == BILINEAR ? "data,weight" : NULL;
}

static int64_t bilinear_kernel_size(int64_t scale) { return 2 * scale - scale % 2; }

static Val bilinear(const UpSamplingAttrs *a, Val x, Val weight) {
  int64_t channels = dim_of(x, CHANNELS), size = bilinear_kernel_size(a->scale), pad = a->scale / 2;
  ConvolutionAttrs deconvolution = {.kernel = SHAPE(size, size),
                                    .stride = SHAPE(a->scale, a->scale),
                                    .pad = SHAPE(pad, pad),
                                    .num_filter = channels,
                                    .num_group = channels,
                                    .no_bias = true};
  if (a->num_filter != 0 && a->num_filter != channels)
    fail(x.scope, "num_filter: expected the data's %lld channels, got %lld", (long long)channels,
         (long long)a->num_filter);
  return APPLY(&op_deconvolution, &deconvolution, x, weight);
}

static Val nearest(const Call *c, int input, int64_t height, int64_t width) {
  Val x = c->in[input];
  int64_t scale = height / MAX(dim_of(x, HEIGHT), 1);
  if (!require_rank(c, input, IMAGE_RANK, IMAGE_RANK) ||
      !REQUIRE(
          c->scope,
          scale * dim_of(x, HEIGHT) == height && scale > 0 && width % scale == 0 && width / scale == dim_of(x, WIDTH),
          "arg%d: expected an image that a whole factor scales to %lld by %lld, got shape %s", input, (long long)height,
          (long long)width, shape_text(shape_of(x)).text))
    return x;
  PoolingAttrs blocks = {.kernel = SHAPE(scale, scale), .stride = SHAPE(scale, scale), .pool_type = POOL_SUM};
  return SumUnpool(x, &blocks, &SHAPE(dim_of(x, 0), dim_of(x, CHANNELS), height, width));
}

static void upsampling_body(const Call *c) {
  const UpSamplingAttrs *a = c->attrs;
  int64_t height = dim_of(c->in[0], HEIGHT), width = dim_of(c->in[0], WIDTH);
  int64_t largest = INT32_MAX / MAX(MAX(height, width), 1);
  if (!require_rank(c, 0, IMAGE_RANK, IMAGE_RANK) ||
      !REQUIRE(c->scope, a->scale >= 1 && a->scale <= largest, "scale: expected 1 to %lld, got %lld",
               (long long)largest, (long long)a->scale))
    return;
  if (a->sample_type == BILINEAR) {
    c->out[0] = bilinear(a, c->in[0], c->in[1]);
    return;
  }
  Val *parts = SCRATCH(c->scope, Val, c->num_in);
  if (!parts) return;
  for (int i = 0; i < c->num_in; i++) parts[i] = nearest(c, i, height * a->scale, width * a->scale);
  bool joins = a->multi_input_mode == CONCAT_INPUTS && c->num_in > 1;
  c->out[0] = joins ? Concat(parts, c->num_in, CHANNELS) : parts[0];
  for (int i = 1; !joins && i < c->num_in; i++)
    if (REQUIRE(c->scope, shape_equal(shape_of(parts[i]), shape_of(parts[0])),
                "arg%d: expected the batch size and channels of arg0, %s, got shape %s", i,
                shape_text(shape_of(c->in[0])).text, shape_text(shape_of(c->in[i])).text))
      c->out[0] = Add(c->out[0], parts[i]);
}

static void upsampling_infer(const Inference *i) {
  const UpSamplingAttrs *a = i->attrs;
  if (a->sample_type != BILINEAR || a->scale < 1 || i->in[0].ndim != IMAGE_RANK) return;
  int64_t size = bilinear_kernel_size(a->scale);
  unify_input(i, 1, &SHAPE(i->in[0].dim[CHANNELS], 1, size, size));
}

static const Op op_upsampling = {"UpSampling",
                                 .attrs = &upsampling_attrs,
                                 .inputs = "data",
                                 .arity.variadic = true,
                                 .arity.used_inputs = upsampling_inputs,
                                 .infer = upsampling_infer,
                                 .body = upsampling_body,
                                 .doc = "Enlarges images of shape (batch, channels, height, width) by a whole factor."};

OPERATORS(upsampling, &op_upsampling);
