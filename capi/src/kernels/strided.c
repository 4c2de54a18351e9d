#include "kernels/strided.h"

#include <stdlib.h>
#include <string.h>

#include "base/compiler.h"
#include "base/parallel.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/cursor.h"

enum { TILE = 32, THIN_TILE = 512, RUN_PIECE = 1 << 15, SHORT_RUN = 8 };
enum { LONG_RUN = 1024 }; /* from here on, memcpy() repays its call */
static const double NANOSECONDS_PER_BYTE = 0.04;

void simplify_walk(StridedWalk *walk) {
  int kept = 0;
  for (int axis = 0; axis < walk->ndim; axis++) {
    int64_t extent = walk->extent[axis], to = walk->to_stride[axis], from = walk->from_stride[axis];
    if (extent == 1) continue;
    if (kept > 0 && walk->to_stride[kept - 1] == to * extent && walk->from_stride[kept - 1] == from * extent)
      extent *= walk->extent[--kept];
    walk->extent[kept] = extent;
    walk->to_stride[kept] = to;
    walk->from_stride[kept++] = from;
  }
  if (kept == 0) walk->extent[0] = walk->to_stride[0] = walk->from_stride[0] = kept = 1;
  walk->ndim = kept;
}

ALWAYS_INLINE void copy_elements(int64_t n, char *to, int64_t to_stride, const char *from, int64_t from_stride,
                                 int64_t bytes) {
  if (to_stride == 1 && from_stride == -1)
    for (int64_t i = 0; i < n; i++) memcpy(to + i * bytes, from - i * bytes, (size_t)bytes);
  else
    for (int64_t i = 0; i < n; i++) memcpy(to + i * to_stride * bytes, from + i * from_stride * bytes, (size_t)bytes);
}

static void copy_run(int64_t n, char *to, int64_t to_stride, const char *from, int64_t from_stride, DType dtype) {
  size_t bytes = dtype_bytes(dtype);
  bool long_run = n >= SHORT_RUN && to_stride == 1;
  if (long_run && from_stride == 1)
    memcpy(to, from, (size_t)n * bytes);
  else if (long_run && from_stride == 0)
    fill_elements((size_t)n, to, dtype, from);
  else if (bytes == 4)
    copy_elements(n, to, to_stride, from, from_stride, 4);
  else if (bytes == 8)
    copy_elements(n, to, to_stride, from, from_stride, 8);
  else if (bytes == 2)
    copy_elements(n, to, to_stride, from, from_stride, 2);
  else
    copy_elements(n, to, to_stride, from, from_stride, 1);
}

#define ADD_ELEMENTS(Type, join) \
  for (int64_t i = 0; i < n; i++) ((Type *)to)[i * to_stride] join((const Type *)from)[i * from_stride]

void add_run(int64_t n, char *to, int64_t to_stride, const char *from, int64_t from_stride, DType dtype) {
  if (n >= SHORT_RUN && to_stride == 1 && from_stride == 1 && dtype_is_real(dtype)) {
    block_kernels(dtype)->add_into((size_t)n, to, from);
    return;
  }
  switch (dtype) {
    case FLOAT32: ADD_ELEMENTS(float, +=); break;
    case FLOAT64: ADD_ELEMENTS(double, +=); break;
    case INT32: ADD_ELEMENTS(uint32_t, +=); break;
    case INT64: ADD_ELEMENTS(uint64_t, +=); break;
    case BOOL: ADD_ELEMENTS(uint8_t, |=); break;
    case FLOAT16:
      for (int64_t i = 0; i < n; i++) {
        uint16_t *sum = (uint16_t *)to + i * to_stride;
        const uint16_t *term = (const uint16_t *)from + i * from_stride;
        write_element(sum, dtype, 0, read_element(sum, dtype, 0) + read_element(term, dtype, 0));
      }
      break;
    default: ADD_ELEMENTS(uint8_t, +=); break;
  }
}

