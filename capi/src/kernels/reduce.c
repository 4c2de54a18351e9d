#include "kernels/reduce.h"

#include "base/parallel.h"
#include "kernels/convert.h"

/* A leaf takes at most this much of a row or of a column, and at most TILE columns side by side. */
enum { ROW_RUN = 2048, COLUMN_RUN = 128, TILE = 2048 };
enum { STAGE_ELEMENTS = 4096 };
static const double NANOSECONDS_PER_BYTE = 0.02;

#define INTEGER_LOOPS(name, identity, expression)                                                         \
  static void name##_columns(int64_t count, int64_t length, int64_t stride, void *to, const void *from) { \
    int64_t *totals = to;                                                                                 \
    for (int64_t c = 0; c < count; c++) totals[c] = identity;                                             \
    for (int64_t row = 0; row < length; row++)                                                            \
      for (int64_t c = 0; c < count; c++) {                                                               \
        int64_t total = totals[c], x = ((const int64_t *)from)[row * stride + c];                         \
        totals[c] = (int64_t)(expression);                                                                \
      }                                                                                                   \
  }                                                                                                       \
  static void name##_rows(int64_t count, int64_t length, void *to, const void *from) {                    \
    for (int64_t row = 0; row < count; row++) {                                                           \
      int64_t total = identity;                                                                           \
      for (int64_t i = 0; i < length; i++) {                                                              \
        int64_t x = ((const int64_t *)from)[row * length + i];                                            \
        total = (int64_t)(expression);                                                                    \
      }                                                                                                   \
      ((int64_t *)to)[row] = total;                                                                       \
    }                                                                                                     \
  }

INTEGER_LOOPS(sum, 0, (uint64_t)total + (uint64_t)x)
INTEGER_LOOPS(squares, 0, (uint64_t)total + ((uint64_t)x * (uint64_t)x))
INTEGER_LOOPS(product, 1, ((uint64_t)total * (uint64_t)x))
INTEGER_LOOPS(max, INT64_MIN, MAX(total, x))
INTEGER_LOOPS(min, INT64_MAX, MIN(total, x))

static const ReduceKernels integer_kernels = {{{sum_rows, sum_columns},
                                               {squares_rows, squares_columns},
                                               {sum_rows, sum_columns},
                                               {product_rows, product_columns},
                                               {product_rows, product_columns},
                                               {max_rows, max_columns},
                                               {min_rows, min_columns}}};

/* One level of the tree: (outer, length, inner) becomes (outer, runs, inner). */
typedef struct {
  const ReduceLoops *loops;
  AxisSplit split;
  int64_t run, runs, tiles;
  DType to_type, from_type;
  int64_t to_bytes, from_bytes; /* of an element */
  char *to;
  const char *from;
} Level;

/* A narrow type is widened a few leaves at a time, so that no wide copy of the array is needed. */
typedef union {
  float reals[STAGE_ELEMENTS];
  int64_t integers[STAGE_ELEMENTS];
} Stage;

NEVER_INLINE static void narrow_rows(const Level *level, int64_t count, int64_t length, char *to, const char *from) {
  Stage stage;
  for (int64_t row = 0, most = STAGE_ELEMENTS / MAX(length, 1); row < count; row += most) {
    int64_t rows = MIN(most, count - row);
    convert_elements((size_t)(rows * length), &stage, level->to_type, from + row * length * level->from_bytes,
                     level->from_type);
    level->loops->rows(rows, length, to + row * level->to_bytes, &stage);
  }
}

NEVER_INLINE static void narrow_columns(const Level *level, int64_t count, int64_t length, char *to, const char *from) {
  Stage stage;
  for (int64_t column = 0, most = STAGE_ELEMENTS / MAX(length, 1); column < count; column += most) {
    int64_t columns = MIN(most, count - column);
    bool is_contiguous = columns == level->split.inner;
    for (int64_t row = 0; row < (is_contiguous ? 1 : length); row++)
      convert_elements((size_t)(is_contiguous ? columns * length : columns),
                       (char *)&stage + row * columns * level->to_bytes, level->to_type,
                       from + (row * level->split.inner + column) * level->from_bytes, level->from_type);
    level->loops->columns(columns, length, columns, to + column * level->to_bytes, &stage);
  }
}

static void reduce_rows(const Level *level, int64_t count, int64_t length, char *to, const char *from) {
  if (level->from_type == level->to_type)
    level->loops->rows(count, length, to, from);
  else
    narrow_rows(level, count, length, to, from);
}

static void reduce_columns(const Level *level, int64_t count, int64_t length, char *to, const char *from) {
  if (level->from_type == level->to_type)
    level->loops->columns(count, length, level->split.inner, to, from);
  else
    narrow_columns(level, count, length, to, from);
}

static void reduce_whole_rows(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Level *level = context;
  int64_t length = level->split.length;
  reduce_rows(level, end - begin, length, level->to + begin * level->to_bytes,
              level->from + begin * length * level->from_bytes);
}

