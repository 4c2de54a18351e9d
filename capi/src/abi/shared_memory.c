/* Passing arrays between processes, as Gluon's DataLoader does. */
#include "tensor/shared_memory.h"

#include "abi/api.h"
#include "base/handle.h"
#include "base/os/process.h"
#include "base/os/shared_memory.h"

/* Only an array whose elements no other can see may move, or the two would part unnoticed. */
static Val in_shared_memory(NDArrayHandle handle, Val x) {
  Scope *s = x.scope;
  if (!require_value(x, "handle") || shared_descriptor(x) >= 0) return x;
  if (!REQUIRE(s, object_is_unshared(x.t->storage) && !x.t->storage->is_borrowed && !x.t->node,
               "handle: expected an array that was created in cpu_shared, or one without views or a graph; copy it to "
               "cpu_shared first"))
    return x;
  s->mode.device = x.t->device;
  Val moved = new_shared_array(s, shape_of(x), dtype_of(x));
  copy_values(moved, x);
  if (s->failed) return x;
  handle_rebind(handle, moved.t);
  return moved;
}

int MXNDArrayGetSharedMemHandle(NDArrayHandle handle, int *shared_pid, int *shared_id) {
  Scope s;
  api_enter(&s, __func__);
  ARG_POINTER(&s, shared_pid);
  ARG_POINTER(&s, shared_id);
  Val x = in_shared_memory(handle, arg_array(&s, handle, "handle"));
  RET(&s, shared_pid, os_process_id());
  RET(&s, shared_id, shared_descriptor(x));
  return api_leave(&s);
}

static int create(const char *call, int descriptor, const void *dims, bool is_signed, int64_t ndim, int dtype,
                  NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  Shape shape = arg_shape(&s, ndim, dims, sizeof(int32_t), is_signed, "shape");
  s.mode.device = (Device){DEVICE_SHARED, 0};
  ret_array(&s, out, map_shared_array(&s, descriptor, &shape, arg_dtype(&s, dtype)));
  if (!s.failed) os_close_shared(descriptor);
  return api_leave(&s);
}

int MXNDArrayCreateFromSharedMem(int shared_pid UNUSED, int shared_id, const uint32_t *shape, uint32_t ndim, int dtype,
                                 NDArrayHandle *out) {
  return create(__func__, shared_id, shape, false, ndim, dtype, out);
}

int MXNDArrayCreateFromSharedMemEx(int shared_pid UNUSED, int shared_id, const int *shape, int ndim, int dtype,
                                   NDArrayHandle *out) {
  return create(__func__, shared_id, shape, true, ndim, dtype, out);
}
