/* Chooses a layer's method, and shares its work among threads. */
#include "kernels/conv/layer.h"

#include <string.h>

#include "base/parallel.h"
#include "kernels/conv/winograd.h"
#include "kernels/gemm.h"

enum {
  MAX_TERMS = 1 << 14,     /* in one running sum, which bounds its rounding error */
  MAX_PADDING_GROWTH = 16, /* of an image, when it is copied with its padding */
  BAND_BYTES = 64 << 10,   /* of weights. The next band is fetched while one is used, but the first is waited for. */
  SETS_PER_WORKER = 4, /* with fewer, workers take equal numbers of strips, or one would finish long before another */
  MIN_WINOGRAD_CHANNELS = 16,
  MIN_WINOGRAD_TILES = 4,
  MIN_BLOCK_TILES = 20, /* that a worker takes alone: weights are transformed once for each block */
  MAX_BLOCK_TILES = 60,
  POINTS_IN_ROW = 6,
};
static const double NANOSECONDS_PER_ELEMENT = 0.25;

static int64_t taps_of(const Layer *layer) { return layer->y.kernel * layer->x.kernel; }
static int64_t padded_size(const ConvolutionAxis *axis) { return axis->input + 2 * axis->pad; }

static int64_t winograd_tiles(const Layer *layer) {
  return layer->batch * CEIL_DIV(layer->y.output, WINOGRAD_TILE) * CEIL_DIV(layer->x.output, WINOGRAD_TILE);
}

static bool is_winograd_axis(const ConvolutionAxis *axis) {
  return axis->kernel == WINOGRAD_KERNEL && axis->stride == 1 && axis->dilation == 1;
}

static bool no_window_is_empty(const ConvolutionAxis *axis) {
  return axis->pad < axis->kernel && (axis->output - 1) * axis->stride - axis->pad < axis->input;
}

bool windows_suit(const Layer *layer) {
  const ConvolutionAxis *x = &layer->x;
  int64_t columns = (WINDOW_PIXELS - 1) * x->stride + (x->kernel - 1) * x->dilation + 1;
  return columns <= MAX_WINDOW_INPUTS / layer->y.kernel &&
         (layer->method == LAYER_DEPTHWISE || (no_window_is_empty(&layer->y) && no_window_is_empty(x)));
}

bool choose_convolution_method(Layer *layer, bool saves_conversion) {
  if (layer->groups > 1 && layer->channels == 1 && layer->filters == 1) {
    layer->method = LAYER_DEPTHWISE;
    return (layer->groups >= MIN_LAYER_FILTERS || saves_conversion) && windows_suit(layer);
  }
  /* For one pixel, the matrix kernel reads the weight where it lies as quickly as this would read a copy. */
  if (output_pixels(layer) == 1 && taps_of(layer) == 1 && layer->groups == 1) return false;
  int64_t tiles = winograd_tiles(layer);
  bool tiles_are_half_full = tiles * WINOGRAD_TILE * WINOGRAD_TILE <= 2 * output_pixels(layer);
  bool suits_winograd = layer->groups == 1 && is_winograd_axis(&layer->y) && is_winograd_axis(&layer->x) &&
                        MIN(layer->channels, layer->filters) >= MIN_WINOGRAD_CHANNELS && tiles >= MIN_WINOGRAD_TILES &&
                        tiles_are_half_full;
  layer->method = suits_winograd ? LAYER_WINOGRAD : LAYER_DIRECT;
  double growth =
      (double)padded_size(&layer->y) / (double)layer->y.input * (double)padded_size(&layer->x) / (double)layer->x.input;
  bool has_filters = layer->filters >= MIN_LAYER_FILTERS || (saves_conversion && layer->groups == 1);
  return has_filters && window_terms(layer) <= MAX_TERMS && growth <= MAX_PADDING_GROWTH;
}

/* Winograd's method wants each channel's taps together, as they already are. A depthwise layer's filters
 * are packed as one group. */
WeightLayout weight_layout(const Layer *layer) {
  if (layer->method == LAYER_DEPTHWISE) return (WeightLayout){layer->dtype, 1, layer->groups, taps_of(layer), 1};
  if (layer->method == LAYER_WINOGRAD) return (WeightLayout){layer->dtype, 1, layer->filters, window_terms(layer), 1};
  return (WeightLayout){layer->dtype, layer->groups, layer->filters, layer->channels, taps_of(layer)};
}

static int64_t count_panels(DType dtype, int64_t groups, int64_t filters) {
  return groups * CEIL_DIV(filters, direct_layer_kernels(dtype)->panel_width);
}

static size_t bytes_before_flags(const WeightLayout *layout) {
  int64_t filters = ROUND_UP(layout->filters, direct_layer_kernels(layout->dtype)->lanes);
  return (size_t)(layout->groups * filters * layout->channels * layout->taps) * dtype_bytes(layout->dtype);
}

size_t packed_weight_bytes(const WeightLayout *layout) {
  return bytes_before_flags(layout) +
         (size_t)count_panels(layout->dtype, layout->groups, layout->filters) * sizeof(bool);
}

