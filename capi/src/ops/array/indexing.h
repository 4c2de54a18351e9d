/* Builders that look elements up by index. Indices may have any dtype and get no gradient. */
#pragma once

#include "dispatch/intrinsics.h"

/* The slices at `indices`, whose shape replaces the axis. Indices are clipped to the axis. */
Val Take(Val x, Val indices, int axis);
/* Take along the rows of a matrix, which may be row_sparse, as its gradient is. */
Val TakeSparseRows(Val matrix, Val indices);
/* One element of each line along `axis`. `index` has one entry per line, which is clipped to the axis. */
Val Pick(Val x, Val index, int axis, bool keepdims);
/* 1 at each index and 0 elsewhere, along a new last axis. An index outside [0, depth) gives only zeros. */
Val OneHot(Val indices, int64_t depth, DType dtype);
