/* The layers that take one pixel at a time: normalisation and copying. */
#include <math.h>

#include "kernels/tuned/finish.h"

static void prepare(const Layer *layer, const ChannelParameters *p) {
  const Finish *finish = &layer->finish;
  int64_t channels = output_channels(layer), inputs = input_channels(layer);
  real *outside = layer->outside, padding = layer->method == LAYER_MAX_POOL ? -INFINITY : 0;
  for (int64_t c = 0; layer->method != LAYER_DIRECT && c < inputs; c++) outside[c] = padding;
  real *offset = finish->offset, *scale = finish->scale, *shift = finish->shift, *slope = finish->slope;
  const real *gamma = p->gamma, *mean = p->mean, *variance = p->variance;
  size_t bytes = (size_t)channels * sizeof(real);
  for (int64_t c = 0; c < channels + FINISH_SLACK; c++) offset[c] = shift[c] = 0;
  for (int64_t c = 0; c < channels + FINISH_SLACK; c++) scale[c] = 1, slope[c] = (real)p->slope;
  if (p->bias) memcpy(offset, p->bias, bytes);
  if (p->slopes) memcpy(slope, p->slopes, bytes);
  if (!gamma) return;
  memcpy(shift, p->beta, bytes);
  for (int64_t c = 0; c < channels; c++) offset[c] -= mean[c];
  for (int64_t c = 0; c < channels; c++) scale[c] = (real)(gamma[c] / sqrt(variance[c] + p->eps));
}

/* One vector of each of a patch's pixels. Their sums are `step` apart. */
ALWAYS_INLINE void finish_column(const Finisher *f, const vreal *sums, int step, int64_t pixel, int64_t pixels,
                                 int64_t channel, int64_t lanes) {
  int64_t i = 0;
  for (; i + 2 <= pixels; i += 2)
    finish_patch(f, (vreal[]){sums[i * step], sums[(i + 1) * step]}, (Patch){2, 1, pixel + i, channel, 0}, lanes);
  if (i < pixels) finish_patch(f, (vreal[]){sums[i * step]}, (Patch){1, 1, pixel + i, channel, 0}, lanes);
}

__attribute__((noinline)) void finish_edge(const Finisher *f, const vreal *sums, const Patch *patch, int64_t pixels,
                                           int64_t channels) {
  Finisher finisher = *f;
  int vectors = patch->vectors;
  int64_t pixel = patch->pixel, channel = patch->channel, gap = patch->gap;
  pixels = MIN(pixels, patch->pixels);
  for (int k = 0; k < vectors; k++, channel += gap, channels -= gap)
    if (channels >= LANES)
      finish_column(&finisher, sums + k, vectors, pixel, pixels, channel, LANES);
    else
      finish_column(&finisher, sums + k, vectors, pixel, pixels, channel, channels & (LANES - 1));
}

static void finish_pixels(const Layer *layer, int64_t begin, int64_t end) {
  Finisher finisher = finisher_of(layer);
  int64_t channels = layer->groups;
  /* Within a concatenation pixels have gaps between them, which the processor does not foresee. */
  size_t bytes_ahead = (size_t)(WINDOW_PIXELS * layer->input.stride) * sizeof(real);
  for (int64_t pixel = begin; pixel < end; pixel += WINDOW_PIXELS) {
    const real *from[WINDOW_PIXELS];
    for (int i = 0; i < WINDOW_PIXELS; i++) from[i] = pixel_at(&layer->input, MIN(pixel + i, end - 1));
    EACH_VECTOR(channels, {
      vreal v[WINDOW_PIXELS];
      for (int i = 0; i < WINDOW_PIXELS; i++) {
        v[i] = vload_some(from[i] + at, lanes);
        fetch_for_now((uintptr_t)(from[i] + at) + bytes_ahead);
      }
      finish_some(&finisher, v, (Patch){WINDOW_PIXELS, 1, pixel, at, 0}, end - pixel, lanes);
    });
  }
}

ALWAYS_INLINE void interleave_planes(real *restrict to, const real *restrict from, int64_t plane, int64_t pixels,
                                     int64_t channels) {
  for (int64_t x = 0; x < pixels; x++)
    for (int64_t c = 0; c < channels; c++) to[x * channels + c] = from[c * plane + x];
}

/* An output with padding, or from planes, has no gaps between its pixels. */
static void copy_row(const Layer *layer, int64_t row) {
  enum { COLOURS = 3 };
  int64_t channels = layer->groups, width = layer->x.input, plane = layer->y.input * width;
  int64_t image = row / layer->y.output, y = row % layer->y.output - layer->y.pad;
  real *to = pixel_at(&layer->output, row * layer->x.output + layer->x.pad);
  size_t pixel_bytes = (size_t)channels * sizeof(real);
  memset(to - layer->x.pad * channels, 0, (size_t)layer->x.pad * pixel_bytes);
  if (layer->x.pad > 0) memset(to + width * channels, 0, (size_t)layer->x.pad * pixel_bytes);
  if (y < 0 || y >= layer->y.input) {
    memset(to, 0, (size_t)width * pixel_bytes);
  } else if (layer->input_is_planar) {
    const real *from = (const real *)layer->input.data + image * channels * plane + y * width;
    if (channels == COLOURS)
      interleave_planes(to, from, plane, width, COLOURS);
    else
      interleave_planes(to, from, plane, width, channels);
  } else {
    const real *from = pixel_at(&layer->input, image * plane + y * width);
    int64_t from_stride = layer->input.stride, to_stride = layer->output.stride;
    if (from_stride == channels && to_stride == channels)
      memcpy(to, from, (size_t)width * pixel_bytes);
    else
      for (int64_t x = 0; x < width; x++, from += from_stride, to += to_stride)
        EACH_VECTOR(channels, vstore_pieces(to + at, vload_some(from + at, lanes), lanes));
  }
}

const ChannelLayerKernels KERNELS(channel_layer) = {prepare, finish_pixels, copy_row};
