#include "kernels/conv/winograd.h"

#include "kernels/tuned/fetch.h"
#include "kernels/tuned/gemm_tile.h"
#include "kernels/tuned/transpose.h"
#include "kernels/tuned/winograd_lines.h"

enum { MAX_CHANNELS = WINOGRAD_CHANNEL_BYTES / sizeof(real), PREFETCH_ROWS = 2 };

/* A square of vectors in memory. Strides count elements. */
typedef struct {
  real *data;
  int64_t row_stride, column_stride;
} Square;

ALWAYS_INLINE void transform_square(Transform transform, Square to, int to_side, Square from, int from_side) {
  vreal half[SIDE][SIDE], line[SIDE], result[SIDE];
  UNROLLED
  for (int x = 0; x < from_side; x++, from.data = opaque(from.data + from.column_stride)) {
    const real *source = from.data;
    UNROLLED
    for (int y = 0; y < from_side; y++, source = opaque(source + from.row_stride)) line[y] = vload(source);
    transform_line(transform, result, line);
    UNROLLED
    for (int y = 0; y < to_side; y++) half[y][x] = result[y];
  }
  UNROLLED
  for (int y = 0; y < to_side; y++, to.data = opaque(to.data + to.row_stride)) {
    transform_line(transform, result, half[y]);
    real *target = to.data;
    UNROLLED
    for (int x = 0; x < to_side; x++, target = opaque(target + to.column_stride)) vstore(target, result[x]);
  }
}

ALWAYS_INLINE Square points_at(const PointMatrices *points, int64_t row, int64_t column) {
  return (Square){(real *)points->data + row * points->row_stride + column, SIDE * points->point_stride,
                  points->point_stride};
}

static void interleave(void *to, const void *from, int64_t stride, int64_t channels, int64_t positions) {
  interleave_rows(to, LANES, from, stride, channels, positions);
}

static void deinterleave(ConvolutionResult to, int64_t stride, const void *from, int64_t channels, int64_t positions) {
  vreal bias = to.bias ? vload_first(to.bias, channels) : (vreal){0};
  deinterleave_rows(to.data, stride, from, LANES, channels, positions, bias, to.accumulate);
}

/* Copies the part of a tile that lies inside the image, whose corner is at (top, left), to or from `tile`. */
static void move_clipped(const TiledImages *images, real *plane, int64_t top, int64_t left, real *tile, int side,
                         bool to_image) {
  for (int64_t y = MAX(top, 0); y < MIN(top + side, images->height); y++)
    for (int64_t x = MAX(left, 0); x < MIN(left + side, images->width); x++) {
      real *outer = plane + (y * images->width + x) * LANES, *inner = tile + ((y - top) * side + x - left) * LANES;
      vstore(to_image ? outer : inner, vload(to_image ? inner : outer));
    }
}

ALWAYS_INLINE void transform_tiles(Transform transform, const PointMatrices *points, const TiledImages *images) {
  int side = transform == INPUT ? SIDE : TILE;
  int64_t plane_size = images->height * images->width * LANES, planes = CEIL_DIV(images->channels, LANES);
  int64_t x = points->row % images->tiles_across, y = points->row / images->tiles_across % images->tiles_down;
  int64_t image = points->row / images->tiles_across / images->tiles_down;
  for (int64_t row = 0; row < points->rows; row++) {
    int64_t top = y * TILE - images->pad_top, left = x * TILE - images->pad_left;
    bool inside = top >= 0 && left >= 0 && top + side <= images->height && left + side <= images->width;
    _Alignas(VECTOR_BYTES) real clipped[SIDE * SIDE * LANES];
    if (!inside && transform != OUTPUT) {
      UNROLLED
      for (int i = 0; i < side * side; i++) vstore(clipped + i * LANES, (vreal){0});
    }
    for (int64_t column = 0; column < points->columns; column += LANES) {
      real *plane = (real *)images->data + (image * planes + (points->column + column) / LANES) * plane_size;
      Square tile = {clipped, side * LANES, LANES};
      if (inside) tile = (Square){plane + (top * images->width + left) * LANES, images->width * LANES, LANES};
      if (transform == OUTPUT) transform_square(OUTPUT, tile, side, points_at(points, row, column), SIDE);
      if (!inside) move_clipped(images, plane, top, left, clipped, side, transform == OUTPUT);
      if (transform != OUTPUT) transform_square(transform, points_at(points, row, column), SIDE, tile, side);
    }
    if (++x == images->tiles_across) x = 0, y++;
    if (y == images->tiles_down) y = 0, image++;
  }
}

static void input_to_points(const PointMatrices *points, const TiledImages *input) {
  transform_tiles(INPUT, points, input);
}

static void points_to_output(const PointMatrices *points, const TiledImages *output) {
  transform_tiles(OUTPUT, points, output);
}

static void output_to_points(const PointMatrices *points, const TiledImages *output) {
  transform_tiles(OUTPUT_ADJOINT, points, output);
}

static real *taps_at(const WinogradWeight *weight, int64_t filter, int64_t channel) {
  return (real *)weight->data + (filter * weight->channels + channel) * TAPS;
}

