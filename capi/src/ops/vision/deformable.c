/* Convolutions whose taps move: interpolate at the taps, then convolve pointwise. */
#include "dispatch/registry.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/nn/convolution.h"
#include "ops/primitive/range.h"
#include "ops/vision/images.h"

typedef struct {
  ConvolutionAttrs plain;
  int64_t num_deformable_group;
} DeformableAttrs;

#define PLAIN_ATTR(field, kind, fallback, doc) NAMED_ATTR(#field, DeformableAttrs, plain.field, kind, fallback, doc)
#define DEFORMABLE_ATTRS                                                                                           \
  PLAIN_ATTR(kernel, TUPLE, REQUIRED, "The window's height and width."),                                           \
      PLAIN_ATTR(stride, TUPLE, "()", "The step between windows; 1 if empty."),                                    \
      PLAIN_ATTR(dilate, TUPLE, "()", "The step between taps; 1 if empty."),                                       \
      PLAIN_ATTR(pad, TUPLE, "()", "Zeros added on each side."),                                                   \
      PLAIN_ATTR(num_filter, INT, REQUIRED, "The number of output channels."),                                     \
      PLAIN_ATTR(num_group, INT, "1", "Groups of channels that are convolved separately."),                        \
      ATTR(DeformableAttrs, num_deformable_group, INT, "1", "Groups of channels that have offsets of their own."), \
      IGNORED_ATTR("workspace"), PLAIN_ATTR(no_bias, BOOL, "False", "Take no bias.")
#define LAYOUT_ATTR \
  NAMED_CHOICE_ATTR("layout", DeformableAttrs, plain.layout, "None,NCW,NCHW", "None", "Channels come first.")
static ATTRS(deformable_attrs, DeformableAttrs, DEFORMABLE_ATTRS, LAYOUT_ATTR);
static ATTRS(modulated_attrs, DeformableAttrs, DEFORMABLE_ATTRS, IGNORED_ATTR("im2col_step"), LAYOUT_ATTR);

static const Op op_modulated;
enum { DATA, OFFSET, MASK, PLAIN_INPUTS = 3 };

static bool has_bias(const void *attrs) { return !((const DeformableAttrs *)attrs)->plain.no_bias; }
static const char *deformable_inputs(const void *attrs) {
  return has_bias(attrs) ? "data,offset,weight,bias" : "data,offset,weight";
}
static const char *modulated_inputs(const void *attrs) {
  return has_bias(attrs) ? "data,offset,mask,weight,bias" : "data,offset,mask,weight";
}
static int weight_position(const Op *op) { return op == &op_modulated ? MASK + 1 : OFFSET + 1; }

static void deformable_infer(const Inference *i) {
  int weight = weight_position(i->op), last = i->num_in - 1;
  Shape in[PLAIN_INPUTS] = {i->in[DATA], i->in[weight], i->in[last]};
  convolution_infer(&(Inference){i->scope, &op_convolution, i->attrs, in, i->out, 2 + has_bias(i->attrs), 1});
  i->in[DATA] = in[0];
  i->in[last] = in[2];
  i->in[weight] = in[1];
}

/* `offsets` has shape (images, kernel rows, kernel columns, 2, rows, columns); the result lacks the 2. */
static Val tap_coordinates(const ConvolutionAttrs *a, Val offsets, int axis) {
  Scope *s = offsets.scope;
  Shape taps = SHAPE(1, 1, 1, 1), windows = SHAPE(1, 1);
  taps.dim[axis] = a->kernel.dim[axis];
  windows.dim[axis] = dim_of(offsets, axis - 2);
  Val within =
      MulScalar(Reshape(Arange(s, taps.dim[axis], dtype_of(offsets)), &taps), (double)value_or(&a->dilate, axis, 1));
  Val starts = MulScalar(Reshape(Arange(s, windows.dim[axis], dtype_of(offsets)), &windows),
                         (double)value_or(&a->stride, axis, 1));
  return Add(Select(offsets, 3, axis), Add(within, AddScalar(starts, -(double)value_or(&a->pad, axis, 0))));
}

