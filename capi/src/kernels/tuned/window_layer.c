/* The layers that slide a window over each channel by itself: depthwise convolution and pooling. */
#include "kernels/pool.h"
#include "kernels/tuned/finish.h"
#include "kernels/tuned/gemm_tile.h"

enum { PAIR = 2 }; /* vectors at a time: their sums hide each other's latency, and AVX2 then uses whole cache lines */

/* Sizes are constants where a kernel is specialised for them. */
typedef struct {
  int64_t height, width, stride, dilation; /* the last two along a row */
} Window;

ALWAYS_INLINE int64_t columns_under(Window w) {
  return (WINDOW_PIXELS - 1) * w.stride + (w.width - 1) * w.dilation + 1;
}

/* `groups` times WINDOW_PIXELS neighbouring outputs. Only a lone group may touch padding, or have fewer `pixels`. */
typedef struct {
  Window window;
  int64_t pixel, pixels, groups, group_stride, channels;
  const real *weights;
  real shares[WINDOW_PIXELS]; /* what an average's sums are multiplied by */
  Finisher finisher;
  const real *inputs[MAX_WINDOW_INPUTS]; /* the pixels under the first group, row by row */
} Stretch;

/* Adds one row of the windows to the sums of a patch, whose first vector is `at` elements into each input. */
ALWAYS_INLINE void add_row(LayerMethod method, Window w, vreal *sums, Patch patch, const real *const *inputs,
                           int64_t at, int64_t lanes, const real *taps, int64_t tap_stride) {
  for (int64_t x = 0; x < w.width; x++) {
    UNROLLED
    for (int i = 0; i < patch.pixels; i++) {
      UNROLLED
      for (int k = 0; k < patch.vectors; k++) {
        vreal input = vload_some(inputs[i * w.stride + x * w.dilation] + at + k * patch.gap, lanes);
        vreal *sum = &sums[i * patch.vectors + k];
        *sum = method == LAYER_DEPTHWISE  ? *sum + input * vload(taps + x * tap_stride + k * LANES)
               : method == LAYER_MAX_POOL ? vlarger(*sum, input)
                                          : *sum + input;
      }
    }
  }
}

/* The same for a row of three weights and a pair of vectors. It holds the weights in registers, and loads each input
 * once. */
ALWAYS_INLINE void add_row_of_three(vreal *sums, const real *const *inputs, int64_t at, int64_t stride,
                                    const real *taps, int64_t tap_stride) {
  enum { WIDTH = 3 };
  vreal weights[WIDTH * PAIR];
  UNROLLED
  for (int i = 0; i < WIDTH * PAIR; i++) weights[i] = vload(taps + i / PAIR * tap_stride + i % PAIR * LANES);
  UNROLLED
  for (int64_t column = 0; column < (WINDOW_PIXELS - 1) * stride + WIDTH; column++) {
    const real *from = inputs[column] + at;
    UNROLLED
    for (int k = 0; k < PAIR; k++) {
      vreal input = vload(from + k * LANES);
      UNROLLED
      for (int i = 0; i < WINDOW_PIXELS; i++) {
        int64_t x = column - i * stride;
        if (x >= 0 && x < WIDTH) ADD_PRODUCT(sums[i * PAIR + k], input, weights[x * PAIR + k]);
      }
    }
  }
}

/* One group's results for a pair of whole vectors from `channel` on, or for up to one. */
ALWAYS_INLINE void compute_vectors(LayerMethod method, Window w, bool is_three_wide, const Stretch *stretch,
                                   int64_t group, int64_t channel, int vectors) {
  int64_t channels = stretch->channels;
  Patch patch = {WINDOW_PIXELS, vectors, stretch->pixel + group * WINDOW_PIXELS, channel, LANES};
  if (method != LAYER_DEPTHWISE) {
    /* Part of a vector is slow to load and store, so pooling moves the last back to repeat some channels. */
    int64_t last = MAX(channels - LANES, 0);
    patch.channel = MIN(channel, last);
    patch.gap = MIN(LANES, last - patch.channel);
  }
  int64_t lanes = vectors == PAIR ? LANES : MIN(channels - patch.channel, LANES);
  int64_t panel = channel & -(int64_t)TILE_COLUMNS;
  int64_t tap_stride =
      vectors * LANES == TILE_COLUMNS ? TILE_COLUMNS : MIN(TILE_COLUMNS, ROUND_UP(channels, LANES) - panel);
  int64_t tap = panel * w.height * w.width + channel - panel, at = group * stretch->group_stride + patch.channel;
  const real *const *inputs = stretch->inputs;
  vreal sums[WINDOW_PIXELS * PAIR];
  EACH_SUM(patch, sums, *sum = vsplat(method == LAYER_MAX_POOL ? -INFINITY : 0));
#pragma GCC unroll 1 /* or the loads of all rows come first, and spill */
  for (int64_t y = 0; y < w.height; y++, inputs += columns_under(w), tap += w.width * tap_stride) {
    const real *taps = method == LAYER_DEPTHWISE ? stretch->weights + tap : NULL;
    if (is_three_wide)
      add_row_of_three(sums, inputs, at, w.stride, taps, tap_stride);
    else
      add_row(method, w, sums, patch, inputs, at, lanes, taps, tap_stride);
  }
  if (method == LAYER_SUM_POOL) {
    EACH_SUM(patch, sums, *sum *= stretch->shares[i]);
  }
  if (vectors == PAIR)
    finish_patch(&stretch->finisher, sums, patch, LANES);
  else
    finish_some(&stretch->finisher, sums, patch, stretch->pixels, lanes);
}

/* Computes channels [begin, end). Each is a function of its own, so that it has all the registers. */
typedef void (*StretchKernel)(const Stretch *stretch, int64_t begin, int64_t end);

