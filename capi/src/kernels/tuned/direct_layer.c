/* A convolution as a matrix product whose rows, the windows, are read where they lie in the image. */
#include "kernels/tuned/finish.h"
#include "kernels/tuned/gemm_tile.h"
#include "kernels/tuned/transpose.h"

enum { LEAST_ROWS = 4 }; /* a tile of fewer pixels would wait on its few sums, and so be no quicker */

/* One panel of a group's filters. */
typedef struct {
  int64_t group, filter, filters; /* `filter` counts within the group */
  int64_t width, first_element;   /* in the packed weight */
} Panel;

static inline Panel panel_at(int64_t group, int64_t filter, int64_t group_filters, int64_t depth) {
  int64_t filters = MIN(TILE_COLUMNS, group_filters - filter);
  return (Panel){group, filter, filters, ROUND_UP(filters, LANES),
                 (group * ROUND_UP(group_filters, LANES) + filter) * depth};
}

static Panel numbered_panel(int64_t number, int64_t group_filters, int64_t depth) {
  int64_t panels = CEIL_DIV(group_filters, TILE_COLUMNS);
  return panel_at(number / panels, number % panels * TILE_COLUMNS, group_filters, depth);
}

/* Only infinity and NaN give anything but zero when multiplied by it. `count` is a multiple of LANES. */
static bool are_finite(const real *elements, int64_t count) {
  vindex is_special = {0};
  for (int64_t at = 0; at < count; at += LANES) is_special |= (vindex)(vload(elements + at) * 0 != 0);
  bool any = false;
  for (int lane = 0; lane < LANES; lane++) any |= is_special[lane] != 0;
  return !any;
}

static bool pack_panel(const WeightLayout *layout, int64_t number, void *packed, const void *weight) {
  int64_t channels = layout->channels, taps = layout->taps, depth = channels * taps;
  Panel panel = numbered_panel(number, layout->filters, depth);
  for (int64_t first = 0; first < panel.filters; first += LANES) {
    const real *from = (const real *)weight + (panel.group * layout->filters + panel.filter + first) * depth;
    real *to = (real *)packed + panel.first_element + first;
    int64_t rows = MIN(LANES, panel.filters - first);
    if (taps == 1) interleave_rows(to, panel.width, from, depth, rows, depth);
    for (int64_t j = 0, channel = 0, tap = 0; taps > 1 && j < depth; j += LANES) {
      vreal v[LANES];
      load_columns(v, from + j, depth, rows, MIN(LANES, depth - j));
      for (int64_t i = 0; i < MIN(LANES, depth - j); i++) {
        vstore(to + (tap * channels + channel) * panel.width, v[i]);
        if (++tap == taps) tap = 0, channel++;
      }
    }
  }
  return are_finite((const real *)packed + panel.first_element, panel.width * depth);
}

/* A call computes the tile's pixels for `panels` neighbouring panels of one width, and moves `weights` and `channel`
 * past them. */
typedef struct {
  const real *windows[TILE_ROWS], *weights;
  WindowRuns runs;
  int64_t pixel, pixels, first_input, channel, channels, panels; /* `channels` are those of each panel */
  uintptr_t ahead, ahead_step; /* weights that will be needed next, fetched a little at every ROUND terms */
  Finisher finisher;
} WindowTile;

/* Terms for each turn of the innermost loop, in a tile of full width. More than one needs ADD_PRODUCT's help. */
#if defined(__AVX2__)
enum { ROUND = 8 / TILE_VECTORS };
#else
enum { ROUND = 1 };
#endif

ALWAYS_INLINE void add_term(vreal *sums, const real *const *windows, int64_t at, const real *weights, int rows,
                            int vectors) {
  vreal row[TILE_VECTORS];
  UNROLLED
  for (int v = 0; v < vectors; v++) row[v] = vload(weights + v * LANES);
  UNROLLED
  for (int r = 0; r < rows; r++) {
    vreal factor = vsplat(windows[r][at]);
    UNROLLED
    for (int v = 0; v < vectors; v++) ADD_PRODUCT(sums[r * vectors + v], factor, row[v]);
#ifdef __aarch64__
    if (r % 2) __asm__ volatile(""); /* as in multiply_tile() */
#endif
  }
}

