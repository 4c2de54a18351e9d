#include "ops/vision/picture.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { LANES = 4 };
typedef float Lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(sizeof(float)), may_alias));

static bool check_picture_size(Scope *s, int64_t height, int64_t width) {
  return REQUIRE(s, height > 0 && width > 0 && width <= MAX_PIXELS / height,
                 "expected a picture of 1 to %d pixels, got one %" PRId64 " wide and %" PRId64 " high", MAX_PIXELS,
                 width, height);
}

Picture new_picture(Scope *s, int64_t height, int64_t width, int64_t channels) {
  if (!check_picture_size(s, height, width)) return (Picture){NULL, 1, 1, channels, channels};
  return (Picture){SCRATCH(s, uint8_t, height * width * channels), height, width, channels, width * channels};
}

Picture crop_picture(Scope *s, Picture from, int64_t top, int64_t left, int64_t height, int64_t width) {
  return s->failed ? from : (Picture){pixel_at(&from, top, left), height, width, from.channels, from.row_bytes};
}

Picture pad_picture(Scope *s, Picture from, int64_t top, int64_t left, int64_t height, int64_t width, uint8_t fill) {
  Picture to = new_picture(s, height, width, from.channels);
  if (s->failed) return to;
  memset(to.pixels, fill, (size_t)(height * to.row_bytes));
  for (int64_t y = 0; y < from.height; y++)
    memcpy(pixel_at(&to, top + y, left), pixel_at(&from, y, 0), (size_t)(from.width * from.channels));
  return to;
}

void read_channel(float *restrict to, const Picture *from, int64_t y, int64_t channel, bool is_mirrored, LevelMap map) {
  const int64_t width = from->width, step = is_mirrored ? -from->channels : from->channels;
  const uint8_t *restrict levels = pixel_at(from, y, is_mirrored ? width - 1 : 0) + channel;
  for (int64_t x = 0; x < width; x++) to[x] = ((float)levels[x * step] - map.mean) * map.gain + map.offset;
}

/* The spans of an axis, all with the same number of weights so that the loop over them is predictable. */
typedef struct {
  int64_t taps, *first;
  float *weights;
} Taps;

static Taps taps_of_axis(Scope *s, Filter filter, int64_t size, int64_t new_size) {
  Span *spans = SCRATCH(s, Span, new_size);
  double *room = SCRATCH(s, double, filter_capacity(size, new_size));
  Taps axis = {1, SCRATCH(s, int64_t, new_size), NULL};
  for (int64_t i = 0; i < new_size && !s->failed; room += spans[i++].count) {
    spans[i] = filter_span(filter, size, new_size, i, room);
    axis.taps = MAX(axis.taps, spans[i].count);
  }
  axis.weights = ZEROED_SCRATCH(s, float, axis.taps *new_size);
  for (int64_t i = 0; i < new_size && !s->failed; i++) {
    axis.first[i] = MIN(spans[i].first, size - axis.taps);
    float *weights = axis.weights + i * axis.taps + (spans[i].first - axis.first[i]);
    for (int64_t k = 0; k < spans[i].count; k++) weights[k] = (float)spans[i].weights[k];
  }
  return axis;
}

/* Sets `sum` to the weighted sum of `taps` rows, taken two at a time. */
static void blend_rows(float *restrict sum, int64_t count, const uint8_t *restrict row, int64_t row_bytes,
                       const float *weights, int64_t taps) {
  memset(sum, 0, (size_t)count * sizeof *sum);
  for (int64_t k = 0; k < taps; k += 2) {
    const uint8_t *upper = row + k * row_bytes, *lower = k + 1 < taps ? upper + row_bytes : upper;
    float upper_weight = weights[k], lower_weight = k + 1 < taps ? weights[k + 1] : 0;
    for (int64_t i = 0; i < count; i++) sum[i] += upper_weight * (float)upper[i] + lower_weight * (float)lower[i];
  }
}

/* One vector holds a pixel's channels. Its spare lanes spill into the next pixel, which then overwrites them, so both
 * rows need LANES floats of room at the end. */
ALWAYS_INLINE void blend_columns(float *to, int64_t width, const float *from, int64_t channels, const Taps *columns,
                                 int64_t taps) {
  const float *weights = columns->weights;
  for (int64_t x = 0; x < width; x++, weights += taps) {
    const float *pixel = from + columns->first[x] * channels;
    int64_t channel = 0;
    do {
      Lanes sum = weights[0] * *(const Lanes *)(pixel + channel);
      for (int64_t k = 1; k < taps; k++) sum += weights[k] * *(const Lanes *)(pixel + k * channels + channel);
      *(Lanes *)(to + x * channels + channel) = sum;
    } while (UNLIKELY((channel += LANES) < channels));
  }
}

static void round_row(uint8_t *restrict to, const float *restrict from, int64_t count) {
  /* Clamping whole numbers vectorises better than to_level(), and sums of levels cannot overflow 16 bits. */
  for (int64_t i = 0; i < count; i++) {
    int16_t level = (int16_t)(int)(from[i] + 0.5F), floored = MAX(level, (int16_t)0);
    to[i] = (uint8_t)MIN(floored, (int16_t)MAX_LEVEL);
  }
}

