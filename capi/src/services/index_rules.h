/* Where indexing by MXNet's classic rules differs from NumPy's. What a key selects is the same under both. */
#pragma once

#include "ops/array/subscript.h"

typedef enum { CLASSIC_RULES, NUMPY_RULES } IndexRules;

/* NumPy's rules refuse floats as positions. The classic ones take them, and warn if they look meant as a mask. */
bool check_key(Scope *s, const Key *key, IndexRules rules);

/* A number outside the range of the array's integer dtype is an error, or under the classic rules a warning. */
void check_assigned_number(Val x, double number, IndexRules rules);

/* x[key], as a view or as a copy, and with one element in the shape that the rules give it. */
Val item_for_user(Val x, Key *key, IndexRules rules);
