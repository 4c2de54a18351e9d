/* Sums of products over labelled axes, as matrix products. einsum, tensordot and a broadcasting matmul are all this. */
#pragma once

#include "dispatch/intrinsics.h"

enum { MAX_LABELS = 64, MAX_FACTORS = 64 };

/* An array, and for each of its axes a label below MAX_LABELS. */
typedef struct {
  Val x;
  Shape labels;
} Factor;

/* Multiplies 1 to MAX_FACTORS factors of one dtype, which it overwrites, and sums over the labels that `output` lacks.
 * The caller has checked that axes with one label have one size; in different factors, size 1 broadcasts. Each label of
 * `output` occurs there once, and in some factor. Integers give int64, which wraps round as NumPy's does. */
Val Contract(Factor *factors, int count, const Shape *output);
