/* Positions in sorted order, as int64. NaN is above every number. */
#pragma once

#include "dispatch/intrinsics.h"

/* Those of the first `k` elements along an axis, or of all if `k` is 0. Equal elements keep their order. */
Val Order(Val x, int axis, int64_t k, bool ascending);

/* For each of `values`, how many elements of the rising vector are below it, or with `or_equal` not above it. */
Val SearchSorted(Val rising, Val values, bool or_equal);
