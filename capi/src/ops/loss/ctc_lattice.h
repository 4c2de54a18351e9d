/* The loss of CTC lattices, which kernels/ctc.h describes. */
#pragma once

#include "dispatch/intrinsics.h"

/* `emissions` is (frames, batch, states) and `skips` is (batch, states). `frames` and `states` say how many of each
 * a sequence uses. The result is (batch,). */
Val LatticeLoss(Val emissions, Val skips, Val frames, Val states);
