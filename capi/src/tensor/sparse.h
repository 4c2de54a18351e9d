/* Sparse arrays: tensors with no elements of their own, whose cell holds indices and values.
 *
 * Every tensor over one array shares its cell. A write puts new parts in the cell, so indices never change and may be
 * shared. Values belong to one array; they change in place only through stored_densely(). A tape never saves a sparse
 * array, only dense ones made from it. All of this works outside any tape or trace. */
#pragma once

#include "tensor/tensor.h"

/* MXNet's codes. */
typedef enum { DENSE, ROW_SPARSE, CSR, STORAGE_TYPE_COUNT } StorageType;
#define STORAGE_TYPE_NAMES "default,row_sparse,csr"
const char *storage_type_name(StorageType type);

typedef struct SparseCell {
  Object object;
  StorageType type;
  uint32_t stamp;                  /* see ElementGuard */
  struct SparseContents *contents; /* guarded by LOCK_SAVED */
} SparseCell;

static inline StorageType storage_type_of(Val x) { return is_sparse(x) ? x.t->sparse->type : DENSE; }

static inline bool any_sparse(const Val *values, int count) {
  for (int i = 0; i < count; i++)
    if (UNLIKELY(present(values[i]) && is_sparse(values[i]))) return true;
  return false;
}

/* Dense arrays; the last two are int64.
 *   row_sparse   values[i] is row indices[i]. Indices rise, and indptr is absent.
 *   csr          row r has values[i] in column indices[i], for i in [indptr[r], indptr[r + 1]). Its columns rise. */
typedef struct {
  Val values, indices, indptr;
} SparseParts;

/* The shape of the values of `count` entries of an array of `shape`. */
static inline Shape entries_shape(const Shape *shape, StorageType type, int64_t count) {
  Shape stored = type == CSR ? SHAPE(0) : *shape;
  stored.dim[0] = count;
  return stored;
}

/* MXNet numbers the parts from -1: the values, then indptr if there is one, then the indices. */
enum { VALUES_PART = -1 };
static inline int index_part_count(StorageType type) { return type == CSR ? 2 : type == ROW_SPARSE; }
static inline Val *numbered_part(SparseParts *parts, int64_t number) {
  return number == VALUES_PART                   ? &parts->values
         : number == 0 && present(parts->indptr) ? &parts->indptr
                                                 : &parts->indices;
}

/* Fails unless a sparse array of this type can have this shape. */
bool check_sparse_shape(Scope *s, StorageType type, const Shape *shape);

/* All zeros. The type may be DENSE. */
Val new_zeros(Scope *s, StorageType type, const Shape *shape, DType dtype);
/* The parts are known to be sound. */
Val new_sparse(StorageType type, const Shape *shape, SparseParts parts);

/* Fails, and gives poison, unless the parts are as described above. They are examined once. */
SparseParts sparse_parts(Val x);
/* The parts as a client gave them. With `sizes_only`, check_parts() looks at no index. */
SparseParts unchecked_parts(Val x);
bool check_parts(const Shape *shape, SparseParts parts, bool sizes_only);

/* Gives `x` other parts, with its dtype. Unless `are_sound`, they are examined when they are first used. */
void replace_parts(Val x, SparseParts parts, bool are_sound);

/* ---- Entries: both types as sorted keys. A key is a row of a row_sparse array, or a csr array's flat position ---- */

Val entry_keys(Val x);
Val from_entries(StorageType type, const Shape *shape, Val keys, Val values);

/* A new array of the entries of `x`, which is dense or of `type`, at valid keys in any order. */
Val entries_at(Val x, StorageType type, Val keys);
/* The reverse, into a dense array. */
void write_entries(Val dense, StorageType type, Val keys, Val values);

/* Each of `keys`, which are from 0 to limit - 1, once and in order. `positions`, unless NULL, gets their places there.
 */
Val distinct_keys(Val keys, int64_t limit, Val *positions);
/* The keys that any of these has. The sparse ones among them have one type and shape. */
Val united_keys(const Val *arrays, int count);

/* ---- Conversions ---- */

/* A new constant with the values of `x`. Coming from another type, it stores no entry that is all zeros. */
Val copy_as(Val x, StorageType type, DType dtype);
/* `x` as a dense array to read, with the same place in a graph. It may share the values of `x`. */
Val densified(Val x);
/* The elements of `x` to write to. A sparse array stores all its entries from then on. */
Val stored_densely(Val x);

/* What copy_values() and fill_values() do when an array is sparse. */
void copy_sparse_values(Val to, Val from);
void fill_sparse_values(Val to, double value);
