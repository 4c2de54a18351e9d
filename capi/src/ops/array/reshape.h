/* Views of all of an array's elements in another shape. Reshape() itself is an intrinsic. */
#pragma once

#include "dispatch/intrinsics.h"

/* `axis` counts in the result. */
Val ExpandDims(Val x, int axis);
Val Squeeze(Val x, int axis);

/* The shape that the Reshape operator's codes (0, -1, -2, -3, -4) ask for. The caller checks its size. */
Shape decode_reshape(Scope *s, const Shape *from, const Shape *codes, bool reverse);

/* For `infer` hooks: a single unknown size of `shape` follows once `other`, which has as many elements, is known. */
void infer_from_size(Shape *shape, const Shape *other);
