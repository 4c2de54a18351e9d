/* The direct method for an input with many zeros, such as a relu leaves: it skips their terms. It adds the other terms
 * in the same order as direct_layer.c, so which of the two runs changes no result.
 *
 * Neighbouring pixels have their zeros in different places, so a tile is one pixel by many filters. Each multiply-add
 * then loads a weight of its own, which is fast enough only from the first-level cache. So the terms are taken in
 * blocks, and a strip of pixels passes by each block of weights. */
#include "kernels/tuned/finish.h"
#include "kernels/tuned/gemm_tile.h"

/* The sizes below suit AVX2. With AVX-512's vectors, a block of weights would not fit in the first-level cache. */
#if defined(__AVX2__) && !defined(__AVX512F__)

enum {
  BLOCK_TERMS = 64, /* one for each bit of a mask */
  WIDE_PANELS = 6,  /* a tile this wide takes up the two panels that tiles of SKIPPING_PANELS would leave over */
  MAX_MASKS = 2048,
  LEAST_PIXELS = 16, /* fewer do not repay bringing a block of weights into the cache */
  MAX_BLOCKS = MAX_MASKS / LEAST_PIXELS,
  SAMPLED_PIXELS = 4,
  PIXELS_AHEAD = 2,
  /* Rough costs for one pixel and SKIPPING_PANELS panels. Masks are found once for all the panels. */
  TERM_CYCLES = 5,
  BLOCK_CYCLES = 32,
  MASK_CYCLES = 24,
  DIRECT_TERM_CYCLES = 4, /* in direct_layer.c */
};

/* Up to BLOCK_TERMS neighbouring elements of a window. */
typedef struct {
  int64_t at, terms; /* `at` counts from the window's first element */
} Block;

typedef struct {
  int64_t count;
  Block items[MAX_BLOCKS];
} Blocks;

/* Returns false if the window has too many. */
static bool list_blocks(const Layer *layer, Blocks *blocks) {
  WindowRuns runs = window_runs(layer);
  blocks->count = 0;
  for (int64_t y = 0; y < runs.down; y++)
    for (int64_t x = 0; x < runs.across; x++)
      for (int64_t first = 0; first < runs.length; first += BLOCK_TERMS) {
        if (blocks->count == MAX_BLOCKS) return false;
        blocks->items[blocks->count++] =
            (Block){y * runs.down_stride + x * runs.across_stride + first, MIN(runs.length - first, BLOCK_TERMS)};
      }
  return true;
}

static const real *window_of(const Layer *layer, int64_t pixel) {
  const ConvolutionAxis *y = &layer->y, *x = &layer->x;
  int64_t column = pixel % x->output, row = pixel / x->output % y->output, image = pixel / x->output / y->output;
  return pixel_at(&layer->input, (image * y->input + row * y->stride) * x->input + column * x->stride);
}

ALWAYS_INLINE uint64_t nonzero_lanes(vreal v) { return (uint64_t)REAL_INTRINSIC(_mm256_movemask)((vreal)(v != 0)); }

/* Sets bit i of each block's mask if its term i is not zero. */
static __attribute__((noinline)) void find_masks(uint64_t *masks, const real *window, const Blocks *blocks) {
  for (const Block *block = blocks->items; block < blocks->items + blocks->count; block++) {
    const real *terms = window + block->at;
    uint64_t mask = 0;
    EACH_VECTOR(MIN(block->terms, BLOCK_TERMS), mask |= nonzero_lanes(vload_some(terms + at, lanes)) << at);
    *masks++ = mask;
  }
}

static bool pays(const Layer *layer, int64_t begin, int64_t end) {
  Blocks blocks;
  if (end - begin < LEAST_PIXELS || !list_blocks(layer, &blocks)) return false;
  int64_t cycles = 0, mask_cycles = MASK_CYCLES * SKIPPING_PANELS * TILE_COLUMNS / layer->filters;
  for (int sample = 1; sample <= SAMPLED_PIXELS; sample++) {
    uint64_t masks[MAX_BLOCKS];
    find_masks(masks, window_of(layer, begin + (end - begin) * sample / (SAMPLED_PIXELS + 1)), &blocks);
    for (int64_t b = 0; b < blocks.count; b++)
      cycles += mask_cycles + BLOCK_CYCLES + TERM_CYCLES * __builtin_popcountll(masks[b]);
  }
  return cycles < SAMPLED_PIXELS * DIRECT_TERM_CYCLES * window_terms(layer);
}

/* Some pixels, and the block of terms that is being added to their sums for the filters from `channel` on. */
typedef struct {
  int64_t pixel, pixels, channel, panel_stride, at;
  bool is_first_block, is_last_block;
  const uint64_t *masks; /* the first pixel's. The next is `blocks.count` further on. */
  const real *weights;
  size_t bytes_to_next_weights;
  Finisher finisher;
  Blocks blocks;
  const real *windows[SKIPPING_PIXELS + PIXELS_AHEAD];
  vreal sums[SKIPPING_PIXELS * WIDE_PANELS * TILE_VECTORS];
} Strip;

