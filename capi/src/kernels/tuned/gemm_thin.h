/* Matrix products with a side so short that tiles would be mostly empty. */
#pragma once

#include "kernels/tuned/fold.h"
#include "kernels/tuned/gemm_operands.h"

enum {
  STREAMED_ROWS = 8,
  LEAST_STREAMED_COLUMNS = 4 * LANES + 1,
  STREAMED_COLUMNS = (8 << 10) / sizeof(real),
  STREAMED_RUN = 256, /* these two bound the rounding error of a long sum */
  DOT_RUN = 256 * LANES,
};

/* sums += `rows` rows of b, each times its element of a. The last vector may be partial. */
ALWAYS_INLINE void add_rows(real *sums, const real *a, int64_t a_stride, const real *b, int64_t b_stride, int rows,
                            int64_t columns) {
  vreal factors[STREAMED_ROWS];
  UNROLLED
  for (int r = 0; r < rows; r++) factors[r] = vsplat(a[r * a_stride]);
  int64_t j = 0;
  for (; j + LANES <= columns; j += LANES) {
    vreal sum = vload(sums + j);
    UNROLLED
    for (int r = 0; r < rows; r++) sum += factors[r] * vload(b + r * b_stride + j);
    vstore(sums + j, sum);
  }
  if (j == columns) return;
  vreal sum = vload(sums + j);
  UNROLLED
  for (int r = 0; r < rows; r++) sum += factors[r] * vload_first(b + r * b_stride + j, columns - j);
  vstore(sums + j, sum);
}

/* One row has too few sums in a tile to hide their latency. This keeps them in memory instead, and reads b once, along
 * its rows. */
static void multiply_streaming(const Operands *x, const GemmBlock *whole) {
  const Gemm *p = x->product;
  const real *row_bias = p->row_bias, *column_bias = p->column_bias;
  real *sums = x->packed_b;
  int64_t a_stride = p->a.column_stride, b_stride = p->b.row_stride;
  for (int64_t first = whole->column, end = first + whole->columns; first < end; first += STREAMED_COLUMNS) {
    int64_t columns = MIN(STREAMED_COLUMNS, end - first);
    real *c = x->c + first;
    for (int64_t j = 0; j < columns; j++)
      c[j] = (p->accumulate ? c[j] : 0) + (row_bias ? *row_bias : 0) + (column_bias ? column_bias[first + j] : 0);
    for (int64_t term = 0; term < p->k;) {
      memset(sums, 0, (size_t)ROUND_UP(columns, LANES) * sizeof(real));
      int64_t last = MIN(term + STREAMED_RUN, p->k);
      for (; term + STREAMED_ROWS <= last; term += STREAMED_ROWS)
        add_rows(sums, x->a + term * a_stride, a_stride, x->b + term * b_stride + first, b_stride, STREAMED_ROWS,
                 columns);
      for (; term < last; term++)
        add_rows(sums, x->a + term * a_stride, a_stride, x->b + term * b_stride + first, b_stride, 1, columns);
      for (int64_t j = 0; j < columns; j++) c[j] += sums[j];
    }
  }
  finish(x, whole);
}

static bool suits_streaming(int64_t columns, const Gemm *p) {
  return p->m == 1 && p->b.column_stride == 1 && columns >= LEAST_STREAMED_COLUMNS && p->k >= STREAMED_ROWS;
}

/* The dot products of `vector` with up to LANES rows. Missing rows repeat the last. */
static vreal dot_rows(const real *matrix, int64_t stride, int64_t rows, const real *vector, int64_t depth) {
  enum { WAYS = MIN(LANES, 8) };
  vreal sums[LANES] = {{0}};
  UNROLLED
  for (int first = 0; first < LANES; first += WAYS) {
    if (first >= rows) break;
    const real *row[WAYS];
    UNROLLED
    for (int r = 0; r < WAYS; r++) row[r] = matrix + MIN(first + r, rows - 1) * stride;
    int64_t p = 0;
    for (; p + LANES <= depth; p += LANES) {
      UNROLLED
      for (int r = 0; r < WAYS; r++) sums[first + r] += vload(row[r] + p) * vload(vector + p);
    }
    if (p == depth) continue;
    vreal tail = vload_first(vector + p, depth - p);
    UNROLLED
    for (int r = 0; r < WAYS; r++) sums[first + r] += vload_first(row[r] + p, depth - p) * tail;
  }
  return vfold_each(vplus, sums);
}

