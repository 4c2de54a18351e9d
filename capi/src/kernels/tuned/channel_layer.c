/* The layers in which channels do not mix: depthwise convolution, pooling and normalisation. */
#include <math.h>

#include "kernels/pool.h"
#include "kernels/tuned/finish.h"
#include "kernels/tuned/gemm_tile.h"

static void prepare_finish(const Finish *finish, const ChannelParameters *p, int64_t channels) {
  real *offset = finish->offset, *scale = finish->scale, *shift = finish->shift, *slope = finish->slope;
  const real *gamma = p->gamma, *mean = p->mean, *variance = p->variance;
  size_t bytes = (size_t)channels * sizeof(real);
  for (int64_t c = 0; c < channels + FINISH_SLACK; c++) offset[c] = shift[c] = 0;
  for (int64_t c = 0; c < channels + FINISH_SLACK; c++) scale[c] = 1, slope[c] = (real)p->slope;
  if (p->bias) memcpy(offset, p->bias, bytes);
  if (p->slopes) memcpy(slope, p->slopes, bytes);
  if (!gamma) return;
  memcpy(shift, p->beta, bytes);
  for (int64_t c = 0; c < channels; c++) offset[c] -= mean[c];
  for (int64_t c = 0; c < channels; c++) scale[c] = (real)(gamma[c] / sqrt(variance[c] + p->eps));
}

static void finish_pixels(const Layer *layer, int64_t begin, int64_t end) {
  Finisher finisher = finisher_of(layer);
  int64_t channels = layer->groups;
  for (int64_t pixel = begin; pixel < end; pixel += WINDOW_PIXELS) {
    const real *from[WINDOW_PIXELS];
    for (int i = 0; i < WINDOW_PIXELS; i++) from[i] = (const real *)layer->input + MIN(pixel + i, end - 1) * channels;
    EACH_VECTOR(channels, {
      vreal v[WINDOW_PIXELS];
      for (int i = 0; i < WINDOW_PIXELS; i++) v[i] = vload_some(from[i] + at, lanes);
      finish_some(&finisher, v, WINDOW_PIXELS, end - pixel, pixel, at, lanes);
    });
  }
}

/* The windows of WINDOW_PIXELS neighbouring outputs. Sizes are constants where the kernel is specialised for them. */
typedef struct {
  int64_t height, width, stride, dilation; /* the last two along a row */
} Window;

ALWAYS_INLINE int64_t columns_under(Window w) {
  return (WINDOW_PIXELS - 1) * w.stride + (w.width - 1) * w.dilation + 1;
}

ALWAYS_INLINE void summarize(LayerMethod method, Window w, vreal *v, const real *const *inputs, const real *weights,
                             int64_t channels, int64_t at, int64_t lanes) {
  int64_t panel = at & -(int64_t)TILE_COLUMNS, panel_width = MIN(TILE_COLUMNS, ROUND_UP(channels, LANES) - panel);
  int64_t tap = panel * w.height * w.width + at - panel;
  UNROLLED
  for (int i = 0; i < WINDOW_PIXELS; i++) v[i] = vsplat(method == LAYER_MAX_POOL ? -INFINITY : 0);
#pragma GCC unroll 1 /* or the loads of all rows come first, and spill */
  for (int64_t y = 0; y < w.height; y++, inputs += columns_under(w))
    for (int64_t x = 0; x < w.width; x++, tap += panel_width) {
      vreal weight = method == LAYER_DEPTHWISE ? vload(weights + tap) : v[0];
      UNROLLED
      for (int i = 0; i < WINDOW_PIXELS; i++) {
        vreal input = vload_some(inputs[i * w.stride + x * w.dilation] + at, lanes);
        v[i] = method == LAYER_DEPTHWISE  ? v[i] + input * weight
               : method == LAYER_MAX_POOL ? vlarger(v[i], input)
                                          : v[i] + input;
      }
    }
}

static int64_t counted_positions(const Layer *layer, const ConvolutionAxis *axis, int64_t o) {
  Span span = window_span(axis, o, layer->method == LAYER_AVERAGE_POOL ? axis->pad : 0);
  return layer->method == LAYER_SUM_POOL ? 1 : MAX(span.end - span.begin, 1);
}

ALWAYS_INLINE void slide_row(LayerMethod method, Window w, const Layer *layer, int64_t row, const real *outside) {
  const ConvolutionAxis down = layer->y, across = layer->x;
  Finisher finisher = finisher_of(layer);
  int64_t channels = layer->groups, output_y = row % down.output, columns = columns_under(w);
  const real *image = (const real *)layer->input + row / down.output * down.input * across.input * channels;
  const real *weights = layer->packed_weight;
  for (int64_t first = 0; first < across.output; first += WINDOW_PIXELS) {
    const real *inputs[MAX_WINDOW_INPUTS];
    int64_t left = first * across.stride - across.pad;
    for (int64_t i = 0, y = output_y * down.stride - down.pad; i < w.height; i++, y += down.dilation) {
      const real **line = inputs + i * columns;
      if (y >= 0 && y < down.input && left >= 0 && left + columns <= across.input)
        for (int64_t j = 0; j < columns; j++) line[j] = image + (y * across.input + left + j) * channels;
      else
        for (int64_t j = 0, x = left; j < columns; j++, x++)
          line[j] = y < 0 || y >= down.input || x < 0 || x >= across.input ? outside
                                                                           : image + (y * across.input + x) * channels;
    }
    real shares[WINDOW_PIXELS];
    for (int i = 0; method == LAYER_SUM_POOL && i < WINDOW_PIXELS; i++)
      shares[i] = 1 / (real)(counted_positions(layer, &down, output_y) * counted_positions(layer, &across, first + i));
    EACH_VECTOR(channels, {
      vreal v[WINDOW_PIXELS];
      summarize(method, w, v, inputs, weights, channels, at, lanes);
      for (int i = 0; method == LAYER_SUM_POOL && i < WINDOW_PIXELS; i++) v[i] *= shares[i];
      finish_some(&finisher, v, WINDOW_PIXELS, across.output - first, row * across.output + first, at, lanes);
    });
  }
}

static bool is_square(Window w, int side, int stride) {
  return w.height == side && w.width == side && w.stride == stride && w.dilation == 1;
}

/* The commonest windows get loops of their own, in which neighbouring outputs share their loads. */
static void slide(const Layer *layer, int64_t begin, int64_t end, const void *outside) {
  Window w = {layer->y.kernel, layer->x.kernel, layer->x.stride, layer->x.dilation};
  for (int64_t row = begin; row < end; row++)
    if (layer->method == LAYER_DEPTHWISE && is_square(w, 3, 1))
      slide_row(LAYER_DEPTHWISE, (Window){3, 3, 1, 1}, layer, row, outside);
    else if (layer->method == LAYER_DEPTHWISE && is_square(w, 3, 2))
      slide_row(LAYER_DEPTHWISE, (Window){3, 3, 2, 1}, layer, row, outside);
    else if (layer->method == LAYER_DEPTHWISE)
      slide_row(LAYER_DEPTHWISE, w, layer, row, outside);
    else if (layer->method == LAYER_MAX_POOL && is_square(w, 2, 2))
      slide_row(LAYER_MAX_POOL, (Window){2, 2, 2, 1}, layer, row, outside);
    else if (layer->method == LAYER_MAX_POOL)
      slide_row(LAYER_MAX_POOL, w, layer, row, outside);
    else
      slide_row(LAYER_SUM_POOL, w, layer, row, outside);
}

const ChannelLayerKernels KERNELS(channel_layer) = {prepare_finish, slide, finish_pixels};
