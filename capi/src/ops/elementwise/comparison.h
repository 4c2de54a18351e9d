/* Comparisons and logic. They broadcast, give 1 or 0 in their operands' dtype, and have no gradient.
 * Anything but 0 counts as true, NaN too. */
#pragma once

#include "dispatch/intrinsics.h"

Val Equal(Val a, Val b);
Val NotEqual(Val a, Val b);
Val Greater(Val a, Val b);
Val GreaterEqual(Val a, Val b);
Val Less(Val a, Val b);
Val LessEqual(Val a, Val b);
Val And(Val a, Val b);
Val Or(Val a, Val b);
Val Not(Val x);
/* For floats. */
Val IsFinite(Val x);
