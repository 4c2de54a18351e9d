/* Operators on coordinates: indices into several axes at once, listed along the first axis of an array. */
#include "dispatch/registry.h"
#include "ops/array/joining.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/gather.h"
#include "ops/primitive/range.h"
#include "tensor/sparse.h"

static void ravel_shape(const Call *c, Shape *out) {
  const Shape *sizes = &((const ShapeAttrs *)c->attrs)->shape;
  out[0] = *shape_of(c->in[0]);
  if (out[0].ndim == 0 || out[0].dim[0] != sizes->ndim)
    fail(c->scope, "expected a row of coordinates for each axis of %s, got shape %s", shape_text(sizes).text,
         shape_text(&out[0]).text);
  shape_remove(&out[0], 0);
}

/* Unless `checked`, any coordinates and sizes are taken, and the arithmetic wraps. */
static void ravel(const Call *c, bool checked) {
  const Shape *sizes = &((const ShapeAttrs *)c->attrs)->shape;
  int64_t count = size_of(c->out[0]);
  Val coordinates = converted_copy(c->in[0], INT64), flat = literal(c->scope, shape_of(c->out[0]), INT64, 0);
  if (c->scope->failed) return;
  const int64_t *row = data_of(coordinates);
  uint64_t *total = data_of(flat);
  for (int axis = 0; axis < sizes->ndim; axis++, row += count) {
    int64_t size = sizes->dim[axis];
    for (int64_t i = 0; i < count; i++) {
      if (checked && UNLIKELY(row[i] < -size || row[i] >= size)) {
        fail_as(c->scope, "IndexError", "index %lld is out of bounds for axis %d with size %lld", (long long)row[i],
                axis, (long long)size);
        return;
      }
      total[i] = total[i] * (uint64_t)size + (uint64_t)(checked && row[i] < 0 ? row[i] + size : row[i]);
    }
  }
  copy_values(c->out[0], flat);
}

static void ravel_kernel(const Call *c) { ravel(c, false); }
static void flat_index_kernel(const Call *c) { ravel(c, true); }

/* Each row of coordinates goes on through all the items. */
static bool ravel_batch(const Batch *b) {
  Val item = b->item_in[0];
  Val rows = Reshape(b->in[0], &SHAPE(b->size, dim_of(item, 0), size_of(b->item_out[0])));
  b->out[0] = APPLY(b->op, b->attrs, Folded(rows, 1));
  return true;
}

#define CONVERTS_INDICES .attrs = &shape_attrs, .inputs = "data", .dtypes.kernel = ANY_DTYPE

static const Op op_ravel = {"_ravel_multi_index",
                            "ravel_multi_index",
                            CONVERTS_INDICES,
                            .shape = ravel_shape,
                            .batch = ravel_batch,
                            .kernel = ravel_kernel,
                            .doc = "Turns coordinates into positions in the flattened array."};
static const Op op_flat_index = {"_flat_index",
                                 CONVERTS_INDICES,
                                 .shape = ravel_shape,
                                 .batch = ravel_batch,
                                 .dtypes.output = always_int64,
                                 .kernel = flat_index_kernel,
                                 .doc =
                                     "ravel_multi_index as int64, for coordinates that must lie inside their axes. "
                                     "Negative ones count from the end."};

/* The first size is never needed, so it may be -1. */
static void unravel_shape(const Call *c, Shape *out) {
  const Shape *sizes = &((const ShapeAttrs *)c->attrs)->shape;
  bool usable = sizes->ndim > 0;
  for (int axis = 1; axis < sizes->ndim; axis++) usable &= sizes->dim[axis] > 0;
  out[0] = *shape_of(c->in[0]);
  if (REQUIRE(c->scope, usable, "shape: expected positive sizes, got %s", shape_text(sizes).text))
    shape_insert(c->scope, &out[0], 0, sizes->ndim);
}

static void unravel_kernel(const Call *c) {
  const Shape *sizes = &((const ShapeAttrs *)c->attrs)->shape;
  int64_t count = size_of(c->in[0]);
  Val coordinates = new_array(c->scope, shape_of(c->out[0]), INT64);
  copy_values(view_of(coordinates, shape_of(c->in[0]), 0), c->in[0]);
  if (c->scope->failed) return;
  int64_t *rest = data_of(coordinates);
  for (int axis = sizes->ndim - 1; axis > 0; axis--)
    for (int64_t i = 0; i < count; i++) {
      int64_t position = rest[i];
      rest[axis * count + i] = position % sizes->dim[axis];
      rest[i] = position / sizes->dim[axis];
    }
  copy_values(c->out[0], coordinates);
}

static bool unravel_batch(const Batch *b) {
  b->out[0] = Unfolded(APPLY(b->op, b->attrs, b->in[0]), 1, b->size);
  return true;
}

static const Op op_unravel = {"_unravel_index",
                              "unravel_index",
                              CONVERTS_INDICES,
                              .shape = unravel_shape,
                              .batch = unravel_batch,
                              .kernel = unravel_kernel,
                              .doc = "Turns positions in the flattened array into coordinates."};

