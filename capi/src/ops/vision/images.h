/* What the operators on images share. Unless they say otherwise, images have shape (batch, channels, height, width). */
#pragma once

#include "dispatch/intrinsics.h"

/* Fails unless an input is a batch of floating-point images that have pixels. */
bool require_images(const Call *c, int input);
/* Fails unless `size` is a positive height and width. */
bool require_plane_size(Scope *s, const char *argument, const Shape *size);

static inline void *element_at(Val x, int64_t index) {
  return (char *)data_of(x) + (size_t)index * dtype_bytes(dtype_of(x));
}

/* Bilinear interpolation at pixel coordinates, with zeros outside. `y` and `x` have shape (batch, ...), and the result
 * (batch, channels, ...). */
Val Interpolate(Val images, Val y, Val x);

/* How an axis is cut into bins, and what each bin takes from it. Two of them work on regions. */
#define BIN_RULES "linear,nearest,average,region_samples,region_average,filtered"
typedef enum {
  BINS_LINEAR,
  BINS_NEAREST,
  BINS_AVERAGE,
  BINS_REGION_SAMPLES,
  BINS_REGION_AVERAGE,
  BINS_FILTERED
} BinRule;

typedef struct {
  int rule;
  Shape size;      /* bins down and across */
  bool aligned;    /* linear: corner pixels coincide. Region samples: pixel centres are at halves. */
  double scale;    /* takes a region's coordinates to pixels */
  int64_t samples; /* per bin and axis; about one a pixel unless positive */
  Shape groups;    /* unless empty, each cell of this grid, laid over the region, has channels of its own */
  Shape source;    /* for the adjoint: the images' shape */
  int filter;      /* filtered: see kernels/filters.h */
} ResampleAttrs;

/* `regions` is NO_VAL, or has rows of (image, left, top, right, bottom) and gets no gradient. A row that names no image
 * gives zeros. */
Val Resample(Val images, Val regions, const ResampleAttrs *attrs);
enum { REGION_IMAGE, REGION_LEFT, REGION_TOP, REGION_RIGHT, REGION_BOTTOM, REGION_FIELDS };

/* Fails unless in[1] is such a list. */
bool require_regions(const Call *c);
/* The image that a row names, or -1. */
static inline int64_t image_of_region(const double *region, int64_t images) {
  return region[REGION_IMAGE] > -1 && region[REGION_IMAGE] < (double)images ? (int64_t)region[REGION_IMAGE] : -1;
}

/* The whole pixels that bin `index` of `bins`, laid over [start, start + length), touches within [0, size). */
typedef struct {
  int64_t begin, end;
} PixelRange;
PixelRange pixels_of_bin(double start, double length, int64_t index, int64_t bins, int64_t size);
