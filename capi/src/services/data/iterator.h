/* A data iterator reads examples one by one and hands them out in batches. Each kind says how to read one example;
 * iterator.c knows about passes, and about the batch that the examples do not fill.
 *
 * Nothing is read ahead and no thread outlives a call, so an iterator is safe across a fork and at exit. */
#pragma once

#include "dispatch/attr_text.h"
#include "dispatch/random_stream.h"
#include "tensor/tensor.h"

/* What becomes of the last batch of a pass if the examples do not fill it. */
typedef enum {
  LAST_SHORTER,
  LAST_DROPPED,
  LAST_PADDED,    /* with blank examples */
  LAST_ROLLS_OVER /* is filled from the next pass, which then goes on from there */
} LastBatch;

typedef struct {
  Scope *scope;
  int64_t count;     /* examples read so far */
  int64_t rows;      /* that the arrays must have: `count`, or more if the batch is padded */
  uint64_t *indices; /* a number for each example, such as its position in the file */
  Val *arrays;
} DataBatch;

enum { MAX_PARAMETER_TABLES = 6, UNKNOWN_LENGTH = -1 };

typedef struct DataIterator DataIterator;

typedef struct {
  const char *name, *doc;
  const AttrTable *tables[MAX_PARAMETER_TABLES];
  /* For one of MXNet's iterators: its parameters that mean nothing here, comma-separated. MXNet ignores parameters
   * that it does not know, so those get a warning. Without this list they are errors. */
  const char *without_effect;
  size_t bytes; /* of the structure that starts with a DataIterator; it starts out zeroed */
  /* Sets `batch_size`, `last_batch`, and `length` if that is known. */
  void (*open)(Scope *s, DataIterator *self);
  void (*close)(DataIterator *self);
  void (*start_pass)(Scope *s, DataIterator *self);
  void (*start_batch)(DataIterator *self, DataBatch *batch); /* may be NULL */
  /* Reads example number batch->count of the batch, and sets its index. False after the last one, and on failure. */
  bool (*read)(DataIterator *self, DataBatch *batch);
  void (*finish_batch)(DataIterator *self, DataBatch *batch); /* may be NULL if the arrays are complete */
} IteratorKind;

typedef enum { PASS_NOT_STARTED, PASS_RUNNING, PASS_CARRIED_ON, PASS_ENDED, PASS_ROLLED_OVER, PASS_FAILED } PassState;

struct DataIterator {
  Object object;
  const IteratorKind *kind;
  ParsedAttrs *parameters[MAX_PARAMETER_TABLES];
  int64_t batch_size;
  int64_t length; /* examples in a pass, or UNKNOWN_LENGTH */
  LastBatch last_batch;
  int num_arrays; /* in a batch; at first 2, the data and the label */

  atomic_bool is_in_use;
  PassState state;
  VECTOR(Tensor *) arrays; /* of the current batch; empty if there is none */
  VECTOR(uint64_t) indices;
  int64_t pad;
};

extern const ObjectType data_iterator_type;

/* Owned by the scope; NULL on failure. */
DataIterator *new_iterator(Scope *s, const IteratorKind *kind, int count, const char *const *keys,
                           const char *const *values);

/* The iterator, for the calling thread alone until the scope closes. Fails, with NULL, while another call has it. The
 * functions below take what this gives, and do nothing with NULL. */
DataIterator *claim_iterator(Scope *s, DataIterator *iterator);

void restart_iterator(DataIterator *iterator);
/* Makes the next batch the current one. False at the end of a pass, and on failure, which ends the pass. */
bool next_batch(Scope *s, DataIterator *iterator);
/* Fails unless there is a current batch. */
bool require_batch(Scope *s, const DataIterator *iterator);
/* In a pass, or UNKNOWN_LENGTH. */
int64_t count_batches(const DataIterator *iterator);

/* ---- For the kinds ---- */

#define WITHOUT_EFFECT "data_name,label_name,prefetch_buffer,ctx,verbose,silent"

static inline const void *iterator_parameters(const DataIterator *iterator, int table) {
  return iterator->parameters[table]->attrs;
}

/* The examples are cut into `num_parts` runs whose lengths differ by at most 1. */
typedef struct {
  int64_t num_parts, part_index;
} PartParameters;
extern const AttrTable part_parameters;

typedef struct {
  int64_t first, count;
} Part;
/* Empty on failure. */
Part part_of(Scope *s, const PartParameters *parameters, int64_t examples);

typedef struct {
  int64_t batch_size;
  bool round_batch;
  DType dtype;
} BatchParameters;
extern const AttrTable batch_parameters;
void set_batching(Scope *s, DataIterator *iterator, const BatchParameters *parameters);

/* Fails unless it is a shape with elements. */
bool check_example_shape(Scope *s, const char *name, const Shape *shape);
/* Zeros for `rows` examples. A batch of labels of shape (1,) has just one axis, as in MXNet. */
Val new_examples(Scope *s, int64_t rows, const Shape *example, DType dtype);
Val new_labels(Scope *s, int64_t rows, const Shape *label, DType dtype);

static inline DType dtype_or_float32(DType dtype) { return dtype == DTYPE_UNKNOWN ? FLOAT32 : dtype; }
