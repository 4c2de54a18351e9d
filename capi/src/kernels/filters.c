#include "kernels/filters.h"

#include <math.h>

#include "base/compiler.h"
#include "base/constants.h"

/* Keys's cubic, with the slope at 1 that OpenCV uses. */
static double cubic(double distance) {
  const double slope = -0.75, x = fabs(distance);
  return x <= 1 ? ((slope + 2) * x - (slope + 3)) * x * x + 1 : slope * (x - 1) * (x - 2) * (x - 2);
}

static double lanczos(double distance) {
  const double x = M_PI * distance, lobes = MOST_TAPS / 2.0;
  return fabs(x) < 1e-9 ? 1 : lobes * sin(x) * sin(x / lobes) / (x * x);
}

int interpolation_weights(Filter filter, double fraction, double weights[MOST_TAPS]) {
  int taps = filter == FILTER_LANCZOS ? MOST_TAPS : filter == FILTER_CUBIC ? 4 : 2, before = taps / 2 - 1;
  double sum = 0;
  for (int k = 0; k < taps; k++) {
    double distance = k - before - fraction;
    sum += weights[k] = taps == 2 ? 1 - fabs(distance) : taps == 4 ? cubic(distance) : lanczos(distance);
  }
  for (int k = 0; k < taps; k++) weights[k] /= sum;
  return taps;
}

static Span area_span(int64_t size, double from, double to, double *weights) {
  Span span = {MIN((int64_t)from, size - 1), 0, weights};
  for (int64_t pixel = span.first; pixel < size && (double)pixel < to; pixel++)
    weights[span.count++] = (fmin(to, (double)pixel + 1) - fmax(from, (double)pixel)) / (to - from);
  return span;
}

Span filter_span(Filter filter, int64_t size, int64_t new_size, int64_t index, double *weights) {
  /* OpenCV divides twice, and where a position is a whole number that rounding decides which pixel is taken. */
  double zoom = (double)new_size / (double)size, step = 1 / zoom, i = (double)index;
  if (filter == FILTER_AREA) return area_span(size, i * step, (i + 1) * step, weights);
  bool is_centred = filter != FILTER_NEAREST && filter != FILTER_AREA_ENLARGING;
  double position = is_centred ? (i + 0.5) * step - 0.5 : i * step, left = floor(position), fraction = position - left;
  if (!is_centred) {
    /* The part of the new pixel that lies over the next old one. */
    float overhang = (float)(i + 1 - (left + 1) * zoom);
    fraction = filter == FILTER_NEAREST || overhang <= 0 ? 0 : overhang - floorf(overhang);
  }
  double all[MOST_TAPS] = {1};
  int taps = fraction == 0 ? 1 : interpolation_weights(filter, fraction, all);
  int64_t first = (int64_t)left - (taps - 1) / 2;
  Span span = {MIN(MAX(first, 0), size - 1), 0, weights};
  for (int k = 0; k < taps; k++) {
    if (MIN(MAX(first + k, 0), size - 1) == span.first + span.count) weights[span.count++] = 0;
    weights[span.count - 1] += all[k];
  }
  return span;
}
