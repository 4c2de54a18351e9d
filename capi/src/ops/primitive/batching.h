/* What batch rules are written with, and the rules that several families share. See dispatch/batch.h. */
#pragma once

#include "dispatch/batch.h"

/* The shape of `size` items. */
Shape stacked_shape(Scope *s, int64_t size, const Shape *item);

/* An input with the items along its first axis; one that they share is repeated. */
Val Stacked(const Batch *b, int input);

/* A batched input with axes of size 1 after the first, so that an item has `ndim` axes. It then broadcasts against
 * shared arrays as its items do. A shared input comes back as it is. */
Val Aligned(const Batch *b, int input, int ndim);

/* Lays the items of a stack end to end along their `axis`: (size, m, n) becomes (m, size * n) for axis 1. */
Val Folded(Val stack, int axis);
/* The reverse, for `size` items. */
Val Unfolded(Val folded, int axis, int64_t size);

/* Applies the operator, with these attributes, to all its inputs Stacked(). Returns true. */
bool apply_to_stacks(const Batch *b, const void *attrs);

/* An axis of an item, as an axis of the stack. */
static inline int64_t stacked_axis(int64_t axis) { return axis < 0 ? axis : axis + 1; }

bool batch_elementwise(const Batch *b);
/* For an operator that works on its last axes, and treats each index of the leading ones apart. */
bool batch_leading_axes(const Batch *b);
/* For one that works along the axis in its integer attribute "axis" or "dim", and treats the other axes alike. */
bool batch_along_axis(const Batch *b);
