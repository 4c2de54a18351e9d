#include "ops/primitive/gather.h"

#include "base/parallel.h"
#include "dispatch/kernel.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "kernels/convert.h"
#include "ops/elementwise/comparison.h"
#include "ops/elementwise/where.h"
#include "ops/primitive/batching.h"
#include "ops/primitive/broadcast.h"
#include "ops/primitive/range.h"
#include "tensor/csr_rows.h"

static const double NANOSECONDS_PER_INDEX = 1.5, NANOSECONDS_PER_BYTE = 0.05;

Lookup slice_lookup(Scope *s, const Shape *table, int axis, const Shape *indices, int mode) {
  Shape values = *table;
  shape_remove(&values, axis);
  for (int k = 0; k < indices->ndim; k++) shape_insert(s, &values, axis + k, indices->dim[k]);
  return (Lookup){*table,
                  values,
                  .outer = shape_product(table, 0, axis),
                  .length = table->dim[axis],
                  .picks = shape_size(indices),
                  .lanes = 1,
                  .run = shape_product(table, axis + 1, table->ndim),
                  .shared = true,
                  .mode = mode};
}

Lookup line_lookup(const Shape *table, int axis, const Shape *indices, int mode) {
  Shape values = *table;
  values.dim[axis] = indices->dim[axis];
  return (Lookup){*table,
                  values,
                  .outer = shape_product(table, 0, axis),
                  .length = table->dim[axis],
                  .picks = indices->dim[axis],
                  .lanes = shape_product(indices, axis + 1, indices->ndim),
                  .run = shape_product(table, indices->ndim, table->ndim),
                  .mode = mode};
}

/* The indices as int64 scratch, all inside the axis. NULL on failure. */
static const int64_t *resolve_indices(Val indices, const Lookup *lookup) {
  int64_t count = size_of(indices), length = lookup->length, *at = SCRATCH(indices.scope, int64_t, count);
  if (!at) return NULL;
  convert_elements((size_t)count, at, INT64, data_of(indices), dtype_of(indices));
  for (int64_t i = 0; i < count; i++) {
    if (LIKELY((uint64_t)at[i] < (uint64_t)length)) continue;
    if (lookup->mode == INDEX_RAISE) {
      fail(indices.scope, "indices: expected 0 to %lld, got %lld", (long long)length - 1, (long long)at[i]);
      return NULL;
    }
    at[i] = lookup->mode == INDEX_WRAP ? (at[i] % length + length) % length : at[i] < 0 ? 0 : length - 1;
  }
  return at;
}

typedef enum { READ_TABLE, WRITE_TABLE, ADD_TO_TABLE } Direction;

typedef struct {
  const Lookup *lookup;
  const int64_t *indices;
  char *table, *values;
  DType dtype;
  Direction direction;
  int64_t rows_per_item; /* a row is one (outer, pick) pair */
} Transfer;

ALWAYS_INLINE void transfer_run(char *entry, char *value, Direction direction, DType dtype, int64_t run,
                                int64_t bytes) {
  if (direction != ADD_TO_TABLE)
    memcpy(direction == READ_TABLE ? value : entry, direction == READ_TABLE ? entry : value, (size_t)bytes);
  else if (run == 1 && dtype == FLOAT32)
    *(float *)entry += *(const float *)value;
  else if (run == 1 && dtype == FLOAT64)
    *(double *)entry += *(const double *)value;
  else
    add_run(run, entry, 1, value, 1, dtype);
}

/* `bytes` is the size of a run. Callers give constants for it and for `direction` where a run is one element. */
ALWAYS_INLINE void transfer_rows(const Transfer *t, int64_t begin, int64_t end, Direction direction, DType dtype,
                                 int64_t run, int64_t bytes) {
  int64_t picks = t->lookup->picks, lanes = t->lookup->lanes, first_pick = begin % picks;
  int64_t block_bytes = t->lookup->length * lanes * bytes, rewind = t->lookup->shared ? picks * lanes : 0;
  const int64_t *index = t->indices + (rewind ? first_pick : begin) * lanes;
  char *block = t->table + begin / picks * block_bytes, *value = t->values + begin * lanes * bytes;
  for (; begin < end; first_pick = 0, block += block_bytes) {
    int64_t rows = MIN(picks - first_pick, end - begin);
    if (lanes == 1)
      for (int64_t row = 0; row < rows; row++, value += bytes)
        transfer_run(block + *index++ * bytes, value, direction, dtype, run, bytes);
    else
      for (int64_t row = 0; row < rows; row++)
        for (int64_t lane = 0; lane < lanes; lane++, value += bytes)
          transfer_run(block + (*index++ * lanes + lane) * bytes, value, direction, dtype, run, bytes);
    begin += rows;
    if (begin < end) index -= rewind;
  }
}

