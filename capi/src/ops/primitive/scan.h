/* Running sums and products. */
#pragma once

#include "ops/primitive/reduction.h"

/* Along `axis`, which exists; each result includes its own element. */
Val CumSum(Val x, int axis);
Val CumProd(Val x, int axis);
/* y[0] = 0 and y[i + 1] = y[i] * factor[i] + term[i], along an axis of two arrays of one shape. */
Val Recurrence(Val factor, Val term, int axis);

/* For each element, the product of the others along `axes`. It divides by nothing, so zeros are no special case. */
Val ProductOfOthers(Val x, Axes axes);
