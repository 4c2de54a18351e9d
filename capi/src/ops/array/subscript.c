#include "ops/array/subscript.h"

#include "dispatch/batch.h"
#include "dispatch/capture_guard.h"
#include "dispatch/node.h"
#include "dispatch/registry.h"
#include "ops/array/slicing.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/copy.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"
#include "tensor/sparse.h"

/* ---- Keys without arrays select a box ---- */

static SliceBounds box_of(const Key *key) {
  SliceBounds box = {key->whole, key->whole, key->whole};
  for (int axis = 0; axis < key->whole.ndim; axis++) {
    AxisRange range = key->ranges[axis];
    int64_t last = range.first + (range.count - 1) * range.step, end = range.step > 0 ? last + 1 : last - 1;
    box.begin.dim[axis] = range.first;
    box.end.dim[axis] = end < 0 ? NONE : end;
    box.step.dim[axis] = range.step;
  }
  return box;
}

static Shape box_sizes(const Key *key) {
  Shape sizes = key->whole;
  for (int axis = 0; axis < sizes.ndim; axis++) sizes.dim[axis] = key->ranges[axis].count;
  return sizes;
}

static Val read_box(Val x, const Key *key) {
  AxisRange rows = key->ranges[0];
  if (selects_rows(key)) return SliceAxis(x, 0, rows.first, rows.first + rows.count);
  SliceBounds box = box_of(key);
  return Slice(x, &box);
}

static Val write_box(Val x, const Key *key, ItemValue value, const Val *into) {
  SliceBounds box = box_of(key);
  if (!present(value.array)) return WithSliceFilled(x, &box, value.number, into);
  Shape sizes = box_sizes(key);
  Val part = Reshape(value.array, &sizes), result;
  /* A plain copy would leave `x` out of the graph, when its gradient should be zeros. */
  if (!takes_whole_axes(key, 0) || (x.scope->mode.recording && is_tracked(x))) return WithSlice(x, &box, part, into);
  apply_into(x.scope, &op_copy_to, NULL, &part, 1, into, &result);
  return result;
}

/* ---- Keys with arrays select by position ---- */

typedef struct {
  int64_t axis, size;
} AxisAttrs;
static ATTRS(axis_attrs, AxisAttrs, ATTR(AxisAttrs, axis, INT, "0", "The axis that an error names."),
             ATTR(AxisAttrs, size, INT, REQUIRED, "The size of that axis."));

static void checked_index_kernel(const Call *c) {
  const AxisAttrs *a = c->attrs;
  Val indices = in_dtype(c->in[0], INT64);
  if (c->scope->failed) return;
  const int64_t *given = data_of(indices);
  int64_t *positions = data_of(c->out[0]), count = size_of(indices), size = a->size;
  for (int64_t i = 0; i < count; i++)
    if (UNLIKELY(given[i] < -size || given[i] >= size) && !check_index(c->scope, given[i], (int)a->axis, size)) return;
  for (int64_t i = 0; i < count; i++) positions[i] = given[i] < 0 ? given[i] + size : given[i];
}

static const Op op_checked_index = {
    "_checked_index",
    .attrs = &axis_attrs,
    .inputs = "data",
    .shape = shape_like_first,
    .dtypes.output = always_int64,
    .kernel = checked_index_kernel,
    .batch = batch_passing_on,
    .dtypes.kernel = ANY_DTYPE,
    .doc = "Indices as int64 positions in an axis. Negative ones count from the end, and one outside is an error."};

/* Whether the values of `x` are yet to come. A captured function may still read an array that it made itself. */
static bool is_traced(Val x) { return x.scope->mode.trace && !is_private_to_capture(x); }

