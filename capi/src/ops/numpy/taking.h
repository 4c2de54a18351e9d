/* Looking elements up along one axis, by NumPy's rules. */
#pragma once

#include "ops/array/key.h"

/* x[:, ..., :, item], with the item at `axis`. A negative position counts from the end, one outside the axis is an
 * IndexError, and a mask needs its values. */
Val ItemAtAxis(Val x, int axis, KeyItem item);

/* The positions among `count` that the item selects, as int64. */
Val SelectedPositions(Scope *s, int64_t count, KeyItem item);

static inline KeyItem array_item(Val array) { return (KeyItem){KEY_ARRAY, .array = array}; }
