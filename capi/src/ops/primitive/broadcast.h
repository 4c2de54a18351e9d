/* Broadcasting and summing: each is the other's gradient. Both return `x` if it has that shape already. */
#pragma once

#include "dispatch/intrinsics.h"

/* Repeats `x`, which must broadcast to `shape`. */
Val BroadcastTo(Val x, const Shape *shape);
/* Sums `x` over the axes along which `shape` would be broadcast to it. */
Val SumTo(Val x, const Shape *shape);

extern const Op op_expand, op_sum_to;
