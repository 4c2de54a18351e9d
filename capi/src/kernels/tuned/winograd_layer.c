/* Winograd's method with the channels last. Weights are carried to the points anew for each block of tiles: stored
 * there they would be four times as large, and reading them from memory would take longer than this does. */
#include "kernels/tuned/finish.h"
#include "kernels/tuned/gemm_tile.h"
#include "kernels/tuned/winograd_lines.h"

enum { DEPTH = LAYER_WINOGRAD_DEPTH, WEIGHTS_STRIDE = DEPTH * TILE_COLUMNS + WINOGRAD_PADDING };

/* The image of a tile, and its first output row and column. */
typedef struct {
  int64_t image, top, left;
} Corner;

static Corner corner_of(const Layer *layer, int64_t tile) {
  int64_t across = CEIL_DIV(layer->x.output, TILE), down = CEIL_DIV(layer->y.output, TILE);
  return (Corner){tile / across / down, tile / across % down * TILE, tile % across * TILE};
}

static void next_corner(const Layer *layer, Corner *corner) {
  if ((corner->left += TILE) >= layer->x.output) corner->left = 0, corner->top += TILE;
  if (corner->top >= layer->y.output) corner->top = 0, corner->image++;
}

static int64_t inputs_stride(const TileBlock *block) { return block->count * block->depth + WINOGRAD_PADDING; }

ALWAYS_INLINE void transform_pixels(real *to, int64_t stride, const real *pixels[SIDE][SIDE], int64_t at,
                                    int64_t lanes) {
  vreal half[SIDE][SIDE], line[SIDE], result[SIDE];
  UNROLLED
  for (int x = 0; x < SIDE; x++) {
    UNROLLED
    for (int y = 0; y < SIDE; y++) line[y] = vload_some(pixels[y][x] + at, lanes);
    transform_input(result, line);
    UNROLLED
    for (int y = 0; y < SIDE; y++) half[y][x] = result[y];
  }
  UNROLLED
  for (int y = 0; y < SIDE; y++) {
    transform_input(result, half[y]);
    UNROLLED
    for (int x = 0; x < SIDE; x++, to = opaque(to + stride)) vstore(to, result[x]);
  }
}

static void transform_inputs(const TileBlock *block, int64_t begin, int64_t end) {
  const Layer *layer = block->layer;
  int64_t height = layer->y.input, width = layer->x.input, channels = layer->channels, stride = inputs_stride(block);
  Corner corner = corner_of(layer, block->first + begin);
  for (int64_t tile = begin; tile < end; tile++, next_corner(layer, &corner)) {
    const real *pixels[SIDE][SIDE];
    for (int64_t y = 0, row = corner.top - layer->y.pad; y < SIDE; y++, row++)
      for (int64_t x = 0, column = corner.left - layer->x.pad; x < SIDE; x++, column++)
        pixels[y][x] = row < 0 || row >= height || column < 0 || column >= width
                           ? layer->outside
                           : pixel_at(&layer->input, (corner.image * height + row) * width + column);
    real *to = (real *)block->points + tile * block->depth;
    EACH_VECTOR(channels,
                transform_pixels(to + at / DEPTH * WINOGRAD_POINTS * stride + at % DEPTH, stride, pixels, at, lanes));
  }
}

/* Transforms the weights for one row of the 6 by 6 points, which is little enough to stay in the first-level cache.
 * Each of the six calls also fetches a sixth of the weights that will be transformed next. */
ALWAYS_INLINE void transform_weight_row(int row, real *to, const real *from, int64_t depth, int64_t width) {
  uintptr_t ahead = (uintptr_t)from + (size_t)(depth * TAPS * width * (SIDE + row) / SIDE) * sizeof(real);
  for (int64_t channel = 0; channel < depth; channel++, from += (TAPS - 1) * width)
    for (int64_t v = 0; v < width; v += LANES, from += LANES, to += LANES) {
      vreal line[KERNEL], half[KERNEL], result[SIDE];
      fetch_for_later(ahead);
      ahead += TAPS * VECTOR_BYTES / SIDE;
      UNROLLED
      for (int x = 0; x < KERNEL; x++) {
        UNROLLED
        for (int y = 0; y < KERNEL; y++) line[y] = vload(from + (y * KERNEL + x) * width);
        transform_weight(result, line);
        half[x] = result[row];
      }
      transform_weight(result, half);
      UNROLLED
      for (int x = 0; x < SIDE; x++) vstore(to + x * WEIGHTS_STRIDE, result[x]);
    }
}

