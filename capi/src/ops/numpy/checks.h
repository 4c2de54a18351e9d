#pragma once

#include "dispatch/intrinsics.h"

/* True, as a bool without axes; or a ValueError with this message, when it runs, if any element of `condition` is 0.
 * A compiled graph makes the check only if it uses the result. */
Val Required(Val condition, const char *message);
/* `x`, made to depend on that check, so that a compiled graph keeps it. */
Val Checked(Val x, Val condition, const char *message);
