/* A GRU over a whole sequence, as one operator. */
#pragma once

#include "dispatch/intrinsics.h"

/* `from_input` is (steps, batch, 3 size) and has the input bias in it; there is at least one step. Returns every step's
 * output, and replaces `hidden` with the last. */
Val GruSweep(Val from_input, Val weight, Val bias, Val *hidden);
