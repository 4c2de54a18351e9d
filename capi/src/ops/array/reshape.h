/* Views of all of an array's elements in another shape. Reshape() itself is an intrinsic. */
#pragma once

#include "dispatch/intrinsics.h"

/* `axis` counts in the result. */
Val ExpandDims(Val x, int axis);
Val Squeeze(Val x, int axis);

/* The shape that the Reshape operator's codes (0, -1, -2, -3, -4) ask for. The caller checks its size. */
Shape decode_reshape(Scope *s, const Shape *from, const Shape *codes, bool reverse);
