#include "tensor/tensor.h"

#include "base/memory.h"
#include "base/parallel.h"
#include "kernels/block.h"
#include "kernels/convert.h"
#include "tensor/sparse.h"

enum { COPY_PIECE = 4096 };
static const double NANOSECONDS_PER_BYTE = 0.03;

static void tensor_destroy(void *self) {
  Tensor *tensor = self;
  object_release(tensor->storage);
  object_release(tensor->sparse);
  object_release(tensor->gradient_history);
  object_release(tensor->node);
  mem_free(tensor, sizeof *tensor);
}

const ObjectType tensor_type = {"an NDArray", tensor_destroy};

/* Its count is too high ever to fall to zero. */
static Tensor poison_tensor = {.object = {&tensor_type, {INTPTR_MAX / 2}},
                               .size = 1,
                               .dtype = FLOAT32,
                               .device = {DEVICE_CPU, 0},
                               .shape = {1, {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1}}};

Val poison(Scope *s) { return (Val){s, &poison_tensor}; }

/* Takes over the caller's reference to `storage`. */
static inline Val new_tensor(Scope *s, Storage *storage, char *data, const Shape *shape, int64_t size, DType dtype) {
  Tensor *tensor = s->failed ? NULL : mem_alloc(sizeof *tensor);
  if (UNLIKELY(!tensor)) {
    fail_out_of_memory(s, sizeof *tensor);
    object_release(storage);
    return poison(s);
  }
  object_init(&tensor->object, &tensor_type);
  tensor->data = data;
  tensor->storage = storage;
  tensor->sparse = NULL;
  tensor->size = size;
  tensor->dtype = dtype;
  tensor->is_literal = tensor->is_comparison = false;
  tensor->writes_seen = recorded_writes_of(storage);
  tensor->node = NULL;
  tensor->output = 0;
  atomic_init(&tensor->serial, 0);
  tensor->gradient_history = NULL;
  tensor->device = s->mode.device;
  tensor->shape = *shape;
  return scope_own(s, tensor) ? (Val){s, tensor} : poison(s);
}

Val new_array(Scope *s, const Shape *shape, DType dtype) {
  if (!check_shape(s, shape)) return poison(s);
  int64_t size = shape_size(shape);
  Storage *storage = storage_new(s, (size_t)size * dtype_bytes(dtype));
  return storage ? new_tensor(s, storage, storage->data, shape, size, dtype) : poison(s);
}

Val new_placeholder(Scope *s, const Shape *shape, DType dtype) {
  return check_shape(s, shape) ? new_view(s, NULL, NULL, shape, dtype) : poison(s);
}

Val new_unset(Scope *s) { return new_tensor(s, NULL, NULL, &UNKNOWN_SHAPE, 0, DTYPE_UNKNOWN); }

Val new_view(Scope *s, Storage *storage, char *data, const Shape *shape, DType dtype) {
  return new_tensor(s, object_retain(storage), data, shape, shape_size(shape), dtype);
}

Val view_of(Val x, const Shape *shape, int64_t offset) {
  if (x.scope->failed) return poison(x.scope);
  char *data = x.t->data ? x.t->data + (size_t)offset * dtype_bytes(dtype_of(x)) : NULL;
  Val view = new_view(x.scope, x.t->storage, data, shape, dtype_of(x));
  if (x.scope->failed) return view;
  view.t->device = x.t->device;
  view.t->writes_seen = x.t->writes_seen;
  view.t->sparse = object_retain(x.t->sparse);
  return view;
}

Val with_history_of(Val x, Val source) {
  Val joined = alias_of(x);
  if (x.scope->failed) return joined;
  joined.t->node = object_retain(source.t->node);
  joined.t->output = source.t->output;
  return joined;
}

Val hold(Scope *s, Tensor *tensor) { return scope_own(s, object_retain(tensor)) ? (Val){s, tensor} : poison(s); }

void unwind_keeping(Scope *s, size_t mark, Val *survivors, int count) {
  for (int i = 0; i < count; i++) object_retain(survivors[i].t);
  scope_unwind(s, mark);
  for (int i = 0; i < count; i++)
    if (present(survivors[i]) && !scope_own(s, survivors[i].t)) survivors[i] = poison(s);
}

bool require_value(Val x, const char *argument) {
  if (!is_unset(x) && !guard_allows(x)) return false;
  if (UNLIKELY(is_sparse(x)))
    return fail(x.scope, "%s: expected a dense array, got a %s one; convert it with cast_storage", argument,
                storage_type_name(storage_type_of(x)));
  return REQUIRE(x.scope, x.t->data, "%s: expected an array with values, got %s", argument,
                 is_unset(x) ? "an empty handle" : "a traced array, which has a shape but no values");
}

bool prepare_write(Val x) {
  return require_value(x, "destination") && storage_prepare_write(x.scope, x.t->storage, x.t->data, bytes_of(x));
}

typedef struct {
  const Tensor *to;
  const char *from; /* one element when filling */
  DType from_type;
  bool fill;
} Write;

static void write_pieces(void *context, int64_t begin, int64_t end, int worker UNUSED) {
  const Write *write = context;
  size_t first = (size_t)begin * COPY_PIECE, n = (size_t)MIN(end * COPY_PIECE, write->to->size) - first;
  char *to = write->to->data + first * dtype_bytes(write->to->dtype);
  if (write->fill)
    fill_elements(n, to, write->to->dtype, write->from);
  else
    convert_elements(n, to, write->to->dtype, write->from + first * dtype_bytes(write->from_type), write->from_type);
}

static void write_all(Val to, Write write) {
  if (!prepare_write(to)) return;
  int workers = parallel_workers((double)bytes_of(to) * NANOSECONDS_PER_BYTE);
  parallel_for(workers, CEIL_DIV(size_of(to), COPY_PIECE), write_pieces, &write);
}

void copy_values(Val to, Val from) {
  if (UNLIKELY(is_sparse(to) || is_sparse(from))) {
    copy_sparse_values(to, from);
    return;
  }
  if (!require_value(from, "source") || (data_of(to) == data_of(from) && dtype_of(to) == dtype_of(from))) return;
  if (overlaps(to, from)) from = converted_copy(from, dtype_of(from));
  write_all(to, (Write){to.t, data_of(from), dtype_of(from), false});
}

void fill_values(Val to, double value) {
  if (UNLIKELY(is_sparse(to))) {
    fill_sparse_values(to, value);
    return;
  }
  _Alignas(8) char element[8];
  write_element(element, dtype_of(to), 0, value);
  write_all(to, (Write){to.t, element, dtype_of(to), true});
}

Val converted_copy(Val x, DType dtype) {
  if (UNLIKELY(is_sparse(x))) return copy_as(x, storage_type_of(x), dtype);
  if (!require_value(x, "source")) return poison(x.scope);
  Val copy = new_array(x.scope, shape_of(x), dtype);
  write_all(copy, (Write){copy.t, data_of(x), dtype_of(x), false});
  if (!x.scope->failed) copy.t->device = x.t->device;
  return copy;
}