ALWAYS_INLINE void convolve_tile(WindowTile *tile, int rows, int vectors) {
  vreal sums[TILE_ROWS * TILE_VECTORS];
  const real *windows[TILE_ROWS], *weights = tile->weights;
  UNROLLED
  for (int r = 0; r < rows; r++) {
    windows[r] = tile->windows[r];
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[r * vectors + v] = (vreal){0};
  }
  fetch_destination(&tile->finisher, rows, tile->pixel, tile->channel, vectors);
  uintptr_t ahead = tile->ahead, ahead_step = tile->ahead_step;
  int64_t y = 0, x = 0;
  do {
    int64_t at = tile->first_input + y * tile->runs.down_stride + x * tile->runs.across_stride,
            end = at + tile->runs.length;
    while (vectors == TILE_VECTORS && at + ROUND <= end) {
      fetch_for_later(ahead);
      ahead += ahead_step;
      UNROLLED
      for (int term = 0; term < ROUND; term++)
        add_term(sums, windows, at + term, weights + term * TILE_COLUMNS, rows, vectors);
      at += ROUND, weights += ROUND * TILE_COLUMNS;
      __asm__("" : "+r"(at), "+r"(weights), "+r"(ahead)); /* or each is worked out again after the loop */
    }
    if (ROUND > 1 || vectors < TILE_VECTORS) {
#pragma GCC unroll 1
      for (; at < end; at++, weights += vectors * LANES) add_term(sums, windows, at, weights, rows, vectors);
    }
    if (++x == tile->runs.across) x = 0, y++;
  } while (y < tile->runs.down);
  tile->ahead = ahead;
  tile->weights = weights;
  finish_some(&tile->finisher, sums, (Patch){rows, vectors, tile->pixel, tile->channel, LANES},
              rows == LEAST_ROWS ? tile->pixels : rows, tile->channels);
  tile->channel += tile->channels;
}

#define EACH_HEIGHT(F, vectors) F(4, vectors) F(5, vectors) F(6, vectors)
#if VECTOR_REGISTERS == 32
#define EACH_WINDOW_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2) EACH_HEIGHT(F, 3) EACH_HEIGHT(F, 4)
#else
#define EACH_WINDOW_TILE(F) EACH_HEIGHT(F, 1) EACH_HEIGHT(F, 2)
#endif
#define DEFINE_TILE(rows, vectors)                                                          \
  static void convolve_##rows##_by_##vectors(WindowTile *tile) {                            \
    for (int64_t left = tile->panels; left > 0; left--) convolve_tile(tile, rows, vectors); \
  }
#define LIST_TILE(rows, vectors) [(vectors)-1][(rows)-LEAST_ROWS] = convolve_##rows##_by_##vectors,

EACH_WINDOW_TILE(DEFINE_TILE)
static void (*const tiles[TILE_VECTORS][TILE_ROWS - LEAST_ROWS + 1])(WindowTile *) = {EACH_WINDOW_TILE(LIST_TILE)};

static void convolve_pixels(const Layer *layer, int64_t begin, int64_t end, int64_t first_panel, int64_t end_panel) {
  const ConvolutionAxis *y = &layer->y, *x = &layer->x;
  int64_t depth = window_terms(layer);
  WindowTile tile = {.runs = window_runs(layer), .finisher = finisher_of(layer)};
  const real *weights = layer->packed_weight;
  Panel first = numbered_panel(first_panel, layer->filters, depth);
  int64_t tiles_left = CEIL_DIV(end - begin, TILE_ROWS);
  /* The tiles fetch the next band's weights between them: each takes an equal part of a ROUND's worth at every ROUND.
   */
  tile.ahead = (uintptr_t)weights + numbered_panel(end_panel, layer->filters, depth).first_element * sizeof(real);
  tile.ahead_step = MIN(CEIL_DIV(ROUND * TILE_COLUMNS * sizeof(real), (size_t)tiles_left), CACHE_LINE_BYTES);
  if (tiles_left > ROUND * TILE_COLUMNS * (int64_t)sizeof(real)) tile.ahead_step = 0;
  int64_t column = begin % x->output, row = begin / x->output % y->output, image = begin / x->output / y->output;
  int64_t window_step = x->stride * layer->input.stride;
  const real *window = NULL; /* the first of the row, once it is known */
  for (tile.pixel = begin; tile.pixel < end; tile.pixel += tile.pixels, tiles_left--) {
    tile.pixels = tiles_left > TILE_ROWS ? TILE_ROWS : CEIL_DIV(end - tile.pixel, tiles_left);
    if (window && column + TILE_ROWS < x->output) {
      UNROLLED
      for (int r = 0; r < TILE_ROWS; r++) tile.windows[r] = window + (column + r) * window_step;
      column += tile.pixels;
    } else {
      for (int64_t r = 0; r < tile.pixels; r++) {
        if (!window) window = pixel_at(&layer->input, (image * y->input + row * y->stride) * x->input);
        tile.windows[r] = window + column * window_step;
        if (++column == x->output) column = 0, row++, window = NULL;
        if (row == y->output) row = 0, image++;
      }
    }
    for (int64_t r = tile.pixels; r < LEAST_ROWS; r++) tile.windows[r] = tile.windows[0];
    tile.weights = weights + first.first_element;
    tile.channel = first.group * layer->filters + first.filter;
    tile.first_input = first.group * layer->channels;
    for (int64_t left = end_panel - first_panel, filters = layer->filters - first.filter; left > 0;
         left -= tile.panels) {
      tile.channels = MIN(filters, TILE_COLUMNS);
      tile.panels = MAX(MIN(left, filters / TILE_COLUMNS), 1);
      tiles[(tile.channels - 1) / LANES][MAX(tile.pixels - LEAST_ROWS, 0)](&tile);
      if ((filters -= tile.panels * tile.channels) == 0) filters = layer->filters, tile.first_input += layer->channels;
    }
  }
}

const DirectLayerKernels KERNELS(direct_layer) = {pack_panel, convolve_pixels, TILE_ROWS, TILE_COLUMNS, LANES};
