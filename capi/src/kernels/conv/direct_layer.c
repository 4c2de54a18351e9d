/* Cuts a layer of the direct method into pieces that fit the cache, and shares them among threads. */
#include "base/parallel.h"
#include "kernels/conv/layer_methods.h"

enum {
  BAND_BYTES = 64 << 10, /* of weights. The next band is fetched while one is used, but the first is waited for. */
  SETS_PER_WORKER = 4,   /* with fewer, the number of strips is rounded up so that the workers get equal shares */
  SHORT_STRIP = 32,      /* pixels. Strips are not cut much shorter than this for the workers' sake. */
};

/* ---- Adding every term ---- */

/* Panels are taken a band at a time, so that their weights stay in the cache while the pixels pass by. */
typedef struct {
  const Layer *layer;
  int64_t panels, band_panels, regions, region_strips;
} DirectJob;

static DirectJob direct_job(const Layer *layer) {
  const DirectLayerKernels *kernels = direct_layer_kernels(layer->dtype);
  int64_t panel_bytes = kernels->panel_width * window_terms(layer) * (int64_t)dtype_bytes(layer->dtype);
  int64_t panels = count_panels(layer->dtype, layer->groups, layer->filters);
  return (DirectJob){layer, panels, .band_panels = even_step(panels, MAX(BAND_BYTES / panel_bytes, 1))};
}

/* The start of one of `parts` nearly equal runs that make up `total`. */
static int64_t part_start(int64_t total, int64_t parts, int64_t part) {
  return total / parts * part + MIN(part, total % parts);
}

/* Items are numbered by region of the pixels, then by band of panels, and then by strip within the region. A strip
 * is one tile high. Strips are nearly equal, since a last one of a pixel or two would take as long as one of four. */
static void convolve_strips(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const DirectJob *job = context;
  int64_t pixels = output_pixels(job->layer), strips = job->regions * job->region_strips;
  int64_t bands = CEIL_DIV(job->panels, job->band_panels);
  for (int64_t count; begin < end; begin += count) {
    int64_t turn = begin / job->region_strips, panel = turn % bands * job->band_panels;
    int64_t strip = turn / bands * job->region_strips + begin % job->region_strips;
    count = MIN(end - begin, job->region_strips - begin % job->region_strips);
    int64_t first = part_start(pixels, strips, strip), last = part_start(pixels, strips, strip + count);
    if (first < last)
      direct_layer_kernels(job->layer->dtype)
          ->convolve(job->layer, first, last, panel, MIN(panel + job->band_panels, job->panels));
  }
}

/* Workers that each keep to a region of the pixels find its input in their own caches, where the layer before left it,
 * but must each read all the weights. If those are the larger part, workers take different filters instead. */
static void run_every_term(const Layer *layer, int workers) {
  DirectJob job = direct_job(layer);
  int64_t weights = output_channels(layer) * window_terms(layer);
  int64_t elements = output_pixels(layer) * (input_channels(layer) + output_channels(layer));
  job.regions = 2 * weights <= 3 * elements ? workers : 1;
  if (job.regions == 1) job.band_panels = even_step(job.panels, MIN(job.band_panels, CEIL_DIV(job.panels, workers)));
  job.region_strips = CEIL_DIV(output_pixels(layer), job.regions * direct_layer_kernels(layer->dtype)->tile_rows);
  parallel_for(workers, job.regions * CEIL_DIV(job.panels, job.band_panels) * job.region_strips, convolve_strips, &job);
}

/* ---- Skipping zeros ---- */

/* A weight that is infinite or NaN rules it out, because its product with zero is NaN. */
static bool should_skip_zeros(const Layer *layer, int64_t begin, int64_t end) {
  const SkippingLayerKernels *kernels = skipping_layer_kernels(layer->dtype);
  int64_t least_filters = (int64_t)SKIPPING_PANELS * direct_layer_kernels(layer->dtype)->panel_width;
  if (!kernels->pays || layer->groups > 1 || layer->filters < least_filters) return false;
  return kernels->pays(layer, begin, end) && has_finite_weights(layer);
}

/* Items are numbered by strip of pixels, and then by set of SKIPPING_PANELS panels. The last set has the rest too. */
typedef struct {
  const Layer *layer;
  int64_t panels, sets, strips;
} SkippingJob;

static void convolve_sets(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const SkippingJob *job = context;
  int64_t pixels = output_pixels(job->layer);
  for (int64_t count; begin < end; begin += count) {
    int64_t strip = begin / job->sets, set = begin % job->sets;
    count = MIN(end - begin, job->sets - set);
    skipping_layer_kernels(job->layer->dtype)
        ->convolve(job->layer, part_start(pixels, job->strips, strip), part_start(pixels, job->strips, strip + 1),
                   set * SKIPPING_PANELS, set + count == job->sets ? job->panels : (set + count) * SKIPPING_PANELS);
  }
}

static SkippingJob skipping_job(const Layer *layer, int workers) {
  int64_t panels = count_panels(layer->dtype, 1, layer->filters), pixels = output_pixels(layer);
  SkippingJob job = {layer, panels, panels / SKIPPING_PANELS, CEIL_DIV(pixels, SKIPPING_PIXELS)};
  if (job.strips * job.sets < (int64_t)SETS_PER_WORKER * workers)
    job.strips = MIN(ROUND_UP(job.strips, workers), CEIL_DIV(pixels, SHORT_STRIP));
  return job;
}

/* ---- Either ---- */

void run_direct_layer(const Layer *layer, int workers) {
  SkippingJob job = skipping_job(layer, workers);
  if (job.strips * job.sets >= workers && should_skip_zeros(layer, 0, output_pixels(layer)))
    parallel_for(workers, job.strips * job.sets, convolve_sets, &job);
  else
    run_every_term(layer, workers);
}

void compute_direct_pixels(const Layer *layer, int64_t begin, int64_t end) {
  DirectJob job = direct_job(layer);
  if (should_skip_zeros(layer, begin, end))
    skipping_layer_kernels(layer->dtype)->convolve(layer, begin, end, 0, job.panels);
  else
    for (int64_t panel = 0; panel < job.panels; panel += job.band_panels)
      direct_layer_kernels(layer->dtype)->convolve(layer, begin, end, panel, MIN(panel + job.band_panels, job.panels));
}
