#include "ops/array/key.h"

#include "ops/array/slicing.h"

static int axes_taken(const KeyItem *item) {
  if (item->kind == KEY_ARRAY) return dtype_of(item->array) == BOOL ? ndim_of(item->array) : 1;
  return item->kind == KEY_INTEGER || item->kind == KEY_SLICE;
}

/* How many axes the ellipsis stands for. A key without one ends in one. */
static int axes_left(Scope *s, int ndim, const KeyItem *items, int count) {
  int taken = 0, ellipses = 0;
  for (int i = 0; i < count; i++) {
    taken += axes_taken(&items[i]);
    ellipses += items[i].kind == KEY_ELLIPSIS;
  }
  if (ellipses > 1) fail_as(s, "IndexError", "an index can only have a single ellipsis ('...')");
  if (taken > ndim)
    fail_as(s, "IndexError", "too many indices: the array has %d axes, and %d were indexed", ndim, taken);
  return ndim - taken;
}

static void add_axis(Scope *s, Key *key, int64_t size) {
  if (key->shape.ndim == MAX_DIMS) fail_as(s, "IndexError", "expected a selection with at most %d axes", MAX_DIMS);
  shape_append(s, &key->shape, size);
}

static void add_slice(Scope *s, Key *key, int axis, const KeyItem *slice) {
  int64_t step = slice->step == NONE ? 1 : slice->step, first = 0;
  if (step == 0) fail_as(s, "ValueError", "step: expected a step other than 0 on axis %d", axis);
  int64_t count = s->failed ? 0 : slice_length(key->whole.dim[axis], slice->start, slice->stop, step, &first);
  key->ranges[axis] = (AxisRange){count > 0 ? first : 0, count, count > 1 ? step : 1, key->shape.ndim};
  add_axis(s, key, count);
}

static void add_whole_axes(Scope *s, Key *key, int begin, int end) {
  for (int axis = begin; axis < end; axis++) add_slice(s, key, axis, &WHOLE_AXIS);
}

static void add_integer(Scope *s, Key *key, int axis, int64_t index) {
  int64_t size = key->whole.dim[axis];
  if (check_index(s, index, axis, size))
    key->ranges[axis] = (AxisRange){index < 0 ? index + size : index, 1, 1, NOT_SLICED};
}

static void add_array(Scope *s, Key *key, KeyArray indexer) {
  for (int axis = indexer.axis; axis < indexer.end; axis++) {
    int64_t size = key->whole.dim[axis], given = dim_of(indexer.array, axis - indexer.axis);
    if (dtype_of(indexer.array) == BOOL && given != size)
      fail_as(s, "IndexError", "expected a mask of size %lld on axis %d, got one of size %lld", (long long)size, axis,
              (long long)given);
    key->ranges[axis] = (AxisRange){0, size, 1, NOT_SLICED};
  }
  key->arrays[key->num_arrays++] = indexer;
}

bool check_index(Scope *s, int64_t index, int axis, int64_t size) {
  return (index >= -size && index < size) ||
         fail_as(s, "IndexError", "index %lld is out of bounds for axis %d with size %lld", (long long)index, axis,
                 (long long)size);
}

bool resolve_key(Scope *s, const Shape *whole, const KeyItem *items, int count, Key *key) {
  if (count > MAX_KEY_ITEMS)
    fail_as(s, "IndexError", "too many indices: expected at most %d, got %d", MAX_KEY_ITEMS, count);
  int left = s->failed ? 0 : axes_left(s, whole->ndim, items, count), axis = 0, previous = -1;
  *key = (Key){.whole = *whole};
  for (int i = 0; i < count && !s->failed; i++) {
    const KeyItem *item = &items[i];
    int end = axis + (item->kind == KEY_ELLIPSIS ? left : axes_taken(item));
    switch (item->kind) {
      case KEY_INTEGER: add_integer(s, key, axis, item->start); break;
      case KEY_SLICE: add_slice(s, key, axis, item); break;
      case KEY_NEW_AXIS: add_axis(s, key, 1); break;
      case KEY_ELLIPSIS: add_whole_axes(s, key, axis, end); break;
      case KEY_ARRAY: add_array(s, key, (KeyArray){item->array, axis, end}); break;
    }
    key->has_ellipsis |= item->kind == KEY_ELLIPSIS;
    axis = end;
    if (item->kind != KEY_INTEGER && item->kind != KEY_ARRAY) continue;
    /* Arrays and integers that stand together leave their axes where they stand, as in x[:, a, 0]. With anything
     * between them, as in x[a, :, 0], those axes come first. */
    if (previous < 0) key->arrays_place = key->shape.ndim;
    if (previous >= 0 && previous != i - 1) key->arrays_place = 0;
    previous = i;
  }
  if (!s->failed) add_whole_axes(s, key, axis, whole->ndim);
  return !s->failed;
}

bool takes_whole_axes(const Key *key, int begin) {
  for (int axis = begin; axis < key->whole.ndim; axis++)
    if (!takes_whole_axis(key, axis)) return false;
  return true;
}

bool selects_rows(const Key *key) {
  return key->num_arrays == 0 && key->whole.ndim > 0 && key->ranges[0].step == 1 && takes_whole_axes(key, 1);
}
