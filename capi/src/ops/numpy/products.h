#pragma once

#include "dispatch/intrinsics.h"

/* NumPy's a @ b, for operands of one dtype that have axes. Integers give int64. */
Val BroadcastMatmul(Val a, Val b);
