/* Changes of colour, for augmenting data. An image has shape (height, width, channels), perhaps after a batch axis, and
 * has one channel or red, green and blue. All images of a batch get the same change. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/remainder.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/draw.h"
#include "ops/primitive/reduction.h"

enum { RED, GREEN, BLUE, COLORS, SECTORS = 6 };

typedef struct {
  double min_factor, max_factor, brightness, contrast, saturation, hue, alpha_std;
  Numbers alpha;
} ColorAttrs;

/* `amount` has one element, unless it says otherwise. */
typedef Val Adjustment(Val image, Val amount);

static Val per_channel(Val like, const double *values) {
  Val parts[] = {Like(like, values[RED]), Like(like, values[GREEN]), Like(like, values[BLUE])};
  return Stack(parts, COLORS, 0);
}

static bool is_gray(Val image) { return dim_of(image, -1) == 1; }

/* The weights of ITU-R BT.601. */
static Val luma(Val image) {
  if (is_gray(image)) return image;
  return Sum(Mul(image, per_channel(image, (double[]){0.299, 0.587, 0.114})), last_axis(image));
}

static Val stretched_from(Val origin, Val image, Val factor) { return Add(origin, Mul(Sub(image, origin), factor)); }

static Val with_contrast(Val image, Val factor) {
  return stretched_from(Mean(luma(image), axis_range(ndim_of(image) - 3, ndim_of(image))), image, factor);
}

static Val with_saturation(Val image, Val factor) { return stretched_from(luma(image), image, factor); }

/* Turning the hue keeps each pixel's largest and smallest channel. Hues are measured in sixths of a turn from red. */
static Val with_hue(Val image, Val turns) {
  if (is_gray(image)) return image;
  Val r = SliceAxis(image, -1, RED, GREEN), g = SliceAxis(image, -1, GREEN, BLUE),
      b = SliceAxis(image, -1, BLUE, COLORS);
  Val largest = Max(image, last_axis(image)), chroma = Sub(largest, Min(image, last_axis(image)));
  Val divisor = Where(chroma, chroma, Like(image, 1));
  Val hue =
      Where(Equal(r, largest), Div(Sub(g, b), divisor),
            Where(Equal(g, largest), AddScalar(Div(Sub(b, r), divisor), 2), AddScalar(Div(Sub(r, g), divisor), 4)));
  Val sector =
      Mod(Add(Add(hue, MulScalar(turns, SECTORS)), per_channel(image, (double[]){5, 3, 1})), Like(image, SECTORS));
  return Sub(largest, Mul(chroma, Clip(Minimum(sector, Sub(Like(image, 4), sector)), 0, 1)));
}

/* Adds the principal components of ImageNet's colours, each times its eigenvalue and one of three `weights`. */
static Val with_lighting(Val image, Val weights) {
  static const double eigenvalues[COLORS] = {55.46, 4.794, 1.148};
  static const double components[COLORS][COLORS] = {
      {-0.5675, -0.5808, -0.5836}, {0.7192, -0.0045, -0.6948}, {0.4009, -0.8140, 0.4203}};
  for (int k = 0; k < COLORS && !is_gray(image); k++)
    image = Add(image, Mul(per_channel(image, components[k]), MulScalar(Select(weights, 0, k), eigenvalues[k])));
  return image;
}

static DType working_dtype(const Call *c) { return dtype_of(c->in[0]) == FLOAT64 ? FLOAT64 : FLOAT32; }

/* Bytes saturate. */
static Val adjusted(const Call *c, Val image, Adjustment *adjust, Val amount) {
  if (!require_rank(c, 0, 3, 4) ||
      !REQUIRE(c->scope, is_gray(image) || dim_of(image, -1) == COLORS,
               "data: expected 1 or 3 channels last, got shape %s", shape_text(shape_of(image)).text))
    return poison(c->scope);
  Val result = adjust(Cast(image, working_dtype(c)), amount);
  return Cast(dtype_of(image) == UINT8 ? Clip(result, 0, UINT8_MAX) : result, dtype_of(image));
}

static Val adjusted_at_random(const Call *c, Val image, Adjustment *adjust, double low, double high) {
  return adjusted(c, image, adjust, RandomUniform(c->scope, &SHAPE(1), working_dtype(c), low, high));
}

