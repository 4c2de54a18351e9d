/* Operators that choose what an array stores. */
#include "ops/sparse/cast_storage.h"
#include "dispatch/registry.h"
#include "dispatch/sparse.h"
#include "ops/primitive/copy.h"

typedef struct {
  int stype;
} StorageAttrs;
static ATTRS(storage_attrs, StorageAttrs,
             CHOICE_ATTR(StorageAttrs, stype, STORAGE_TYPE_NAMES, REQUIRED, "The storage type of the result."));

static bool cast_storage_sparse(const Call *c) {
  return give_result(c, copy_as(c->in[0], (StorageType)((const StorageAttrs *)c->attrs)->stype, dtype_of(c->in[0])));
}

/* Arrays in a trace are all dense, so there it changes nothing. */
static const Op op_cast_storage = {"cast_storage",
                                   "_sparse_cast_storage",
                                   .attrs = &storage_attrs,
                                   PASSES_DATA_ON,
                                   .view = whole_view,
                                   .sparse.apply = cast_storage_sparse,
                                   .sparse.from_dense = true,
                                   .vjp = identity_vjp,
                                   .doc = "The same values in another storage type. A sparse result leaves zeros out."};

Val CastStorage(Val x, StorageType type) {
  return storage_type_of(x) == type ? x : APPLY(&op_cast_storage, &(StorageAttrs){(int)type}, x);
}

Val retained_rows(Val x, Val indices) {
  int64_t count = dim_of(x, 0);
  Val rows = copy_as(indices, DENSE, INT64);
  int64_t *row = data_of(rows), kept = 0;
  for (int64_t i = 0; row && !rows.scope->failed && i < size_of(rows); i++)
    if (row[i] >= 0 && row[i] < count) row[kept++] = row[i];
  rows = distinct_keys(view_of(rows, &SHAPE(kept), 0), count, NULL);
  return from_entries(ROW_SPARSE, shape_of(x), rows, entries_at(x, ROW_SPARSE, rows));
}

static void retain_shape(const Call *c, Shape *out) {
  require_rank(c, 0, 1, MAX_DIMS);
  shape_like_first(c, out);
}

static void retain_kernel(const Call *c) { copy_values(c->out[0], retained_rows(c->in[0], c->in[1])); }

static bool retain_sparse(const Call *c) {
  return storage_type_of(c->in[0]) == ROW_SPARSE && !is_sparse(c->in[1]) &&
         give_result(c, retained_rows(c->in[0], c->in[1]));
}

static void retain_vjp(const Backward *b) { b->in_grad[0] = APPLY(b->op, NULL, b->out_grad[0], b->in[1]); }

static const Op op_retain = {"_sparse_retain",
                             .inputs = "data,indices",
                             .shape = retain_shape,
                             .infer = infer_like_first,
                             .dtypes.free_inputs = AT(1),
                             .kernel = retain_kernel,
                             .dtypes.kernel = ANY_DTYPE,
                             .sparse.apply = retain_sparse,
                             .vjp = retain_vjp,
                             .saves = {.inputs = AT(1)},
                             .gradient.never_for = AT(1),
                             .doc = "The rows of `data` that `indices` names, and zeros elsewhere."};

OPERATORS(cast_storage, &op_cast_storage, &op_retain);
