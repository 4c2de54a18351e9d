/* Flipping, cropping and resizing. Here an image has shape (height, width, channels), perhaps after a batch axis. */
#include "dispatch/registry.h"
#include "ops/array/slicing.h"
#include "ops/array/transpose.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/draw.h"
#include "ops/vision/images.h"
#include "ops/vision/picture.h"

enum { HEIGHT = -3, WIDTH = -2, CHANNELS = -1 };

typedef struct {
  int64_t x, y, width, height, interp;
  Shape size;
  bool keep_ratio;
} TransformAttrs;

static bool require_image(const Call *c) { return require_rank(c, 0, 3, 4); }

static void flip(const Call *c, int axis, bool at_random) {
  if (!require_image(c)) return;
  c->out[0] = Flip(c->in[0], axis);
  if (!at_random) return;
  Val coin = RandomUniform(c->scope, &SHAPE(1), FLOAT32, 0, 1);
  c->out[0] = Where(Less(coin, Like(coin, 0.5)), c->out[0], c->in[0]);
}

#define FLIP_OP(name, axis, at_random, text)                                                           \
  static void name##_body(const Call *c) { flip(c, axis, at_random); }                                 \
  static const Op op_##name = {"_image_" #name, "_npx__image_" #name, .doc = (text), .inputs = "data", \
                               .body = name##_body}

FLIP_OP(flip_left_right, WIDTH, false, "Mirrors images from left to right.");
FLIP_OP(flip_top_bottom, HEIGHT, false, "Turns images upside down.");
FLIP_OP(random_flip_left_right, WIDTH, true, "Mirrors images from left to right, half the time.");
FLIP_OP(random_flip_top_bottom, HEIGHT, true, "Turns images upside down, half the time.");

static ATTRS(crop_attrs, TransformAttrs, ATTR(TransformAttrs, x, INT, REQUIRED, "The first column."),
             ATTR(TransformAttrs, y, INT, REQUIRED, "The first row."),
             ATTR(TransformAttrs, width, INT, REQUIRED, "The number of columns."),
             ATTR(TransformAttrs, height, INT, REQUIRED, "The number of rows."));

static Val cropped(Val images, int axis, const char *arguments, long long first, long long count) {
  long long size = dim_of(images, axis);
  if (!REQUIRE(images.scope, first >= 0 && count > 0 && first + count <= size,
               "%s: expected a range within %lld pixels, got %lld and %lld", arguments, size, first, count))
    return poison(images.scope);
  return SliceAxis(images, axis, first, first + count);
}

static void crop_body(const Call *c) {
  const TransformAttrs *a = c->attrs;
  if (require_image(c))
    c->out[0] = cropped(cropped(c->in[0], HEIGHT, "y, height", a->y, a->height), WIDTH, "x, width", a->x, a->width);
}

static const Op op_crop = {"_image_crop",        "_npx__image_crop", .doc = "Cuts a rectangle out of images.",
                           .attrs = &crop_attrs, .inputs = "data",   .body = crop_body};

#define INTERP_DOC "OpenCV's methods: 0 nearest, 1 bilinear, 2 cubic, 3 area, 4 Lanczos."

static ATTRS(image_resize_attrs, TransformAttrs,
             ATTR(TransformAttrs, size, TUPLE, "()", "The width and height, or one number for both."),
             ATTR(TransformAttrs, keep_ratio, BOOL, "False", "One number is the shorter side, and the other follows."),
             ATTR(TransformAttrs, interp, INT, "1", INTERP_DOC));

static Shape resized_plane(const TransformAttrs *a, int64_t height, int64_t width) {
  int64_t side = a->size.dim[0];
  if (a->size.ndim == 2) return SHAPE(a->size.dim[1], side);
  int64_t longer = a->keep_ratio ? shape_size(&SHAPE(MAX(height, width), side)) / MAX(MIN(height, width), 1) : side;
  return height > width ? SHAPE(longer, side) : SHAPE(side, longer);
}

/* Fails unless in[0] can be resized. */
static Shape resized_shape(const Call *c) {
  const TransformAttrs *a = c->attrs;
  Shape shape = *shape_of(c->in[0]);
  if (!require_image(c) ||
      !REQUIRE(c->scope, a->size.ndim == 1 || a->size.ndim == 2, "size: expected 1 or 2 numbers, got %s",
               shape_text(&a->size).text) ||
      !REQUIRE(c->scope, a->interp >= 0 && a->interp <= FILTER_LANCZOS, "interp: expected 0 to 4, got %lld",
               (long long)a->interp))
    return shape;
  int64_t *plane = &shape.dim[shape.ndim + HEIGHT];
  Shape size = resized_plane(a, plane[0], plane[1]);
  if (require_plane_size(c->scope, "data", &SHAPE(plane[0], plane[1])) && require_plane_size(c->scope, "size", &size))
    memcpy(plane, size.dim, 2 * sizeof *plane);
  return shape;
}

