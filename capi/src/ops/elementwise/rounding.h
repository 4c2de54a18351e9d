/* Signs, rounding and remainders. */
#pragma once

#include "dispatch/intrinsics.h"

Val Abs(Val x);
Val Sign(Val x);
Val Floor(Val x);
Val Round(Val x);
/* Broadcasts. The result has the sign of `b`, and is 0 where `b` is. */
Val Mod(Val a, Val b);
