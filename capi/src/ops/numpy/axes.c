#include "ops/numpy/axes.h"

int numpy_axis(Scope *s, int64_t axis, int ndim) {
  if (axis >= -ndim && axis < ndim) return (int)(axis < 0 ? axis + ndim : axis);
  fail_as(s, "AxisError", "axis %lld is out of bounds for array of dimension %d", (long long)axis, ndim);
  return 0;
}

Axes numpy_axes(Scope *s, const Shape *axes, int ndim) {
  Axes listed = 0;
  for (int i = 0; i < axes->ndim; i++) {
    int axis = numpy_axis(s, axes->dim[i], ndim);
    if (has_axis(listed, axis))
      fail_as(s, "ValueError", "axis: expected each axis once, got %s", shape_text(axes).text);
    listed |= AXIS(axis);
  }
  return axes->ndim == UNKNOWN ? axis_range(0, ndim) : s->failed ? 0 : listed;
}

int axis_or_flatten(Val *x, int64_t axis) {
  if (axis == NONE || ndim_of(*x) == 0) *x = Ravel(*x);
  return axis == NONE ? 0 : numpy_axis(x->scope, axis, ndim_of(*x));
}