static ATTRS(range_attrs, ColorAttrs, ATTR(ColorAttrs, min_factor, FLOAT, REQUIRED, "The smallest factor."),
             ATTR(ColorAttrs, max_factor, FLOAT, REQUIRED, "The largest factor."));

#define RANDOM_ADJUSTMENT(name, adjust, text)                                          \
  static void name##_body(const Call *c) {                                             \
    const ColorAttrs *a = c->attrs;                                                    \
    c->out[0] = adjusted_at_random(c, c->in[0], adjust, a->min_factor, a->max_factor); \
  }                                                                                    \
  static const Op op_##name = {"_image_random_" #name, "_npx__image_random_" #name,    \
                               .doc = (text),          .attrs = &range_attrs,          \
                               .inputs = "data",       .body = name##_body}

RANDOM_ADJUSTMENT(brightness, Mul, "Multiplies images by a random factor.");
RANDOM_ADJUSTMENT(contrast, with_contrast, "Scales the distance from an image's mean gray by a random factor.");
RANDOM_ADJUSTMENT(saturation, with_saturation, "Scales each pixel's distance from its gray by a random factor.");
RANDOM_ADJUSTMENT(hue, with_hue, "Turns the hue of images by a random number of whole circles.");

static ATTRS(jitter_attrs, ColorAttrs, ATTR(ColorAttrs, brightness, FLOAT, REQUIRED, "How far its factor is from 1."),
             ATTR(ColorAttrs, contrast, FLOAT, REQUIRED, "How far its factor is from 1."),
             ATTR(ColorAttrs, saturation, FLOAT, REQUIRED, "How far its factor is from 1."),
             ATTR(ColorAttrs, hue, FLOAT, REQUIRED, "The largest turn, as a part of the circle."));

static void jitter_body(const Call *c) {
  const ColorAttrs *a = c->attrs;
  Val x = c->in[0];
  if (a->brightness > 0) x = adjusted_at_random(c, x, Mul, 1 - a->brightness, 1 + a->brightness);
  if (a->contrast > 0) x = adjusted_at_random(c, x, with_contrast, 1 - a->contrast, 1 + a->contrast);
  if (a->saturation > 0) x = adjusted_at_random(c, x, with_saturation, 1 - a->saturation, 1 + a->saturation);
  c->out[0] = a->hue > 0 ? adjusted_at_random(c, x, with_hue, -a->hue, a->hue) : x;
}

static const Op op_jitter = {
    "_image_random_color_jitter", "_npx__image_random_color_jitter",
    .attrs = &jitter_attrs,       .inputs = "data",
    .body = jitter_body,          .doc = "Changes brightness, contrast, saturation and hue at random, in that order."};

static ATTRS(lighting_attrs, ColorAttrs, ATTR(ColorAttrs, alpha, NUMBERS, REQUIRED, "The three components' weights."));

static void lighting_body(const Call *c) {
  Numbers alpha = ((const ColorAttrs *)c->attrs)->alpha;
  if (REQUIRE(c->scope, alpha.count == COLORS, "alpha: expected 3 numbers, got %lld", (long long)alpha.count))
    c->out[0] = adjusted(c, c->in[0], with_lighting,
                         per_channel(literal(c->scope, &SCALAR_SHAPE, working_dtype(c), 0), alpha.items));
}

static const Op op_lighting = {
    "_image_adjust_lighting", "_npx__image_adjust_lighting",
    .attrs = &lighting_attrs, .inputs = "data",
    .body = lighting_body,    .doc = "Adds the principal components of ImageNet's colours, on a scale of 0 to 255."};

static ATTRS(random_lighting_attrs, ColorAttrs,
             ATTR(ColorAttrs, alpha_std, FLOAT, "0.05", "The weights' standard deviation."));

static void random_lighting_body(const Call *c) {
  double deviation = ((const ColorAttrs *)c->attrs)->alpha_std;
  c->out[0] =
      adjusted(c, c->in[0], with_lighting, RandomNormal(c->scope, &SHAPE(COLORS), working_dtype(c), 0, deviation));
}

static const Op op_random_lighting = {"_image_random_lighting",        "_npx__image_random_lighting",
                                      .attrs = &random_lighting_attrs, .inputs = "data",
                                      .body = random_lighting_body,    .doc = "adjust_lighting with normal weights."};

OPERATORS(colors, &op_brightness, &op_contrast, &op_saturation, &op_hue, &op_jitter, &op_lighting, &op_random_lighting);
