#include "abi/api.h"
#include "abi/missing_operators.h"
#include "base/handle.h"
#include "compile/closure.h"
#include "dispatch/registry.h"

/* Above any real list, and below what a negative count looks like to an unsigned parameter. */
enum { MAX_LIST_LENGTH = 1 << 24 };

bool arg_pointer(Scope *s, const void *pointer, const char *name) {
  return REQUIRE(s, pointer, "%s: expected a pointer, got NULL", name);
}

int arg_count(Scope *s, int64_t count, const void *list, const char *name) {
  bool sound = REQUIRE(s, count >= 0 && count <= MAX_LIST_LENGTH, "%s: expected a length from 0 to %d, got %lld", name,
                       MAX_LIST_LENGTH, (long long)count) &&
               REQUIRE(s, list || count == 0, "%s: expected a list of %lld, got NULL", name, (long long)count);
  return sound ? (int)count : 0;
}

int arg_strings(Scope *s, int64_t count, const char *const *list, const char *name) {
  int length = arg_count(s, count, list, name);
  for (int i = 0; i < length; i++)
    if (!REQUIRE(s, list[i], "%s[%d]: expected a string, got NULL", name, i)) return 0;
  return length;
}

int arg_pairs(Scope *s, int64_t count, const char *const *keys, const char *const *vals) {
  return arg_strings(s, arg_strings(s, count, keys, "keys"), vals, "vals");
}

const Op *arg_op(Scope *s, const void *handle, const char *name) {
  const Op *op = op_of_handle(handle);
  const char *missing = op ? NULL : missing_operator_name(handle);
  if (missing) fail(s, "%s: not supported: mxautograd does not have this operator", missing);
  return REQUIRE(s, op, "%s: expected an operator's handle from NNGetOpHandle, got %p", name, handle) ? op : NULL;
}

DType arg_dtype(Scope *s, int code) {
  bool valid = REQUIRE(s, dtype_is_valid(code), "dtype: expected a code from 0 to %d (%s), got %d", DTYPE_COUNT - 1,
                       DTYPE_NAMES, code);
  return valid ? (DType)code : FLOAT32;
}

static Val pin_array(Scope *s, NDArrayHandle handle, const char *name, int position) {
  Tensor *tensor = handle_pin(s, handle, &tensor_type, name, position);
  if (UNLIKELY(s->mode.guard) && tensor) note_handle(handle, (Val){s, tensor});
  return tensor ? (Val){s, tensor} : poison(s);
}

Val arg_array(Scope *s, NDArrayHandle handle, const char *name) { return pin_array(s, handle, name, -1); }

static Val *pin_arrays(Scope *s, int count, const NDArrayHandle *handles, const char *name, bool optional) {
  Val *values = SCRATCH(s, Val, count);
  for (int i = 0; i < count && !s->failed; i++)
    values[i] = optional && !handles[i] ? NO_VAL : pin_array(s, handles[i], name, i);
  return s->failed ? NULL : values;
}

Val *arg_arrays(Scope *s, int count, const NDArrayHandle *handles, const char *name) {
  return pin_arrays(s, count, handles, name, false);
}

Val *arg_optional_arrays(Scope *s, int count, const NDArrayHandle *handles, const char *name) {
  return pin_arrays(s, count, handles, name, true);
}

StorageType arg_storage_type(Scope *s, int code, const char *name) {
  return REQUIRE(s, code >= 0 && code < STORAGE_TYPE_COUNT, "%s: expected a storage type from 0 to %d (%s), got %d",
                 name, STORAGE_TYPE_COUNT - 1, STORAGE_TYPE_NAMES, code)
             ? (StorageType)code
             : DENSE;
}

Shape arg_shape(Scope *s, int64_t ndim, const void *dims, size_t dim_bytes, bool is_signed, const char *name) {
  if (!REQUIRE(s, ndim >= 0 && ndim <= MAX_DIMS, "%s: expected 0 to %d dimensions, got %lld", name, MAX_DIMS,
               (long long)ndim))
    return SCALAR_SHAPE;
  Shape shape = {.ndim = arg_count(s, ndim, dims, name)};
  for (int axis = 0; axis < shape.ndim; axis++)
    shape.dim[axis] = dim_bytes == sizeof(int64_t) ? ((const int64_t *)dims)[axis]
                      : is_signed                  ? (int64_t)((const int32_t *)dims)[axis]
                                                   : (int64_t)((const uint32_t *)dims)[axis];
  return shape;
}

Val arg_buffer_like(Val x, const void *data, size_t size) {
  Scope *s = x.scope;
  if (!require_array(x, "handle") ||
      !REQUIRE(s, size == (size_t)size_of(x), "size: expected the %lld elements of shape %s, got %zu",
               (long long)size_of(x), shape_text(shape_of(x)).text, size) ||
      (size > 0 && !ARG_POINTER(s, data)))
    return poison(s);
  if (size == 0) return x;
  Storage *storage = scope_own(s, storage_borrow(s, (void *)data, bytes_of(x), NULL));
  return new_view(s, storage, (char *)data, shape_of(x), dtype_of(x));
}