/* Where the flattened mask is true. */
static Val true_positions(Val mask) {
  if (is_traced(mask))
    fail(mask.scope,
         "mask: how many elements it selects depends on its values, which a traced function does not have. "
         "Use `where`, or assign one value to all that it selects");
  mask = densified(mask);
  if (!require_value(mask, "mask")) return poison(mask.scope);
  const uint8_t *is_true = data_of(mask);
  int64_t count = 0;
  for (int64_t i = 0; i < size_of(mask); i++) count += is_true[i] != 0;
  Val positions = new_array(mask.scope, &SHAPE(count), INT64);
  int64_t *found = data_of(positions);
  for (int64_t i = 0, next = 0; next < count && !mask.scope->failed; i++) {
    found[next] = i;
    next += is_true[i] != 0;
  }
  return positions;
}

/* Sets the indices of each array of the key, and returns the shape that they broadcast to. */
static Shape broadcast_indices(Scope *s, const Key *key, Val *indices) {
  Shape joint = SCALAR_SHAPE;
  for (int k = 0; k < key->num_arrays; k++) {
    Val array = key->arrays[k].array;
    indices[k] = dtype_of(array) == BOOL ? true_positions(array) : array;
    Shape before = joint;
    if (broadcast_shapes(&before, shape_of(indices[k]), &joint)) continue;
    fail_as(s, "IndexError", "expected index arrays whose shapes broadcast, got %s and %s", shape_text(&before).text,
            shape_text(shape_of(indices[k])).text);
    return before;
  }
  return joint;
}

/* total + stride * positions, where `positions` first gets `trailing` more axes of size 1. `total` may be absent. */
static Val add_positions(Val total, Val positions, int64_t stride, int trailing) {
  Shape shape = *shape_of(positions);
  for (int k = 0; k < trailing; k++) shape_append(positions.scope, &shape, 1);
  Val term = Reshape(stride == 1 ? positions : Mul(positions, Like(positions, (double)stride)), &shape);
  return present(total) ? Add(total, term) : term;
}

/* Sets the lookup that makes the selection, and returns its indices. Whole axes at either end need no indices, so
 * x[:, a] takes as many as `a` has. The axes [begin, end) between them are indexed as one. */
static Val plan_lookup(Scope *s, const Key *key, Lookup *lookup) {
  Val indices[MAX_KEY_ITEMS], total = NO_VAL;
  const Shape *whole = &key->whole, joint = broadcast_indices(s, key, indices);
  Shape shape = key->shape;
  for (int k = 0; k < joint.ndim; k++) shape_insert(s, &shape, key->arrays_place + k, joint.dim[k]);
  int begin = 0, end = whole->ndim;
  while (begin < key->arrays[0].axis && takes_whole_axis(key, begin) && key->ranges[begin].place != NOT_SLICED &&
         key->ranges[begin].place < key->arrays_place)
    begin++;
  while (end > key->arrays[key->num_arrays - 1].end && takes_whole_axis(key, end - 1)) end--;

  for (int k = 0; k < key->num_arrays && !s->failed; k++) {
    KeyArray indexer = key->arrays[k];
    if (shape_size(&joint) == 0 && ndim_of(indices[k]) > 0) continue; /* NumPy lets x[[9], []] pass unchecked */
    if (dtype_of(indexer.array) != BOOL)
      indices[k] = APPLY(&op_checked_index, (&(AxisAttrs){indexer.axis, whole->dim[indexer.axis]}), indices[k]);
    total =
        add_positions(total, indices[k], shape_product(whole, indexer.end, end), key->shape.ndim - key->arrays_place);
  }
  if (!check_shape(s, &shape) || shape_size(&shape) == 0) {
    *lookup = (Lookup){*whole, shape, .outer = 1, .length = shape_size(whole), .lanes = 1, .run = 1};
    return literal(s, &SHAPE(0), INT64, 0);
  }
  int64_t offset = 0;
  for (int axis = begin; axis < end; axis++) {
    AxisRange range = key->ranges[axis];
    int64_t stride = shape_product(whole, axis + 1, end);
    offset += range.first * stride;
    if (range.place == NOT_SLICED) continue;
    int trailing = key->shape.ndim - 1 - range.place + (range.place < key->arrays_place ? joint.ndim : 0);
    total = add_positions(total, Arange(s, range.count, INT64), range.step * stride, trailing);
  }
  *lookup = (Lookup){*whole,
                     shape,
                     .outer = shape_product(whole, 0, begin),
                     .length = shape_product(whole, begin, end),
                     .picks = size_of(total),
                     .lanes = 1,
                     .run = shape_product(whole, end, whole->ndim),
                     .shared = true};
  return offset == 0 ? total : Add(total, Like(total, (double)offset));
}

