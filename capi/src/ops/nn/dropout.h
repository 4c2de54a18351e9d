/* Zeroing random elements while training. */
#pragma once

#include "dispatch/intrinsics.h"

/* While training, zeroes each element with probability `p` and scales the others to keep the mean. */
Val Dropout(Val x, double p);