#define DEFINE_KERNEL(name, method, window, is_three_wide, vectors)                  \
  static void name(const Stretch *stretch, int64_t begin, int64_t end) {             \
    Window w = window;                                                               \
    for (int64_t group = 0; group < stretch->groups; group++)                        \
      for (int64_t channel = begin; channel < end; channel += (vectors)*LANES)       \
        compute_vectors(method, w, is_three_wide, stretch, group, channel, vectors); \
  }

DEFINE_KERNEL(weigh_singles, LAYER_DEPTHWISE, stretch->window, false, 1)
DEFINE_KERNEL(weigh_pairs, LAYER_DEPTHWISE, stretch->window, false, PAIR)
DEFINE_KERNEL(weigh_pairs_of_three, LAYER_DEPTHWISE, ((Window){3, 3, 1, 1}), true, PAIR)
DEFINE_KERNEL(weigh_pairs_of_three_halving, LAYER_DEPTHWISE, ((Window){3, 3, 2, 1}), true, PAIR)
DEFINE_KERNEL(maximize_singles, LAYER_MAX_POOL, stretch->window, false, 1)
DEFINE_KERNEL(maximize_pairs, LAYER_MAX_POOL, stretch->window, false, PAIR)
DEFINE_KERNEL(sum_singles, LAYER_SUM_POOL, stretch->window, false, 1)
DEFINE_KERNEL(sum_pairs, LAYER_SUM_POOL, stretch->window, false, PAIR)

static void compute_stretch(LayerMethod method, const Stretch *stretch) {
  const Window *w = &stretch->window;
  StretchKernel pairs = sum_pairs, singles = sum_singles;
  if (method == LAYER_MAX_POOL) pairs = maximize_pairs, singles = maximize_singles;
  if (method == LAYER_DEPTHWISE) pairs = weigh_pairs, singles = weigh_singles;
  if (method == LAYER_DEPTHWISE && w->height == 3 && w->width == 3 && w->dilation == 1 && w->stride <= 2)
    pairs = w->stride == 1 ? weigh_pairs_of_three : weigh_pairs_of_three_halving;
  int64_t whole = method == LAYER_DEPTHWISE ? stretch->channels : ROUND_UP(stretch->channels, LANES);
  int64_t paired = stretch->pixels < WINDOW_PIXELS ? 0 : whole & -(int64_t)(PAIR * LANES);
  if (paired > 0) pairs(stretch, 0, paired);
  if (paired < stretch->channels) singles(stretch, paired, stretch->channels);
}

static int64_t counted_positions(const Layer *layer, const ConvolutionAxis *axis, int64_t o) {
  Span span = window_span(axis, o, layer->method == LAYER_AVERAGE_POOL ? axis->pad : 0);
  return layer->method == LAYER_SUM_POOL ? 1 : MAX(span.end - span.begin, 1);
}

/* The first pixel of each input row under an output row, or NULL for padding. Returns whether there is no padding. */
static bool find_lines(const Layer *layer, int64_t row, const real **lines) {
  const ConvolutionAxis *down = &layer->y;
  int64_t top = row / down->output * down->input, y = row % down->output * down->stride - down->pad;
  bool all_inside = true;
  for (int64_t i = 0; i < down->kernel; i++, y += down->dilation) {
    bool is_inside = y >= 0 && y < down->input;
    int64_t place = layer->ring_rows ? (top + y) % layer->ring_rows : top + y;
    lines[i] = is_inside ? pixel_at(&layer->input, place * layer->x.input) : NULL;
    all_inside &= is_inside;
  }
  return all_inside;
}

static void slide_row(const Layer *layer, int64_t row) {
  const ConvolutionAxis across = layer->x;
  const real *lines[MAX_WINDOW_INPUTS / WINDOW_PIXELS];
  bool rows_are_inside = find_lines(layer, row, lines);
  Stretch stretch; /* an initializer would clear all its inputs */
  stretch.window = (Window){layer->y.kernel, across.kernel, across.stride, across.dilation};
  stretch.pixels = MIN(across.output, WINDOW_PIXELS);
  stretch.group_stride = WINDOW_PIXELS * across.stride * layer->input.stride;
  stretch.channels = layer->groups;
  stretch.weights = layer->packed_weight;
  stretch.finisher = finisher_of(layer);
  int64_t columns = columns_under(stretch.window);
  for (int64_t next = 0; next < across.output; next += stretch.groups * WINDOW_PIXELS) {
    /* The last pixels of a row are computed with some of those before them, which is quicker than storing fewer. */
    int64_t first = MIN(next, across.output - stretch.pixels), left = first * across.stride - across.pad;
    int64_t room = across.input - left - columns;
    stretch.pixel = row * across.output + first;
    stretch.groups = 1;
    if (rows_are_inside && left >= 0 && room > 0)
      stretch.groups = MAX(MIN(room / across.stride + WINDOW_PIXELS, across.output - first) / WINDOW_PIXELS, 1);
    for (int64_t i = 0; i < stretch.window.height; i++)
      for (int64_t j = 0, x = left; j < columns; j++, x++)
        stretch.inputs[i * columns + j] =
            lines[i] && x >= 0 && x < across.input ? lines[i] + x * layer->input.stride : layer->outside;
    for (int i = 0; layer->method >= LAYER_SUM_POOL && i < WINDOW_PIXELS; i++)
      stretch.shares[i] = 1 / (real)(counted_positions(layer, &layer->y, row % layer->y.output) *
                                     counted_positions(layer, &across, first + i));
    compute_stretch(layer->method, &stretch);
  }
}

const WindowLayerKernels KERNELS(window_layer) = {slide_row};
