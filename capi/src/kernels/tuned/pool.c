#include "kernels/pool.h"

#include <float.h>

#include "kernels/tuned/lanes.h"

#if REAL_BITS == 32
#define LOWEST (-FLT_MAX)
#else
#define LOWEST (-DBL_MAX)
#endif
_Static_assert((int)LANES <= (int)WEIGHT_SLACK, "a vector of weights can be loaded from any position");
typedef int32_t vchoice __attribute__((vector_size(LANES * sizeof(int32_t))));

/* One row of outputs, and the rows of its plane that it reads. */
typedef struct {
  real *plane, *output;
  int32_t *choices;
  const real *weights;
  Span depth, height;
} Row;

ALWAYS_INLINE int64_t row_start(const Pool *p, int64_t d, int64_t h) {
  return (d * p->axis[1].input + h) * p->axis[2].input;
}

typedef enum { MAXIMUM, SUM, SPREAD } Job;

/* Takes one window at a time, and vectorises over the channels, if there are several. */
ALWAYS_INLINE void pool_by_window(const Pool *p, const Row *row, Job job, int64_t channels) {
  for (int64_t o = 0; o < p->axis[2].output; o++) {
    Span width = window_span(&p->axis[2], o, 0);
    real *restrict y = row->output + o * channels, weight = job == MAXIMUM ? 1 : row->weights[o];
    int32_t *restrict choice = job == MAXIMUM ? row->choices + o * channels : NULL;
    for (int64_t c = 0; c < channels && job != SPREAD; c++) y[c] = job == MAXIMUM ? LOWEST : 0;
    for (int64_t c = 0; c < channels && job == MAXIMUM; c++) choice[c] = NO_CHOICE;
    for (int64_t d = row->depth.begin; d < row->depth.end; d++)
      for (int64_t h = row->height.begin; h < row->height.end; h++)
        for (int64_t w = width.begin; w < width.end; w++) {
          int32_t at = (int32_t)((row_start(p, d, h) + w) * channels);
          real *restrict x = row->plane + at;
          for (int32_t c = 0; c < (int32_t)channels; c++) {
            if (job == SUM) y[c] += x[c];
            if (job == SPREAD) x[c] += y[c] * weight;
            if (job != MAXIMUM) continue;
            bool wins = (x[c] > y[c]) | (x[c] != x[c]) | (choice[c] < 0);
            y[c] = wins ? x[c] : y[c];
            choice[c] = wins ? at + c : choice[c];
          }
        }
    for (int64_t c = 0; c < channels && job == SUM; c++) y[c] *= weight;
  }
}

ALWAYS_INLINE vindex lane_numbers(void) { return (vindex){EACH_LANE(SAME_LANE)}; }

ALWAYS_INLINE vindex blend(vindex mask, vindex chosen, vindex other) { return (mask & chosen) | (~mask & other); }

ALWAYS_INLINE vreal load_spaced(const real *from, int stride) {
  if (stride == 1) return vload(from);
  if (stride == 2) return veven(vload(from), vload(from + LANES));
  vreal spaced = {0};
  for (int lane = 0; lane < LANES; lane++) spaced[lane] = from[(int64_t)stride * lane];
  return spaced;
}

/* Takes LANES neighbouring windows at a time. Its loads may reach into other rows, whose elements it masks out. Its
 * stores may reach into the next rows, which are written later. So it must not be given a row near an array's end. */
ALWAYS_INLINE void pool_by_lanes(const Pool *p, const Row *row, Job job, int stride) {
  const ConvolutionAxis across = p->axis[2];
  for (int64_t o = 0; o < across.output; o += LANES) {
    int64_t first = o * stride - across.pad;
    vreal y = vsplat(job == MAXIMUM ? LOWEST : 0);
    vindex choice = (vindex){0} + NO_CHOICE;
    for (int64_t d = row->depth.begin; d < row->depth.end; d++)
      for (int64_t h = row->height.begin; h < row->height.end; h++)
        for (int64_t start = row_start(p, d, h), w = first; w < first + across.kernel; w++) {
          vreal x = load_spaced(row->plane + start + w, stride);
          vindex column = stride * lane_numbers() + (lane_index)w;
          vindex inside = (vindex)(column >= 0) & (vindex)(column < (lane_index)across.input);
          if (job == SUM) {
            y += (vreal)((vindex)x & inside);
          } else {
            vindex is_nan = (vindex)(x != x);  // NOLINT(misc-redundant-expression)
            vindex wins = inside & ((vindex)(x > y) | is_nan | (vindex)(choice < 0));
            y = (vreal)blend(wins, (vindex)x, (vindex)y);
            choice = blend(wins, column + (lane_index)start, choice);
          }
        }
    vstore(row->output + o, job == SUM ? y * vload(row->weights + o) : y);
#if defined(__clang__) || __GNUC__ >= 9
    vchoice narrow = __builtin_convertvector(choice, vchoice);
#else
    vchoice narrow;
    for (int lane = 0; lane < LANES; lane++) narrow[lane] = (int32_t)choice[lane];
#endif
    if (job == MAXIMUM) memcpy(row->choices + o, &narrow, sizeof narrow);
  }
}

