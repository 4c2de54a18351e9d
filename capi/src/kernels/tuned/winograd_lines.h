/* What both of Winograd's kernels use, chiefly the transforms along one axis of a tile: see kernels/conv/winograd.h. */
#pragma once

#include "kernels/conv/winograd.h"
#include "kernels/tuned/gemm_tile.h"

enum { SIDE = WINOGRAD_SIDE, TILE = WINOGRAD_TILE, KERNEL = WINOGRAD_KERNEL, TAPS = KERNEL * KERNEL };

/* The rows of a product at one point, cut into `count` nearly equal strips. The first `taller` have one row more. */
typedef struct {
  int64_t count, height, taller;
} Strips;

static inline Strips cut_into_strips(int64_t rows, int64_t columns) {
  int64_t count = CEIL_DIV(rows, columns <= LANES ? NARROW_TILE_ROWS : TILE_ROWS);
  return (Strips){count, rows / count, rows % count};
}

/* The points along one axis are 0, +-A, +-B and infinity. These round several times less than the usual 1 and 2. */
#define A ((real)0.625)
#define B ((real)1.5)
/* Lagrange's denominators at 0, +-A and +-B, inverted. */
#define SCALE_0 (1 / (A * A * B * B))
#define SCALE_A (1 / (2 * A * A * (A * A - B * B)))
#define SCALE_B (1 / (2 * B * B * (B * B - A * A)))

typedef enum { INPUT, WEIGHT, OUTPUT, WEIGHT_ADJOINT, OUTPUT_ADJOINT } Transform;

ALWAYS_INLINE void transform_input(vreal *p, const vreal *d) {
  vreal even_a = d[4] - B * B * d[2], odd_a = d[3] - B * B * d[1];
  vreal even_b = d[4] - A * A * d[2], odd_b = d[3] - A * A * d[1];
  p[0] = d[4] - (A * A + B * B) * d[2] + A * A * B * B * d[0];
  p[1] = even_a + A * odd_a, p[2] = even_a - A * odd_a;
  p[3] = even_b + B * odd_b, p[4] = even_b - B * odd_b;
  p[5] = d[5] - (A * A + B * B) * d[3] + A * A * B * B * d[1];
}

ALWAYS_INLINE void transform_weight(vreal *p, const vreal *w) {
  vreal even_a = SCALE_A * w[0] + SCALE_A * A * A * w[2], even_b = SCALE_B * w[0] + SCALE_B * B * B * w[2];
  p[0] = SCALE_0 * w[0];
  p[1] = even_a + SCALE_A * A * w[1], p[2] = even_a - SCALE_A * A * w[1];
  p[3] = even_b + SCALE_B * B * w[1], p[4] = even_b - SCALE_B * B * w[1];
  p[5] = w[2];
}

ALWAYS_INLINE void transform_weight_adjoint(vreal *w, const vreal *p) {
  vreal sum_a = p[1] + p[2], sum_b = p[3] + p[4];
  w[0] = SCALE_0 * p[0] + SCALE_A * sum_a + SCALE_B * sum_b;
  w[1] = SCALE_A * A * (p[1] - p[2]) + SCALE_B * B * (p[3] - p[4]);
  w[2] = p[5] + SCALE_A * A * A * sum_a + SCALE_B * B * B * sum_b;
}

ALWAYS_INLINE void transform_output(vreal *y, const vreal *p) {
  vreal sum_a = p[1] + p[2], difference_a = p[1] - p[2], sum_b = p[3] + p[4], difference_b = p[3] - p[4];
  y[0] = p[0] + sum_a + sum_b;
  y[1] = A * difference_a + B * difference_b;
  y[2] = A * A * sum_a + B * B * sum_b;
  y[3] = p[5] + A * A * A * difference_a + B * B * B * difference_b;
}

ALWAYS_INLINE void transform_output_adjoint(vreal *p, const vreal *y) {
  vreal even_a = y[0] + A * A * y[2], odd_a = y[1] + A * A * y[3];
  vreal even_b = y[0] + B * B * y[2], odd_b = y[1] + B * B * y[3];
  p[0] = y[0];
  p[1] = even_a + A * odd_a, p[2] = even_a - A * odd_a;
  p[3] = even_b + B * odd_b, p[4] = even_b - B * odd_b;
  p[5] = y[3];
}

ALWAYS_INLINE void transform_line(Transform transform, vreal *to, const vreal *from) {
  switch (transform) {
    case INPUT: transform_input(to, from); break;
    case WEIGHT: transform_weight(to, from); break;
    case OUTPUT: transform_output(to, from); break;
    case WEIGHT_ADJOINT: transform_weight_adjoint(to, from); break;
    case OUTPUT_ADJOINT: transform_output_adjoint(to, from); break;
  }
}
