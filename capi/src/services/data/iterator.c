#include "services/data/iterator.h"

#include <inttypes.h>

#include "base/text.h"
#include "base/warning.h"
#include "tensor/sparse.h"

ATTRS(part_parameters, PartParameters,
      ATTR(PartParameters, num_parts, INT, "1", "Cuts the examples into this many runs, one for each worker."),
      ATTR(PartParameters, part_index, INT, "0", "Which of those runs to read, from 0."));

ATTRS(batch_parameters, BatchParameters, ATTR(BatchParameters, batch_size, INT, REQUIRED, "Examples in a batch."),
      ATTR(BatchParameters, round_batch, BOOL, "True",
           "Fill the last batch from the start of the next pass, instead of with blanks. The pad counts either."),
      ATTR(BatchParameters, dtype, DTYPE, "None", "The dtype of the data; float32 if None."));

Part part_of(Scope *s, const PartParameters *parameters, int64_t examples) {
  int64_t parts = parameters->num_parts, index = parameters->part_index;
  if (!REQUIRE(s, parts >= 1 && parts <= INT32_MAX && index >= 0 && index < parts,
               "num_parts, part_index: expected a number of parts and an index below it, got %" PRId64 " and %" PRId64,
               parts, index))
    return (Part){0, 0};
  int64_t share = examples / parts, rest = examples % parts, first = share * index + rest * index / parts;
  return (Part){first, share * (index + 1) + rest * (index + 1) / parts - first};
}

static bool check_batch_size(Scope *s, int64_t size) {
  return REQUIRE(s, size > 0 && size <= INT32_MAX, "batch_size: expected a positive number below 2^31, got %" PRId64,
                 size);
}

void set_batching(Scope *s, DataIterator *iterator, const BatchParameters *parameters) {
  check_batch_size(s, parameters->batch_size);
  iterator->batch_size = parameters->batch_size;
  iterator->last_batch = parameters->round_batch ? LAST_ROLLS_OVER : LAST_PADDED;
}

bool check_example_shape(Scope *s, const char *name, const Shape *shape) {
  bool is_positive = shape->ndim > 0 && shape->ndim < MAX_DIMS;
  for (int axis = 0; axis < shape->ndim; axis++) is_positive &= shape->dim[axis] > 0;
  return REQUIRE(s, is_positive && shape_size(shape) <= MAX_ELEMENTS,
                 "%s: expected the positive sizes of one example, got %s", name, shape_text(shape).text);
}

Val new_examples(Scope *s, int64_t rows, const Shape *example, DType dtype) {
  Shape shape = *example;
  shape_insert(s, &shape, 0, rows);
  return new_zeros(s, DENSE, &shape, dtype);
}

Val new_labels(Scope *s, int64_t rows, const Shape *label, DType dtype) {
  return new_examples(s, rows, shape_size(label) == 1 ? &SCALAR_SHAPE : label, dtype);
}

static void drop_batch(DataIterator *iterator) {
  while (iterator->arrays.count) object_release(iterator->arrays.items[--iterator->arrays.count]);
}

static void iterator_destroy(void *self) {
  DataIterator *iterator = self;
  iterator->kind->close(iterator);
  drop_batch(iterator);
  VECTOR_FREE(&iterator->arrays);
  VECTOR_FREE(&iterator->indices);
  for (int i = 0; i < MAX_PARAMETER_TABLES; i++) object_release(iterator->parameters[i]);
  mem_free(iterator, iterator->kind->bytes);
}

const ObjectType data_iterator_type = {"a data iterator", iterator_destroy};

/* Parses those of the parameters that are in the table, and notes them as known. */
static ParsedAttrs *parse_known(Scope *s, const AttrTable *table, int count, const char *const *keys,
                                const char *const *values, bool *is_known) {
  const char **own_keys = SCRATCH(s, const char *, count), **own_values = SCRATCH(s, const char *, count);
  int own = 0;
  for (int i = 0; i < count && !s->failed; i++) {
    if (!find_attr(table, keys[i])) continue;
    is_known[i] = true;
    own_keys[own] = keys[i];
    own_values[own++] = values[i];
  }
  return s->failed ? NULL : parse_attrs(s, table, own, own_keys, own_values);
}

DataIterator *new_iterator(Scope *s, const IteratorKind *kind, int count, const char *const *keys,
                           const char *const *values) {
  DataIterator *iterator = scope_new_object(s, &data_iterator_type, kind->bytes);
  if (!iterator) return NULL;
  s->subject = kind->name;
  iterator->kind = kind;
  iterator->length = UNKNOWN_LENGTH;
  iterator->num_arrays = 2;
  bool *is_known = ZEROED_SCRATCH(s, bool, count);
  for (int i = 0; i < MAX_PARAMETER_TABLES && kind->tables[i]; i++)
    iterator->parameters[i] = object_retain(parse_known(s, kind->tables[i], count, keys, values, is_known));
  for (int i = 0; i < count && !s->failed; i++) {
    if (is_known[i] || find_word(kind->without_effect, keys[i]) >= 0) continue;
    if (kind->without_effect)
      warn(s, "%s has no parameter '%.100s', so that is ignored", kind->name, keys[i]);
    else
      fail(s, "there is no parameter '%.100s'", keys[i]);
  }
  if (!s->failed) kind->open(s, iterator);
  s->subject = kind->name;
  return check_batch_size(s, iterator->batch_size) ? iterator : NULL;
}