/* Takes one tap of all the row's windows at a time. */
ALWAYS_INLINE void spread_by_tap(const Pool *p, const Row *row, int64_t stride) {
  const ConvolutionAxis across = p->axis[2];
  for (int64_t shift = -across.pad; shift < MIN(across.kernel - across.pad, across.input); shift++) {
    int64_t begin = shift < 0 ? CEIL_DIV(-shift, stride) : 0;
    int64_t end = MIN(across.output, CEIL_DIV(across.input - shift, stride));
    for (int64_t d = row->depth.begin; d < row->depth.end; d++)
      for (int64_t h = row->height.begin; h < row->height.end; h++) {
        int64_t start = row_start(p, d, h) + shift;
        INDEPENDENT_ITERATIONS
        for (int64_t o = begin; o < end; o++) row->plane[start + o * stride] += row->output[o] * row->weights[o];
      }
  }
}

/* Whether pool_by_lanes() keeps its loads within the input. */
ALWAYS_INLINE bool loads_fit(const Pool *p, const Row *row, int64_t plane) {
  const ConvolutionAxis *across = &p->axis[2];
  int64_t reach = ROUND_UP(across->output, LANES) * across->stride + across->kernel, start = plane * p->input_size;
  return row->depth.begin < row->depth.end && row->height.begin < row->height.end &&
         start + row_start(p, row->depth.begin, row->height.begin) >= across->pad &&
         start + row_start(p, row->depth.end - 1, row->height.end - 1) + reach <= p->planes * p->input_size;
}

/* Sums add the same terms in the same order either way, so where a thread's range ends changes no result. */
ALWAYS_INLINE void pool_row(const Pool *p, const Row *row, Job job, bool has_room) {
  const ConvolutionAxis *across = &p->axis[2];
  if (p->channels > 1)
    pool_by_window(p, row, job, p->channels);
  else if (job == SPREAD && across->output >= across->kernel && across->stride == 1)
    spread_by_tap(p, row, 1);
  else if (job == SPREAD && across->output >= across->kernel && across->stride == 2)
    spread_by_tap(p, row, 2);
  else if (job != SPREAD && has_room && across->stride == 1)
    pool_by_lanes(p, row, job, 1);
  else if (job != SPREAD && has_room && across->stride == 2)
    pool_by_lanes(p, row, job, 2);
  else if (job == MAXIMUM && has_room && 2 * across->output >= LANES)
    pool_by_lanes(p, row, job, (int)across->stride);
  else
    pool_by_window(p, row, job, 1);
}

ALWAYS_INLINE void pool_planes(const Pool *pool, int64_t first_plane, int64_t end_plane, Job job) {
  const Pool local = *pool, *p = &local;
  int64_t width = p->axis[2].output, padded_width = ROUND_UP(width, LANES);
  int64_t widest_column = p->axis[2].kernel + p->axis[2].pad + padded_width * p->axis[2].stride;
  bool suits_lanes = width > 1 && widest_column < INT32_MAX - p->input_size;
  for (int64_t plane = first_plane; plane < end_plane; plane++) {
    Row row = {.plane = (real *)p->input + plane * p->input_size, .weights = p->weights};
    int64_t at = plane * p->output_size;
    if (job == SPREAD) memset(row.plane, 0, (size_t)p->input_size * sizeof(real));
    for (int64_t d = 0; d < p->axis[0].output; d++) {
      row.depth = window_span(&p->axis[0], d, 0);
      for (int64_t h = 0; h < p->axis[1].output; h++, at += width * p->channels) {
        row.height = window_span(&p->axis[1], h, 0);
        row.output = (real *)p->output + at;
        row.choices = job == MAXIMUM ? p->choices + at : NULL;
        pool_row(p, &row, job,
                 suits_lanes && at + padded_width <= end_plane * p->output_size && loads_fit(p, &row, plane));
        if (job != MAXIMUM) row.weights += width;
      }
    }
  }
}

static void max(const Pool *p, int64_t first, int64_t end) { pool_planes(p, first, end, MAXIMUM); }
static void sum(const Pool *p, int64_t first, int64_t end) { pool_planes(p, first, end, SUM); }
static void spread(const Pool *p, int64_t first, int64_t end) { pool_planes(p, first, end, SPREAD); }

static void gather(const Pool *p, int64_t first_plane, int64_t end_plane) {
  for (int64_t plane = first_plane; plane < end_plane; plane++) {
    const real *x = (const real *)p->input + plane * p->input_size;
    for (int64_t i = plane * p->output_size; i < (plane + 1) * p->output_size; i++)
      ((real *)p->output)[i] = (uint32_t)p->choices[i] < p->input_size ? x[p->choices[i]] : 0;
  }
}

static void scatter(const Pool *p, int64_t first_plane, int64_t end_plane) {
  for (int64_t plane = first_plane; plane < end_plane; plane++) {
    real *x = memset((real *)p->input + plane * p->input_size, 0, (size_t)p->input_size * sizeof(real));
    for (int64_t i = plane * p->output_size; i < (plane + 1) * p->output_size; i++)
      if ((uint32_t)p->choices[i] < p->input_size) x[p->choices[i]] += ((const real *)p->output)[i];
  }
}

const PoolKernels KERNELS(pool) = {max, gather, scatter, sum, spread};