static void resize_bytes_shape(const Call *c, Shape *out) {
  *out = resized_shape(c);
  require_dtype(c, 0, UINT8);
}

static Picture picture_of(Val images, int64_t index) {
  int64_t height = dim_of(images, HEIGHT), row_bytes = dim_of(images, WIDTH) * dim_of(images, CHANNELS);
  return (Picture){element_at(images, index * height * row_bytes), height, dim_of(images, WIDTH),
                   dim_of(images, CHANNELS), row_bytes};
}

static void resize_bytes_kernel(const Call *c) {
  for (int64_t i = 0; i < dim_of(c->in[0], HEIGHT - 1) && !c->scope->failed; i++) {
    const Picture from = picture_of(c->in[0], i), to = picture_of(c->out[0], i);
    resize_picture_into(c->scope, &from, &to, (Filter)((const TransformAttrs *)c->attrs)->interp);
  }
}

static const Op op_resize_bytes = {
    "_image_resize_bytes",        .doc = "Resizes uint8 images without converting them first.",
    .attrs = &image_resize_attrs, .inputs = "data",
    .shape = resize_bytes_shape,  .kernel = resize_bytes_kernel,
    .dtypes.kernel = ANY_DTYPE};

static void image_resize_body(const Call *c) {
  Val x = c->in[0];
  Shape shape = resized_shape(c);
  if (c->scope->failed) return;
  if (dtype_of(x) == UINT8) {
    c->out[0] = APPLY(&op_resize_bytes, c->attrs, x);
    return;
  }
  int64_t height = shape.dim[shape.ndim + HEIGHT], width = shape.dim[shape.ndim + WIDTH];
  Filter method = (Filter)((const TransformAttrs *)c->attrs)->interp;
  ResampleAttrs bins = {.rule = BINS_FILTERED,
                        .size = SHAPE(height, width),
                        .filter = (int)filter_for(method, dim_of(x, HEIGHT), dim_of(x, WIDTH), height, width)};
  bool whole_numbers = !dtype_is_float(dtype_of(x));
  Val planes = MoveAxis(
      Reshape(x, &SHAPE(dim_of(x, HEIGHT - 1), dim_of(x, HEIGHT), dim_of(x, WIDTH), dim_of(x, CHANNELS))), CHANNELS, 1);
  Val resized = Resample(whole_numbers ? Cast(planes, FLOAT64) : planes, NO_VAL, &bins);
  /* Cubic and Lanczos weights overshoot at an edge, and the cast would wrap round. */
  if (dtype_of(x) == INT8) resized = Clip(resized, INT8_MIN, INT8_MAX);
  if (dtype_of(x) == INT32) resized = Clip(resized, INT32_MIN, INT32_MAX);
  resized = MoveAxis(whole_numbers ? Cast(Round(resized), dtype_of(x)) : resized, 1, CHANNELS);
  c->out[0] = ndim_of(x) == 3 ? Select(resized, 0, 0) : resized;
}

static const Op op_image_resize = {"_image_resize",          "_npx__image_resize",
                                   .doc = "Resizes images.", .attrs = &image_resize_attrs,
                                   .inputs = "data",         .body = image_resize_body};

static ATTRS(resize_to_attrs, TransformAttrs, NAMED_ATTR("w", TransformAttrs, width, INT, REQUIRED, "The new width."),
             NAMED_ATTR("h", TransformAttrs, height, INT, REQUIRED, "The new height."),
             ATTR(TransformAttrs, interp, INT, "1", INTERP_DOC));

static void resize_to_body(const Call *c) {
  TransformAttrs a = *(const TransformAttrs *)c->attrs;
  a.size = SHAPE(a.width, a.height);
  c->out[0] = APPLY(&op_image_resize, &a, c->in[0]);
}

static const Op op_resize_to = {
    "_cvimresize",   "_npi_cvimresize",     .doc = "Resizes images, for mx.image.imresize.", .attrs = &resize_to_attrs,
    .inputs = "src", .body = resize_to_body};

OPERATORS(image_transforms, &op_flip_left_right, &op_flip_top_bottom, &op_random_flip_left_right,
          &op_random_flip_top_bottom, &op_crop, &op_image_resize, &op_resize_bytes, &op_resize_to);