/* Merges the axes that the coordinates address into one, and sets `*flat` to indices into it. */
static Lookup coordinate_lookup(const Shape *table, Val coordinates, Val *flat) {
  Scope *s = coordinates.scope;
  int64_t count = dim_of(coordinates, 0);
  *flat = poison(s);
  if (!check_shape(s, table) ||
      !REQUIRE(s, ndim_of(coordinates) > 1 && count >= 1 && count <= table->ndim,
               "indices: expected 2 or more dimensions, the first with 1 to %d rows, got shape %s", table->ndim,
               shape_text(shape_of(coordinates)).text))
    return (Lookup){0};
  Shape addressed = *table, merged = *table;
  addressed.ndim = (int)count;
  for (int axis = 1; axis < count; axis++) shape_remove(&merged, 0);
  merged.dim[0] = shape_size(&addressed);
  *flat = APPLY(&op_flat_index, &(ShapeAttrs){addressed}, coordinates);
  Lookup lookup = slice_lookup(s, &merged, 0, shape_of(*flat), INDEX_CLIP);
  lookup.table = *table;
  return lookup;
}

static void gather_nd_body(const Call *c) {
  Val flat;
  Lookup lookup = coordinate_lookup(shape_of(c->in[0]), c->in[1], &flat);
  c->out[0] = Gather(c->in[0], flat, &lookup);
}

static void scatter_add_nd_body(const Call *c) {
  Val flat;
  Lookup lookup = coordinate_lookup(&((const ShapeAttrs *)c->attrs)->shape, c->in[1], &flat);
  if (require_shape(c, 0, &lookup.values)) c->out[0] = ScatterAdd(c->in[0], flat, &lookup);
}

/* The last two inputs are the values and the indices. The table comes before them, or is zeros. */
static void scatter_nd_body(const Call *c) {
  const Shape *shape = &((const ShapeAttrs *)c->attrs)->shape;
  int values = c->num_in - 2;
  Val flat;
  Lookup lookup = coordinate_lookup(shape, c->in[values + 1], &flat);
  if (!require_shape(c, values, &lookup.values) || (values > 0 && !require_shape(c, 0, shape))) return;
  Scope *s = c->scope;
  DType dtype = dtype_of(c->in[0]);
  /* Zeros that no graph holds can receive the result, and then need no copy. */
  bool in_place = values == 0 && !c->into && !s->mode.trace && !s->mode.recording;
  Val table = values > 0 ? c->in[0] : in_place ? new_zeros(s, DENSE, shape, dtype) : literal(s, shape, dtype, 0);
  Call call = *c;
  if (in_place) call.into = &table;
  scatter_over(&call, table, c->in[values], flat, &lookup);
}

#define INDEXED_DATA .inputs = "data,indices", .dtypes.free_inputs = AT(1)

static const Op op_gather_nd = {"gather_nd", "_npi_gather_nd,_npx_gather_nd", INDEXED_DATA, .body = gather_nd_body,
                                .doc = "data[indices[0], indices[1], ...]."};
static const Op op_scatter_add_nd = {"_backward_gather_nd", .attrs = &shape_attrs, INDEXED_DATA,
                                     .body = scatter_add_nd_body,
                                     .doc = "Zeros, with `data` added at [indices[0], indices[1], ...]."};
static const Op op_scatter_nd = {"scatter_nd", .attrs = &shape_attrs, INDEXED_DATA, .body = scatter_nd_body,
                                 .doc = "Zeros, with `data` at [indices[0], indices[1], ...]. The last value wins."};
static const Op op_scatter_set_nd = {"_scatter_set_nd",
                                     "_npi_scatter_set_nd",
                                     .attrs = &shape_attrs,
                                     .inputs = "lhs,rhs,indices",
                                     .dtypes.free_inputs = AT(2),
                                     .body = scatter_nd_body,
                                     .doc = "`lhs`, with `rhs` at [indices[0], indices[1], ...]. The last value wins."};

typedef struct {
  Shape axes;
} IndexArrayAttrs;
static ATTRS(index_array_attrs, IndexArrayAttrs, ATTR(IndexArrayAttrs, axes, TUPLE, "None", "The axes; None for all."));

static void index_array_body(const Call *c) {
  Scope *s = c->scope;
  const Shape *axes = &((const IndexArrayAttrs *)c->attrs)->axes, *shape = shape_of(c->in[0]);
  int count = axes->ndim == UNKNOWN ? shape->ndim : axes->ndim;
  Val coordinates[MAX_DIMS];
  for (int k = 0; k < count; k++) {
    int axis = axes->ndim == UNKNOWN ? k : resolve_axis(s, "axes", axes->dim[k], shape->ndim);
    Shape column = SHAPE(dim_of(c->in[0], axis));
    while (column.ndim < shape->ndim - axis) column.dim[column.ndim++] = 1;
    coordinates[k] = BroadcastTo(Reshape(Arange(s, column.dim[0], INT64), &column), shape);
  }
  Shape empty = *shape;
  shape_append(s, &empty, 0);
  c->out[0] = count > 0 ? Stack(coordinates, count, -1) : literal(s, &empty, INT64, 0);
}

static const Op op_index_array = {
    "_contrib_index_array",   .attrs = &index_array_attrs,
    .inputs = "data",         .dtypes.output = always_int64,
    .body = index_array_body, .doc = "The coordinates of each element, along a new last axis."};

OPERATORS(coordinates, &op_ravel, &op_flat_index, &op_unravel, &op_gather_nd, &op_scatter_add_nd, &op_scatter_nd,
          &op_scatter_set_nd, &op_index_array);
