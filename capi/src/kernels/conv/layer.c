/* Chooses a layer's method, and shares its work among threads. */
#include "kernels/conv/layer.h"

#include <math.h>
#include <string.h>

#include "base/parallel.h"
#include "kernels/conv/winograd.h"
#include "kernels/convert.h"
#include "kernels/gemm.h"

enum {
  MIN_FILTERS = 8,         /* fewer would leave most lanes idle */
  MAX_TERMS = 1 << 14,     /* in one running sum, which bounds its rounding error */
  MAX_PADDING_GROWTH = 16, /* of an image, when it is copied with its padding */
  BAND_BYTES = 128 << 10,  /* of weights: those in use and the next share the second-level cache */
  MIN_WINOGRAD_CHANNELS = 16,
  MIN_WINOGRAD_TILES = 4,
  MAX_BLOCK_TILES = 60,
  POINTS_IN_ROW = 6,
};
static const double NANOSECONDS_PER_ELEMENT = 0.25;

static int64_t output_pixels(const Layer *layer) { return layer->batch * layer->y.output * layer->x.output; }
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
    return (layer->groups >= MIN_FILTERS || saves_conversion) && windows_suit(layer);
  }
  int64_t tiles = winograd_tiles(layer);
  bool tiles_are_half_full = tiles * WINOGRAD_TILE * WINOGRAD_TILE <= 2 * output_pixels(layer);
  bool suits_winograd = layer->groups == 1 && is_winograd_axis(&layer->y) && is_winograd_axis(&layer->x) &&
                        MIN(layer->channels, layer->filters) >= MIN_WINOGRAD_CHANNELS && tiles >= MIN_WINOGRAD_TILES &&
                        tiles_are_half_full;
  layer->method = suits_winograd ? LAYER_WINOGRAD : LAYER_DIRECT;
  double growth =
      (double)padded_size(&layer->y) / (double)layer->y.input * (double)padded_size(&layer->x) / (double)layer->x.input;
  bool has_filters = layer->filters >= MIN_FILTERS || (saves_conversion && layer->groups == 1);
  return has_filters && layer->channels * taps_of(layer) <= MAX_TERMS && growth <= MAX_PADDING_GROWTH;
}

/* Winograd's method wants each channel's taps together, as they already are. A depthwise layer's filters
 * are packed as one group. */
WeightLayout weight_layout(const Layer *layer) {
  if (layer->method == LAYER_DEPTHWISE) return (WeightLayout){layer->dtype, 1, layer->groups, taps_of(layer), 1};
  if (layer->method == LAYER_WINOGRAD)
    return (WeightLayout){layer->dtype, 1, layer->filters, layer->channels * taps_of(layer), 1};
  return (WeightLayout){layer->dtype, layer->groups, layer->filters, layer->channels, taps_of(layer)};
}

size_t packed_weight_bytes(const WeightLayout *layout) {
  int64_t filters = ROUND_UP(layout->filters, direct_layer_kernels(layout->dtype)->lanes);
  return (size_t)(layout->groups * filters * layout->channels * layout->taps) * dtype_bytes(layout->dtype);
}

typedef struct {
  const WeightLayout *layout;
  void *to;
  const void *from;
} PackJob;

static void pack_panels(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const PackJob *job = context;
  for (int64_t panel = begin; panel < end; panel++)
    direct_layer_kernels(job->layout->dtype)->pack_panel(job->layout, panel, job->to, job->from);
}

void pack_weight(const void *layout, void *to, const void *from) {
  PackJob job = {layout, to, from};
  DType dtype = job.layout->dtype;
  int64_t panels = job.layout->groups * CEIL_DIV(job.layout->filters, direct_layer_kernels(dtype)->panel_width);
  double elements = (double)packed_weight_bytes(layout) / (double)dtype_bytes(dtype);
  parallel_for(parallel_workers(elements * NANOSECONDS_PER_ELEMENT), panels, pack_panels, &job);
}

static int convolution_workers(const Layer *layer) {
  double terms = (double)(layer->channels * taps_of(layer));
  return parallel_workers(
      gemm_nanoseconds(layer->dtype, (double)(output_pixels(layer) * layer->groups * layer->filters) * terms));
}

/* ---- The direct method ---- */

typedef struct {
  const Layer *layer;
  char *padded;
  int64_t strips, panels, band_panels;
} DirectJob;

static void pad_rows(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const DirectJob *job = context;
  const Layer *layer = job->layer;
  size_t pixel = (size_t)(layer->groups * layer->channels) * dtype_bytes(layer->dtype);
  size_t margin = (size_t)layer->x.pad * pixel, inside = (size_t)layer->x.input * pixel;
  for (int64_t row = begin; row < end; row++) {
    char *to = job->padded + (size_t)row * (inside + 2 * margin);
    int64_t image = row / padded_size(&layer->y), y = row % padded_size(&layer->y) - layer->y.pad;
    memset(to, 0, margin);
    if (y < 0 || y >= layer->y.input)
      memset(to + margin, 0, inside);
    else
      memcpy(to + margin, (const char *)layer->input + (size_t)(image * layer->y.input + y) * inside, inside);
    memset(to + margin + inside, 0, margin);
  }
}

static void pad_input(Scope *s, Layer *layer, int workers) {
  int64_t rows = layer->batch * padded_size(&layer->y), width = padded_size(&layer->x);
  DirectJob job = {layer, .padded = scope_alloc(s, (size_t)(rows * width * layer->groups * layer->channels),
                                                dtype_bytes(layer->dtype))};
  if (job.padded) parallel_for(workers, rows, pad_rows, &job);
  layer->input = job.padded;
  layer->y.input = padded_size(&layer->y), layer->x.input = width;
  layer->y.pad = layer->x.pad = 0;
}

