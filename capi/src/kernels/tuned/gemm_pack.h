/* Copies parts of a product's operands into the order in which tiles read them. */
#pragma once

#include "kernels/tuned/gemm_tile.h"
#include "kernels/tuned/transpose.h"

/* Packed panels are TILE_COLUMNS wide, the last one only as many vectors as it needs, and are padded with zeros. */
static int64_t panel_stride(int64_t columns) { return MIN(TILE_COLUMNS, ROUND_UP(columns, LANES)); }

static void copy_rows(real *to, int64_t to_stride, const real *from, int64_t from_stride, int64_t rows,
                      int64_t columns) {
  for (int64_t row = 0; row < rows; row++, to += to_stride, from += from_stride) {
    int64_t j = 0;
    for (; j + LANES <= columns; j += LANES) vstore(to + j, vload(from + j));
    if (j < columns) vstore(to + j, vload_first(from + j, columns - j));
  }
}

/* Reads along the rows of b, which is the order that the processor prefetches. */
static void pack_rows(real *to, const real *from, int64_t stride, int64_t depth, int64_t columns) {
  int64_t whole = columns / TILE_COLUMNS * TILE_COLUMNS;
  for (int64_t p = 0; whole && p < depth; p++)
    for (int64_t j = 0; j < whole; j += TILE_COLUMNS) {
      UNROLLED
      for (int v = 0; v < TILE_COLUMNS; v += LANES) {
        vstore(to + j * depth + p * TILE_COLUMNS + v, vload(from + p * stride + j + v));
      }
    }
  if (whole < columns)
    copy_rows(to + whole * depth, panel_stride(columns - whole), from + whole, stride, depth, columns - whole);
}

static void pack_columns(real *to, const real *from, int64_t stride, int64_t depth, int64_t columns) {
  for (int64_t j = 0; j < columns; j += LANES) {
    int64_t panel = j / TILE_COLUMNS * TILE_COLUMNS, to_stride = panel_stride(columns - panel);
    interleave_rows(to + panel * depth + (j - panel), to_stride, from + j * stride, stride, MIN(LANES, columns - j),
                    depth);
  }
}

/* Cuts `rows` contiguous rows of a, a multiple of TILE_ROWS, into strips that hold a tile's elements term by term. */
ALWAYS_INLINE void pack_strips(real *to, const real *from, int64_t stride, int64_t depth, int rows) {
  for (int64_t p = 0; p < depth; p++) {
    UNROLLED
    for (int i = 0; i < rows; i += TILE_ROWS)
      memcpy(to + i * depth + p * TILE_ROWS, from + p * stride + i, TILE_ROWS * sizeof(real));
  }
}
