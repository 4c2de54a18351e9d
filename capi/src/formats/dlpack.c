#include "formats/dlpack.h"

#include "base/memory.h"

enum { DL_CPU = 1, DL_PINNED = 3 };
enum { DL_INT = 0, DL_UINT = 1, DL_FLOAT = 2, DL_BOOL = 6 };

typedef struct {
  uint8_t code, bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void *data;
  int32_t device_type, device_id;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape;
  int64_t *strides; /* in elements; NULL for row-major */
  uint64_t byte_offset;
} DLTensor;

struct DLManagedTensor {
  DLTensor tensor;
  void *manager;
  void (*deleter)(DLManagedTensor *self);
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(DLManagedTensorVersioned *self);
  uint64_t flags;
  DLTensor tensor;
};
enum { DL_MAJOR_VERSION = 1, DL_READ_ONLY = 1 };

static const DLDataType DATA_TYPES[DTYPE_COUNT] = {
    [FLOAT32] = {DL_FLOAT, 32, 1}, [FLOAT64] = {DL_FLOAT, 64, 1}, [FLOAT16] = {DL_FLOAT, 16, 1},
    [UINT8] = {DL_UINT, 8, 1},     [INT32] = {DL_INT, 32, 1},     [INT8] = {DL_INT, 8, 1},
    [INT64] = {DL_INT, 64, 1},     [BOOL] = {DL_BOOL, 8, 1}};

void dlpack_delete(DLManagedTensor *managed) {
  if (managed && managed->deleter) managed->deleter(managed);
}

typedef struct {
  DLManagedTensor managed;
  Storage *storage;
  int64_t shape[MAX_DIMS], strides[MAX_DIMS];
} Export;

static void delete_export(DLManagedTensor *managed) {
  Export *exported = managed->manager;
  storage_end_loan(exported->storage);
  object_release(exported->storage);
  mem_free(exported, sizeof *exported);
}

DLManagedTensor *dlpack_export(Val x) {
  if (!require_value(x, "handle")) return NULL;
  Export *exported = mem_alloc(sizeof *exported);
  if (!exported) {
    fail_out_of_memory(x.scope, sizeof *exported);
    return NULL;
  }
  exported->storage = object_retain(x.t->storage);
  memcpy(exported->shape, shape_of(x)->dim, sizeof exported->shape);
  shape_strides(shape_of(x), exported->strides);
  exported->managed = (DLManagedTensor){{.data = data_of(x),
                                         .device_type = DL_CPU,
                                         .ndim = ndim_of(x),
                                         .dtype = DATA_TYPES[dtype_of(x)],
                                         .shape = exported->shape,
                                         .strides = exported->strides},
                                        .manager = exported,
                                        .deleter = delete_export};
  if (storage_lend(x.scope, exported->storage)) return &exported->managed;
  delete_export(&exported->managed);
  return NULL;
}

struct Loan {
  Object object;
  bool is_taken_over;
  DLManagedTensor *managed, copy;
};

static void loan_destroy(void *self) {
  Loan *loan = self;
  if (loan->is_taken_over) dlpack_delete(loan->managed);
  mem_free(loan, sizeof *loan);
}

static const ObjectType loan_type = {"a DLPack tensor", loan_destroy};

void dlpack_take_over(Loan *loan) { loan->is_taken_over = true; }

static DType imported_dtype(Scope *s, DLDataType type) {
  /* MXNet writes bool as a one-bit unsigned integer, and stores it in a byte. */
  if (type.code == DL_UINT && type.bits == 1 && type.lanes == 1) return BOOL;
  for (DType dtype = 0; dtype < DTYPE_COUNT; dtype++)
    if (memcmp(&type, &DATA_TYPES[dtype], sizeof type) == 0) return dtype;
  fail(s, "dlpack: expected one of the dtypes %s, got type code %d with %d bits and %d lanes", DTYPE_NAMES, type.code,
       type.bits, type.lanes);
  return FLOAT32;
}

static Shape imported_shape(Scope *s, const DLTensor *tensor) {
  if (!REQUIRE(s, tensor->ndim >= 0 && tensor->ndim <= MAX_DIMS, "dlpack: expected 0 to %d dimensions, got %d",
               MAX_DIMS, tensor->ndim) ||
      !REQUIRE(s, tensor->shape || tensor->ndim == 0, "dlpack: expected a shape, got NULL"))
    return SCALAR_SHAPE;
  Shape shape = {.ndim = tensor->ndim};
  for (int axis = 0; axis < shape.ndim; axis++) shape.dim[axis] = tensor->shape[axis];
  return check_shape(s, &shape) ? shape : SCALAR_SHAPE;
}

static bool check_contiguous(Scope *s, const Shape *shape, const int64_t *strides) {
  int64_t expected[MAX_DIMS];
  shape_strides(shape, expected);
  for (int axis = 0; strides && axis < shape->ndim; axis++)
    if (!REQUIRE(s, shape->dim[axis] == 1 || strides[axis] == expected[axis],
                 "dlpack: expected a contiguous tensor, with stride %lld on axis %d of shape %s, got %lld",
                 (long long)expected[axis], axis, shape_text(shape).text, (long long)strides[axis]))
      break;
  return !s->failed;
}

Val dlpack_import(Scope *s, DLManagedTensor *managed, bool is_transient, Loan **loan) {
  const DLTensor *tensor = &managed->tensor;
  Shape shape = imported_shape(s, tensor);
  DType dtype = imported_dtype(s, tensor->dtype);
  if (!REQUIRE(s, tensor->device_type == DL_CPU || tensor->device_type == DL_PINNED,
               "dlpack: expected a tensor in CPU memory, got one on device type %d", tensor->device_type) ||
      !(*loan = scope_new_object(s, &loan_type, sizeof **loan)))
    return poison(s);
  (*loan)->copy = *managed;
  (*loan)->managed = is_transient ? &(*loan)->copy : managed;
  size_t bytes = (size_t)shape_size(&shape) * dtype_bytes(dtype);
  if (bytes == 0) return new_array(s, &shape, dtype);
  if (!REQUIRE(s, tensor->data, "dlpack: expected elements for shape %s, got NULL", shape_text(&shape).text))
    return poison(s);
  char *data = (char *)tensor->data + tensor->byte_offset;
  if (!check_contiguous(s, &shape, tensor->strides) ||
      !REQUIRE(s, (uintptr_t)data % dtype_bytes(dtype) == 0,
               "dlpack: expected %s elements aligned to %zu bytes, got %p", dtype_name(dtype), dtype_bytes(dtype),
               (void *)data))
    return poison(s);
  Storage *storage = scope_own(s, storage_borrow(s, data, bytes, *loan));
  return storage_share_outside(s, storage) ? new_view(s, storage, data, &shape, dtype) : poison(s);
}

static void delete_versioned(DLManagedTensor *adapter) {
  DLManagedTensorVersioned *managed = adapter->manager;
  if (managed->deleter) managed->deleter(managed);
}

Val dlpack_import_versioned(Scope *s, DLManagedTensorVersioned *managed, Loan **loan) {
  if (!REQUIRE(s, managed->major == DL_MAJOR_VERSION, "dlpack: expected version %d, got %u.%u", DL_MAJOR_VERSION,
               managed->major, managed->minor))
    return poison(s);
  Val x = dlpack_import(s, &(DLManagedTensor){managed->tensor, managed, delete_versioned}, true, loan);
  return managed->flags & DL_READ_ONLY ? converted_copy(x, dtype_of(x)) : x;
}
