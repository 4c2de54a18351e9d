/* Operators that pick one of their operands, element by element. The builders broadcast. */
#pragma once

#include "dispatch/intrinsics.h"

/* `a` where the condition is not 0, else `b`. The condition may have any dtype. What is not picked does not reach the
 * result, even if it is NaN. */
Val Where(Val condition, Val a, Val b);
/* `x` where the condition is not 0, else 0. */
Val Mask(Val condition, Val x);

/* NaN wins. In a tie, `a` gets the gradient. */
Val Maximum(Val a, Val b);
Val Minimum(Val a, Val b);

/* The gradient passes at both bounds. */
Val Clip(Val x, double lowest, double highest);
