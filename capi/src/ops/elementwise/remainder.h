/* Remainders, and division that rounds down. */
#pragma once

#include "dispatch/intrinsics.h"

/* Broadcasts. The result has the sign of `b`, and is 0 where `b` is. */
Val Mod(Val a, Val b);
