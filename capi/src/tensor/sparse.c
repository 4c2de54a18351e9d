#include "tensor/sparse.h"

#include "base/lock.h"
#include "base/memory.h"

typedef struct SparseContents {
  Object object;
  Tensor *values, *indices, *indptr;
  atomic_bool is_sound;
} SparseContents;

static void contents_destroy(void *self) {
  SparseContents *contents = self;
  object_release(contents->values);
  object_release(contents->indices);
  object_release(contents->indptr);
  mem_free(contents, sizeof *contents);
}

static void cell_destroy(void *self) {
  object_release(((SparseCell *)self)->contents);
  mem_free(self, sizeof(SparseCell));
}

static const ObjectType contents_type = {"a sparse array's parts", contents_destroy};
static const ObjectType cell_type = {"a sparse array's cell", cell_destroy};

const char *storage_type_name(StorageType type) {
  return type == CSR ? "csr" : type == ROW_SPARSE ? "row_sparse" : "default";
}

bool check_sparse_shape(Scope *s, StorageType type, const Shape *shape) {
  return check_shape(s, shape) &&
         REQUIRE(s, type == CSR ? shape->ndim == 2 : shape->ndim > 0, "a %s array: expected %s axes, got shape %s",
                 storage_type_name(type), type == CSR ? "two" : "one or more", shape_text(shape).text);
}

void replace_parts(Val x, SparseParts parts, bool are_sound) {
  guard_allows(x);
  SparseContents *contents = scope_new_object(x.scope, &contents_type, sizeof *contents);
  if (!contents) return;
  contents->values = object_retain(parts.values.t);
  contents->indices = object_retain(parts.indices.t);
  contents->indptr = object_retain(parts.indptr.t);
  atomic_init(&contents->is_sound, are_sound);
  SparseCell *cell = x.t->sparse;
  Lock *lock = lock_address(LOCK_SAVED, cell);
  SparseContents *old = cell->contents;
  cell->contents = object_retain(contents);
  unlock(lock);
  object_release(old);
}

Val new_sparse(StorageType type, const Shape *shape, SparseParts parts) {
  Scope *s = parts.values.scope;
  check_sparse_shape(s, type, shape);
  Val x = new_placeholder(s, shape, dtype_of(parts.values));
  SparseCell *cell = scope_new_object(s, &cell_type, sizeof *cell);
  if (!cell) return poison(s);
  cell->type = type;
  cell->stamp = guard_stamp(s);
  x.t->sparse = object_retain(cell);
  replace_parts(x, parts, true);
  return s->failed ? poison(s) : x;
}

Val new_zeros(Scope *s, StorageType type, const Shape *shape, DType dtype) {
  if (type == DENSE) {
    Val zeros = new_array(s, shape, dtype);
    fill_values(zeros, 0);
    return zeros;
  }
  if (!check_sparse_shape(s, type, shape)) return poison(s);
  Shape stored = entries_shape(shape, type, 0);
  Val keys = new_array(s, &SHAPE(0), INT64);
  return from_entries(type, shape, keys, new_array(s, &stored, dtype));
}

static SparseContents *contents_of(Val x) {
  if (x.scope->failed || !guard_allows(x)) return NULL;
  Lock *lock = lock_address(LOCK_SAVED, x.t->sparse);
  SparseContents *contents = object_retain(x.t->sparse->contents);
  unlock(lock);
  return scope_own(x.scope, contents);
}

static SparseParts parts_in(Scope *s, const SparseContents *contents) {
  if (s->failed) return (SparseParts){poison(s), poison(s), poison(s)};
  return (SparseParts){{s, contents->values}, {s, contents->indices}, {s, contents->indptr}};
}

SparseParts unchecked_parts(Val x) { return parts_in(x.scope, contents_of(x)); }

static bool check_part_shape(Val part, const char *name, const Shape *expected) {
  return REQUIRE(part.scope, shape_equal(shape_of(part), expected), "a sparse array's %s: expected shape %s, got %s",
                 name, shape_text(expected).text, shape_text(shape_of(part)).text);
}

static bool check_indices(Scope *s, const int64_t *indices, int64_t begin, int64_t end, int64_t limit) {
  for (int64_t i = begin, lowest = 0; i < end; lowest = indices[i++] + 1)
    if (indices[i] < lowest || indices[i] >= limit)
      return fail(s, "a sparse array's indices: expected them to rise within 0 to %lld, got %lld at position %lld",
                  (long long)limit - 1, (long long)indices[i], (long long)i);
  return true;
}

static bool check_csr_rows(const Shape *shape, SparseParts parts) {
  Scope *s = parts.values.scope;
  const int64_t *indptr = data_of(parts.indptr), rows = shape->dim[0], count = size_of(parts.indices);
  for (int64_t row = 0; row <= rows; row++) {
    int64_t begin = row > 0 ? indptr[row - 1] : 0, end = indptr[row];
    if (!REQUIRE(s, end >= begin && end <= (row > 0 ? count : 0) && (row < rows || end == count),
                 "a sparse array's indptr: expected it to go from 0 to %lld and never fall, got %lld at position %lld",
                 (long long)count, (long long)end, (long long)row) ||
        !check_indices(s, data_of(parts.indices), begin, end, shape->dim[1]))
      return false;
  }
  return true;
}

bool check_parts(const Shape *shape, SparseParts parts, bool sizes_only) {
  bool is_csr = present(parts.indptr);
  int64_t count = size_of(parts.indices);
  Shape stored = entries_shape(shape, is_csr ? CSR : ROW_SPARSE, count);
  if (!check_part_shape(parts.indices, "indices", &SHAPE(count)) || !check_part_shape(parts.values, "data", &stored) ||
      (is_csr && !check_part_shape(parts.indptr, "indptr", &SHAPE(shape->dim[0] + 1))))
    return false;
  if (sizes_only) return true;
  return is_csr ? check_csr_rows(shape, parts)
                : check_indices(parts.values.scope, data_of(parts.indices), 0, count, shape->dim[0]);
}

SparseParts sparse_parts(Val x) {
  SparseContents *contents = contents_of(x);
  if (contents && !atomic_load(&contents->is_sound) && check_parts(shape_of(x), parts_in(x.scope, contents), false))
    atomic_store(&contents->is_sound, true);
  return parts_in(x.scope, contents);
}
