/* What the operators on bounding boxes share: builders for those that have gradients, and plain geometry for
 * the kernels that choose among boxes. */
#pragma once

#include "dispatch/intrinsics.h"

#define BOX_FORMATS "corner,center"
#define BOX_FORMAT_DOC "`corner` is (left, top, right, bottom); `center` is (x, y, width, height)."
typedef enum { BOX_CORNER, BOX_CENTER } BoxFormat;
enum { BOX_FIELDS = 4 };

/* The boxes lie along the last axis. */
Val ConvertBoxes(Val boxes, BoxFormat from, BoxFormat to);

typedef struct {
  double left, top, right, bottom;
} Box;

static inline Box read_box(const double *at, BoxFormat format) {
  if (format == BOX_CORNER) return (Box){at[0], at[1], at[2], at[3]};
  return (Box){at[0] - at[2] / 2, at[1] - at[3] / 2, at[0] + at[2] / 2, at[1] + at[3] / 2};
}

/* Intersection over union; 0 for boxes that share no area. */
static inline double box_overlap(Box a, Box b) {
  double width = MIN(a.right, b.right) - MAX(a.left, b.left), height = MIN(a.bottom, b.bottom) - MAX(a.top, b.top);
  if (!(width > 0 && height > 0)) return 0;
  double both = width * height;
  return both / ((a.right - a.left) * (a.bottom - a.top) + (b.right - b.left) * (b.bottom - b.top) - both);
}
