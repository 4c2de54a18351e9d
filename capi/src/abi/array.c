/* Creating arrays, asking about them, and moving values in and out. */
#include "abi/api.h"
#include "dispatch/attr_text.h"
#include "dispatch/intrinsics.h"
#include "formats/array_text.h"
#include "tensor/shared_memory.h"

static int create(const char *call, const void *dims, size_t dim_bytes, int64_t ndim, Device device, int dtype,
                  NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  Shape shape = arg_shape(&s, ndim, dims, dim_bytes, false, "shape");
  s.mode.device = device;
  DType type = arg_dtype(&s, dtype);
  if (ARG_POINTER(&s, out) && check_device(&s, device)) {
    Val x = (device.type == DEVICE_SHARED ? new_shared_array : new_array)(&s, &shape, type);
    ret_array(&s, out, x);
  }
  return api_leave(&s);
}

int MXNDArrayCreate(const uint32_t *shape, uint32_t ndim, int dev_type, int dev_id, int delay_alloc UNUSED,
                    NDArrayHandle *out) {
  return create(__func__, shape, sizeof *shape, ndim, (Device){dev_type, dev_id}, FLOAT32, out);
}

int MXNDArrayCreateEx(const uint32_t *shape, uint32_t ndim, int dev_type, int dev_id, int delay_alloc UNUSED, int dtype,
                      NDArrayHandle *out) {
  return create(__func__, shape, sizeof *shape, ndim, (Device){dev_type, dev_id}, dtype, out);
}

int MXNDArrayCreateEx64(const int64_t *shape, int ndim, int dev_type, int dev_id, int delay_alloc UNUSED, int dtype,
                        NDArrayHandle *out) {
  return create(__func__, shape, sizeof *shape, ndim, (Device){dev_type, dev_id}, dtype, out);
}

int MXNDArrayCreateNone(NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  s.mode.device = (Device){0};
  ret_array(&s, out, new_unset(&s));
  return api_leave(&s);
}

int MXNDArrayFree(NDArrayHandle handle) { return api_free(__func__, handle, &tensor_type); }

int MXShallowCopyNDArray(NDArrayHandle src, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  ret_array(&s, out, arg_array(&s, src, "src"));
  return api_leave(&s);
}

int MXNDArrayDetach(NDArrayHandle handle, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  Val constant = is_unset(x) ? x : Detach(x);
  /* Detaching shows that no gradient is wanted, so earlier recorded writes need no warning (services/cut_gradients.h).
   */
  if (constant.t->storage) constant.t->writes_seen = recorded_writes_of(constant.t->storage);
  ret_array(&s, out, constant);
  return api_leave(&s);
}

int MXNDArraySyncCopyFromCPU(NDArrayHandle handle, const void *data, size_t size) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  copy_values(x, arg_buffer_like(x, data, size));
  return api_leave(&s);
}

int MXNDArraySyncCopyToCPU(NDArrayHandle handle, void *data, size_t size) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  copy_values(arg_buffer_like(x, data, size), x);
  return api_leave(&s);
}

int MXAGNDArrayToText(NDArrayHandle handle, int style, const char **out) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  if (REQUIRE(&s, style >= 0 && style < STYLE_COUNT, "style: expected 0 (plain) or 1 (exact), got %d", style) &&
      require_value(x, "handle")) {
    const char *text = ret_text(&s, array_text(x, (TextStyle)style));
    RET(&s, out, text);
  }
  return api_leave(&s);
}

int MXNDArrayGetData(NDArrayHandle handle, void **out_pdata) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  if (!is_unset(x)) require_value(x, "handle");
  if (!s.failed && x.t->storage) storage_give_address(x.t->storage);
  RET(&s, out_pdata, data_of(x));
  return api_leave(&s);
}

/* Every call finishes its work before it returns, so waiting only checks the handle. */
int MXNDArrayWaitToRead(NDArrayHandle handle) {
  Scope s;
  api_enter(&s, __func__);
  arg_array(&s, handle, "handle");
  return api_leave(&s);
}

int MXNDArrayWaitToWrite(NDArrayHandle handle) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  if (!is_unset(x) && !is_sparse(x)) prepare_write(x);
  return api_leave(&s);
}

int MXNDArrayWaitAll(void) { return 0; }

/* Returns the rank, and points `*out_pdata` at sizes of `dim_bytes` bytes, none above `largest`. */
static int publish_shape(Scope *s, NDArrayHandle handle, void *out_pdata, size_t dim_bytes, int64_t largest) {
  const Shape *shape = shape_of(arg_array(s, handle, "handle"));
  void *dims = ret_buffer(s, SHELF_SHAPES, MAX_DIMS, dim_bytes);
  for (int axis = 0; axis < shape->ndim; axis++) {
    if (!REQUIRE(s, shape->dim[axis] <= largest, "shape %s does not fit 32 bits; call MXNDArrayGetShapeEx64",
                 shape_text(shape).text))
      break;
    if (dim_bytes == sizeof(int64_t))
      ((int64_t *)dims)[axis] = shape->dim[axis];
    else
      ((uint32_t *)dims)[axis] = (uint32_t)shape->dim[axis];
  }
  if (ARG_POINTER(s, out_pdata)) memcpy(out_pdata, &dims, sizeof dims);
  return s->mode.numpy_shapes ? shape->ndim : MAX(shape->ndim, 0);
}

int MXNDArrayGetShape(NDArrayHandle handle, uint32_t *out_dim, const uint32_t **out_pdata) {
  Scope s;
  api_enter(&s, __func__);
  s.mode.numpy_shapes = false;
  RET(&s, out_dim, (uint32_t)publish_shape(&s, handle, (void *)out_pdata, sizeof(uint32_t), UINT32_MAX));
  return api_leave(&s);
}

int MXNDArrayGetShapeEx(NDArrayHandle handle, int *out_dim, const int **out_pdata) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, out_dim, publish_shape(&s, handle, (void *)out_pdata, sizeof(int), INT32_MAX));
  return api_leave(&s);
}

int MXNDArrayGetShapeEx64(NDArrayHandle handle, int *out_dim, const int64_t **out_pdata) {
  Scope s;
  api_enter(&s, __func__);
  RET(&s, out_dim, publish_shape(&s, handle, (void *)out_pdata, sizeof(int64_t), INT64_MAX));
  return api_leave(&s);
}

int MXNDArrayGetDType(NDArrayHandle handle, int *out_dtype) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  RET(&s, out_dtype, dtype_of(x));
  return api_leave(&s);
}

int MXNDArrayGetStorageType(NDArrayHandle handle, int *out_storage_type) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  RET(&s, out_storage_type, storage_type_code(x));
  return api_leave(&s);
}

int MXNDArrayGetContext(NDArrayHandle handle, int *out_dev_type, int *out_dev_id) {
  Scope s;
  api_enter(&s, __func__);
  Val x = arg_array(&s, handle, "handle");
  ARG_POINTER(&s, out_dev_id);
  RET(&s, out_dev_type, x.t->device.type);
  RET(&s, out_dev_id, x.t->device.id);
  return api_leave(&s);
}