static void transfer_task(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Transfer *t = context;
  int64_t run = t->lookup->run, bytes = run * (int64_t)dtype_bytes(t->dtype);
  begin *= t->rows_per_item;
  end *= t->rows_per_item;
  if (t->direction == READ_TABLE && bytes == sizeof(float))
    transfer_rows(t, begin, end, READ_TABLE, t->dtype, run, sizeof(float));
  else if (t->direction == READ_TABLE && bytes == sizeof(double))
    transfer_rows(t, begin, end, READ_TABLE, t->dtype, run, sizeof(double));
  else if (t->direction == ADD_TO_TABLE && run == 1 && t->dtype == FLOAT32)
    transfer_rows(t, begin, end, ADD_TO_TABLE, FLOAT32, 1, sizeof(float));
  else if (t->direction == ADD_TO_TABLE && run == 1 && t->dtype == FLOAT64)
    transfer_rows(t, begin, end, ADD_TO_TABLE, FLOAT64, 1, sizeof(double));
  else
    transfer_rows(t, begin, end, t->direction, t->dtype, run, bytes);
}

/* Threads that write to the table get whole blocks of it, so equal indices meet in one order. */
static void transfer(Direction direction, Val table, Val values, const int64_t *indices, const Lookup *lookup) {
  if (table.scope->failed || size_of(values) == 0) return;
  Transfer t = {lookup,
                indices,
                data_of(table),
                data_of(values),
                dtype_of(table),
                direction,
                direction == READ_TABLE ? 1 : lookup->picks};
  int64_t rows = lookup->outer * lookup->picks;
  double cost =
      (double)(rows * lookup->lanes) * NANOSECONDS_PER_INDEX + (double)bytes_of(values) * NANOSECONDS_PER_BYTE;
  parallel_for(parallel_workers(cost), rows / t.rows_per_item, transfer_task, &t);
}

static ATTRS(lookup_attrs, Lookup, NAMED_ATTR("table_shape", Lookup, table, TUPLE, REQUIRED, "The shape of the table."),
             NAMED_ATTR("values_shape", Lookup, values, TUPLE, REQUIRED, "The shape of the values."),
             ATTR(Lookup, outer, INT, "1", "How many blocks both have before the indexed axis."),
             ATTR(Lookup, length, INT, REQUIRED, "The size of that axis in the table."),
             ATTR(Lookup, picks, INT, REQUIRED, "Its size in the values."),
             ATTR(Lookup, lanes, INT, "1", "How many runs follow that axis, each with its own index."),
             ATTR(Lookup, run, INT, "1", "How many elements a run has."),
             ATTR(Lookup, shared, BOOL, "False", "Whether all blocks use the same indices."),
             CHOICE_ATTR(Lookup, mode, INDEX_MODES, "clip", "What to do with an index outside the axis."));

static void check_lookup(const Lookup *l, Val indices) {
  Scope *s = indices.scope;
  Shape table = SHAPE(l->outer, l->length, l->lanes, l->run), values = SHAPE(l->outer, l->picks, l->lanes, l->run);
  Shape index = SHAPE(l->shared ? 1 : l->outer, l->picks, l->lanes);
  if (check_shape(s, &l->table) && check_shape(s, &l->values) && check_shape(s, &table) && check_shape(s, &values) &&
      REQUIRE(s, shape_size(&table) == shape_size(&l->table) && shape_size(&values) == shape_size(&l->values),
              "expected sizes that make up shapes %s and %s, got %s and %s", shape_text(&l->table).text,
              shape_text(&l->values).text, shape_text(&table).text, shape_text(&values).text) &&
      REQUIRE(s, size_of(indices) == shape_size(&index), "indices: expected %lld of them, got shape %s",
              (long long)shape_size(&index), shape_text(shape_of(indices)).text) &&
      l->length == 0 && size_of(indices) > 0)
    fail(s, "expected an axis with something to index, got shape %s", shape_text(&l->table).text);
}

static int index_position(const Op *op) { return has_position(op->dtypes.free_inputs, 0) ? 0 : 1; }
static Lookup plan_of(const Op *op, const Val *in, const void *attrs) {
  return ((const GatherOp *)op)->plan(in, attrs);
}

void gather_shape(const Call *c, Shape *out) {
  Lookup lookup = plan_of(c->op, c->in, c->attrs);
  check_lookup(&lookup, c->in[index_position(c->op)]);
  require_shape(c, 1 - index_position(c->op), &lookup.table);
  out[0] = lookup.values;
}