/* Each axis must step past all that the axes with shorter strides can reach. */
bool writes_each_once(const StridedWalk *walk) {
  for (int axis = 0; axis < walk->ndim; axis++) {
    int64_t stride = llabs(walk->to_stride[axis]), reach = 0;
    for (int other = 0; other < walk->ndim; other++)
      if (other != axis && llabs(walk->to_stride[other]) <= stride)
        reach += (walk->extent[other] - 1) * llabs(walk->to_stride[other]);
    if (walk->extent[axis] > 1 && stride <= reach) return false;
  }
  return true;
}

typedef void (*MoveRun)(int64_t n, char *to, int64_t to_stride, const char *from, int64_t from_stride, DType dtype);
typedef void (*MovePlane)(const Plane *plane, char *to, const char *from, DType dtype);

/* Runs go across the rows if those are short. */
ALWAYS_INLINE void move_by_runs(MoveRun move, Plane p, char *to, const char *from, DType dtype) {
  int64_t bytes = (int64_t)dtype_bytes(dtype);
  if (p.columns < SHORT_RUN && p.rows > p.columns)
    p = (Plane){p.columns, p.rows, p.to_column, p.to_row, p.from_column, p.from_row};
  for (int64_t r = 0; r < p.rows; r++)
    move(p.columns, to + r * p.to_row * bytes, p.to_column, from + r * p.from_row * bytes, p.from_column, dtype);
}

static void add_plane(const Plane *plane, char *to, const char *from, DType dtype) {
  move_by_runs(add_run, *plane, to, from, dtype);
}

static void copy_plane(const Plane *p, char *to, const char *from, DType dtype) {
  size_t bytes = dtype_bytes(dtype);
  const BlockKernels *kernels = block_kernels(bytes == sizeof(float) ? FLOAT32 : FLOAT64);
  bool suits_vectors = bytes >= sizeof(float) && p->to_column == 1;
  if (suits_vectors && llabs(p->from_column) <= 1 && (p->from_column != 1 || p->columns < LONG_RUN))
    kernels->copy_rows(p, to, from);
  else if (suits_vectors && p->from_row == 1 && MIN(p->rows, p->columns) >= SHORT_RUN)
    kernels->transpose(p, to, from);
  else
    move_by_runs(copy_run, *p, to, from, dtype);
}

/* Takes the rest of a row, or as many whole rows as lie evenly apart, at a time. */
const void *read_strided(const StridedWalk *walk, int64_t start, int64_t count, void *buffer, const void *from,
                         DType dtype) {
  int last = walk->ndim - 1, row = MAX(0, last - 1);
  int64_t bytes = (int64_t)dtype_bytes(dtype), extent = walk->extent[last], stride = walk->from_stride[last];
  int64_t column = start % extent;
  Cursor at;
  seek(&at, walk, last, start / extent);
  if (stride == 1 && column + count <= extent) return (const char *)from + (at.from + column) * bytes;
  for (int64_t done = 0; done < count; column = 0, advance(&at, walk, last)) {
    Plane plane = {1, MIN(count - done, extent - column), extent, 1, walk->from_stride[row], stride};
    const char *source = (const char *)from + (at.from + column * stride) * bytes;
    if (last > 0 && column == 0 && count - done >= 2 * extent) {
      plane.rows = MIN((count - done) / extent, walk->extent[row] - at.index[row]);
      at.index[row] += plane.rows - 1;
      at.from += (plane.rows - 1) * plane.from_row;
    }
    copy_plane(&plane, (char *)buffer + done * bytes, source, dtype);
    done += plane.rows * plane.columns;
  }
  return buffer;
}

/* The last two axes are cut into tiles, and `outer` counts the tiles. */
typedef struct {
  StridedWalk walk, outer;
  int64_t tile_rows, tile_columns;
  char *to;
  const char *from;
  DType dtype;
  MovePlane move;
} TiledCopy;

static void copy_tiles(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const TiledCopy *copy = context;
  const StridedWalk *walk = &copy->walk;
  int row = walk->ndim - 2, column = walk->ndim - 1;
  int64_t bytes = (int64_t)dtype_bytes(copy->dtype);
  Plane plane = {
      0, 0, walk->to_stride[row], walk->to_stride[column], walk->from_stride[row], walk->from_stride[column]};
  Cursor at = {0};
  seek(&at, &copy->outer, walk->ndim, begin);
  for (int64_t tile = begin; tile < end; tile++, advance(&at, &copy->outer, walk->ndim)) {
    plane.rows = MIN(copy->tile_rows, walk->extent[row] - at.index[row] * copy->tile_rows);
    plane.columns = MIN(copy->tile_columns, walk->extent[column] - at.index[column] * copy->tile_columns);
    copy->move(&plane, copy->to + at.to * bytes, copy->from + at.from * bytes, copy->dtype);
  }
}

