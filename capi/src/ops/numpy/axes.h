/* Axes as NumPy reads them. One that does not exist is an AxisError, whose text ends as NumPy's does. */
#pragma once

#include "ops/primitive/reduction.h"

/* In [0, ndim); 0 after a failure. */
int numpy_axis(Scope *s, int64_t axis, int ndim);

/* All axes for None, and none for (). No axis may come twice. */
Axes numpy_axes(Scope *s, const Shape *axes, int ndim);

static inline Val Ravel(Val x) { return Reshape(x, &SHAPE(size_of(x))); }

/* For an `axis` that may be NONE: flattens `*x` in that case, and if it has no axes. Returns the axis to work along. */
int axis_or_flatten(Val *x, int64_t axis);
