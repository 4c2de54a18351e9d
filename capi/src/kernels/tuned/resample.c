#include "kernels/resample.h"

#include "kernels/tuned/rows.h"

enum { POINT_BLOCK = 256, CORNERS = 4 };

/* In these four, the array on the source's side starts at position `axis->begin`, not at 0. */
static void mix_rows(const AxisMap *axis, const real *from, int64_t stride, real *to, int64_t width) {
  for (int64_t i = 0; i < axis->count; i++, to += width) {
    Span span = axis->spans[i];
    fill_row(to, 0, width);
    for (int64_t k = 0; k < span.count; k++)
      add_multiple(to, (real)span.weights[k], from + (span.first - axis->begin + k) * stride, width);
  }
}

static void spread_rows(const AxisMap *axis, real *to, int64_t stride, const real *from, int64_t width) {
  for (int64_t i = 0; i < axis->count; i++, from += width) {
    Span span = axis->spans[i];
    for (int64_t k = 0; k < span.count; k++)
      add_multiple(to + (span.first - axis->begin + k) * stride, (real)span.weights[k], from, width);
  }
}

static void mix_columns(const AxisMap *axis, const real *from, int64_t stride, real *to, int64_t height) {
  for (int64_t j = 0; j < axis->count; j++) {
    Span span = axis->spans[j];
    for (int64_t i = 0; i < height; i++) to[i * axis->count + j] = 0;
    for (int64_t k = 0; k < span.count; k++) {
      const real *column = from + span.first - axis->begin + k, weight = (real)span.weights[k];
      for (int64_t i = 0; i < height; i++) to[i * axis->count + j] += weight * column[i * stride];
    }
  }
}

static void spread_columns(const AxisMap *axis, real *to, int64_t stride, const real *from, int64_t height) {
  for (int64_t j = 0; j < axis->count; j++) {
    Span span = axis->spans[j];
    for (int64_t k = 0; k < span.count; k++) {
      real *column = to + span.first - axis->begin + k, weight = (real)span.weights[k];
      for (int64_t i = 0; i < height; i++) column[i * stride] += weight * from[i * axis->count + j];
    }
  }
}

static int64_t reach(const AxisMap *axis) { return axis->end - axis->begin; }
static int64_t corner_offset(const PlaneMap *m) { return m->rows.begin * m->source_width + m->columns.begin; }

/* Mixing columns does not vectorise, so it is done on the side that has fewer rows. */
static bool has_fewer_source_rows(const PlaneMap *m) { return reach(&m->rows) < m->rows.count; }

static void map_plane(const PlaneMap *m, const void *source, void *result) {
  const real *corner = (const real *)source + corner_offset(m);
  if (has_fewer_source_rows(m)) {
    mix_columns(&m->columns, corner, m->source_width, m->scratch, reach(&m->rows));
    mix_rows(&m->rows, m->scratch, m->columns.count, result, m->columns.count);
  } else {
    mix_rows(&m->rows, corner, m->source_width, m->scratch, reach(&m->columns));
    mix_columns(&m->columns, m->scratch, reach(&m->columns), result, m->rows.count);
  }
}

static void map_plane_adjoint(const PlaneMap *m, void *source, const void *result) {
  real *corner = (real *)source + corner_offset(m);
  if (has_fewer_source_rows(m)) {
    fill_row(m->scratch, 0, reach(&m->rows) * m->columns.count);
    spread_rows(&m->rows, m->scratch, m->columns.count, result, m->columns.count);
    spread_columns(&m->columns, corner, m->source_width, m->scratch, reach(&m->rows));
  } else {
    fill_row(m->scratch, 0, m->rows.count * reach(&m->columns));
    spread_columns(&m->columns, m->scratch, reach(&m->columns), result, m->rows.count);
    spread_rows(&m->rows, corner, m->source_width, m->scratch, reach(&m->columns));
  }
}

/* The pixels on either side of a coordinate in [-1, size). One that is outside has no weight and moves inside. */
typedef struct {
  int64_t at[2];
  real weight[2];
} Neighbours;

ALWAYS_INLINE Neighbours neighbours(real coordinate, int64_t size, bool slope) {
  int64_t low = coordinate < 0 ? -1 : (int64_t)coordinate;
  real fraction = coordinate - (real)low;
  return (Neighbours){{MAX(low, 0), MIN(low + 1, size - 1)},
                      {low < 0 ? 0
                       : slope ? -1
                               : 1 - fraction,
                       low + 1 >= size ? 0
                       : slope         ? 1
                                       : fraction}};
}

typedef struct {
  int64_t point, offset[CORNERS];
  real weight[CORNERS];
} Corners;

/* Returns how many of the points touch the plane. NaN does not. */
static int find_corners(const Points *p, int64_t begin, int64_t end, Corners *corners) {
  int count = 0;
  for (int64_t i = begin; i < end; i++) {
    real y = ((const real *)p->y)[i], x = ((const real *)p->x)[i];
    if (!(y >= -1 && (double)y < (double)p->height && x >= -1 && (double)x < (double)p->width)) continue;
    Neighbours rows = neighbours(y, p->height, p->slope_y), columns = neighbours(x, p->width, p->slope_x);
    Corners *found = &corners[count++];
    found->point = i;
    for (int k = 0; k < CORNERS; k++) {
      found->offset[k] = rows.at[k / 2] * p->width + columns.at[k % 2];
      found->weight[k] = rows.weight[k / 2] * columns.weight[k % 2];
    }
  }
  return count;
}

static void gather_corners(const Corners *corners, int count, const real *plane, real *values) {
  for (const Corners *c = corners; c < corners + count; c++) {
    real sum = 0;
    for (int k = 0; k < CORNERS; k++) sum += c->weight[k] * plane[c->offset[k]];
    values[c->point] = sum;
  }
}

static void scatter_corners(const Corners *corners, int count, real *plane, const real *values) {
  for (const Corners *c = corners; c < corners + count; c++) {
    real value = values[c->point];
    for (int k = 0; k < CORNERS; k++) plane[c->offset[k]] += c->weight[k] * value;
  }
}

static void interpolate(const Points *p, void *source, void *values, bool adjoint) {
  Corners corners[POINT_BLOCK];
  for (int64_t begin = 0; begin < p->count; begin += POINT_BLOCK) {
    int64_t end = MIN(begin + POINT_BLOCK, p->count);
    int count = find_corners(p, begin, end, corners);
    for (int64_t channel = 0; channel < p->channels; channel++) {
      real *plane = (real *)source + channel * p->height * p->width, *row = (real *)values + channel * p->count;
      if (adjoint) {
        scatter_corners(corners, count, plane, row);
      } else {
        fill_row(row + begin, 0, end - begin);
        gather_corners(corners, count, plane, row);
      }
    }
  }
}

const ResampleKernels KERNELS(resample) = {map_plane, map_plane_adjoint, interpolate};