/* Items are numbered by band of panels, and then by strip of pixels. */
static void convolve_strips(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const DirectJob *job = context;
  const DirectLayerKernels *kernels = direct_layer_kernels(job->layer->dtype);
  for (int64_t count; begin < end; begin += count) {
    int64_t panel = begin / job->strips * job->band_panels, strip = begin % job->strips;
    count = MIN(end - begin, job->strips - strip);
    kernels->convolve(job->layer, strip * kernels->tile_rows,
                      MIN((strip + count) * kernels->tile_rows, output_pixels(job->layer)), panel,
                      MIN(panel + job->band_panels, job->panels));
  }
}

static void run_direct(Scope *s, Layer *layer) {
  const DirectLayerKernels *kernels = direct_layer_kernels(layer->dtype);
  int workers = convolution_workers(layer);
  if (layer->y.pad > 0 || layer->x.pad > 0) pad_input(s, layer, workers);
  int64_t panel_bytes = kernels->panel_width * layer->channels * taps_of(layer) * (int64_t)dtype_bytes(layer->dtype);
  DirectJob job = {layer, .strips = CEIL_DIV(output_pixels(layer), kernels->tile_rows),
                   .panels = layer->groups * CEIL_DIV(layer->filters, kernels->panel_width)};
  job.band_panels = even_step(job.panels, MAX(BAND_BYTES / panel_bytes, 1));
  if (!s->failed) parallel_for(workers, CEIL_DIV(job.panels, job.band_panels) * job.strips, convolve_strips, &job);
}

/* ---- Winograd's method ---- */

typedef struct {
  TileBlock block;
  int64_t block_tiles;
  int workers_in_block;
  const void *zeros;
  char *points, *scratch; /* for each block that is worked on at once, and for each worker */
  size_t points_bytes, scratch_bytes;
} WinogradJob;

static void transform_tiles(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const WinogradJob *job = context;
  winograd_layer_kernels(job->block.layer->dtype)->transform_inputs(&job->block, begin, end, job->zeros);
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
  int64_t panels = CEIL_DIV(layer->filters, direct_layer_kernels(layer->dtype)->panel_width);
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
static void run_winograd(Scope *s, const Layer *layer) {
  size_t bytes = dtype_bytes(layer->dtype);
  int64_t width = direct_layer_kernels(layer->dtype)->panel_width;
  int64_t tiles = even_step(winograd_tiles(layer), MAX_BLOCK_TILES), blocks = CEIL_DIV(winograd_tiles(layer), tiles);
  int workers = convolution_workers(layer);
  bool shares_blocks = blocks < 2 * (int64_t)workers;
  WinogradJob job = {{.layer = layer},
                     tiles,
                     shares_blocks ? workers : 1,
                     .zeros = scope_alloc_zeroed(s, (size_t)layer->channels, bytes)};
  job.points_bytes = bytes * (size_t)(CEIL_DIV(layer->channels, LAYER_WINOGRAD_DEPTH) * WINOGRAD_POINTS *
                                      (tiles * LAYER_WINOGRAD_DEPTH + LAYER_WINOGRAD_PADDING));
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

/* ---- Layers in which channels do not mix ---- */

typedef struct {
  const Layer *layer;
  void *outside;
} ChannelJob;

static void compute_rows(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const ChannelJob *job = context;
  const Layer *layer = job->layer;
  if (layer->method == LAYER_FINISH_ONLY)
    channel_layer_kernels(layer->dtype)->finish_pixels(layer, begin * layer->x.output, end * layer->x.output);
  else
    channel_layer_kernels(layer->dtype)->slide(layer, begin, end, job->outside);
}

static void run_by_channel(Scope *s, const Layer *layer) {
  ChannelJob job = {layer, scope_alloc_zeroed(s, (size_t)layer->groups, dtype_bytes(layer->dtype))};
  if (!job.outside) return;
  for (int64_t channel = 0; layer->method == LAYER_MAX_POOL && channel < layer->groups; channel++)
    write_element(job.outside, layer->dtype, channel, -INFINITY);
  double elements = (double)((layer->batch * layer->y.input * layer->x.input + output_pixels(layer)) * layer->groups);
  parallel_for(parallel_workers(elements * NANOSECONDS_PER_ELEMENT), layer->batch * layer->y.output, compute_rows,
               &job);
}

void run_layer(Scope *s, Layer layer, const ChannelParameters *parameters) {
  int64_t channels = layer.groups * layer.filters;
  void **vectors[] = {&layer.finish.offset, &layer.finish.scale, &layer.finish.shift, &layer.finish.slope};
  size_t bytes = ROUND_UP((size_t)(channels + FINISH_SLACK) * dtype_bytes(layer.dtype), CACHE_LINE_BYTES);
  char *memory = scope_alloc(s, COUNT_OF(vectors), bytes);
  if (s->failed) return;
  for (int i = 0; i < COUNT_OF(vectors); i++) *vectors[i] = memory + (size_t)i * bytes;
  channel_layer_kernels(layer.dtype)->prepare_finish(&layer.finish, parameters, channels);
  if (layer.method == LAYER_DIRECT)
    run_direct(s, &layer);
  else if (layer.method == LAYER_WINOGRAD)
    run_winograd(s, &layer);
  else
    run_by_channel(s, &layer);
}