void gather_kernel(const Call *c) {
  Lookup lookup = plan_of(c->op, c->in, c->attrs);
  int at = index_position(c->op);
  transfer(READ_TABLE, c->in[1 - at], c->out[0], resolve_indices(c->in[at], &lookup), &lookup);
}

static Lookup given_lookup(const Val *in UNUSED, const void *attrs) { return *(const Lookup *)attrs; }

static const GatherOp op_gather = {{"_gather", .attrs = &lookup_attrs, .inputs = "data,indices", GATHERS_BY(1),
                                    .doc = "Looks elements up by index along one axis."},
                                   given_lookup};

static void scatter_shape(const Call *c, Shape *out) {
  const Lookup *lookup = c->attrs;
  check_lookup(lookup, c->in[1]);
  require_shape(c, 0, &lookup->values);
  if (c->num_in > 2) require_shape(c, 2, &lookup->table);
  out[0] = lookup->table;
}

static void scatter_add_kernel(const Call *c) {
  if (dtype_of(c->out[0]) == FLOAT16) {
    run_converted(c, FLOAT32); /* in float16, a count would stop at 2048 */
    return;
  }
  const int64_t *indices = resolve_indices(c->in[1], c->attrs);
  if (!c->accumulate) fill_values(c->out[0], 0);
  transfer(ADD_TO_TABLE, c->out[0], c->in[0], indices, c->attrs);
}

static void scatter_add_vjp(const Backward *b) { b->in_grad[0] = Gather(b->out_grad[0], b->in[1], b->attrs); }

/* For items that each have a table of their own: those become more blocks of one table. Sets the indices for it. */
static Lookup stacked_lookup(const Batch *b, Lookup lookup, int index_input, Val *indices) {
  *indices = b->in[index_input];
  if (b->in_batched[index_input] || !lookup.shared) {
    Shape given = SHAPE(b->size, lookup.shared ? 1 : lookup.outer, lookup.picks * lookup.lanes);
    *indices = BroadcastTo(Reshape(Stacked(b, index_input), &given), &SHAPE(b->size, lookup.outer, given.dim[2]));
    lookup.shared = false;
  }
  lookup.outer *= b->size;
  shape_insert(b->scope, &lookup.table, 0, b->size);
  shape_insert(b->scope, &lookup.values, 0, b->size);
  return lookup;
}

/* Items that share a table make more picks from it, so that it is not copied. */
bool gather_batch(const Batch *b) {
  Lookup lookup = plan_of(b->op, b->item_in, b->attrs);
  int at = index_position(b->op);
  Val table = b->in[1 - at], indices;
  if (b->in_batched[1 - at]) {
    lookup = stacked_lookup(b, lookup, at, &indices);
    b->out[0] = Gather(table, indices, &lookup);
    return true;
  }
  indices = Reshape(b->in[at], &SHAPE(b->size, lookup.shared ? 1 : lookup.outer, lookup.picks * lookup.lanes));
  lookup.picks *= b->size;
  lookup.values = SHAPE(lookup.outer, lookup.picks * lookup.lanes * lookup.run);
  b->out[0] = Unfolded(Gather(table, Folded(indices, 1), &lookup), 1, b->size);
  return true;
}

static bool scatter_batch(const Batch *b) {
  Val in[] = {Stacked(b, 0), NO_VAL, b->num_in > 2 ? Stacked(b, 2) : NO_VAL};
  Lookup lookup = stacked_lookup(b, *(const Lookup *)b->attrs, 1, &in[1]);
  b->out[0] = apply(b->scope, b->op, &lookup, in, b->num_in);
  return true;
}

#define SCATTERS                                                                             \
  .attrs = &lookup_attrs, .shape = scatter_shape, .batch = scatter_batch, .jvp = linear_jvp, \
  .dtypes.kernel = ANY_DTYPE, .saves = {.inputs = AT(1)}, .dtypes.free_inputs = AT(1), .gradient.never_for = AT(1)

static const Op op_scatter_add = {"_scatter_add",
                                  .inputs = "data,indices",
                                  SCATTERS,
                                  .kernel = scatter_add_kernel,
                                  .shortcuts.accumulates = true,
                                  .vjp = scatter_add_vjp,
                                  .doc = "Adds values, by index along one axis, into an array of zeros."};

void gather_vjp(const Backward *b) {
  Lookup lookup = plan_of(b->op, b->in, b->attrs);
  int at = index_position(b->op);
  apply_as_gradient(b, 1 - at, &op_scatter_add, &lookup, (Val[]){b->out_grad[0], b->in[at]}, 2);
}