void resize_picture_into(Scope *s, const Picture *from, const Picture *to, Filter method) {
  size_t mark = scope_mark(s);
  Filter filter = filter_for(method, from->height, from->width, to->height, to->width);
  const Taps rows = taps_of_axis(s, filter, from->height, to->height);
  const Taps columns = taps_of_axis(s, filter, from->width, to->width);
  int64_t channels = from->channels, old_count = from->width * channels, new_count = to->width * channels;
  float *old_row = ZEROED_SCRATCH(s, float, old_count + LANES), *new_row = SCRATCH(s, float, new_count + LANES);
  for (int64_t y = 0; y < to->height && !s->failed; y++) {
    blend_rows(old_row, old_count, pixel_at(from, rows.first[y], 0), from->row_bytes, rows.weights + y * rows.taps,
               rows.taps);
    if (columns.taps == 2)
      blend_columns(new_row, to->width, old_row, channels, &columns, 2);
    else
      blend_columns(new_row, to->width, old_row, channels, &columns, columns.taps);
    round_row(pixel_at(to, y, 0), new_row, new_count);
  }
  scope_unwind(s, mark);
}

Picture resize_picture(Scope *s, Picture from, int64_t height, int64_t width, Filter method) {
  if (height == from.height && width == from.width) return from;
  Picture to = new_picture(s, height, width, from.channels);
  if (!s->failed) resize_picture_into(s, &from, &to, method);
  return to;
}

/* As in OpenCV, a warp rounds positions to this fraction of a pixel, so that weights can be looked up. */
enum { SUBPIXEL_BITS = 5, SUBPIXELS = 1 << SUBPIXEL_BITS };

typedef struct {
  const uint8_t *pixels; /* of a picture with a margin that holds every tap of a position near it */
  int64_t row_bytes, channels;
  float weights[SUBPIXELS][MOST_TAPS];
} WarpSource;

typedef uint8_t ByteLanes __attribute__((vector_size(LANES), aligned(1), may_alias));
typedef int32_t IntLanes __attribute__((vector_size(LANES * sizeof(int32_t))));

/* `y` and `x` are those of the first tap, in subpixels. */
ALWAYS_INLINE Lanes sample(const WarpSource *source, int64_t y, int64_t x, int taps) {
  const uint8_t *row =
      source->pixels + (y >> SUBPIXEL_BITS) * source->row_bytes + (x >> SUBPIXEL_BITS) * source->channels;
  const float *down = source->weights[y & (SUBPIXELS - 1)], *across = source->weights[x & (SUBPIXELS - 1)];
  Lanes sum = {0};
  for (int i = 0; i < taps; i++, row += source->row_bytes) {
    Lanes line = {0};
    for (int j = 0; j < taps; j++) {
#if defined(__clang__) || __GNUC__ >= 9
      IntLanes levels = __builtin_convertvector(*(const ByteLanes *)(row + j * source->channels), IntLanes);
      line += across[j] * __builtin_convertvector(levels, Lanes);
#else
      for (int lane = 0; lane < LANES; lane++) line[lane] += across[j] * row[j * source->channels + lane];
#endif
    }
    sum += down[i] * line;
  }
  return sum;
}

Picture warp_picture(Scope *s, Picture from, const double matrix[2][3], int64_t height, int64_t width, Filter method,
                     uint8_t fill) {
  WarpSource source;
  int taps = 0;
  for (int i = 0; i < SUBPIXELS; i++) {
    double weights[MOST_TAPS], fraction = (double)i / SUBPIXELS;
    taps = interpolation_weights(method, method == FILTER_NEAREST ? round(fraction) : fraction, weights);
    for (int k = 0; k < taps; k++) source.weights[i][k] = (float)weights[k];
  }
  /* The extra row lets the last pixel be read as a whole vector. */
  int64_t margins = 2 * (int64_t)taps;
  Picture padded = pad_picture(s, from, taps, taps, from.height + margins + 1, from.width + margins, fill);
  Picture to = new_picture(s, height, width, from.channels);
  float *row = s->failed ? NULL : SCRATCH(s, float, to.row_bytes + LANES);
  if (!row) return to;
  source.pixels = padded.pixels, source.row_bytes = padded.row_bytes, source.channels = padded.channels;
  double scale = SUBPIXELS / (matrix[0][0] * matrix[1][1] - matrix[0][1] * matrix[1][0]);
  double to_first_tap = SUBPIXELS * (taps / 2.0 + 1) + 0.5;
  double last_y = (double)(SUBPIXELS * (from.height + taps)), last_x = (double)(SUBPIXELS * (from.width + taps));
  for (int64_t y = 0; y < height; y++) {
    double down = (double)y - matrix[1][2], across = -matrix[0][2];
    double old_x = scale * (matrix[1][1] * across - matrix[0][1] * down) + to_first_tap, step_x = scale * matrix[1][1];
    double old_y = scale * (matrix[0][0] * down - matrix[1][0] * across) + to_first_tap, step_y = -scale * matrix[1][0];
    for (int64_t x = 0; x < width; x++, old_x += step_x, old_y += step_y) {
      Lanes *pixel = (Lanes *)(row + x * to.channels);
      if (!(old_y >= 0 && old_y < last_y && old_x >= 0 && old_x < last_x))
        *pixel = (Lanes){0} + (float)fill;
      else if (taps == 2)
        *pixel = sample(&source, (int64_t)old_y, (int64_t)old_x, 2);
      else
        *pixel = sample(&source, (int64_t)old_y, (int64_t)old_x, taps);
    }
    round_row(pixel_at(&to, y, 0), row, to.row_bytes);
  }
  return to;
}
