/* The weights with which OpenCV's interpolation methods resize one axis of a picture. */
#pragma once

#include "kernels/resample.h"

/* The first five have OpenCV's codes. The last is what its area method does unless both axes shrink. */
typedef enum { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC, FILTER_AREA, FILTER_LANCZOS, FILTER_AREA_ENLARGING } Filter;
#define FILTER_NAMES "nearest,linear,cubic,area,lanczos,area_enlarging"

enum { MOST_TAPS = 8 };

static inline Filter filter_for(Filter method, int64_t height, int64_t width, int64_t new_height, int64_t new_width) {
  return method == FILTER_AREA && (new_height > height || new_width > width) ? FILTER_AREA_ENLARGING : method;
}

/* Interpolates at `fraction` of the way from one pixel to the next. Returns the number of weights, half of which are
 * for pixels on each side. Any filter but cubic and Lanczos is linear here. */
int interpolation_weights(Filter filter, double fraction, double weights[MOST_TAPS]);

/* Enough weights for all the spans of an axis. */
static inline int64_t filter_capacity(int64_t size, int64_t new_size) { return size + MOST_TAPS * new_size; }

/* What position `index` of `new_size` takes from `size` pixels. The edge pixels stand in for those beyond them. */
Span filter_span(Filter filter, int64_t size, int64_t new_size, int64_t index, double *weights);
