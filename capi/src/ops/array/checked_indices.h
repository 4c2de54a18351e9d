/* Labels and indices that must be in range. The check is an operator, so a compiled graph makes it too. */
#pragma once

#include "dispatch/apply.h"

/* `x` as int64. Fails, naming `argument`, unless each element is a whole number below `count` or equals `ignored`,
 * which may be NONE. */
Val CheckedIndices(Val x, int64_t count, int64_t ignored, const char *argument);
