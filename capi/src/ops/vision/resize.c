/* Operators that bring whole images to another size. */
#include <math.h>

#include "base/text.h"
#include "dispatch/registry.h"
#include "ops/vision/images.h"

enum { MODE_SIZE, MODE_ODD_SCALE, MODE_LIKE, MODE_EVEN_DOWN, MODE_EVEN_UP, MODE_ODD_DOWN, MODE_ODD_UP };

typedef struct {
  int64_t height, width;
  double scale_height, scale_width;
  int mode;
  bool align_corners;
} ResizeAttrs;

static ATTRS(
    resize_attrs, ResizeAttrs, ATTR(ResizeAttrs, height, INT, "1", "The new height, in mode `size` without a scale."),
    ATTR(ResizeAttrs, width, INT, "1", "The new width, likewise."),
    ATTR(ResizeAttrs, scale_height, OPTIONAL_FLOAT, "None", "Multiplies the height, in modes `size` and `odd_scale`."),
    ATTR(ResizeAttrs, scale_width, OPTIONAL_FLOAT, "None", "Multiplies the width, likewise."),
    CHOICE_ATTR(ResizeAttrs, mode, "size,odd_scale,like,to_even_down,to_even_up,to_odd_down,to_odd_up", "size",
                "How the size is chosen. `odd_scale` takes an odd n to (n - 1) scale + 1, `like` copies the second "
                "input's, and the others move it by at most 1."),
    ATTR(ResizeAttrs, align_corners, BOOL, "True", "Line up the centres of the corner pixels, instead of the edges."));

static const char *resize_inputs(const void *attrs) {
  return ((const ResizeAttrs *)attrs)->mode == MODE_LIKE ? "data,like" : "data";
}

/* In float32, as MXNet has it: 10 * 0.7 must give 7. */
static int64_t scaled_size(Scope *s, int64_t size, double scale) {
  float scaled = (float)size * (float)scale;
  return REQUIRE(s, scaled >= 0 && scaled < (float)MAX_ELEMENTS,
                 "scale_height, scale_width: expected a moderate positive number, got %s", number_text(scale).text)
             ? (int64_t)scaled
             : 1;
}

static int64_t new_size(const Call *c, int axis, int64_t given, double scale) {
  int64_t size = dim_of(c->in[0], axis), odd = size % 2;
  switch (((const ResizeAttrs *)c->attrs)->mode) {
    case MODE_SIZE: return is_none(scale) ? given : scaled_size(c->scope, size, scale);
    case MODE_ODD_SCALE: return scaled_size(c->scope, size - odd, scale) + odd;
    case MODE_LIKE: return require_rank(c, 1, 4, 4) ? dim_of(c->in[1], axis) : 1;
    case MODE_EVEN_DOWN: return size - odd;
    case MODE_EVEN_UP: return size + odd;
    case MODE_ODD_DOWN: return size - !odd;
    default: return size + !odd;
  }
}

static void resize_body(const Call *c) {
  const ResizeAttrs *a = c->attrs;
  if (!require_images(c, 0)) return;
  int64_t height = new_size(c, 2, a->height, a->scale_height), width = new_size(c, 3, a->width, a->scale_width);
  c->out[0] =
      Resample(c->in[0], NO_VAL, &(ResampleAttrs){BINS_LINEAR, SHAPE(height, width), .aligned = a->align_corners});
}

static const Op op_bilinear_resize = {"_contrib_BilinearResize2D",
                                      .doc = "Resizes images by bilinear interpolation.",
                                      .attrs = &resize_attrs,
                                      .inputs = "data,like",
                                      .arity.used_inputs = resize_inputs,
                                      .dtypes.free_inputs = AT(1),
                                      .body = resize_body};

static ATTRS(adaptive_attrs, ShapeAttrs,
             NAMED_ATTR("output_size", ShapeAttrs, shape, TUPLE, "()",
                        "The height and width, or one number for both; 1 if empty."));

static void adaptive_body(const Call *c) {
  Shape size = ((const ShapeAttrs *)c->attrs)->shape;
  if (size.ndim < 2) size = size.ndim == 1 ? SHAPE(size.dim[0], size.dim[0]) : SHAPE(1, 1);
  if (require_images(c, 0) && require_plane_size(c->scope, "output_size", &size))
    c->out[0] = Resample(c->in[0], NO_VAL, &(ResampleAttrs){.rule = BINS_AVERAGE, .size = size});
}

static const Op op_adaptive_pooling = {
    "_contrib_AdaptiveAvgPooling2D",
    .doc = "Cuts images into a grid of bins, and averages the pixels that each touches.", .attrs = &adaptive_attrs,
    .inputs = "data", .body = adaptive_body};

OPERATORS(resize, &op_bilinear_resize, &op_adaptive_pooling);
