/* Resizing and averaging over bins: linear maps that treat rows and columns separately. The operator and its adjoint
 * are each other's gradient. Threads share out channels, so no two add to one pixel. */
#include "kernels/resample.h"

#include <math.h>

#include "base/parallel.h"
#include "dispatch/registry.h"
#include "kernels/filters.h"
#include "ops/vision/images.h"

enum {
  MAX_SAMPLES = 1024,
  WEIGHTS_PER_BIN = 4,   /* neighbouring bins share at most two pixels at each end */
  SAMPLES_PER_PIXEL = 2, /* at most, when their number follows the bin's size */
  EDGE_PIXELS = 4,
};

typedef struct {
  int64_t size, bins;
  Span *spans;
  double *weights;
  int64_t used;
} AxisBuilder;

static int64_t weight_capacity(const AxisBuilder *b) { return filter_capacity(b->size, b->bins); }
_Static_assert((int)WEIGHTS_PER_BIN <= (int)MOST_TAPS, "no rule needs more weights than the filters do");

/* Pixels come in about ascending order. The checks on bounds matter only for vast coordinates, which rounding can put
 * out of order. */
static void add_weight(AxisBuilder *b, Span *span, int64_t pixel, double weight) {
  if (span->count == 0) *span = (Span){pixel, 0, b->weights + b->used};
  for (; span->first + span->count <= pixel && b->used < weight_capacity(b); span->count++) b->weights[b->used++] = 0;
  int64_t from_end = span->first + span->count - pixel;
  if (from_end > 0 && from_end <= span->count) b->weights[b->used - from_end] += weight;
}

static void add_sample(AxisBuilder *b, Span *span, double position, double weight) {
  position = MIN(MAX(position, 0), (double)(b->size - 1));
  int64_t low = (int64_t)position;
  double fraction = position - (double)low;
  add_weight(b, span, low, weight * (1 - fraction));
  if (fraction > 0) add_weight(b, span, low + 1, weight * fraction);
}

/* Samples more than a pixel outside count as zero, and are skipped without being visited. */
static void add_even_samples(AxisBuilder *b, Span *span, double start, double length, int64_t given) {
  double samples = given > 0 ? (double)given : ceil(length), step = fabs(length) / samples,
         low = start + MIN(length, 0);
  double skipped = given > 0 ? 0 : fmax(floor((-1 - low) / step) - 1, 0);
  int64_t most = given > 0 ? given : SAMPLES_PER_PIXEL * (b->size + EDGE_PIXELS);
  for (int64_t k = 0; k < most && skipped + (double)k < samples; k++) {
    double position = low + (skipped + (double)k + 0.5) * step;
    if (!(position <= (double)b->size)) break;
    if (position >= -1) add_sample(b, span, position, 1 / samples);
  }
}

static void add_average(AxisBuilder *b, Span *span, PixelRange range) {
  for (int64_t pixel = range.begin; pixel < range.end; pixel++)
    add_weight(b, span, pixel, 1 / (double)(range.end - range.begin));
}

static void fill_bin(AxisBuilder *b, const ResampleAttrs *a, int64_t bin, double from, double to) {
  static const double LEAST_REGION_LENGTH = 0.1;
  Span *span = &b->spans[bin];
  double size = (double)b->size, bins = (double)b->bins, i = (double)bin;
  *span = (Span){0};
  switch ((BinRule)a->rule) {
    case BINS_LINEAR:
      add_sample(b, span, a->aligned ? i * (size - 1) / MAX(bins - 1, 1) : (i + 0.5) * size / bins - 0.5, 1);
      break;
    case BINS_NEAREST: add_sample(b, span, floor(i * size / bins), 1); break;
    case BINS_AVERAGE: add_average(b, span, pixels_of_bin(0, size, bin, b->bins, b->size)); break;
    case BINS_FILTERED:
      *span = filter_span((Filter)a->filter, b->size, b->bins, bin, b->weights + b->used);
      b->used += span->count;
      break;
    case BINS_REGION_SAMPLES: {
      double length = (to - from) * a->scale, width = (a->aligned ? length : MAX(length, 1)) / bins;
      add_even_samples(b, span, from * a->scale - (a->aligned ? 0.5 : 0) + i * width, width, a->samples);
      break;
    }
    case BINS_REGION_AVERAGE: {
      double length = fmax((round(to) + 1 - round(from)) * a->scale, LEAST_REGION_LENGTH);
      add_average(b, span, pixels_of_bin(round(from) * a->scale, length, bin, b->bins, b->size));
      break;
    }
  }
}

