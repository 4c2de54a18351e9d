#include "formats/array_record.h"

#include "tensor/sparse.h"

/* A record from before version 1 starts with its rank instead. */
#define MAGIC_V1 0xF993FAC8U
#define MAGIC_V2 0xF993FAC9U
#define MAGIC_V3 0xF993FACAU /* as version 2, but its shapes mean what NumPy's do */

static bool has_magic(uint32_t first_word) { return first_word >= MAGIC_V1 && first_word <= MAGIC_V3; }

/* Of UNKNOWN rank if the record holds no array, in which case it ends here. */
static Shape read_shape(Source *source, uint32_t first_word) {
  int32_t ndim = (int32_t)(has_magic(first_word) ? read_u32(source, "a rank") : first_word);
  if (ndim == (first_word == MAGIC_V3 ? UNKNOWN : 0) ||
      !REQUIRE(source->scope, ndim >= 0 && ndim <= MAX_DIMS, "damaged: expected an array of 0 to %d dimensions, got %d",
               MAX_DIMS, ndim))
    return UNKNOWN_SHAPE;
  Shape shape = {.ndim = ndim};
  for (int axis = 0; axis < ndim; axis++)
    shape.dim[axis] = has_magic(first_word) ? (int64_t)read_u64(source, "a shape") : read_u32(source, "a shape");
  check_shape(source->scope, &shape);
  return shape;
}

static DType read_dtype(Source *source) {
  int32_t code = (int32_t)read_u32(source, "a dtype");
  return REQUIRE(source->scope, dtype_is_valid(code), "expected a dtype code from 0 to %d (%s), got %d",
                 DTYPE_COUNT - 1, DTYPE_NAMES, code)
             ? (DType)code
             : FLOAT32;
}

Val read_elements(Source *source, const Shape *shape, DType dtype) {
  Scope *s = source->scope;
  if (s->failed || !source_holds(source, (uint64_t)shape_size(shape) * dtype_bytes(dtype), "values")) return poison(s);
  Val x = new_array(s, shape, dtype);
  if (!source_read(source, data_of(x), bytes_of(x), "values")) return poison(s);
  /* In C, a bool that is neither 0 nor 1 is undefined. */
  unsigned char *flags = data_of(x);
  for (int64_t i = 0; dtype == BOOL && i < size_of(x); i++) flags[i] = flags[i] != 0;
  return x;
}

/* MXNet refuses every record from the other shape mode. Only a size of 0 means something else there. */
static void check_shape_mode(Scope *s, const Shape *shape, bool saved_with_numpy_shapes) {
  if (shape_size(shape) == 0 && saved_with_numpy_shapes != s->mode.numpy_shapes)
    fail(s, "an array of shape %s was saved with NumPy shapes %s; load it in that mode", shape_text(shape).text,
         saved_with_numpy_shapes ? "on" : "off");
}

static Val read_dense(Source *source, uint32_t first_word) {
  Scope *s = source->scope;
  Shape shape = read_shape(source, first_word);
  if (shape.ndim == UNKNOWN) return new_unset(s);
  check_shape_mode(s, &shape, first_word == MAGIC_V3);
  read_u64(source, "a context");
  DType dtype = read_dtype(source);
  return read_elements(source, &shape, dtype);
}

static Shape read_part_shape(Source *source) {
  Shape shape = read_shape(source, MAGIC_V2);
  return REQUIRE(source->scope, shape.ndim != UNKNOWN, "damaged: a sparse array lacks a shape") ? shape : SHAPE(0);
}

/* MXNet may leave out the indptr of an array of zeros. Making one costs memory that no bytes of the file stand for, so
 * all the records of a file share one allowance. */