typedef struct {
  const WeightLayout *layout;
  void *to;
  const void *from;
} PackJob;

static void pack_panels(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const PackJob *job = context;
  bool *is_finite = (bool *)((char *)job->to + bytes_before_flags(job->layout));
  for (int64_t panel = begin; panel < end; panel++)
    is_finite[panel] = direct_layer_kernels(job->layout->dtype)->pack_panel(job->layout, panel, job->to, job->from);
}

void pack_weight(const void *layout, void *to, const void *from) {
  PackJob job = {layout, to, from};
  DType dtype = job.layout->dtype;
  int64_t panels = count_panels(dtype, job.layout->groups, job.layout->filters);
  double elements = (double)packed_weight_bytes(layout) / (double)dtype_bytes(dtype);
  parallel_for(parallel_workers(elements * NANOSECONDS_PER_ELEMENT), panels, pack_panels, &job);
}

void prepare_layer(Scope *s, Layer *layer, const ChannelParameters *parameters) {
  if (layer->method == LAYER_COPY) return;
  void **vectors[] = {&layer->finish.offset, &layer->finish.scale, &layer->finish.shift, &layer->finish.slope,
                      &layer->outside};
  int64_t length = MAX(input_channels(layer), output_channels(layer)) + FINISH_SLACK;
  size_t bytes = ROUND_UP((size_t)length * dtype_bytes(layer->dtype), CACHE_LINE_BYTES);
  char *memory = scope_alloc(s, COUNT_OF(vectors), bytes);
  if (s->failed) return;
  for (int i = 0; i < COUNT_OF(vectors); i++) *vectors[i] = memory + (size_t)i * bytes;
  channel_layer_kernels(layer->dtype)->prepare(layer, parameters);
}

double layer_nanoseconds(const Layer *layer) {
  double results = (double)(output_pixels(layer) * output_channels(layer));
  if (layer->method == LAYER_DIRECT || layer->method == LAYER_WINOGRAD)
    return gemm_nanoseconds(layer->dtype, results * (double)window_terms(layer));
  return (results + (double)(layer->batch * layer->y.input * layer->x.input * layer->groups)) * NANOSECONDS_PER_ELEMENT;
}

/* ---- The direct method ---- */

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

/* Items are numbered by region of the pixels, then by band of panels, and then by strip within the region. Strips are
 * nearly equal, since a last one of a pixel or two would take as long as one of four. */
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
static void run_direct(const Layer *layer, int workers) {
  DirectJob job = direct_job(layer);
  int64_t weights = output_channels(layer) * window_terms(layer);
  int64_t elements = output_pixels(layer) * (input_channels(layer) + output_channels(layer));
  job.regions = 2 * weights <= 3 * elements ? workers : 1;
  if (job.regions == 1) job.band_panels = even_step(job.panels, MIN(job.band_panels, CEIL_DIV(job.panels, workers)));
  job.region_strips = CEIL_DIV(output_pixels(layer), job.regions * direct_layer_kernels(layer->dtype)->tile_rows);
  parallel_for(workers, job.regions * CEIL_DIV(job.panels, job.band_panels) * job.region_strips, convolve_strips, &job);
}

/* ---- The direct method, skipping zeros ---- */