static AxisMap map_of_spans(const Span *spans, int64_t count) {
  AxisMap map = {spans, count, 0, 0};
  for (const Span *span = spans; span < spans + count; span++) {
    if (span->count == 0) continue;
    map.begin = map.end == 0 ? span->first : MIN(map.begin, span->first);
    map.end = MAX(map.end, span->first + span->count);
  }
  return map;
}

static AxisMap build_axis(AxisBuilder b, const ResampleAttrs *a, double from, double to) {
  for (int64_t bin = 0; bin < b.bins; bin++) fill_bin(&b, a, bin, from, to);
  return map_of_spans(b.spans, b.bins);
}

typedef struct {
  AxisBuilder rows, columns;
  void *scratch;
} Workspace;

/* Whole images are handled as one region of one image that has all their channels. */
typedef struct {
  const ResampleAttrs *attrs;
  Val source, result;
  bool adjoint;
  const double *regions;
  int64_t region_count, source_channels, channels;
  Workspace *workspaces;
} Resampling;

static void run_map(const Resampling *r, const PlaneMap *map, int64_t source_plane, int64_t result_offset) {
  const ResampleKernels *kernels = resample_kernels(dtype_of(r->source));
  void *source = element_at(r->source, source_plane * dim_of(r->source, 2) * map->source_width);
  if (r->adjoint)
    kernels->map_adjoint(map, source, element_at(r->result, result_offset));
  else
    kernels->map(map, source, element_at(r->result, result_offset));
}

static void map_channel(const Resampling *r, const PlaneMap *map, int64_t image, int64_t region, int64_t channel) {
  int64_t height = map->rows.count, width = map->columns.count;
  const int64_t *groups = r->attrs->groups.dim;
  bool grouped = r->attrs->groups.ndim > 0;
  int64_t first_plane = image * r->source_channels, offset = (region * r->channels + channel) * height * width;
  if (!grouped) run_map(r, map, first_plane + channel, offset);
  for (int64_t i = 0; grouped && i < height; i++)
    for (int64_t j = 0; j < width; j++) {
      PlaneMap bin = {map_of_spans(&map->rows.spans[i], 1), map_of_spans(&map->columns.spans[j], 1), map->source_width,
                      map->scratch};
      run_map(r, &bin, first_plane + (channel * groups[0] + i * groups[0] / height) * groups[1] + j * groups[1] / width,
              offset + i * width + j);
    }
}

static void resample_channels(void *context, int64_t begin, int64_t end, int worker) {
  static const double WHOLE_IMAGE[REGION_FIELDS];
  const Resampling *r = context;
  const Workspace *w = &r->workspaces[worker];
  for (int64_t k = 0; k < r->region_count; k++) {
    const double *region = r->regions ? r->regions + k * REGION_FIELDS : WHOLE_IMAGE;
    int64_t image = image_of_region(region, dim_of(r->source, 0));
    if (image < 0) continue;
    PlaneMap map = {build_axis(w->rows, r->attrs, region[REGION_TOP], region[REGION_BOTTOM]),
                    build_axis(w->columns, r->attrs, region[REGION_LEFT], region[REGION_RIGHT]), w->columns.size,
                    w->scratch};
    for (int64_t channel = begin; channel < end; channel++) map_channel(r, &map, image, k, channel);
  }
}

static AxisBuilder new_builder(const Resampling *r, int axis) {
  AxisBuilder b = {.size = dim_of(r->source, axis), .bins = dim_of(r->result, axis)};
  b.spans = SCRATCH(r->source.scope, Span, b.bins);
  b.weights = SCRATCH(r->source.scope, double, weight_capacity(&b));
  return b;
}

static void run_resampling(const Call *c, Val source, Val result, bool adjoint) {
  Scope *s = c->scope;
  Resampling r = {
      c->attrs, source, result, adjoint, .region_count = 1, .channels = dim_of(result, 0) * dim_of(result, 1)};
  if (c->num_in > 1) {
    r.regions = data_of(converted_copy(c->in[1], FLOAT64));
    r.region_count = dim_of(result, 0);
    r.source_channels = dim_of(source, 1);
    r.channels = dim_of(result, 1);
  }
  int workers = parallel_workers((double)size_of(source) + (double)size_of(result) * (r.regions ? WEIGHTS_PER_BIN : 1));
  r.workspaces = SCRATCH(s, Workspace, workers);
  Shape scratch = SHAPE(dim_of(result, 2), MAX(dim_of(source, 3), dim_of(result, 3)));
  for (int k = 0; r.workspaces && k < workers; k++)
    r.workspaces[k] =
        (Workspace){new_builder(&r, 2), new_builder(&r, 3), data_of(new_array(s, &scratch, dtype_of(source)))};
  if (s->failed) return;
  if (adjoint || c->num_in > 1) memset(data_of(c->out[0]), 0, bytes_of(c->out[0]));
  if (size_of(result) > 0) parallel_for(workers, r.channels, resample_channels, &r);
}

