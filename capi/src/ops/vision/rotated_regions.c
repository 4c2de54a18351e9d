/* Pooling over rotated regions. It is linear in the images, so it and its adjoint are each other's gradient. */
#include <math.h>

#include "base/constants.h"
#include "dispatch/forward.h"
#include "dispatch/registry.h"
#include "ops/vision/images.h"

typedef struct {
  Shape pooled_size, source;
  double spatial_scale;
  int64_t sampling_ratio;
} RotatedAttrs;

#define ROTATED_ATTRS                                                                                          \
  ATTR(RotatedAttrs, pooled_size, TUPLE, REQUIRED, "The number of bins down and across."),                     \
      ATTR(RotatedAttrs, spatial_scale, FLOAT, REQUIRED, "Takes the regions' coordinates to pixels of data."), \
      ATTR(RotatedAttrs, sampling_ratio, INT, "-1", "Samples per bin and axis; about one a pixel unless positive.")
static ATTRS(rotated_attrs, RotatedAttrs, ROTATED_ATTRS);
static ATTRS(adjoint_attrs, RotatedAttrs, ROTATED_ATTRS,
             ATTR(RotatedAttrs, source, TUPLE, REQUIRED, "The images' shape."));

typedef struct {
  double image, x, y, width, height, degrees;
} RotatedRegion;
enum { ROTATED_FIELDS = 6, MOST_SAMPLES = 1024 };

static const Op op_rotated_align, op_rotated_adjoint;

static Shape pooled_shape(const Call *c, int64_t channels) {
  const RotatedAttrs *a = c->attrs;
  const Shape *size = &a->pooled_size;
  if (require_plane_size(c->scope, "pooled_size", size) &&
      REQUIRE(c->scope, a->sampling_ratio <= MOST_SAMPLES, "sampling_ratio: expected at most %d, got %lld",
              MOST_SAMPLES, (long long)a->sampling_ratio))
    require_shape(c, 1, &SHAPE(dim_of(c->in[1], 0), ROTATED_FIELDS));
  return SHAPE(dim_of(c->in[1], 0), channels, size->dim[0], size->dim[1]);
}

static void align_shape(const Call *c, Shape *out) {
  if (require_images(c, 0)) *out = pooled_shape(c, dim_of(c->in[0], 1));
}

static void adjoint_shape(const Call *c, Shape *out) {
  *out = ((const RotatedAttrs *)c->attrs)->source;
  if (!REQUIRE(c->scope, out->ndim == 4, "source: expected 4 sizes, got %s", shape_text(out).text)) return;
  Shape pooled = pooled_shape(c, out->dim[1]);
  require_shape(c, 0, &pooled);
}

/* A side of a region, with its samples numbered through all its bins. Only those from `begin` up to `end` can fall on
 * the image, so a vast region costs no more than one of the image's size. */
typedef struct {
  double length, spacing;
  int64_t per_bin, begin, end;
} Side;

/* Along this side, the image's centre lies at `centre` from the region's, and its pixels within `reach` of that. */
static Side side_of(const RotatedAttrs *a, int axis, double length, double centre, double reach) {
  length = fmax(length * a->spatial_scale, 1);
  double bins = (double)a->pooled_size.dim[axis];
  double per_bin = a->sampling_ratio > 0 ? (double)a->sampling_ratio : ceil(length / bins), count = per_bin * bins;
  double spacing = length / count, middle = (centre + length / 2) / spacing;
  if (!(count < (double)MAX_ATTR_INT && isfinite(middle))) return (Side){0};
  return (Side){length, spacing, (int64_t)per_bin, (int64_t)fmin(fmax(middle - reach / spacing - 1, 0), count),
                (int64_t)fmax(fmin(middle + reach / spacing + 1, count), 0)};
}

static double distance_from_centre(Side side, int64_t sample) {
  return side.spacing * ((double)sample + 0.5) - side.length / 2;
}

/* Adds `weight` times the value at a point of every channel to its bin, or the reverse. A point up to one pixel beyond
 * the outer pixels takes the nearest edge's value. */
