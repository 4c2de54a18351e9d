/* Chooses a layer's method, and packs and prepares what that needs. */
#include "kernels/conv/layer.h"

#include <string.h>

#include "base/parallel.h"
#include "kernels/conv/layer_methods.h"
#include "kernels/gemm.h"

enum {
  MAX_TERMS = 1 << 14,     /* in one running sum, which bounds its rounding error */
  MAX_PADDING_GROWTH = 16, /* of an image, when it is copied with its padding */
};
static const double NANOSECONDS_PER_ELEMENT = 0.25;

static int64_t taps_of(const Layer *layer) { return layer->y.kernel * layer->x.kernel; }

static bool no_window_is_empty(const ConvolutionAxis *axis) {
  return axis->pad < axis->kernel && (axis->output - 1) * axis->stride - axis->pad < axis->input;
}

bool windows_suit(const Layer *layer) {
  const ConvolutionAxis *x = &layer->x;
  int64_t columns = (WINDOW_PIXELS - 1) * x->stride + window_reach(x);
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
  Convolution conv = {layer->dtype,    layer->batch,   layer->groups,
                      layer->channels, layer->filters, {UNUSED_CONVOLUTION_AXIS, layer->y, layer->x}};
  layer->method = winograd_suits(&conv) ? LAYER_WINOGRAD : LAYER_DIRECT;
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

bool has_finite_weights(const Layer *layer) {
  WeightLayout layout = weight_layout(layer);
  const char *is_finite = (const char *)layer->packed_weight + bytes_before_flags(&layout);
  return !memchr(is_finite, false, (size_t)count_panels(layout.dtype, layout.groups, layout.filters));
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

void compute_rows(const Layer *layer, int64_t begin, int64_t end) {
  const ChannelLayerKernels *kernels = channel_layer_kernels(layer->dtype);
  if (layer->method == LAYER_DIRECT)
    compute_direct_pixels(layer, begin * layer->x.output, end * layer->x.output);
  else if (layer->method == LAYER_FINISH_ONLY)
    kernels->finish_pixels(layer, begin * layer->x.output, end * layer->x.output);
  else
    for (int64_t row = begin; row < end; row++)
      (slides(layer) ? window_layer_kernels(layer->dtype)->slide_row : kernels->copy_row)(layer, row);
}

static void rows_task(void *layer, int64_t begin, int64_t end, int worker UNUSED) { compute_rows(layer, begin, end); }

void run_layer(Scope *s, const Layer *layer) {
  int workers = parallel_workers(layer_nanoseconds(layer));
  if (layer->method == LAYER_DIRECT)
    run_direct_layer(layer, workers);
  else if (layer->method == LAYER_WINOGRAD)
    run_winograd_layer(s, layer, workers);
  else
    parallel_for(workers, layer->batch * layer->y.output, rows_task, (void *)layer);
}
