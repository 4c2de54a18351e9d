/* Pictures of bytes, for the iterators that must transform thousands of them a second. These work outside any tape or
 * trace. A result is scratch, or a view of its argument. Once the scope has failed they do nothing. */
#pragma once

#include "base/scope.h"
#include "kernels/filters.h"

enum { MAX_PIXELS = 1 << 27, MAX_LEVEL = 255 };

/* The channels of a pixel are next to each other: grey, RGB or RGBA. */
typedef struct {
  uint8_t *pixels;
  int64_t height, width, channels;
  int64_t row_bytes;
} Picture;

static inline uint8_t *pixel_at(const Picture *picture, int64_t y, int64_t x) {
  return picture->pixels + y * picture->row_bytes + x * picture->channels;
}

/* Rounds to the nearest level. NaN gives 0. */
static inline uint8_t to_level(float value) {
  value = value > 0 ? value : 0;
  return (uint8_t)(int)((value < MAX_LEVEL ? value : MAX_LEVEL) + 0.5F);
}

/* Uninitialised. Fails unless it has pixels, and at most MAX_PIXELS. */
Picture new_picture(Scope *s, int64_t height, int64_t width, int64_t channels);

/* The rectangle must lie inside the picture. */
Picture crop_picture(Scope *s, Picture from, int64_t top, int64_t left, int64_t height, int64_t width);
/* `from` at (top, left) in a larger picture that is otherwise `fill`. */
Picture pad_picture(Scope *s, Picture from, int64_t top, int64_t left, int64_t height, int64_t width, uint8_t fill);

/* (level - mean) * gain + offset */
typedef struct {
  float mean, gain, offset;
} LevelMap;
/* One channel of row `y` as floats, from right to left if `is_mirrored`. */
void read_channel(float *to, const Picture *from, int64_t y, int64_t channel, bool is_mirrored, LevelMap map);

/* Takes any number of channels. `method` is one of OpenCV's five. */
void resize_picture_into(Scope *s, const Picture *from, const Picture *to, Filter method);
Picture resize_picture(Scope *s, Picture from, int64_t height, int64_t width, Filter method);

/* Moves the pixel at (x, y) to matrix . (x, y, 1), in a picture of the given size that is otherwise `fill`. */
Picture warp_picture(Scope *s, Picture from, const double matrix[2][3], int64_t height, int64_t width, Filter method,
                     uint8_t fill);