typedef struct {
  Object object;
  DataIterator *iterator;
} Claim;

static void claim_destroy(void *self) {
  DataIterator *iterator = ((Claim *)self)->iterator;
  if (iterator) atomic_store(&iterator->is_in_use, false);
  object_release(iterator);
  mem_free(self, sizeof(Claim));
}

static const ObjectType claim_type = {"a claim on an iterator", claim_destroy};

DataIterator *claim_iterator(Scope *s, DataIterator *iterator) {
  Claim *claim = scope_new_object(s, &claim_type, sizeof *claim);
  if (!claim || !REQUIRE(s, !atomic_exchange(&iterator->is_in_use, true),
                         "handle: expected one call at a time on an iterator, got one while another thread uses it"))
    return NULL;
  return claim->iterator = object_retain(iterator);
}

void restart_iterator(DataIterator *iterator) {
  if (!iterator) return;
  drop_batch(iterator);
  bool has_begun = iterator->state == PASS_ROLLED_OVER || iterator->state == PASS_CARRIED_ON;
  iterator->state = has_begun ? PASS_CARRIED_ON : PASS_NOT_STARTED;
}

/* Returns how many examples it added. */
static int64_t read_examples(DataIterator *iterator, DataBatch *batch) {
  int64_t before = batch->count;
  while (batch->count < batch->rows && !batch->scope->failed && iterator->kind->read(iterator, batch)) batch->count++;
  return batch->count - before;
}

static int64_t read_from_next_pass(DataIterator *iterator, DataBatch *batch) {
  if (!batch->scope->failed) iterator->kind->start_pass(batch->scope, iterator);
  return read_examples(iterator, batch);
}

/* Sets the pad and the state. False if there is no batch to hand out. */
static bool fill_batch(DataIterator *iterator, DataBatch *batch) {
  if (iterator->state != PASS_NOT_STARTED) read_examples(iterator, batch);
  /* A pass that was carried on is empty if the previous pass's last batch took all of it. */
  if (iterator->state != PASS_RUNNING && batch->count == 0) read_from_next_pass(iterator, batch);
  iterator->pad = batch->rows - batch->count;
  iterator->state = iterator->pad ? PASS_ENDED : PASS_RUNNING;
  if (batch->count == 0 || (iterator->pad && iterator->last_batch == LAST_DROPPED)) return false;
  if (iterator->last_batch == LAST_SHORTER) {
    batch->rows = batch->count;
    iterator->pad = 0;
  } else if (iterator->last_batch == LAST_ROLLS_OVER) {
    while (batch->count < batch->rows && read_from_next_pass(iterator, batch)) iterator->state = PASS_ROLLED_OVER;
  }
  return !batch->scope->failed;
}

bool next_batch(Scope *s, DataIterator *iterator) {
  if (!iterator ||
      !REQUIRE(s, !s->mode.trace && !s->mode.guard,
               "a captured function cannot take a batch, since every run would get the same one; pass the batch in") ||
      !REQUIRE(s, iterator->state != PASS_FAILED, "an earlier batch of this pass failed; start a new pass"))
    return false;
  drop_batch(iterator);
  if (iterator->state == PASS_ENDED || iterator->state == PASS_ROLLED_OVER) return false;
  int64_t rows = iterator->batch_size;
  /* A batch_size far beyond the data must cost no memory. The one spare row lets the batch meet the end of the pass. */
  if (iterator->last_batch == LAST_SHORTER) rows = MIN(rows, iterator->length + 1);
  iterator->indices.count = 0;
  Val *arrays = ZEROED_SCRATCH(s, Val, iterator->num_arrays);
  if (!arrays || !VECTOR_RESERVE(s, &iterator->indices, (size_t)rows) ||
      !VECTOR_RESERVE(s, &iterator->arrays, (size_t)iterator->num_arrays))
    return false;
  DataBatch batch = {s, 0, rows, iterator->indices.items, arrays};
  if (iterator->kind->start_batch) iterator->kind->start_batch(iterator, &batch);
  bool has_batch = fill_batch(iterator, &batch);
  if (has_batch && iterator->kind->finish_batch) iterator->kind->finish_batch(iterator, &batch);
  if (s->failed) iterator->state = PASS_FAILED;
  if (s->failed || !has_batch) return false;
  for (int64_t row = batch.count; row < batch.rows; row++) batch.indices[row] = 0;
  iterator->indices.count = (size_t)batch.rows;
  for (int i = 0; i < iterator->num_arrays; i++) iterator->arrays.items[i] = object_retain(arrays[i].t);
  iterator->arrays.count = (size_t)iterator->num_arrays;
  return true;
}

bool require_batch(Scope *s, const DataIterator *iterator) {
  return REQUIRE(s, iterator->arrays.count > 0,
                 "handle: expected an iterator for which MXDataIterNext has just given 1, got one without a batch");
}

int64_t count_batches(const DataIterator *iterator) {
  int64_t length = iterator->length, size = iterator->batch_size;
  if (length == UNKNOWN_LENGTH || (iterator->last_batch == LAST_ROLLS_OVER && length % size)) return UNKNOWN_LENGTH;
  return iterator->last_batch == LAST_DROPPED ? length / size : CEIL_DIV(length, size);
}
