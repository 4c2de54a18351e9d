/* The iterator over arrays in memory. */
#include <inttypes.h>

#include "services/data/kinds.h"
#include "services/data/order.h"
#include "tensor/csr_rows.h"

typedef struct {
  int64_t batch_size, seed;
  bool shuffle;
  int last_batch;
} ArrayParameters;

/* The choices are in the order of LastBatch. */
static ATTRS(array_parameters, ArrayParameters,
             ATTR(ArrayParameters, batch_size, INT, REQUIRED, "Examples in a batch."),
             ATTR(ArrayParameters, shuffle, BOOL, "False", "Take the examples in a new order in each pass."),
             ATTR(ArrayParameters, seed, OPTIONAL_INT, "None", "Of those orders; by default it is drawn at random."),
             CHOICE_ATTR(ArrayParameters, last_batch, "keep,discard,pad,roll_over", "keep",
                         "What becomes of a last batch that is not full."));

enum { OWN_TABLE, PART_TABLE };

typedef struct {
  DataIterator base;
  VECTOR(Tensor *) sources;
  Order order;
  RandomStream random;
} ArrayIterator;

static void open_arrays(Scope *s, DataIterator *base) {
  const ArrayParameters *p = iterator_parameters(base, OWN_TABLE);
  base->batch_size = p->batch_size;
  base->last_batch = (LastBatch)p->last_batch;
  uint64_t seed = (uint64_t)p->seed;
  if (p->shuffle && p->seed == NONE) {
    RandomStream drawn = reserve_random_keys(s, 1);
    seed = random_bits(&drawn);
  }
  ((ArrayIterator *)base)->random = stream_for_part(seed, iterator_parameters(base, PART_TABLE));
}

static void close_arrays(DataIterator *base) {
  ArrayIterator *self = (ArrayIterator *)base;
  for (size_t i = 0; i < self->sources.count; i++) object_release(self->sources.items[i]);
  VECTOR_FREE(&self->sources);
  VECTOR_FREE(&self->order.items);
}

static void start_pass(Scope *s, DataIterator *base) {
  ArrayIterator *self = (ArrayIterator *)base;
  self->order.visited = 0;
  if (((const ArrayParameters *)iterator_parameters(base, OWN_TABLE))->shuffle)
    shuffle_order(s, &self->order, &self->random);
}

static bool choose_row(DataIterator *base, DataBatch *batch) {
  return next_in_order(&((ArrayIterator *)base)->order, &batch->indices[batch->count]);
}

static Val dense_rows(Val x, const Shape *shape, const DataBatch *batch) {
  Val rows = new_array(x.scope, shape, dtype_of(x));
  if (!require_value(x, "arrays") || size_of(rows) == 0) return rows;
  size_t bytes = bytes_of(rows) / (size_t)batch->rows;
  char *to = data_of(rows);
  for (int64_t i = 0; i < batch->count; i++, to += bytes) memcpy(to, x.t->data + batch->indices[i] * bytes, bytes);
  memset(to, 0, (size_t)(batch->rows - batch->count) * bytes);
  return rows;
}

static void gather_rows(DataIterator *base, DataBatch *batch) {
  for (int i = 0; i < base->num_arrays; i++) {
    Val x = {batch->scope, ((ArrayIterator *)base)->sources.items[i]};
    Shape shape = *shape_of(x);
    shape.dim[0] = batch->rows;
    batch->arrays[i] = is_sparse(x) ? csr_rows(x, (const int64_t *)batch->indices, batch->count, batch->rows)
                                    : dense_rows(x, &shape, batch);
    if (!batch->scope->failed) batch->arrays[i].t->device = x.t->device;
  }
}

static const IteratorKind array_iterator = {.tables = {&array_parameters, &part_parameters},
                                            .bytes = sizeof(ArrayIterator),
                                            .open = open_arrays,
                                            .close = close_arrays,
                                            .start_pass = start_pass,
                                            .read = choose_row,
                                            .finish_batch = gather_rows};

DataIterator *new_array_iterator(Scope *s, const Val *arrays, int num_arrays, int count, const char *const *keys,
                                 const char *const *values) {
  REQUIRE(s, num_arrays > 0, "num_arrays: expected at least one array, got none");
  for (int i = 0; i < num_arrays && !s->failed; i++)
    if (require_array(arrays[i], "arrays") &&
        REQUIRE(s, storage_type_of(arrays[i]) != ROW_SPARSE, "arrays[%d]: expected dense or csr, got row_sparse", i) &&
        REQUIRE(s, ndim_of(arrays[i]) > 0, "arrays[%d]: expected an array with an axis of examples, got a scalar", i))
      REQUIRE(s, dim_of(arrays[i], 0) == dim_of(arrays[0], 0),
              "arrays[%d]: expected %" PRId64 " examples, as in the first array, got shape %s", i, dim_of(arrays[0], 0),
              shape_text(shape_of(arrays[i])).text);
  ArrayIterator *self = (ArrayIterator *)new_iterator(s, &array_iterator, count, keys, values);
  if (!self || !VECTOR_RESERVE(s, &self->sources, (size_t)num_arrays)) return NULL;
  /* An alias has the values without the history, so the iterator keeps no graph alive. */
  for (int i = 0; i < num_arrays; i++) {
    Val source = alias_of(arrays[i]);
    if (!s->failed) self->sources.items[self->sources.count++] = object_retain(source.t);
  }
  self->order.part = part_of(s, iterator_parameters(&self->base, PART_TABLE), dim_of(arrays[0], 0));
  self->base.length = self->order.part.count;
  self->base.num_arrays = num_arrays;
  return s->failed ? NULL : &self->base;
}
