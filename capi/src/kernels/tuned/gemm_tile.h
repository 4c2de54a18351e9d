/* The innermost step of a matrix product: a tile of the result, held in registers while its sums run. */
#pragma once

#include "kernels/tuned/lanes.h"

/* The sums, one row of b and one element of a fill the registers. */
enum { TILE_ROWS = 6, TILE_VECTORS = VECTOR_REGISTERS / 8, TILE_COLUMNS = TILE_VECTORS * LANES };
/* A tile that is one vector wide needs more rows to keep the multipliers busy. */
enum { NARROW_TILE_ROWS = 8 };
/* With AVX2 a term is only twelve multiply-adds, so the loop's own instructions slow a core that another thread shares.
 */
enum { UNROLLS_TERMS = VECTOR_BYTES == 32 };

/* Elements of a are read one at a time, so any layout serves. Rows of b are read as whole vectors, even past the last
 * column. */
typedef struct {
  const real *a, *b;
  real *c;
  int64_t a_row_stride, a_depth_stride, b_stride, c_stride;
  int64_t depth;
  int64_t last_lanes; /* how many columns the last vector holds */
  bool accumulate;
  const real *row_bias, *column_bias;
} Tile;

ALWAYS_INLINE vreal load_tile_vector(const real *row, int v, int vectors, int64_t last_lanes) {
  return v + 1 < vectors ? vload(row + v * LANES) : vload_first(row + v * LANES, last_lanes);
}

ALWAYS_INLINE void store_tile(const Tile *tile, vreal sums[NARROW_TILE_ROWS][TILE_VECTORS], int rows, int vectors,
                              int64_t last_lanes) {
  real *c = tile->c;
  int64_t c_stride = tile->c_stride;
  if (tile->accumulate) {
    UNROLLED
    for (int r = 0; r < rows; r++) {
      UNROLLED
      for (int v = 0; v < vectors; v++) sums[r][v] += load_tile_vector(c + r * c_stride, v, vectors, last_lanes);
    }
  }
  UNROLLED
  for (int r = 0; r < rows; r++, c += c_stride) {
    UNROLLED
    for (int v = 0; v + 1 < vectors; v++) vstore(c + v * LANES, sums[r][v]);
    if (last_lanes == LANES)
      vstore(c + (vectors - 1) * LANES, sums[r][vectors - 1]);
    else
      vstore_first(c + (vectors - 1) * LANES, sums[r][vectors - 1], last_lanes);
  }
}

ALWAYS_INLINE void add_tile_term(vreal sums[NARROW_TILE_ROWS][TILE_VECTORS], int rows, int vectors, const real *a,
                                 const int64_t *row_offsets, const real *b) {
  vreal row[TILE_VECTORS];
  UNROLLED
  for (int v = 0; v < vectors; v++) row[v] = vload(b + v * LANES);
  UNROLLED
  for (int r = 0; r < rows; r++) {
    vreal factor = vsplat(a[row_offsets[r]]);
    UNROLLED
    for (int v = 0; v < vectors; v++) sums[r][v] += factor * row[v];
#ifdef __aarch64__
    /* Or GCC loads every factor first, and spills sums to make room. */
    if (r % 2) __asm__ volatile("");
#endif
  }
}

ALWAYS_INLINE void add_tile_terms(vreal sums[NARROW_TILE_ROWS][TILE_VECTORS], const Tile *tile, int rows, int vectors) {
  int64_t row_offsets[NARROW_TILE_ROWS];
  UNROLLED
  for (int r = 0; r < rows; r++) {
    row_offsets[r] = r * tile->a_row_stride;
#if defined(__clang__) && defined(__x86_64__)
    /* Hidden, or Clang reaches each row by adding the stride to the last, and that chain outlasts the multiply-adds. */
    if (r) __asm__("" : "+r"(row_offsets[r]));
#endif
  }
  const real *a = tile->a, *b = tile->b;
  int64_t left = tile->depth, a_stride = tile->a_depth_stride, b_stride = tile->b_stride;
  /* A constant stride marks the callers that do most of the work, and so repay the longer code. */
  if (UNROLLS_TERMS && rows > 3 && vectors == TILE_VECTORS && __builtin_constant_p(a_stride)) {
#pragma GCC unroll 4
    for (; left > 0; left--, a += a_stride, b += b_stride) add_tile_term(sums, rows, vectors, a, row_offsets, b);
  }
  for (; left > 0; left--, a += a_stride, b += b_stride) add_tile_term(sums, rows, vectors, a, row_offsets, b);
}

ALWAYS_INLINE void multiply_tile(const Tile *tile, int rows, int vectors) {
  vreal sums[NARROW_TILE_ROWS][TILE_VECTORS];
  UNROLLED
  for (int v = 0; v < vectors; v++) {
    vreal start = tile->column_bias ? load_tile_vector(tile->column_bias, v, vectors, tile->last_lanes) : (vreal){0};
    UNROLLED
    for (int r = 0; r < rows; r++) sums[r][v] = start;
  }
  if (tile->row_bias) {
    UNROLLED
    for (int r = 0; r < rows; r++) {
      UNROLLED
      for (int v = 0; v < vectors; v++) sums[r][v] += tile->row_bias[r];
    }
  }
  add_tile_terms(sums, tile, rows, vectors);
  if (tile->last_lanes == LANES)
    store_tile(tile, sums, rows, vectors, LANES);
  else
    store_tile(tile, sums, rows, vectors, tile->last_lanes);
}

/* multiply_tile() for each size, at [vectors - 1][rows - 1]. It is defined in gemm.c. */
#define tile_kernels KERNELS(gemm_tile_kernels)
extern void (*const tile_kernels[TILE_VECTORS][NARROW_TILE_ROWS])(const Tile *);

#define EACH_TILE_HEIGHT(F, vectors) F(1, vectors) F(2, vectors) F(3, vectors) F(4, vectors) F(5, vectors) F(6, vectors)
#if VECTOR_REGISTERS == 32
#define EACH_TILE(F) \
  F(7, 1) F(8, 1) EACH_TILE_HEIGHT(F, 1) EACH_TILE_HEIGHT(F, 2) EACH_TILE_HEIGHT(F, 3) EACH_TILE_HEIGHT(F, 4)
#else
#define EACH_TILE(F) F(7, 1) F(8, 1) EACH_TILE_HEIGHT(F, 1) EACH_TILE_HEIGHT(F, 2)
#endif