static void transform_weights(int row, real *to, const real *from, int64_t depth, int64_t width) {
  switch (row) {
    case 0: transform_weight_row(0, to, from, depth, width); break;
    case 1: transform_weight_row(1, to, from, depth, width); break;
    case 2: transform_weight_row(2, to, from, depth, width); break;
    case 3: transform_weight_row(3, to, from, depth, width); break;
    case 4: transform_weight_row(4, to, from, depth, width); break;
    default: transform_weight_row(5, to, from, depth, width);
  }
}

#define DEFINE_TILE(rows, vectors)                                                                                   \
  static void multiply_##rows##_by_##vectors(real *c, const real *a, const real *b, int64_t a_stride, int64_t depth, \
                                             bool adds) {                                                            \
    multiply_tile(&(Tile){a, b, c, a_stride, 1, (vectors)*LANES, TILE_COLUMNS, depth, LANES, .accumulate = adds},    \
                  rows, vectors);                                                                                    \
  }
#define LIST_TILE(rows, vectors) [(vectors)-1][(rows)-1] = multiply_##rows##_by_##vectors,

EACH_TILE(DEFINE_TILE)
static void (*const tiles[TILE_VECTORS][NARROW_TILE_ROWS])(real *, const real *, const real *, int64_t, int64_t,
                                                           bool) = {EACH_TILE(LIST_TILE)};

static void transform_outputs(const TileBlock *block, const real *sums, int64_t stride, int64_t filter,
                              int64_t filters) {
  const Layer *layer = block->layer;
  Finisher finisher = finisher_of(layer);
  Corner corner = corner_of(layer, block->first);
  for (int64_t tile = 0; tile < block->count; tile++, next_corner(layer, &corner)) {
    int64_t pixel = (corner.image * layer->y.output + corner.top) * layer->x.output + corner.left;
    for (int64_t v = 0; v < filters; v += LANES) {
      vreal half[TILE][SIDE], line[SIDE], result[TILE];
      UNROLLED
      for (int x = 0; x < SIDE; x++) {
        const real *from = sums + tile * TILE_COLUMNS + v + x * stride;
        UNROLLED
        for (int y = 0; y < SIDE; y++, from = opaque(from + SIDE * stride)) line[y] = vload(from);
        transform_output(result, line);
        UNROLLED
        for (int y = 0; y < TILE; y++) half[y][x] = result[y];
      }
      for (int64_t y = 0; y < MIN(TILE, layer->y.output - corner.top); y++) {
        transform_output(result, half[y]);
        finish_some(&finisher, result, (Patch){TILE, 1, pixel + y * layer->x.output, filter + v, 0},
                    layer->x.output - corner.left, filters - v);
      }
    }
  }
}

static void convolve_panel(const TileBlock *block, int64_t panel, void *scratch) {
  const Layer *layer = block->layer;
  int64_t filter = panel * TILE_COLUMNS, filters = MIN(TILE_COLUMNS, layer->filters - filter);
  int64_t width = ROUND_UP(filters, LANES), sums_stride = block->count * TILE_COLUMNS + WINOGRAD_PADDING;
  Strips strips = cut_into_strips(block->count, width);
  real *weights = scratch, *sums = weights + SIDE * WEIGHTS_STRIDE;
  const real *packed = (const real *)layer->packed_weight + filter * layer->channels * TAPS, *inputs = block->points;
  for (int64_t channel = 0; channel < layer->channels; channel += DEPTH) {
    int64_t depth = MIN(DEPTH, layer->channels - channel);
    for (int point = 0; point < WINOGRAD_POINTS; point++, inputs += inputs_stride(block)) {
      if (point % SIDE == 0) transform_weights(point / SIDE, weights, packed + channel * TAPS * width, depth, width);
      for (int64_t strip = 0, tile = 0; strip < strips.count; strip++) {
        int64_t rows = strips.height + (strip < strips.taller);
        tiles[width / LANES - 1][rows - 1](sums + point * sums_stride + tile * TILE_COLUMNS,
                                           inputs + tile * block->depth, weights + point % SIDE * WEIGHTS_STRIDE,
                                           block->depth, depth, channel > 0);
        tile += rows;
      }
    }
  }
  transform_outputs(block, sums, sums_stride, filter, filters);
}

const WinogradLayerKernels KERNELS(winograd_layer) = {transform_inputs, convolve_panel};