static Val zeros_of_record(Source *source, StorageType type, const Shape *shape, DType dtype, SparseParts parts) {
  enum { MAX_IMPLIED_ROWS = 1 << 20 };
  Scope *s = source->scope;
  if (type == CSR && !s->failed && shape->dim[0] > size_of(parts.indptr) &&
      REQUIRE(s, shape->dim[0] <= MAX_IMPLIED_ROWS - source->implied_rows,
              "damaged: expected an indptr for all but %d rows of a file's csr arrays, got %lld entries for shape %s",
              MAX_IMPLIED_ROWS, (long long)size_of(parts.indptr), shape_text(shape).text))
    source->implied_rows += shape->dim[0];
  return new_zeros(s, type, shape, dtype);
}

static Val read_sparse(Source *source, StorageType type) {
  Scope *s = source->scope;
  Shape stored = read_part_shape(source), shape = read_part_shape(source), index_shapes[2];
  DType index_dtypes[2];
  read_u64(source, "a context");
  DType dtype = read_dtype(source);
  for (int i = 0; i < index_part_count(type); i++) {
    index_dtypes[i] = read_dtype(source);
    index_shapes[i] = read_part_shape(source);
  }
  SparseParts parts = {read_elements(source, &stored, dtype), NO_VAL, type == CSR ? poison(s) : NO_VAL};
  for (int i = 0; i < index_part_count(type); i++)
    *numbered_part(&parts, i) = converted_copy(read_elements(source, &index_shapes[i], index_dtypes[i]), INT64);
  if (size_of(parts.values) == 0 && size_of(parts.indices) == 0)
    return zeros_of_record(source, type, &shape, dtype, parts);
  return check_sparse_shape(s, type, &shape) && check_parts(&shape, parts, false) ? new_sparse(type, &shape, parts)
                                                                                  : poison(s);
}

Val read_array_record(Source *source) {
  uint32_t first_word = read_u32(source, "an array");
  int32_t storage = first_word == MAGIC_V2 || first_word == MAGIC_V3 ? (int32_t)read_u32(source, "a storage type") : 0;
  /* A handle without an array has the storage type -1. */
  if (storage == DENSE || storage == UNKNOWN) return read_dense(source, first_word);
  if (storage == ROW_SPARSE || storage == CSR) return read_sparse(source, (StorageType)storage);
  fail(source->scope, "damaged: expected a storage type from 0 to %d, got %d", CSR, storage);
  return poison(source->scope);
}

static void write_shape(Sink *sink, Val x) {
  write_u32(sink, (uint32_t)ndim_of(x));
  sink_write(sink, shape_of(x)->dim, (size_t)ndim_of(x) * sizeof(int64_t));
}

void write_array_record(Sink *sink, Val x) {
  if (!is_unset(x) && !require_array(x, "array")) return;
  /* Version 2 has no way to spell a scalar, and version 3 is for dense arrays. */
  bool numpy_shapes = !is_sparse(x) && (sink->scope->mode.numpy_shapes || ndim_of(x) == 0);
  write_u32(sink, numpy_shapes ? MAGIC_V3 : MAGIC_V2);
  write_u32(sink, (uint32_t)(is_unset(x) ? UNKNOWN : (int)storage_type_of(x)));
  if (is_unset(x)) {
    write_u32(sink, (uint32_t)(numpy_shapes ? UNKNOWN : 0));
    return;
  }
  SparseParts parts = is_sparse(x) ? sparse_parts(x) : (SparseParts){.values = x};
  int index_parts = index_part_count(storage_type_of(x));
  if (sink->scope->failed) return;
  if (is_sparse(x)) write_shape(sink, parts.values);
  write_shape(sink, x);
  write_u32(sink, DEVICE_CPU);
  write_u32(sink, 0);
  write_u32(sink, (uint32_t)dtype_of(x));
  for (int i = 0; i < index_parts; i++) {
    write_u32(sink, INT64);
    write_shape(sink, *numbered_part(&parts, i));
  }
  for (int i = VALUES_PART; i < index_parts; i++)
    sink_write(sink, data_of(*numbered_part(&parts, i)), bytes_of(*numbered_part(&parts, i)));
}