ALWAYS_INLINE void add_block(Strip *strip, int panels) {
  enum { ROW_BYTES = TILE_COLUMNS * sizeof(real) };
  int vectors = panels * TILE_VECTORS;
  const char *weights[WIDE_PANELS];
  UNROLLED
  for (int p = 0; p < panels; p++) weights[p] = (const char *)opaque(strip->weights + p * strip->panel_stride);
  int64_t fetches = CEIL_DIV(BLOCK_TERMS, strip->pixels);
  size_t ahead = strip->bytes_to_next_weights, end_ahead = ahead + BLOCK_TERMS * ROW_BYTES;
  vreal *kept = strip->sums;
  for (int64_t i = 0; i < strip->pixels; i++, kept += vectors) {
    for (int64_t left = fetches; left > 0 && ahead < end_ahead; left--, ahead += ROW_BYTES) {
      UNROLLED
      for (int p = 0; p < panels; p++) fetch_for_later((uintptr_t)weights[p] + ahead);
    }
    fetch_pixels(strip->windows[i + PIXELS_AHEAD] + strip->at, 0, 1, BLOCK_TERMS / LANES);
    if (strip->is_last_block) fetch_destination(&strip->finisher, 1, strip->pixel + i, strip->channel, vectors);
    vreal sums[WIDE_PANELS * TILE_VECTORS];
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[v] = strip->is_first_block ? (vreal){0} : kept[v];
    const real *terms = opaque(strip->windows[i] + strip->at);
    for (uint64_t mask = strip->masks[i * strip->blocks.count]; mask; mask &= mask - 1) {
      size_t term = (unsigned)__builtin_ctzll(mask), row = term * ROW_BYTES;
      __asm__("" : "+r"(row)); /* or each panel's address is worked out by itself */
      vreal factor = vsplat(terms[term]);
      UNROLLED
      for (int v = 0; v < vectors; v++) {
        vreal weight = vload((const real *)(weights[v / TILE_VECTORS] + row) + v % TILE_VECTORS * LANES);
        sums[v] = REAL_INTRINSIC(_mm256_fmadd)(factor, weight, sums[v]);
      }
    }
    if (strip->is_last_block) {
      finish_patch(&strip->finisher, sums, (Patch){1, vectors, strip->pixel + i, strip->channel, LANES}, LANES);
    } else {
      UNROLLED
      for (int v = 0; v < vectors; v++) kept[v] = sums[v];
    }
  }
}

static __attribute__((noinline)) void add_narrow_block(Strip *strip) { add_block(strip, SKIPPING_PANELS); }
static __attribute__((noinline)) void add_wide_block(Strip *strip) { add_block(strip, WIDE_PANELS); }

static void convolve_strip(const Layer *layer, Strip *strip, int64_t panel, int64_t end_panel) {
  int64_t blocks = strip->blocks.count, whole_panels = MIN(end_panel, layer->filters / TILE_COLUMNS);
  uint64_t masks[MAX_MASKS];
  for (int64_t i = 0, column = strip->pixel % layer->x.output; i < strip->pixels; i++, column++) {
    if (column == layer->x.output) column = 0;
    strip->windows[i] = i == 0 || column == 0 ? window_of(layer, strip->pixel + i)
                                              : strip->windows[i - 1] + layer->x.stride * layer->input.stride;
  }
  for (int i = 0; i < PIXELS_AHEAD; i++) strip->windows[strip->pixels + i] = strip->windows[i];
  for (int64_t i = 0; i < strip->pixels; i++) find_masks(masks + i * blocks, strip->windows[i], &strip->blocks);
  for (int64_t panels; panel + SKIPPING_PANELS <= whole_panels; panel += panels) {
    panels = (whole_panels - panel) % SKIPPING_PANELS >= WIDE_PANELS - SKIPPING_PANELS ? WIDE_PANELS : SKIPPING_PANELS;
    strip->channel = panel * TILE_COLUMNS;
    strip->weights = (const real *)layer->packed_weight + panel * strip->panel_stride;
    for (int64_t number = 0; number < blocks; number++) {
      Block block = strip->blocks.items[number];
      strip->at = block.at;
      strip->masks = masks + number;
      strip->is_first_block = number == 0;
      strip->is_last_block = number + 1 == blocks;
      int64_t step = block.terms * TILE_COLUMNS + (strip->is_last_block ? (panels - 1) * strip->panel_stride : 0);
      strip->bytes_to_next_weights = (size_t)step * sizeof(real);
      (panels == WIDE_PANELS ? add_wide_block : add_narrow_block)(strip);
      strip->weights += step;
    }
  }
  if (panel < end_panel)
    KERNELS(direct_layer).convolve(layer, strip->pixel, strip->pixel + strip->pixels, panel, end_panel);
}

static void convolve_pixels(const Layer *layer, int64_t begin, int64_t end, int64_t first_panel, int64_t end_panel) {
  Strip strip; /* an initializer would clear all its sums */
  list_blocks(layer, &strip.blocks);
  strip.panel_stride = window_terms(layer) * TILE_COLUMNS;
  strip.finisher = finisher_of(layer);
  for (strip.pixel = begin; strip.pixel < end; strip.pixel += strip.pixels) {
    strip.pixels = even_step(end - strip.pixel, MIN(SKIPPING_PIXELS, MAX_MASKS / strip.blocks.count));
    convolve_strip(layer, &strip, first_panel, end_panel);
  }
}

const SkippingLayerKernels KERNELS(skipping_layer) = {pays, convolve_pixels};
#else
const SkippingLayerKernels KERNELS(skipping_layer) = {0};
#endif
