/* Builders that cut a box out of an array. The result is a view when the box is one run of elements. */
#pragma once

#include "dispatch/intrinsics.h"

/* Positions [begin, end) of an axis. All three may be negative, and `end` may be NONE. */
Val SliceAxis(Val x, int axis, int64_t begin, int64_t end);
/* One position of an axis, without that axis. */
Val Select(Val x, int axis, int64_t position);

/* How many positions begin:end:step has in an axis of `size`, by Python's rules, and the first of them. `begin` and
 * `end` may be NONE. */
int64_t slice_length(int64_t size, int64_t begin, int64_t end, int64_t step, int64_t *first);

/* Such a slice of each leading axis. */
typedef struct {
  Shape begin, end, step;
} SliceBounds;

Val Slice(Val x, const SliceBounds *box);
/* `x` with the box replaced by `part`, which has its shape, or by a number. `into` is as for apply_into(). */
Val WithSlice(Val x, const SliceBounds *box, Val part, const Val *into);
Val WithSliceFilled(Val x, const SliceBounds *box, double number, const Val *into);