/* ---- Either kind ---- */

Val GetItem(Val x, const Key *key) {
  if (key->num_arrays == 0) return Reshape(read_box(x, key), &key->shape);
  Lookup lookup;
  Val indices = plan_lookup(x.scope, key, &lookup);
  return Gather(x, indices, &lookup);
}

/* As in NumPy, a value may have more axes than the selection if the extra leading ones have size 1. */
static Shape without_extra_axes(Val value, const Shape *selection) {
  Shape shape = *shape_of(value);
  while (shape.ndim > selection->ndim && shape.dim[0] == 1) shape_remove(&shape, 0);
  return shape;
}

static bool fits(Val value, const Shape *selection) {
  Shape shape = without_extra_axes(value, selection);
  return broadcasts_to(&shape, selection);
}

static Val fitted(Val value, DType dtype, const Shape *selection) {
  if (!fits(value, selection))
    fail_as(value.scope, "ValueError", "value: expected a shape that broadcasts to %s, got %s",
            shape_text(selection).text, shape_text(shape_of(value)).text);
  Shape shape = without_extra_axes(value, selection);
  return BroadcastTo(Reshape(Cast(value, dtype), &shape), selection);
}

/* x[mask] = value as a `where`, which needs no count of what the mask selects and so can be traced. Absent if the key
 * has other arrays, or the value differs from one selected position to the next. */
static Val write_where(Val x, const Key *key, ItemValue value, const Val *into) {
  Scope *s = x.scope;
  KeyArray mask = key->arrays[0];
  Shape one_position = key->shape, sizes = box_sizes(key), mask_sizes = *shape_of(mask.array);
  shape_insert(s, &one_position, key->arrays_place, 1);
  if (key->num_arrays > 1 || dtype_of(mask.array) != BOOL) return NO_VAL;
  if (present(value.array) && !fits(value.array, &one_position)) return NO_VAL;
  for (int axis = mask.end; axis < sizes.ndim; axis++) shape_append(s, &mask_sizes, 1);
  for (int axis = mask.axis; axis < mask.end; axis++) sizes.dim[axis] = 1;
  Val chosen =
      present(value.array) ? Reshape(fitted(value.array, dtype_of(x), &one_position), &sizes) : Like(x, value.number);
  Val part = Where(Reshape(mask.array, &mask_sizes), chosen, takes_whole_axes(key, 0) ? x : read_box(x, key));
  return takes_whole_axes(key, 0) && !into ? part : write_box(x, key, (ItemValue){.array = part}, into);
}

Val WithItem(Val x, const Key *key, ItemValue value, const Val *into) {
  Scope *s = x.scope;
  Val result = key->num_arrays > 0 && is_traced(key->arrays[0].array) ? write_where(x, key, value, into) : NO_VAL;
  if (present(result)) return result;
  Lookup lookup = {.values = key->shape};
  Val indices = key->num_arrays > 0 ? plan_lookup(s, key, &lookup) : NO_VAL;
  if (present(value.array)) value.array = fitted(value.array, dtype_of(x), &lookup.values);
  if (s->failed || shape_size(&lookup.values) == 0) return x;
  if (!present(indices)) return write_box(x, key, value, into);
  Val values = present(value.array) ? value.array : literal(s, &lookup.values, dtype_of(x), value.number);
  scatter_over(&(Call){s, .out = &result, .into = into}, x, values, indices, &lookup);
  return result;
}

OPERATORS(subscript, &op_checked_index);