static Val resolved_rows(Val indices, const Lookup *lookup) {
  Val rows = new_array(indices.scope, &SHAPE(size_of(indices)), INT64);
  const int64_t *at = resolve_indices(indices, lookup);
  if (at) memcpy(data_of(rows), at, bytes_of(rows));
  return rows;
}

bool gather_rows_sparse(const Call *c) {
  int at = index_position(c->op);
  if (storage_type_of(c->in[1 - at]) != ROW_SPARSE || is_sparse(c->in[at])) return false;
  Shape shape;
  gather_shape(c, &shape);
  Lookup lookup = plan_of(c->op, c->in, c->attrs);
  return give_result(c, view_of(entries_at(c->in[1 - at], ROW_SPARSE, resolved_rows(c->in[at], &lookup)), &shape, 0));
}

bool gather_csr_rows(const Call *c) {
  Scope *s = c->scope;
  if (storage_type_of(c->in[0]) != CSR || is_sparse(c->in[1]) || ndim_of(c->in[1]) != 1) return false;
  Shape shape;
  gather_shape(c, &shape);
  Lookup lookup = plan_of(c->op, c->in, c->attrs);
  if (s->failed) return true;
  const int64_t *rows = resolve_indices(c->in[1], &lookup);
  return !rows || give_result(c, csr_rows(c->in[0], rows, lookup.picks, lookup.picks));
}

void gather_rows_sparse_vjp(const Backward *b) {
  if (b->scope->mode.recording || b->scope->mode.trace || size_of(b->out[0]) == 0) {
    gather_vjp(b);
    return;
  }
  int at = index_position(b->op);
  Lookup whole = plan_of(b->op, b->in, b->attrs), part = whole;
  Val positions, rows = distinct_keys(resolved_rows(b->in[at], &whole), whole.length, &positions);
  part.table.dim[0] = part.length = size_of(rows);
  b->in_grad[1 - at] = from_entries(ROW_SPARSE, &whole.table, rows, ScatterAdd(b->out_grad[0], positions, &part));
}

static void scatter_set_kernel(const Call *c) {
  Val values = c->in[0], table = c->out[0];
  const int64_t *indices = resolve_indices(c->in[1], c->attrs);
  if (overlaps(values, table)) values = converted_copy(values, dtype_of(values));
  copy_values(table, c->in[2]);
  transfer(WRITE_TABLE, table, values, indices, c->attrs);
}

static const Op op_scatter_set;

/* Whether each run of values is in the result, not overwritten by a later one. */
static Val survivors(Val indices, Lookup lookup) {
  Scope *s = indices.scope;
  lookup.run = 1;
  lookup.table = SHAPE(lookup.outer * lookup.length * lookup.lanes);
  lookup.values = SHAPE(lookup.outer * lookup.picks * lookup.lanes);
  Val numbers = Arange(s, lookup.values.dim[0], INT64);
  Val last = APPLY(&op_scatter_set, &lookup, numbers, indices, literal(s, &lookup.table, INT64, 0));
  return Equal(Gather(last, indices, &lookup), numbers);
}

static void scatter_set_vjp(const Backward *b) {
  const Lookup *lookup = b->attrs;
  Val g = b->out_grad[0], indices = b->in[1];
  if (b->wanted[2]) b->in_grad[2] = APPLY(&op_scatter_set, lookup, ZerosLike(b->in[0]), indices, g);
  if (!b->wanted[0]) return;
  Val kept = survivors(indices, *lookup);
  Val runs = Reshape(Gather(g, indices, lookup), &SHAPE(size_of(kept), lookup->run));
  b->in_grad[0] = Reshape(Mask(Reshape(kept, &SHAPE(size_of(kept), 1)), runs), &lookup->values);
}

static const Op op_scatter_set = {"_scatter_set",
                                  .inputs = "data,indices,base",
                                  SCATTERS,
                                  .kernel = scatter_set_kernel,
                                  .shortcuts.in_place = true,
                                  .vjp = scatter_set_vjp,
                                  .doc = "The table, with values written in by index along one axis."};

Val Gather(Val table, Val indices, const Lookup *lookup) { return APPLY(&op_gather.op, lookup, table, indices); }
Val ScatterAdd(Val values, Val indices, const Lookup *lookup) {
  return APPLY(&op_scatter_add, lookup, values, indices);
}

void scatter_over(const Call *c, Val table, Val values, Val indices, const Lookup *lookup) {
  apply_into(c->scope, &op_scatter_set, lookup, (Val[]){values, indices, table}, 3, c->into, c->out);
}

OPERATORS(gather, &op_gather.op, &op_scatter_add, &op_scatter_set);