static Val is_within(Val coordinate, int64_t size) {
  return And(GreaterEqual(coordinate, Like(coordinate, 0)), Less(coordinate, Like(coordinate, (double)size)));
}

/* The first version of the operator cuts images off at 0 and repeats their last pixels, where the second fades out. */
static Val interpolate_with_hard_edges(Val images, Val y, Val x) {
  int64_t height = dim_of(images, 2), width = dim_of(images, 3);
  Val inside = And(is_within(y, height), is_within(x, width)), far_outside = Like(y, -2);
  return Interpolate(images, Where(inside, Minimum(Like(y, (double)height - 1), y), far_outside),
                     Minimum(Like(x, (double)width - 1), x));
}

static void deformable_body(const Call *c) {
  const DeformableAttrs *a = c->attrs;
  Scope *s = c->scope;
  Val in[PLAIN_INPUTS] = {c->in[DATA], c->in[weight_position(c->op)], c->in[c->num_in - 1]};
  int count = 2 + has_bias(a);
  Shape out;
  if (require_images(c, DATA)) convolution_shape(&(Call){s, &op_convolution, &a->plain, in, count, .num_out = 1}, &out);
  const int64_t *data = shape_of(in[0])->dim, *kernel = a->plain.kernel.dim, groups = a->num_deformable_group;
  if (!REQUIRE(s, groups > 0 && data[1] >= groups && data[1] % groups == 0,
               "num_deformable_group: expected a divisor of %lld, got %lld", (long long)data[1], (long long)groups))
    return;
  int64_t images = data[0] * groups, rows = out.dim[2], columns = out.dim[3], taps = kernel[0] * kernel[1];
  if (!require_shape(c, OFFSET, &SHAPE(data[0], shape_size(&SHAPE(groups, taps, 2)), rows, columns))) return;
  Val offsets = Reshape(c->in[OFFSET], &SHAPE(images, kernel[0], kernel[1], 2, rows, columns));
  Val y = tap_coordinates(&a->plain, offsets, 0), x = tap_coordinates(&a->plain, offsets, 1);
  Val grouped = Reshape(in[0], &SHAPE(images, data[1] / groups, data[2], data[3])), sampled = poison(s);
  if (c->op != &op_modulated)
    sampled = interpolate_with_hard_edges(grouped, y, x);
  else if (require_shape(c, MASK, &SHAPE(data[0], groups * taps, rows, columns)))
    sampled =
        Mul(Interpolate(grouped, y, x), Reshape(c->in[MASK], &SHAPE(images, 1, kernel[0], kernel[1], rows, columns)));
  in[0] = Reshape(sampled, &SHAPE(data[0], shape_size(&SHAPE(data[1], taps)), rows, columns));
  in[1] = Reshape(in[1], &SHAPE(dim_of(in[1], 0), dim_of(in[1], 1) * taps, 1, 1));
  ConvolutionAttrs pointwise = {.kernel = SHAPE(1, 1),
                                .num_filter = a->plain.num_filter,
                                .num_group = a->plain.num_group,
                                .no_bias = a->plain.no_bias};
  c->out[0] = apply(s, &op_convolution, &pointwise, in, count);
}

static const Op op_deformable = {
    "_contrib_DeformableConvolution",
    .doc = "A 2-D convolution whose taps move. The channels of offset run over groups, taps, and then y and x.",
    .attrs = &deformable_attrs,
    .inputs = "data,offset,weight,bias",
    .arity.used_inputs = deformable_inputs,
    .infer = deformable_infer,
    .body = deformable_body};
static const Op op_modulated = {"_contrib_ModulatedDeformableConvolution",
                                .doc = "DeformableConvolution with each tap multiplied by its entry of mask.",
                                .attrs = &modulated_attrs,
                                .inputs = "data,offset,mask,weight,bias",
                                .arity.used_inputs = modulated_inputs,
                                .infer = deformable_infer,
                                .body = deformable_body};

OPERATORS(deformable, &op_deformable, &op_modulated);
