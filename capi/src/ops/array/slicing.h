/* Builders that cut a box out of an array. The result is a view when the box is one run of elements. */
#pragma once

#include "dispatch/intrinsics.h"

/* Positions [begin, end) of an axis. All three may be negative, and `end` may be NONE. */
Val SliceAxis(Val x, int axis, int64_t begin, int64_t end);
/* One position of an axis, without that axis. */
Val Select(Val x, int axis, int64_t position);