/* Fetches one filter's taps for one vector of channels: too short a run for the processor to prefetch by itself. */
ALWAYS_INLINE void prefetch_channels(const real *taps) {
  UNROLLED
  for (int i = 0; i < TAPS * LANES; i += CACHE_LINE_BYTES / sizeof(real)) fetch_for_later((uintptr_t)(taps + i));
}

static void adjoint_weight_to_points(const PointMatrices *points, const WinogradWeight *weight) {
  _Alignas(VECTOR_BYTES) real taps[TAPS * LANES];
  Square reversed = {taps + (TAPS - 1) * LANES, -KERNEL * LANES, -LANES};
  for (int64_t row = 0; row < points->rows; row++)
    for (int64_t column = 0; column < points->columns; column += LANES) {
      if (row + PREFETCH_ROWS < points->rows && column + LANES <= points->columns)
        prefetch_channels(taps_at(weight, points->row + row + PREFETCH_ROWS, points->column + column));
      interleave(taps, taps_at(weight, points->row + row, points->column + column), TAPS,
                 MIN(LANES, points->columns - column), TAPS);
      transform_square(WEIGHT, points_at(points, row, column), SIDE, reversed, KERNEL);
    }
}

/* Fetches one row's share of the taps that the vector of filters at `column` will need. After the last column comes
 * the first of the next block of channels. */
ALWAYS_INLINE void prefetch_taps(const WinogradWeight *weight, const PointMatrices *points, int64_t column,
                                 int64_t row) {
  enum { ROWS_PER_FILTER = MAX_CHANNELS / LANES };
  int64_t channel = points->row + row % ROWS_PER_FILTER * LANES;
  if (column >= points->columns) column = 0, channel += points->rows;
  column += row / ROWS_PER_FILTER;
  if (column < points->columns && channel + LANES <= weight->channels)
    prefetch_channels(taps_at(weight, points->column + column, channel));
}

static void weight_to_points(const PointMatrices *points, const WinogradWeight *weight) {
  if (weight->adjoint) {
    adjoint_weight_to_points(points, weight);
    return;
  }
  _Alignas(VECTOR_BYTES) real taps[MAX_CHANNELS * TAPS * LANES];
  for (int64_t column = 0; column < points->columns; column += LANES) {
    interleave(taps, taps_at(weight, points->column + column, points->row), weight->channels * TAPS,
               MIN(LANES, points->columns - column), points->rows * TAPS);
    for (int64_t row = 0; row < points->rows; row++) {
      prefetch_taps(weight, points, column + LANES, row);
      transform_square(WEIGHT, points_at(points, row, column), SIDE,
                       (Square){taps + row * TAPS * LANES, KERNEL * LANES, LANES}, KERNEL);
    }
  }
}

static void points_to_weight(const PointMatrices *points, const WinogradWeight *weight, bool accumulate) {
  _Alignas(VECTOR_BYTES) real taps[MAX_CHANNELS * TAPS * LANES];
  for (int64_t column = 0; column < points->columns; column += LANES) {
    for (int64_t row = 0; row < points->rows; row++) {
      prefetch_taps(weight, points, column + LANES, row);
      transform_square(WEIGHT_ADJOINT, (Square){taps + row * TAPS * LANES, KERNEL * LANES, LANES}, KERNEL,
                       points_at(points, row, column), SIDE);
    }
    ConvolutionResult to = {.data = taps_at(weight, points->column + column, points->row), .accumulate = accumulate};
    deinterleave(to, weight->channels * TAPS, taps, MIN(LANES, points->columns - column), points->rows * TAPS);
  }
}

/* These matrices are small and in the cache, so the packing and fetching of a general product would only cost time.
 * Columns are rounded up to whole vectors, whose spare lanes the transforms have set to zero. */
static void multiply(const PointMatrices *c, const PointMatrices *a, bool transpose_a, const PointMatrices *b,
                     bool accumulate) {
  Tile tile = {.a_row_stride = transpose_a ? 1 : a->row_stride,
               .a_depth_stride = transpose_a ? a->row_stride : 1,
               .b_stride = b->row_stride,
               .c_stride = c->row_stride,
               .depth = b->rows,
               .last_lanes = LANES,
               .accumulate = accumulate};
  Strips strips = cut_into_strips(c->rows, c->columns);
  for (int point = 0; point < WINOGRAD_POINTS; point++)
    for (int64_t strip = 0, row = 0, rows; strip < strips.count; strip++, row += rows) {
      rows = strips.height + (strip < strips.taller);
      tile.a = (const real *)a->data + point * a->point_stride + row * tile.a_row_stride;
      for (int64_t column = 0; column < c->columns; column += TILE_COLUMNS) {
        tile.b = (const real *)b->data + point * b->point_stride + column;
        tile.c = (real *)c->data + point * c->point_stride + row * tile.c_stride + column;
        tile_kernels[(MIN(c->columns - column, TILE_COLUMNS) - 1) / LANES][rows - 1](&tile);
      }
    }
}

const WinogradKernels KERNELS(winograd) = {interleave,       deinterleave,     input_to_points,
                                           weight_to_points, points_to_output, output_to_points,
                                           points_to_weight, multiply,         LANES};
