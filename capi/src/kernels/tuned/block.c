#include "kernels/block.h"

#include "kernels/arithmetic.h"
#include "kernels/tuned/fold.h"
#include "kernels/tuned/transpose.h"

enum { SUM_WAYS = 4, SUM_STEP = SUM_WAYS * LANES, SUM_RUN = 16 * SUM_STEP };

/* Arithmetic, as in vsplat(), could alter bits that happen to spell a NaN. */
ALWAYS_INLINE vreal repeated(const void *element) {
  lane_index bits;
  memcpy(&bits, element, sizeof bits);
  return (vreal)(bits | (vindex){0});
}

#define MIRRORED_LANE(i) (LANES - 1 - (i))

ALWAYS_INLINE vreal load_along(const real *row, int64_t at, int64_t stride) {
  if (stride == 1) return vload(row + at);
  vreal v = vload(row - at - (LANES - 1));
  return SHUFFLE(v, v, MIRRORED_LANE);
}

/* The first and the last vector overlap the others, whose stores are aligned. `stride` is a constant, and `n` at least
 * LANES. */
ALWAYS_INLINE void copy_long_row(int64_t n, real *to, const real *from, int64_t stride) {
  vreal same = repeated(from);
  vstore(to, stride ? load_along(from, 0, stride) : same);
#pragma GCC unroll 2
  for (int64_t at = LANES - (int64_t)((uintptr_t)to / sizeof(real) % LANES); at < n - LANES; at += LANES)
    vstore(opaque(to + at), stride ? load_along(from, at, stride) : same);
  vstore(to + n - LANES, stride ? load_along(from, n - LANES, stride) : same);
}

/* Rows of `piece` to twice `piece` elements, as two pieces that may overlap. */
ALWAYS_INLINE void copy_short_rows(Plane p, real *to, const real *from, int64_t stride, int64_t piece) {
  size_t bytes = (size_t)MIN(piece, LANES) * sizeof(real);
  for (int64_t left = p.rows, rest = p.columns - piece; left > 0; left--, to += p.to_row, from += p.from_row) {
    vreal same = repeated(from);
    memcpy(to, stride ? (const void *)from : &same, bytes);
    memcpy(to + rest, stride ? (const void *)(from + rest) : &same, bytes);
  }
}

ALWAYS_INLINE void copy_each_row(Plane p, real *to, const real *from, int64_t stride) {
  if (p.columns >= LANES)
    for (int64_t r = 0; r < p.rows; r++) copy_long_row(p.columns, to + r * p.to_row, from + r * p.from_row, stride);
  else if (stride < 0)
    for (int64_t r = 0; r < p.rows; r++)
      for (int64_t i = 0; i < p.columns; i++)
        memcpy(to + r * p.to_row + i, opaque(from + r * p.from_row - i), sizeof(real));
  else if (p.columns >= 8)
    copy_short_rows(p, to, from, stride, 8);
  else if (p.columns >= 4)
    copy_short_rows(p, to, from, stride, 4);
  else if (p.columns >= 2)
    copy_short_rows(p, to, from, stride, 2);
  else if (p.columns == 1)
    copy_short_rows(p, to, from, stride, 1);
}

static void fill(size_t n, void *to, const void *element) {
  copy_each_row((Plane){.rows = 1, .columns = (int64_t)n}, to, element, 0);
}

static void copy_rows(const Plane *plane, void *to, const void *from) {
  if (plane->from_column == 1)
    copy_each_row(*plane, to, from, 1);
  else if (plane->from_column == 0)
    copy_each_row(*plane, to, from, 0);
  else
    copy_each_row(*plane, to, from, -1);
}

static void transpose(const Plane *plane, void *to, const void *from) {
  const Plane p = *plane;
  for (int64_t r = 0; r < p.rows; r += LANES)
    for (int64_t c = 0; c < p.columns; c += LANES) {
      int64_t rows = MIN(LANES, p.rows - r), columns = MIN(LANES, p.columns - c);
      vreal v[LANES];
      load_columns(v, (const real *)from + c * p.from_column + r, p.from_column, columns, rows);
      UNROLLED
      for (int i = 0; i < LANES; i++)
        if (i < rows) vstore_some((real *)to + (r + i) * p.to_row + c, v[i], columns);
    }
}

static void add_into(size_t n, void *to, const void *from) {
  add_loops.real[active_isa][REAL_BITS == 64](n, to, to, from, NULL);
}

static double sum(size_t n, const void *from) {
  const real *x = from;
  double total = 0;
  size_t i = 0;
  while (i + LANES <= n) {
    vreal ways[SUM_WAYS] = {{0}};
    size_t end = MIN(n, i + SUM_RUN);
    for (; i + SUM_STEP <= end; i += SUM_STEP)
      for (size_t way = 0; way < SUM_WAYS; way++) ways[way] += vload(x + i + way * LANES);
    for (; i + LANES <= end; i += LANES) ways[0] += vload(x + i);
    real lanes[LANES];
    vstore(lanes, (ways[0] + ways[1]) + (ways[2] + ways[3]));
#pragma GCC unroll 4
    for (int half = LANES / 2; half > 0; half /= 2)
      for (int lane = 0; lane < half; lane++) lanes[lane] += lanes[lane + half];
    total += lanes[0];
  }
  for (; i < n; i++) total += x[i];
  return total;
}

const BlockKernels KERNELS(block) = {fill, add_into, sum, copy_rows, transpose};