/* One dot product, in lane 0. */
static vreal dot_one(const real *a, const real *b, int64_t depth) {
  enum { WAYS = MIN(LANES, 4), STEP = WAYS * LANES };
  vreal sums[LANES] = {{0}};
  int64_t p = 0;
  for (; p + STEP <= depth; p += STEP) {
    UNROLLED
    for (int way = 0; way < WAYS; way++) sums[way] += vload(a + p + way * LANES) * vload(b + p + way * LANES);
  }
  UNROLLED
  for (int way = 1; way < WAYS; way++) sums[0] += sums[way];
  for (; p < depth; p += LANES)
    sums[0] += vload_first(a + p, MIN(LANES, depth - p)) * vload_first(b + p, MIN(LANES, depth - p));
  return vfold_each(vplus, sums);
}

/* For a product with so few rows or columns that transposing b would cost more than using it. Both a and b run along
 * the sums. `down` says whether the long side of the result is its rows. */
static void multiply_by_dots(const Operands *x, const GemmBlock *block, bool down) {
  const Gemm *p = x->product;
  const real *row_bias = p->row_bias, *column_bias = p->column_bias;
  int64_t length = down ? block->rows : block->columns, breadth = down ? block->columns : block->rows;
  int64_t c_step = down ? p->c_row_stride : 1;
  for (int64_t along = 0; along < length; along += LANES)
    for (int64_t across = 0; across < breadth; across++) {
      int64_t i = block->row + (down ? along : across), j = block->column + (down ? across : along);
      int64_t count = MIN(LANES, length - along);
      const real *a = x->a + i * p->a.row_stride, *b = x->b + j * p->b.column_stride;
      real *c = x->c + i * p->c_row_stride + j;
      vreal sums = {0};
      if (row_bias) sums += down ? vload_first(row_bias + i, count) : vsplat(row_bias[i]);
      if (column_bias) sums += down ? vsplat(column_bias[j]) : vload_first(column_bias + j, count);
      for (int64_t start = 0; start < p->k; start += DOT_RUN) {
        int64_t depth = MIN(DOT_RUN, p->k - start);
        if (p->m == 1 && p->n == 1)
          sums += dot_one(a + start, b + start, depth);
        else if (down)
          sums += dot_rows(a + start, p->a.row_stride, count, b + start, depth);
        else
          sums += dot_rows(b + start, p->b.column_stride, count, a + start, depth);
      }
      if (c_step == 1)
        vstore_first(c, p->accumulate ? sums + vload_first(c, count) : sums, count);
      else
        for (int64_t lane = 0; lane < count; lane++)
          c[lane * c_step] = sums[lane] + (p->accumulate ? c[lane * c_step] : 0);
    }
  finish(x, block);
}

/* Filling vectors would take longer than the whole of so small a product. */
static void multiply_scalars(const Operands *x, const GemmBlock *block) {
  const Gemm *p = x->product;
  const real *row_bias = p->row_bias, *column_bias = p->column_bias;
  for (int64_t i = block->row; i < block->row + block->rows; i++)
    for (int64_t j = block->column; j < block->column + block->columns; j++) {
      const real *a = x->a + i * p->a.row_stride, *b = x->b + j * p->b.column_stride;
      real *c = x->c + i * p->c_row_stride + j, sum = (row_bias ? row_bias[i] : 0) + (column_bias ? column_bias[j] : 0);
      for (int64_t left = p->k; left > 0; left--, a = opaque(a + p->a.column_stride), b += p->b.row_stride)
        sum += *a * *b;
      *c = p->accumulate ? *c + sum : sum;
    }
  finish(x, block);
}

/* With one term in each sum, storing the result is all the work. Adding 0 makes -0 into 0, as a sum does. */
static void multiply_outer(const Operands *x, const GemmBlock *block) {
  const Gemm *p = x->product;
  const real *b = x->b + block->column;
  int64_t columns = block->columns;
  for (int64_t i = block->row; i < block->row + block->rows; i++) {
    real *c = x->c + i * p->c_row_stride + block->column;
    vreal factor = vsplat(x->a[i * p->a.row_stride]);
    int64_t j = 0;
#pragma GCC unroll 2
    for (; j + LANES <= columns; j += LANES) vstore(c + j, factor * vload(b + j) + 0);
    if (j < columns) vstore_first(c + j, factor * vload_first(b + j, columns - j) + 0, columns - j);
  }
  finish(x, block);
}

static bool is_plain_outer(const Gemm *p) {
  return p->k == 1 && p->n >= LANES && p->b.column_stride == 1 && !p->accumulate && !p->row_bias && !p->column_bias;
}
