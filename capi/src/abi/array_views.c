/* Views: new handles over an array's own storage. */
#include "abi/api.h"
#include "ops/array/reshape.h"
#include "ops/array/slicing.h"
#include "services/cut_gradients.h"

static Val arg_viewed(Scope *s, NDArrayHandle handle) {
  Val x = arg_array(s, handle, "handle");
  if (is_unset(x) || is_sparse(x)) require_value(x, "handle");
  warn_of_cut_gradients(s, &x, 1);
  return s->failed ? poison(s) : x;
}

/* Always a new tensor, even in the same shape: one made outside recording is a constant. */
static Val viewed_as(Val x, const Shape *shape) { return APPLY(&op_view, &(ShapeAttrs){*shape}, x); }

static int reshape(const char *call, NDArrayHandle handle, int ndim, const void *dims, size_t dim_bytes, bool reverse,
                   NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  Val x = arg_viewed(&s, handle);
  Shape codes = arg_shape(&s, ndim, dims, dim_bytes, true, "dims");
  Shape shape = decode_reshape(&s, shape_of(x), &codes, reverse);
  bool shrinks = !s.mode.recording && shape_size(&shape) < size_of(x);
  if (shrinks) x = SliceAxis(Reshape(x, &SHAPE(size_of(x))), 0, 0, shape_size(&shape));
  ret_array(&s, out, viewed_as(x, &shape));
  return api_leave(&s);
}

int MXNDArrayReshape(NDArrayHandle handle, int ndim, int *dims, NDArrayHandle *out) {
  return reshape(__func__, handle, ndim, dims, sizeof *dims, false, out);
}

int MXNDArrayReshape64(NDArrayHandle handle, int ndim, int64_t *dims, bool reverse, NDArrayHandle *out) {
  return reshape(__func__, handle, ndim, dims, sizeof *dims, reverse, out);
}

static int slice(const char *call, NDArrayHandle handle, int64_t begin, int64_t end, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  Val x = arg_viewed(&s, handle);
  if (REQUIRE(&s, ndim_of(x) > 0 && 0 <= begin && begin <= end && end <= dim_of(x, 0),
              "expected a range of the rows of shape %s, got %lld to %lld", shape_text(shape_of(x)).text,
              (long long)begin, (long long)end))
    ret_array(&s, out, SliceAxis(x, 0, begin, end));
  return api_leave(&s);
}

int MXNDArraySlice(NDArrayHandle handle, uint32_t slice_begin, uint32_t slice_end, NDArrayHandle *out) {
  return slice(__func__, handle, slice_begin, slice_end, out);
}

int MXNDArraySlice64(NDArrayHandle handle, int64_t slice_begin, int64_t slice_end, NDArrayHandle *out) {
  return slice(__func__, handle, slice_begin, slice_end, out);
}

static int row(const char *call, NDArrayHandle handle, int64_t index, NDArrayHandle *out) {
  Scope s;
  api_enter(&s, call);
  Val x = arg_viewed(&s, handle);
  bool keeps_axis = ndim_of(x) == 1 && !s.mode.numpy_shapes;
  if (REQUIRE(&s, ndim_of(x) > 0 && index >= 0 && index < dim_of(x, 0), "idx: expected a row of shape %s, got %lld",
              shape_text(shape_of(x)).text, (long long)index))
    ret_array(&s, out, keeps_axis ? SliceAxis(x, 0, index, index + 1) : Select(x, 0, index));
  return api_leave(&s);
}

int MXNDArrayAt(NDArrayHandle handle, uint32_t idx, NDArrayHandle *out) { return row(__func__, handle, idx, out); }

int MXNDArrayAt64(NDArrayHandle handle, int64_t idx, NDArrayHandle *out) { return row(__func__, handle, idx, out); }