/* A weight that is infinite or NaN rules it out, because its product with zero is NaN. */
static bool should_skip_zeros(const Layer *layer, int64_t begin, int64_t end) {
  const SkippingLayerKernels *kernels = skipping_layer_kernels(layer->dtype);
  int64_t least_filters = (int64_t)SKIPPING_PANELS * direct_layer_kernels(layer->dtype)->panel_width;
  if (!kernels->pays || layer->groups > 1 || layer->filters < least_filters) return false;
  WeightLayout layout = weight_layout(layer);
  const char *is_finite = (const char *)layer->packed_weight + bytes_before_flags(&layout);
  return kernels->pays(layer, begin, end) &&
         !memchr(is_finite, false, (size_t)count_panels(layer->dtype, 1, layer->filters));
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

static void run_skipping(const Layer *layer, int workers) {
  int64_t panels = count_panels(layer->dtype, 1, layer->filters);
  SkippingJob job = {layer, panels, panels / SKIPPING_PANELS, CEIL_DIV(output_pixels(layer), SKIPPING_PIXELS)};
  if (job.strips * job.sets < (int64_t)SETS_PER_WORKER * workers) job.strips = ROUND_UP(job.strips, workers);
  parallel_for(workers, job.strips * job.sets, convolve_sets, &job);
}

/* ---- Winograd's method ---- */

typedef struct {
  TileBlock block;
  int64_t block_tiles;
  int workers_in_block;
  char *points, *scratch; /* for each block that is worked on at once, and for each worker */
  size_t points_bytes, scratch_bytes;
} WinogradJob;

static void transform_tiles(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const WinogradJob *job = context;
  winograd_layer_kernels(job->block.layer->dtype)->transform_inputs(&job->block, begin, end);
}

static void convolve_panels(void *context, int64_t begin, int64_t end, int worker) {
  const WinogradJob *job = context;
  for (int64_t panel = begin; panel < end; panel++)
    winograd_layer_kernels(job->block.layer->dtype)
        ->convolve_panel(&job->block, panel, job->scratch + (size_t)worker * job->scratch_bytes);
}

static void convolve_blocks(void *context, int64_t begin, int64_t end, int worker) {
  WinogradJob job = *(const WinogradJob *)context;
  const Layer *layer = job.block.layer;
  int64_t panels = count_panels(layer->dtype, 1, layer->filters);
  job.block.points = job.points + (size_t)worker * job.points_bytes;
  job.scratch += (size_t)worker * job.scratch_bytes;
  for (int64_t block = begin; block < end; block++) {
    job.block.first = block * job.block_tiles;
    job.block.count = MIN(job.block_tiles, winograd_tiles(layer) - job.block.first);
    parallel_for(job.workers_in_block, job.block.count, transform_tiles, &job);
    parallel_for(job.workers_in_block, panels, convolve_panels, &job);
  }
}

/* Workers take whole blocks if there are enough to go round, and otherwise share each. */
static void run_winograd(Scope *s, const Layer *layer, int workers) {
  size_t bytes = dtype_bytes(layer->dtype);
  int64_t width = direct_layer_kernels(layer->dtype)->panel_width;
  int64_t blocks = CEIL_DIV(winograd_tiles(layer), MAX_BLOCK_TILES);
  bool shares_blocks = winograd_tiles(layer) < ROUND_UP(blocks, workers) * MIN_BLOCK_TILES;
  if (!shares_blocks) blocks = ROUND_UP(blocks, workers);
  int64_t tiles = CEIL_DIV(winograd_tiles(layer), blocks);
  blocks = CEIL_DIV(winograd_tiles(layer), tiles);
  int64_t depth = MIN(LAYER_WINOGRAD_DEPTH, ROUND_UP(layer->channels, direct_layer_kernels(layer->dtype)->lanes));
  WinogradJob job = {{.layer = layer, .depth = depth}, tiles, .workers_in_block = shares_blocks ? workers : 1};
  job.points_bytes =
      bytes * (size_t)(CEIL_DIV(layer->channels, depth) * WINOGRAD_POINTS * (tiles * depth + LAYER_WINOGRAD_PADDING));
  job.scratch_bytes = bytes * (size_t)(POINTS_IN_ROW * (LAYER_WINOGRAD_DEPTH * width + LAYER_WINOGRAD_PADDING) +
                                       WINOGRAD_POINTS * (tiles * width + LAYER_WINOGRAD_PADDING));
  job.points = scope_alloc(s, shares_blocks ? 1 : (size_t)workers, job.points_bytes);
  job.scratch = scope_alloc(s, (size_t)workers, job.scratch_bytes);
  if (s->failed) return;
  if (shares_blocks)
    convolve_blocks(&job, 0, blocks, 0);
  else
    parallel_for(workers, blocks, convolve_blocks, &job);
}

/* ---- Any method ---- */

static void convolve_pixels(const Layer *layer, int64_t begin, int64_t end) {
  DirectJob job = direct_job(layer);
  if (should_skip_zeros(layer, begin, end))
    skipping_layer_kernels(layer->dtype)->convolve(layer, begin, end, 0, job.panels);
  else
    for (int64_t panel = 0; panel < job.panels; panel += job.band_panels)
      direct_layer_kernels(layer->dtype)->convolve(layer, begin, end, panel, MIN(panel + job.band_panels, job.panels));
}

void compute_rows(const Layer *layer, int64_t begin, int64_t end) {
  const ChannelLayerKernels *kernels = channel_layer_kernels(layer->dtype);
  if (layer->method == LAYER_DIRECT)
    convolve_pixels(layer, begin * layer->x.output, end * layer->x.output);
  else if (layer->method == LAYER_FINISH_ONLY)
    kernels->finish_pixels(layer, begin * layer->x.output, end * layer->x.output);
  else
    for (int64_t row = begin; row < end; row++)
      (slides(layer) ? window_layer_kernels(layer->dtype)->slide_row : kernels->copy_row)(layer, row);
}

static void rows_task(void *layer, int64_t begin, int64_t end, int worker UNUSED) { compute_rows(layer, begin, end); }

void run_layer(Scope *s, const Layer *layer) {
  int workers = parallel_workers(layer_nanoseconds(layer));
  if (layer->method == LAYER_DIRECT && should_skip_zeros(layer, 0, output_pixels(layer)))
    run_skipping(layer, workers);
  else if (layer->method == LAYER_DIRECT)
    run_direct(layer, workers);
  else if (layer->method == LAYER_WINOGRAD)
    run_winograd(s, layer, workers);
  else
    parallel_for(workers, layer->batch * layer->y.output, rows_task, (void *)layer);
}