static void reduce_leaves(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Level *level = context;
  int64_t inner = level->split.inner, length = level->split.length;
  int64_t tile = begin % level->tiles, run = begin / level->tiles % level->runs;
  int64_t outer = begin / level->tiles / level->runs;
  for (int64_t leaf = begin; leaf < end; leaf++) {
    int64_t row = run * level->run, rows = MIN(level->run, length - row), column = tile * TILE;
    char *to = level->to + ((outer * level->runs + run) * inner + column) * level->to_bytes;
    const char *from = level->from + ((outer * length + row) * inner + column) * level->from_bytes;
    if (inner == 1)
      reduce_rows(level, 1, rows, to, from);
    else
      reduce_columns(level, MIN(TILE, inner - column), rows, to, from);
    if (++tile == level->tiles) tile = 0, run++;
    if (run == level->runs) run = 0, outer++;
  }
}

static void run_level(Level *level) {
  AxisSplit split = level->split;
  int64_t bytes = split.outer * split.length * split.inner * level->to_bytes;
  bool whole_rows = split.inner == 1 && level->runs == 1;
  parallel_for(parallel_workers((double)bytes * NANOSECONDS_PER_BYTE), split.outer * level->runs * level->tiles,
               whole_rows ? reduce_whole_rows : reduce_leaves, level);
}

/* Sizes in which neighbours that are both kept or both reduced have been merged. */
typedef struct {
  int count;
  int64_t size[MAX_DIMS];
  Axes reduced;
} Groups;

static Groups merge_axes(int ndim, const int64_t *sizes, Axes axes) {
  Groups groups = {0};
  for (int axis = 0; axis < ndim; axis++) {
    if (sizes[axis] == 1) continue;
    if (groups.count > 0 && has_axis(groups.reduced, groups.count - 1) == has_axis(axes, axis)) {
      groups.size[groups.count - 1] *= sizes[axis];
    } else {
      if (has_axis(axes, axis)) groups.reduced |= AXIS(groups.count);
      groups.size[groups.count++] = sizes[axis];
    }
  }
  return groups;
}

/* Every result of an empty array is the identity. One level writes them all, however large the other reduced sizes. */
static Groups collapse_if_empty(Groups groups) {
  int64_t results = 1;
  bool is_empty = false;
  for (int group = 0; group < groups.count; group++) {
    is_empty |= groups.size[group] == 0;
    if (!has_axis(groups.reduced, group)) results *= groups.size[group];
  }
  return is_empty ? (Groups){2, {0, results}, AXIS(0)} : groups;
}

/* The largest group still to be reduced, since that leaves the least for later levels. If there is none, this is -1,
 * which stands for a new first axis of size 1. */
static int next_group(const Groups *groups) {
  int best = -1;
  for (int group = 0; group < groups->count; group++)
    if (has_axis(groups->reduced, group) && (best < 0 || groups->size[group] > groups->size[best])) best = group;
  return best;
}

static AxisSplit split_groups(const Groups *groups, int chosen) {
  AxisSplit split = {1, 1, 1};
  for (int group = 0; group < groups->count; group++)
    *(group < chosen ? &split.outer : group == chosen ? &split.length : &split.inner) *= groups->size[group];
  return split;
}

void reduce_axes(Scope *s, Reduction reduction, int ndim, const int64_t *sizes, Axes axes, void *to, const void *from,
                 DType dtype) {
  DType wide = accumulator_dtype(dtype);
  const ReduceKernels *kernels = wide == INT64 ? &integer_kernels : reduce_kernels(wide);
  Groups groups = collapse_if_empty(merge_axes(ndim, sizes, axes));
  Level level = {&kernels->loops[reduction],
                 .to_type = wide,
                 .from_type = dtype,
                 .to_bytes = (int64_t)dtype_bytes(wide),
                 .from_bytes = (int64_t)dtype_bytes(dtype),
                 .from = from};
  do {
    int group = next_group(&groups);
    AxisSplit split = level.split = split_groups(&groups, group);
    level.run = split.inner == 1 ? ROW_RUN : COLUMN_RUN;
    level.runs = split.length <= level.run ? 1 : CEIL_DIV(split.length, level.run);
    level.tiles = CEIL_DIV(split.inner, TILE);
    if (group >= 0) groups.size[group] = level.runs;
    if (group >= 0 && level.runs == 1) groups.reduced &= ~AXIS(group);
    int64_t results = split.outer * level.runs * split.inner;
    level.to = groups.reduced ? scope_alloc(s, (size_t)results, dtype_bytes(wide)) : to;
    if (s->failed) return;
    if (results > 0) run_level(&level);
    level.from = level.to;
    level.from_type = wide;
    level.from_bytes = level.to_bytes;
    if (reduction == REDUCE_SQUARES || reduction == REDUCE_SUM_OF_NUMBERS) level.loops = &kernels->loops[REDUCE_SUM];
    if (reduction == REDUCE_PRODUCT_OF_NUMBERS) level.loops = &kernels->loops[REDUCE_PRODUCT];
  } while (groups.reduced);
}
