#pragma once

#include "dispatch/op.h"

/* Among how many elements a call of argmax or one of its kin chooses each position. 0 for any other operator. */
int64_t searched_length(const Call *c);

/* The position of the first extreme along an axis, or of the first NaN, as int64. The axis stays, with size 1. */
Val ArgMax(Val x, int axis);
Val ArgMin(Val x, int axis);
