/* Auxiliary states that follow a statistic of the batches. */
#pragma once

#include "dispatch/intrinsics.h"

/* Assigns momentum * average + (1 - momentum) * latest to `average`, and returns that value as a constant. */
Val update_moving_average(Val average, Val latest, double momentum);
