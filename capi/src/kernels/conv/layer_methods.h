/* What kernels/conv/layer.c and the files of its two ways to convolve need from each other. */
#pragma once

#include "kernels/conv/layer.h"

static inline int64_t count_panels(DType dtype, int64_t groups, int64_t filters) {
  return groups * CEIL_DIV(filters, direct_layer_kernels(dtype)->panel_width);
}

bool has_finite_weights(const Layer *layer);

/* Each computes the whole output. */
void run_direct_layer(const Layer *layer, int workers);
void run_winograd_layer(Scope *s, const Layer *layer, int workers);

/* Computes output pixels [begin, end) on the calling thread. */
void compute_direct_pixels(const Layer *layer, int64_t begin, int64_t end);