static void exchange(const Shape *images, double *image, double *bin, int64_t bins, double y, double x, double weight,
                     bool adjoint) {
  int64_t height = images->dim[2], width = images->dim[3];
  if (!(y >= -1 && y <= (double)height && x >= -1 && x <= (double)width)) return;
  y = fmin(fmax(y, 0), (double)height - 1);
  x = fmin(fmax(x, 0), (double)width - 1);
  for (int64_t row = (int64_t)y; (double)row < y + 1; row++)
    for (int64_t column = (int64_t)x; (double)column < x + 1; column++) {
      double share = weight * (1 - fabs(y - (double)row)) * (1 - fabs(x - (double)column));
      double *pixel = image + row * width + column;
      for (int64_t channel = 0; channel < images->dim[1]; channel++)
        if (adjoint)
          pixel[channel * height * width] += share * bin[channel * bins];
        else
          bin[channel * bins] += share * pixel[channel * height * width];
    }
}

static void rotated_kernel(const Call *c) {
  const RotatedAttrs *a = c->attrs;
  bool adjoint = c->op == &op_rotated_adjoint;
  Val images = adjoint ? c->out[0] : c->in[0], pooled = adjoint ? c->in[0] : c->out[0];
  const RotatedRegion *regions = data_of(c->in[1]);
  const int64_t *bins = a->pooled_size.dim, count = dim_of(c->in[1], 0);
  double half_height = (double)(dim_of(images, 2) - 1) / 2, half_width = (double)(dim_of(images, 3) - 1) / 2;
  double reach = half_height + half_width + 2;
  memset(data_of(c->out[0]), 0, bytes_of(c->out[0]));
  for (int64_t k = 0; k < count; k++) {
    int64_t image = image_of_region(&regions[k].image, dim_of(images, 0));
    if (image < 0) continue;
    double y = regions[k].y * a->spatial_scale, x = regions[k].x * a->spatial_scale;
    double angle = regions[k].degrees * M_PI / 180, sine = sin(angle), cosine = cos(angle);
    Side down = side_of(a, 0, regions[k].height, (half_height - y) * cosine + (half_width - x) * sine, reach);
    Side across = side_of(a, 1, regions[k].width, (half_width - x) * cosine - (half_height - y) * sine, reach);
    double *pixels = element_at(images, image * (size_of(images) / dim_of(images, 0)));
    double *first_bin = element_at(pooled, k * (size_of(pooled) / count));
    for (int64_t i = down.begin; i < down.end; i++)
      for (int64_t j = across.begin; j < across.end; j++) {
        double v = distance_from_centre(down, i), u = distance_from_centre(across, j);
        exchange(shape_of(images), pixels, first_bin + i / down.per_bin * bins[1] + j / across.per_bin,
                 bins[0] * bins[1], y + v * cosine - u * sine, x + u * cosine + v * sine,
                 1 / ((double)down.per_bin * (double)across.per_bin), adjoint);
      }
  }
}

static void rotated_vjp(const Backward *b) {
  RotatedAttrs a = *(const RotatedAttrs *)b->attrs;
  a.source = *shape_of(b->in[0]);
  b->in_grad[0] =
      APPLY(b->op == &op_rotated_align ? &op_rotated_adjoint : &op_rotated_align, &a, b->out_grad[0], b->in[1]);
}

#define ROTATED_POOLING                                                                                                \
  .inputs = "data,rois", .kernel = rotated_kernel, .dtypes.kernel = IN_FLOAT64, .vjp = rotated_vjp, .jvp = linear_jvp, \
  .saves = {.inputs = AT(1)}, .gradient.never_for = AT(1)

static const Op op_rotated_align = {
    "_contrib_RROIAlign", .attrs = &rotated_attrs, ROTATED_POOLING, .shape = align_shape,
    .doc =
        "ROIAlign for rotated regions. A row of rois is (image, x, y, width, height, degrees anticlockwise); one that "
        "names no image gives zeros."};
static const Op op_rotated_adjoint = {"_rotated_align_adjoint", .attrs = &adjoint_attrs, ROTATED_POOLING,
                                      .shape = adjoint_shape, .doc = "The gradient of RROIAlign by its images."};

OPERATORS(rotated_regions, &op_rotated_align, &op_rotated_adjoint);
