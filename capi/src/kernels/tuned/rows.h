/* Steps on contiguous rows, of which factorisations, resampling and sparse products are made. */
#pragma once

#include "kernels/tuned/real.h"

ALWAYS_INLINE void add_multiple(real *restrict row, real factor, const real *restrict other, int64_t count) {
  for (int64_t i = 0; i < count; i++) row[i] += factor * other[i];
}

ALWAYS_INLINE void scale_row(real *row, real factor, int64_t count) {
  for (int64_t i = 0; i < count; i++) row[i] *= factor;
}

/* It does not multiply by 1 / divisor, which overflows for a subnormal divisor. */
ALWAYS_INLINE void divide_row(real *row, real divisor, int64_t count) {
  for (int64_t i = 0; i < count; i++) row[i] /= divisor;
}

ALWAYS_INLINE void fill_row(real *row, real value, int64_t count) {
  for (int64_t i = 0; i < count; i++) row[i] = value;
}

static inline void swap_rows(real *a, real *b, int64_t count) {
  for (int64_t i = 0; a != b && i < count; i++) {
    real kept = a[i];
    a[i] = b[i];
    b[i] = kept;
  }
}

static inline void set_identity(real *matrix, int64_t rows, int64_t columns) {
  fill_row(matrix, 0, rows * columns);
  for (int64_t i = 0; i < rows; i++) matrix[i * columns + i] = 1;
}

ALWAYS_INLINE real magnitude(real x) { return x < 0 ? -x : x; }

/* Of the first element that is largest in magnitude. NaN wins. */
static inline int64_t position_of_largest(const real *x, int64_t count, int64_t stride) {
  int64_t best = 0;
  real largest = 0;
  for (int64_t i = 0; i < count; i++) {
    real size = magnitude(x[i * stride]);
    if (size <= largest) continue;
    if (size != size) return i;
    largest = size;
    best = i;
  }
  return best;
}