static const char *resample_inputs(const void *attrs) {
  int rule = ((const ResampleAttrs *)attrs)->rule;
  return rule == BINS_REGION_SAMPLES || rule == BINS_REGION_AVERAGE ? "data,rois" : "data";
}

static Shape resampled_shape(const Call *c, const Shape *source) {
  const ResampleAttrs *a = c->attrs;
  Scope *s = c->scope;
  if (!REQUIRE(s, source->ndim == 4 && source->dim[2] > 0 && source->dim[3] > 0,
               "expected images that have pixels, got shape %s", shape_text(source).text) ||
      !require_plane_size(s, "the output's size", &a->size))
    return SCALAR_SHAPE;
  Shape shape = SHAPE(source->dim[0], source->dim[1], a->size.dim[0], a->size.dim[1]);
  if (a->groups.ndim > 0 && !require_plane_size(s, "groups", &a->groups)) return shape;
  int64_t cells = shape_size(&a->groups);
  if (REQUIRE(s, a->samples <= MAX_SAMPLES, "sample_ratio: expected at most %d, got %lld", MAX_SAMPLES,
              (long long)a->samples) &&
      REQUIRE(s, shape.dim[1] % cells == 0 && (cells == 1 || c->num_in > 1),
              "data: expected regions, and channels in multiples of %lld, got shape %s", (long long)cells,
              shape_text(source).text))
    shape.dim[1] /= cells;
  if (c->num_in > 1 && require_regions(c)) shape.dim[0] = dim_of(c->in[1], 0);
  return shape;
}

static ATTRS(resample_attrs, ResampleAttrs,
             CHOICE_ATTR(ResampleAttrs, rule, BIN_RULES, REQUIRED, "What each bin takes from the image."),
             ATTR(ResampleAttrs, size, TUPLE, REQUIRED, "The number of bins down and across."),
             ATTR(ResampleAttrs, aligned, BOOL, "False", "Align corners, or a region's pixel centres."),
             ATTR(ResampleAttrs, scale, FLOAT, "1", "Takes a region's coordinates to pixels."),
             ATTR(ResampleAttrs, samples, INT, "0", "Samples per bin and axis, if positive."),
             ATTR(ResampleAttrs, groups, TUPLE, "()", "A grid whose cells have channels of their own, unless empty."),
             ATTR(ResampleAttrs, source, TUPLE, "()", "For the adjoint, the images' shape."),
             CHOICE_ATTR(ResampleAttrs, filter, FILTER_NAMES, "nearest", "For the rule `filtered`."));

static const Op op_resample, op_resample_adjoint;

static void resample_shape(const Call *c, Shape *out) { *out = resampled_shape(c, shape_of(c->in[0])); }
static void resample_kernel(const Call *c) { run_resampling(c, c->in[0], c->out[0], false); }

static void adjoint_shape(const Call *c, Shape *out) {
  *out = ((const ResampleAttrs *)c->attrs)->source;
  Shape expected = resampled_shape(c, out);
  require_shape(c, 0, &expected);
}

static void adjoint_kernel(const Call *c) { run_resampling(c, c->out[0], c->in[0], true); }

static void resample_vjp(const Backward *b) {
  ResampleAttrs a = *(const ResampleAttrs *)b->attrs;
  a.source = *shape_of(b->in[0]);
  apply_as_gradient(b, 0, b->op == &op_resample ? &op_resample_adjoint : &op_resample, &a,
                    (Val[]){b->out_grad[0], b->in[b->num_in - 1]}, b->num_in);
}

#define RESAMPLING                                                                                                    \
  .attrs = &resample_attrs, .inputs = "data,rois", .arity.used_inputs = resample_inputs, .dtypes.free_inputs = AT(1), \
  .vjp = resample_vjp, .saves = {.inputs = AT(1)}, .gradient.never_for = AT(1)

static const Op op_resample = {"_resample", .doc = "Weighted sums over a grid of bins, in whole images or in regions.",
                               RESAMPLING, .shape = resample_shape, .kernel = resample_kernel};
static const Op op_resample_adjoint = {"_resample_adjoint", .doc = "The gradient of _resample.", RESAMPLING,
                                       .shape = adjoint_shape, .kernel = adjoint_kernel};

Val Resample(Val images, Val regions, const ResampleAttrs *attrs) {
  return apply(images.scope, &op_resample, attrs, (Val[]){images, regions}, present(regions) ? 2 : 1);
}

OPERATORS(resample, &op_resample, &op_resample_adjoint);
