/* Signs and rounding. */
#pragma once

#include "dispatch/intrinsics.h"

Val Abs(Val x);
Val Sign(Val x);
Val Floor(Val x);
Val Round(Val x);
