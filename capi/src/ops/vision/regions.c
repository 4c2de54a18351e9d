/* Pooling over regions of interest. The regions get no gradient. */
#include <math.h>

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "ops/array/indexing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/where.h"
#include "ops/vision/images.h"

typedef struct {
  Shape pooled_size;
  double spatial_scale;
  int64_t sample_ratio, output_dim, side, group_size;
  bool position_sensitive, aligned;
} RegionAttrs;

#define POOLED_SIZE_ATTR ATTR(RegionAttrs, pooled_size, TUPLE, REQUIRED, "The number of bins down and across.")
#define SCALE_ATTR \
  ATTR(RegionAttrs, spatial_scale, FLOAT, REQUIRED, "Takes the regions' coordinates to pixels of data.")
#define ROIS_DOC " A row of rois is (image, left, top, right, bottom); one that names no image gives zeros."

static bool check_pooling(const Call *c, const Shape *size) {
  return require_images(c, 0) && require_regions(c) && require_plane_size(c->scope, "pooled_size", size);
}

static ATTRS(max_attrs, RegionAttrs, POOLED_SIZE_ATTR, SCALE_ATTR);

static void argmax_shape(const Call *c, Shape *out) {
  const Shape *size = &((const RegionAttrs *)c->attrs)->pooled_size;
  if (check_pooling(c, size)) *out = SHAPE(dim_of(c->in[1], 0), dim_of(c->in[0], 1), size->dim[0], size->dim[1]);
}

/* Both ends are rounded to pixels and belong to the region. */
static PixelRange rounded_bin(const Call *c, int axis, double from, double to, int64_t bin) {
  double scale = ((const RegionAttrs *)c->attrs)->spatial_scale, start = round(from * scale);
  return pixels_of_bin(start, fmax(round(to * scale) - start + 1, 1), bin, dim_of(c->out[0], axis),
                       dim_of(c->in[0], axis));
}

/* NaN wins. */
static int64_t largest_pixel(const double *data, int64_t plane, int64_t width, PixelRange rows, PixelRange columns) {
  if (rows.begin >= rows.end || columns.begin >= columns.end) return -1;
  int64_t best = plane + rows.begin * width + columns.begin;
  double largest = data[best];
  for (int64_t row = plane + rows.begin * width; row < plane + rows.end * width; row += width)
    for (int64_t at = row + columns.begin; at < row + columns.end; at++) {
      if (UNLIKELY(isnan(data[at]))) return at;
      best = data[at] > largest ? at : best;
      largest = MAX(data[at], largest);
    }
  return best;
}

static void find_maxima(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Call *c = context;
  const int64_t *in = shape_of(c->in[0])->dim, *out = shape_of(c->out[0])->dim, bins = out[2] * out[3];
  for (int64_t k = begin; k < end; k++) {
    const double *region = element_at(c->in[1], k * REGION_FIELDS);
    int64_t image = image_of_region(region, in[0]), *found = element_at(c->out[0], k * out[1] * bins);
    for (int64_t bin = 0; bin < bins; bin++) {
      PixelRange rows = rounded_bin(c, 2, region[REGION_TOP], region[REGION_BOTTOM], bin / out[3]);
      PixelRange columns = rounded_bin(c, 3, region[REGION_LEFT], region[REGION_RIGHT], bin % out[3]);
      for (int64_t channel = 0; channel < in[1]; channel++)
        found[channel * bins + bin] =
            image < 0
                ? -1
                : largest_pixel(data_of(c->in[0]), (image * in[1] + channel) * in[2] * in[3], in[3], rows, columns);
    }
  }
}

static void argmax_kernel(const Call *c) {
  enum { NANOSECONDS_PER_BIN = 20 };
  parallel_for(parallel_workers((double)size_of(c->out[0]) * NANOSECONDS_PER_BIN), dim_of(c->out[0], 0), find_maxima,
               (void *)c);
}

static const Op op_region_argmax = {
    "_region_argmax",
    .doc = "For ROIPooling: the flat position of each bin's maximum, or -1 for an empty bin.",
    .attrs = &max_attrs,
    .inputs = "data,rois",
    .shape = argmax_shape,
    .dtypes.output = always_int64,
    .dtypes.free_outputs = AT(0),
    .kernel = argmax_kernel,
    .dtypes.kernel = IN_FLOAT64};

static void max_body(const Call *c) {
  Val positions = APPLY(&op_region_argmax, c->attrs, c->in[0], c->in[1]);
  c->out[0] = Mask(AddScalar(positions, 1), Take(Reshape(c->in[0], &SHAPE(size_of(c->in[0]))), positions, 0));
}

static const Op op_roi_pooling = {"ROIPooling",
                                  "_npx_roi_pooling",
                                  .doc = "Cuts each region into a grid of bins and takes their maxima." ROIS_DOC,
                                  .attrs = &max_attrs,
                                  .inputs = "data,rois",
                                  .body = max_body};

static ATTRS(align_attrs, RegionAttrs, POOLED_SIZE_ATTR, SCALE_ATTR,
             ATTR(RegionAttrs, sample_ratio, INT, "-1", "Samples per bin and axis; about one a pixel unless positive."),
             ATTR(RegionAttrs, position_sensitive, BOOL, "False", "Each bin reads channels of its own."),
             ATTR(RegionAttrs, aligned, BOOL, "False", "Pixel centres lie at half coordinates."));

static void align_body(const Call *c) {
  const RegionAttrs *a = c->attrs;
  const Shape *size = &a->pooled_size;
  if (check_pooling(c, size))
    c->out[0] = Resample(c->in[0], c->in[1],
                         &(ResampleAttrs){BINS_REGION_SAMPLES, *size, a->aligned, a->spatial_scale, a->sample_ratio,
                                          .groups = a->position_sensitive ? *size : SCALAR_SHAPE});
}

static const Op op_roi_align = {
    "_contrib_ROIAlign", .doc = "Cuts each region into a grid of bins and averages bilinear samples in each." ROIS_DOC,
    .attrs = &align_attrs, .inputs = "data,rois", .body = align_body};

static ATTRS(sensitive_attrs, RegionAttrs, SCALE_ATTR,
             ATTR(RegionAttrs, output_dim, INT, REQUIRED, "The number of channels in the result."),
             NAMED_ATTR("pooled_size", RegionAttrs, side, INT, REQUIRED, "The number of bins down and across."),
             ATTR(RegionAttrs, group_size, INT, "0",
                  "The side of the grid of channel groups; pooled_size unless positive."));

static void sensitive_body(const Call *c) {
  const RegionAttrs *a = c->attrs;
  int64_t groups = a->group_size > 0 ? a->group_size : a->side;
  ResampleAttrs bins = {BINS_REGION_AVERAGE, SHAPE(a->side, a->side), .scale = a->spatial_scale,
                        .groups = SHAPE(groups, groups)};
  Shape expected = *shape_of(c->in[0]);
  expected.dim[1] = shape_size(&SHAPE(a->output_dim, groups, groups));
  if (check_pooling(c, &bins.size) && require_shape(c, 0, &expected)) c->out[0] = Resample(c->in[0], c->in[1], &bins);
}

static const Op op_psroi_pooling = {
    "_contrib_PSROIPooling",
    .doc = "Cuts each region into a grid of bins and averages each in channels of its own." ROIS_DOC,
    .attrs = &sensitive_attrs, .inputs = "data,rois", .body = sensitive_body};

OPERATORS(regions, &op_region_argmax, &op_roi_pooling, &op_roi_align, &op_psroi_pooling);
