/* Reading and replacing the elements that a key selects. Both are spelled with operators, so they have gradients. */
#pragma once

#include "ops/array/key.h"

/* x[key]. Without arrays in the key, it is a view of `x` if the elements lie side by side. */
Val GetItem(Val x, const Key *key);

/* What is assigned: an array, which is cast and broadcast, or if that is absent a number. */
typedef struct {
  Val array;
  double number;
} ItemValue;

/* What `x` is after x[key] = value. Of several values for one element, the last wins. `into` is as for apply_into(),
 * and may be `x`. If the key selects nothing, the result is `x` itself. */
Val WithItem(Val x, const Key *key, ItemValue value, const Val *into);