static void swap_axes(StridedWalk *walk, int a, int b) {
  int64_t *fields[] = {walk->extent, walk->to_stride, walk->from_stride};
  for (int i = 0; i < COUNT_OF(fields); i++) {
    int64_t held = fields[i][a];
    fields[i][a] = fields[i][b];
    fields[i][b] = held;
  }
}

/* If the source is contiguous along another axis than the last, brings that axis next to it: a square tile of those
 * two uses every cache line that it touches on both sides. */
static bool pair_transposed_axes(StridedWalk *walk) {
  int last = walk->ndim - 1;
  if (walk->from_stride[last] >= -1 && walk->from_stride[last] <= 1) return false;
  for (int axis = 0; axis < last; axis++)
    if (walk->from_stride[axis] == 1) {
      swap_axes(walk, axis, last - 1);
      return true;
    }
  return false;
}

/* Scattered writes cost far more than scattered reads, so the destination's order decides. */
static void follow_destination(StridedWalk *walk) {
  for (int sorted = 1; sorted < walk->ndim; sorted++)
    for (int axis = sorted; axis > 0 && llabs(walk->to_stride[axis - 1]) < llabs(walk->to_stride[axis]); axis--)
      swap_axes(walk, axis - 1, axis);
}

static void cut_into_tiles(StridedWalk *outer, int axis, int64_t tile) {
  outer->extent[axis] = CEIL_DIV(outer->extent[axis], tile);
  outer->to_stride[axis] *= tile;
  outer->from_stride[axis] *= tile;
}

static void move_box(MovePlane move, StridedWalk walk, void *to, const void *from, DType dtype) {
  double elements = 1;
  for (int axis = 0; axis < walk.ndim; axis++) elements *= (double)walk.extent[axis];
  if (elements == 0) return;
  follow_destination(&walk);
  simplify_walk(&walk);
  if (walk.ndim == 1) {
    if (walk.extent[0] <= RUN_PIECE) {
      move(&(Plane){1, walk.extent[0], 0, walk.to_stride[0], 0, walk.from_stride[0]}, to, from, dtype);
      return;
    }
    walk = (StridedWalk){2, {1, walk.extent[0]}, {0, walk.to_stride[0]}, {0, walk.from_stride[0]}};
  }
  int row = walk.ndim - 2, column = walk.ndim - 1;
  bool transposed = pair_transposed_axes(&walk);
  TiledCopy copy = {walk, walk, TILE, transposed ? TILE : RUN_PIECE, to, from, dtype, move};
  if (walk.extent[column] < SHORT_RUN)
    copy.tile_rows = THIN_TILE;
  else if (transposed && walk.extent[row] < SHORT_RUN)
    copy.tile_columns = THIN_TILE;
  else if (!transposed)
    copy.tile_rows = CEIL_DIV(RUN_PIECE / 8, walk.extent[column]);
  cut_into_tiles(&copy.outer, row, copy.tile_rows);
  cut_into_tiles(&copy.outer, column, copy.tile_columns);
  int64_t tiles = 1;
  for (int axis = 0; axis < walk.ndim; axis++) tiles *= copy.outer.extent[axis];
  int workers = parallel_workers(elements * (double)dtype_bytes(dtype) * NANOSECONDS_PER_BYTE);
  parallel_for(workers > 1 && writes_each_once(&walk) ? workers : 1, tiles, copy_tiles, &copy);
}

void copy_strided(StridedWalk walk, void *to, const void *from, DType dtype) {
  move_box(copy_plane, walk, to, from, dtype);
}

void add_strided(StridedWalk walk, void *to, const void *from, DType dtype) {
  move_box(add_plane, walk, to, from, dtype);
}
