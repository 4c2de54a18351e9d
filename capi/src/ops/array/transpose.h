/* Builders that put the elements in another order. Axes may be negative. */
#pragma once

#include "dispatch/intrinsics.h"

/* Axis i of the result is axis axes->dim[i] of `x`: Transpose(x, &SHAPE(0, 2, 1)). */
Val Transpose(Val x, const Shape *axes);
Val SwapAxes(Val x, int a, int b);
/* Axis `from` becomes axis `to`; the others keep their order. */
Val MoveAxis(Val x, int from, int to);
Val Flip(Val x, int axis);

/* For the `infer` hook of an operator that is Transpose() of its input. */
void infer_permuted(const Inference *i, const Shape *axes);
