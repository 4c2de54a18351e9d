/* Builders that repeat elements. */
#pragma once

#include "dispatch/intrinsics.h"

/* Copies of the whole array, as many along each last axis as `reps` says. */
Val Tile(Val x, const Shape *reps);
/* Each slice of the axis, `times` in a row. */
Val Repeat(Val x, int64_t times, int axis);
